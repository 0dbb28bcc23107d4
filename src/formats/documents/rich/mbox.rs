//! Cuts a mailbox into its messages, holding no more than one of bounded size.

use std::io::{self, BufRead, BufReader, Read};

use crate::base::limits::Limits;
use crate::formats::documents::document::{Record, too_large};
use crate::io::syntax::lines::TextReader;

/// A longer line is taken in pieces.
const PIECE_BYTES: u64 = 64 << 10;

/// Some programs leave a body's "From " unescaped, so the line must have a time of day, or nothing else.
fn is_separator(line: &[u8]) -> bool {
    let has_time = |rest: &[u8]| rest.windows(4).any(|it| matches!(it, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']));
    line.strip_prefix(b"From ").is_some_and(|rest| matches!(rest.trim_ascii(), b"" | b"-") || has_time(rest))
}

fn unescaped(line: &[u8]) -> &[u8] {
    let quotes = line.iter().take_while(|&&byte| byte == b'>').count();
    if quotes > 0 && line[quotes..].starts_with(b"From ") { &line[1..] } else { line }
}

/// Reads up to the next separator, and past it. `None` if the file ends with nothing but white space.
fn next_message(reader: &mut TextReader, limits: Limits) -> io::Result<Option<Record>> {
    let (mut message, mut line) = (Vec::new(), Vec::new());
    let mut starts_line = true;
    loop {
        line.clear();
        let has_ended = reader.by_ref().take(PIECE_BYTES).read_until(b'\n', &mut line)? == 0;
        let is_first = message.is_empty();
        let is_separator = starts_line && (is_separator(&line) || is_first && line.starts_with(b"From "));
        if has_ended || is_separator && !is_first {
            let bytes = limits.check_stored(message.len() as u64).map(|()| message).map_err(too_large);
            return Ok((!is_first).then_some(Record { id: None, date: None, content_type: String::new(), bytes }));
        }
        let is_before_message = is_separator || is_first && line.trim_ascii().is_empty();
        if !is_before_message && message.len() as u64 <= limits.stored_bytes() {
            message.extend_from_slice(if starts_line { unescaped(&line) } else { &line });
        }
        starts_line = line.ends_with(b"\n");
    }
}

/// Turns each CR into an LF.
struct OldMacLines(TextReader);

impl Read for OldMacLines {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        into[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}

pub fn messages(mut reader: TextReader, limits: Limits) -> impl Iterator<Item = io::Result<Record>> {
    let mut failure = None;
    match reader.fill_buf() {
        Ok(start) if start.contains(&b'\r') && !start.contains(&b'\n') => {
            reader = Box::new(BufReader::new(OldMacLines(reader)));
        }
        Ok(start) if start.starts_with("\u{feff}".as_bytes()) => reader.consume('\u{feff}'.len_utf8()),
        start => failure = start.err(),
    }
    std::iter::from_fn(move || failure.take().map(Err).or_else(|| next_message(&mut reader, limits).transpose()))
}
