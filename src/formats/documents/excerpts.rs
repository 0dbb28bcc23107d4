//! A pipe of lines or of JSON Lines, as one small file after another.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::find::{DocumentFile, ReadOptions};
use super::format::Format;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::io::storage::InputFile;
use crate::io::storage::live::LivePipe;
use crate::io::syntax::json::Object;

/// A document whose rows take more is cut.
const MOST_HELD_BYTES: usize = 16 << 20;

pub struct Excerpts {
    pipe: LivePipe,
    path: PathBuf,
    pub format: Format,
    /// Every excerpt of JSON Lines begins with the pipe's first record, so that one of a few odd records is read as the
    /// whole would be.
    first_record: Vec<u8>,
    pub has_doc_ids: bool,
    /// The rows of a document that may go on.
    held: Vec<u8>,
    lines_before: usize,
}

pub struct Excerpt {
    pub file: DocumentFile,
    /// How many of its first rows an earlier excerpt has had.
    pub repeated_rows: u64,
}

fn record_of(line: &[u8]) -> Option<Object> {
    serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).ok()
}

fn doc_id_of(line: &[u8]) -> Option<Value> {
    record_of(line)?.remove("doc_id").filter(|doc_id| !doc_id.is_null())
}

/// Where the rows begin that have the last row's `doc_id`.
fn start_of_last_document(bytes: &[u8]) -> usize {
    let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').rev().peekable();
    let last = lines.peek().and_then(|line| doc_id_of(line));
    let own = lines.take_while(|line| last.is_some() && doc_id_of(line) == last);
    bytes.len() - own.map(<[u8]>::len).sum::<usize>()
}

impl Excerpts {
    /// Waits for the first line. With `None`, the pipe is in another format, or is compressed or in UTF-16, and has
    /// been read whole.
    pub fn open(path: &Path, options: &ReadOptions, context: &Context) -> Result<Option<Self>> {
        let mut pipe = LivePipe::open(path, context)?;
        let is_plain = |line: &&[u8]| !line.contains(&0) && std::str::from_utf8(line).is_ok();
        let line = pipe.first_line()?.filter(is_plain).map(<[u8]>::to_vec);
        let (format, first_record) = match (&options.format, line) {
            (Some(Format::Lines), Some(_)) => (Format::Lines, Vec::new()),
            (Some(Format::Json) | None, Some(line)) if record_of(&line).is_some() => (Format::Json, line),
            _ => return pipe.read_whole().map(|()| None),
        };
        let (path, has_doc_ids) = (path.to_owned(), doc_id_of(&first_record).is_some());
        Ok(Some(Self { pipe, path, format, first_record, has_doc_ids, held: Vec::new(), lines_before: 0 }))
    }

    /// Only before the first excerpt is taken.
    pub fn read_whole(self) -> Result<()> {
        self.pipe.read_whole()
    }

    fn file_of(&self, bytes: Vec<u8>, lines_before: usize) -> InputFile {
        let file = InputFile::of_pipe(&self.path, bytes.len() as u64);
        InputFile { excerpt: Some((bytes.into(), lines_before)), ..file }
    }

    /// A file of the first record alone, if the pipe has records.
    pub fn sample(&self) -> Option<InputFile> {
        (self.format == Format::Json).then(|| self.file_of(self.first_record.clone(), 0))
    }

    /// Waits for it.
    pub fn next(&mut self) -> Result<Option<Excerpt>> {
        let mut lines = Vec::new();
        while lines.is_empty() {
            if self.pipe.has_ended && self.held.is_empty() {
                return Ok(None);
            }
            lines = [std::mem::take(&mut self.held), self.pipe.take_lines()?].concat();
            if self.has_doc_ids && !self.pipe.has_ended && lines.len() < MOST_HELD_BYTES {
                self.held = lines.split_off(start_of_last_document(&lines));
            }
        }
        let opening = if self.lines_before > 0 { &self.first_record[..] } else { &[] };
        let repeated = usize::from(!opening.is_empty());
        let file = self.file_of([opening, &lines].concat(), self.lines_before - repeated);
        self.lines_before += memchr::memchr_iter(b'\n', &lines).count();
        Ok(Some(Excerpt { file: DocumentFile { file, format: self.format.clone() }, repeated_rows: repeated as u64 }))
    }
}
