//! Limits how many bytes a CSV or XML parser may read for one record, and so the memory that it uses.

use std::io::{self, Read};

use crate::base::limits::Limits;

/// The parser's buffer size. It may read this far past the end of a record.
pub const BUFFER_BYTES: usize = 8 << 10;

pub struct Metered<R> {
    reader: R,
    since_record: u64,
    limits: Limits,
}

impl<R> Metered<R> {
    pub fn new(reader: R, limits: Limits) -> Self {
        Self { reader, since_record: 0, limits }
    }

    pub fn start_record(&mut self) {
        self.since_record = 0;
    }

    pub fn is_exceeded(&self) -> bool {
        self.since_record > self.limits.line_bytes + BUFFER_BYTES as u64
    }
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.is_exceeded() {
            return Err(self.limits.long_line().into());
        }
        self.reader.read(into).inspect(|&count| self.since_record += count as u64)
    }
}
