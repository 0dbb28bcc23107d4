//! The parts of an Office or OpenDocument file, read within the limits.

use std::io::{self, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::Event;
use zip::ZipArchive;
use zip::result::ZipError;

use super::flaws::{damaged, encrypted, too_deep};
use crate::base::error::RowError;
use crate::base::limits::Limits;
use crate::formats::documents::document::{Converted, too_large};
use crate::io::syntax::metered::{BUFFER_BYTES, Metered};

/// Starts a file in Office's formats of before 2007, or an encrypted one in the later formats.
pub const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
/// One text box takes this many levels of XML, and counts as one against the limit.
const ELEMENTS_PER_LEVEL: u32 = 8;
/// Deflate expands no more than this.
const HIGHEST_RATIO: u64 = 1032;

pub fn is_encrypted(bytes: &[u8]) -> bool {
    let name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    bytes.starts_with(COMPOUND_FILE) && memchr::memmem::find(bytes, &name).is_some()
}

pub struct Package<'a> {
    archive: ZipArchive<Cursor<&'a [u8]>>,
    /// The kind of file, for messages.
    what: &'static str,
    stored: u64,
    expanded: u64,
    limits: Limits,
}

fn unreadable(what: &str, error: ZipError) -> RowError {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => encrypted(what),
        other => damaged(what, other),
    }
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8], what: &'static str, limits: Limits) -> Converted<Self> {
        if is_encrypted(bytes) {
            return Err(encrypted(what));
        }
        let archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| unreadable(what, error))?;
        Ok(Self { archive, what, stored: bytes.len() as u64, expanded: 0, limits })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.archive.file_names()
    }

    pub fn has(&self, name: &str) -> bool {
        self.archive.index_for_name(name).is_some()
    }

    /// For a library that reads the parts itself. The sizes that a zip file states may be false, so they are counted.
    pub fn check_expansion(&mut self) -> Converted<()> {
        if self.limits.check_expansion(self.stored, self.stored * HIGHEST_RATIO).is_ok() {
            return Ok(());
        }
        let most = self.limits.expanded_bytes(self.stored);
        let mut expanded = 0;
        for index in 0..self.archive.len() {
            let part = self.archive.by_index(index).map_err(|error| unreadable(self.what, error))?;
            let counted = io::copy(&mut part.take((most - expanded).saturating_add(1)), &mut io::sink());
            expanded += counted.map_err(|error| damaged(self.what, error))?;
            self.limits.check_expansion(self.stored, expanded).map_err(too_large)?;
        }
        Ok(())
    }

    /// An empty element gives a start and an end. No DTD is read, and no entity of one is expanded.
    pub fn visit_xml(&mut self, name: &str, mut visit: impl FnMut(Event) -> Converted<()>) -> Converted<()> {
        let Self { what, limits, .. } = *self;
        let part = self.archive.by_name(name).map_err(|error| unreadable(what, error))?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(part);
        let mut parser =
            quick_xml::Reader::from_reader(BufReader::with_capacity(BUFFER_BYTES, Metered::new(text, limits)));
        parser.config_mut().expand_empty_elements = true;
        let (mut buffer, mut depth) = (Vec::new(), 0_u32);
        loop {
            buffer.clear();
            parser.get_mut().get_mut().start_record();
            let event = match parser.read_event_into(&mut buffer) {
                Err(_) if parser.get_ref().get_ref().is_exceeded() => return Err(too_large(limits.long_piece())),
                event => event.map_err(|error| damaged(what, error))?,
            };
            match event {
                Event::Start(_) => depth += 1,
                Event::End(_) => depth = depth.saturating_sub(1),
                Event::Eof if depth > 0 => return Err(damaged(what, format!("{name} is cut short"))),
                Event::Eof => break,
                _ => {}
            }
            limits.check_nesting(depth.div_ceil(ELEMENTS_PER_LEVEL)).map_err(too_deep)?;
            limits.check_expansion(self.stored, self.expanded + parser.buffer_position()).map_err(too_large)?;
            visit(event)?;
        }
        self.expanded += parser.buffer_position();
        Ok(())
    }
}
