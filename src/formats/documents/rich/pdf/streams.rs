//! Decodes a PDF's streams within the limits, of which the library knows nothing.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::DeflateDecoder;
use hayro_syntax::Filter;
use hayro_syntax::object::Stream;
use memchr::memmem;

use super::WHAT;
use crate::base::context::Context;
use crate::base::limits::Limits;
use crate::formats::documents::document::{Converted, too_large};
use crate::formats::documents::rich::flaws::damaged;

/// How far before a stream its dictionary is looked for.
const DICTIONARY_BYTES: usize = 2048;
/// Drawing a stream takes about as long as reading this many more bytes would.
const BYTES_PER_USE: u64 = 512;
const MOST_FILTERS: usize = 8;

/// Counts what the file has expanded to so far. A stream counts each time that it is drawn.
pub struct Streams<'a> {
    stored: u64,
    expanded: u64,
    pub context: &'a Context,
}

/// The size of data that was deflated `times` times, counted up to `most` and a byte, and whether it is sound.
fn inflated_size(data: &[u8], times: usize, most: u64) -> (u64, bool) {
    let mut reader: Box<dyn BufRead> = Box::new(data);
    for _ in 0..times {
        // Without zlib's header, so that its checksum is not read: many writers get it wrong.
        if reader
            .fill_buf()
            .is_ok_and(|it| matches!(*it, [a, b, ..] if a & 15 == 8 && u16::from_be_bytes([a, b]) % 31 == 0))
        {
            reader.consume(2);
        }
        reader = Box::new(BufReader::new(DeflateDecoder::new(reader).take(most + 1)));
    }
    let mut counted = reader.take(most + 1);
    let outcome = io::copy(&mut counted, &mut io::sink());
    (most + 1 - counted.limit(), outcome.err().is_none_or(|error| error.kind() == io::ErrorKind::UnexpectedEof))
}

fn highest_ratio(filter: &Filter) -> f64 {
    match filter {
        Filter::FlateDecode => 1032.0,
        Filter::LzwDecode => 1365.0,
        Filter::RunLengthDecode => 64.0,
        Filter::Ascii85Decode => 0.8,
        _ => 1.0,
    }
}

impl<'a> Streams<'a> {
    /// The library expands the streams that hold the file's index and objects by itself, so those are measured here.
    pub fn new(bytes: &[u8], context: &'a Context) -> Converted<Self> {
        let mut streams = Self { stored: bytes.len() as u64, expanded: 0, context };
        for start in memmem::find_iter(bytes, b"stream").filter(|&start| !bytes[..start].ends_with(b"end")) {
            let before = &bytes[start.saturating_sub(DICTIONARY_BYTES)..start];
            let dictionary = memmem::rfind(before, b"obj").map(|start| &before[start..]);
            let may_be_structure =
                |it: &[u8]| [&b"/First"[..], b"/Size", b"#"].iter().any(|key| memmem::find(it, key).is_some());
            if dictionary.is_none_or(may_be_structure) {
                let times = memmem::find_iter(dictionary.unwrap_or(before), b"/Fl").count().clamp(1, MOST_FILTERS);
                let (size, _) =
                    inflated_size(bytes[start + 6..].trim_ascii_start(), times, streams.limits().line_bytes);
                streams.count(size)?;
            }
        }
        Ok(streams)
    }

    pub fn limits(&self) -> Limits {
        self.context.limits
    }

    pub fn check_piece(&self, bytes: u64) -> Converted<()> {
        if bytes > self.limits().line_bytes { Err(too_large(self.limits().long_piece())) } else { Ok(()) }
    }

    pub fn count(&mut self, bytes: u64) -> Converted<()> {
        self.check_piece(bytes)?;
        self.expanded += bytes + BYTES_PER_USE;
        self.limits().check_expansion(self.stored, self.expanded).map_err(too_large)?;
        // The caller finds the interrupt itself, and drops this error.
        self.context.cancellation.check().map_err(|interrupt| damaged(WHAT, interrupt))
    }

    /// `None` if the stream is damaged.
    pub fn decode(&mut self, stream: &Stream) -> Converted<Option<Vec<u8>>> {
        let filters = stream.filters();
        let stored = stream.raw_data();
        if filters.len() > MOST_FILTERS {
            return Ok(None);
        }
        if filters.iter().all(|filter| *filter == Filter::FlateDecode) {
            let (size, is_sound) = inflated_size(&stored, filters.len(), self.limits().line_bytes);
            self.check_piece(size)?;
            if !is_sound && !stored.trim_ascii().is_empty() {
                return self.count(size).map(|()| None);
            }
        } else {
            let at_most = stored.len() as f64 * filters.iter().map(highest_ratio).product::<f64>();
            self.limits().check_expansion(self.stored, at_most as u64).map_err(too_large)?;
        }
        let decoded = stream.decoded_data().ok().map(Vec::from);
        self.count(decoded.as_ref().map_or(0, Vec::len) as u64)?;
        Ok(decoded)
    }
}
