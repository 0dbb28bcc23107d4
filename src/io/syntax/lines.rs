//! Reads lines, with a limit on their length. A line ends with LF, CRLF or a lone CR.

use std::io::{self, BufRead};

use crate::base::error::Fault;
use crate::base::limits::Limits;

pub type TextReader = Box<dyn BufRead + Send>;

/// A line's number, from 1, and its bytes, or a fault if it is too long.
pub type Line = (usize, Result<Vec<u8>, Fault>);

pub struct Lines {
    reader: TextReader,
    limits: Limits,
    number: usize,
    /// Empty lines that are still to be returned. A run of lone CRs is consumed all at once.
    blank: usize,
    /// Set after a line that was too long. Its rest is skipped only when the next line is requested.
    is_inside_line: bool,
}

impl Lines {
    pub fn new(reader: TextReader, limits: Limits) -> Self {
        Self { reader, limits, number: 0, blank: 0, is_inside_line: false }
    }

    fn take(&mut self, byte: u8) -> io::Result<bool> {
        let is_next = self.reader.fill_buf()?.first() == Some(&byte);
        self.reader.consume(usize::from(is_next));
        Ok(is_next)
    }

    fn end_line(&mut self) -> io::Result<()> {
        let mut returns = 0_usize;
        while self.take(b'\r')? {
            returns += 1;
        }
        // Several CRs before an LF, left by converting line ends twice, count as one line end.
        self.blank = if self.take(b'\n')? { 0 } else { returns.saturating_sub(1) };
        self.is_inside_line = false;
        Ok(())
    }

    /// Passes the buffered part of the current line to `keep`. Returns `false` at the end of the line.
    fn advance(&mut self, keep: impl FnOnce(&[u8])) -> io::Result<bool> {
        let buffer = self.reader.fill_buf()?;
        let length = memchr::memchr2(b'\n', b'\r', buffer).unwrap_or(buffer.len());
        keep(&buffer[..length]);
        self.reader.consume(length);
        Ok(length > 0)
    }

    fn read(&mut self) -> io::Result<Option<Result<Vec<u8>, Fault>>> {
        if self.is_inside_line {
            while self.advance(|_| ())? {}
            self.end_line()?;
        }
        let mut line = Vec::new();
        if let Some(left) = self.blank.checked_sub(1) {
            self.blank = left;
            return Ok(Some(Ok(line)));
        }
        if self.reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        while self.advance(|bytes| line.extend_from_slice(bytes))? {
            if line.len() as u64 > self.limits.line_bytes {
                self.is_inside_line = true;
                return Ok(Some(Err(self.limits.long_line())));
            }
        }
        self.end_line()?;
        Ok(Some(Ok(line)))
    }
}

impl Iterator for Lines {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.number += 1;
        Some(self.read().transpose()?.map(|bytes| (self.number, bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_end_counts_once_and_a_long_line_spares_the_next() {
        for capacity in 1..8 {
            let text = &b"a\r\nb\r\r\n\nfar too long\rc\r\rd"[..];
            let mut lines = Lines::new(Box::new(io::BufReader::with_capacity(capacity, text)), Limits::DEFAULT);
            lines.limits.line_bytes = 3;
            let found: Vec<_> = lines.map(|line| line.unwrap().1.unwrap_or(b"!".into())).collect();
            assert_eq!(found.join(&b'|'), b"a|b||!|c||d");
        }
    }
}
