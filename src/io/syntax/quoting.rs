//! Whether a file quotes its fields, or has quotes as ordinary text, as most TSV does. If ordinary quotes were parsed
//! as quoting, `"Go" he said` would lose them, and an unmatched one would silently merge rows.

use std::io::{self, Read};

use super::text::TextFile;
use crate::base::error::{AtPath, Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum At {
    Start,
    Plain,
    Quoted,
    AfterQuote,
    Closed,
}

/// Passes a file's text through, and notes how it uses quotes.
pub struct QuoteWatcher<R> {
    reader: R,
    delimiter: u8,
    at: At,
    line: usize,
    /// The line on which the last quoted field opened.
    opened: usize,
    /// Whether that field has what only quotes allow.
    is_special: bool,
    quotes_were_needed: bool,
    /// The line of the first quote that closes before its field's end.
    stray: Option<usize>,
}

impl<R: Read> QuoteWatcher<R> {
    pub fn new(reader: R, delimiter: u8) -> Self {
        let (is_special, quotes_were_needed) = (false, false);
        Self { reader, delimiter, at: At::Start, line: 1, opened: 1, is_special, quotes_were_needed, stray: None }
    }

    fn step(&mut self, byte: u8) {
        let ends_field = byte == self.delimiter || byte == b'\n' || byte == b'\r';
        self.at = match (self.at, byte) {
            (At::Start, b'"') => {
                self.opened = self.line;
                self.is_special = false;
                At::Quoted
            }
            (At::Quoted, b'"') => At::AfterQuote,
            (At::Quoted, _) | (At::AfterQuote, b'"') => {
                self.is_special |= ends_field || byte == b'"';
                At::Quoted
            }
            (at, _) if ends_field => {
                self.quotes_were_needed |= self.is_special && matches!(at, At::AfterQuote | At::Closed);
                At::Start
            }
            (At::AfterQuote | At::Closed, b' ') => At::Closed,
            (At::AfterQuote | At::Closed, _) => {
                self.stray.get_or_insert(self.opened);
                At::Plain
            }
            (At::Start | At::Plain, _) => At::Plain,
        };
        self.line += usize::from(byte == b'\n');
    }

    /// Reads what is left.
    pub fn has_stray_quote(mut self) -> bool {
        io::copy(&mut self, &mut io::sink()).is_ok() && self.stray.is_some()
    }

    /// Reads what is left of `file`, and says whether it quotes its fields.
    pub fn finish(mut self, file: &TextFile) -> Result<bool> {
        io::copy(&mut self, &mut io::sink()).at(file.path())?;
        match self.stray {
            Some(line) if self.quotes_were_needed && self.delimiter != b'\t' => {
                let problem = "a field opens with a quote here, which closes before the field's end";
                let remedy = "put quotes around the whole field, and double those inside it";
                Err(Error::invalid(file.place(line), problem, remedy))
            }
            Some(_) => Ok(false),
            None => Ok(self.at != At::Quoted || self.delimiter != b'\t'),
        }
    }
}

impl<R: Read> Read for QuoteWatcher<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(into)?;
        into[..count].iter().for_each(|&byte| self.step(byte));
        Ok(count)
    }
}
