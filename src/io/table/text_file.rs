//! Writes a table as a file of text, in the format and with the compression that its name gives.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use flate2::write::GzEncoder;

use super::print::{json_lines, write_csv_header, write_csv_rows};
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::io::storage::atomic::Draft;
use crate::io::storage::{compression, extension};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    JsonLines,
    Csv,
    Tsv,
}

impl Syntax {
    pub fn of(path: &Path) -> Option<Self> {
        match extension(compression::without_extension(&path.to_string_lossy()).as_ref()).as_str() {
            "jsonl" | "ndjson" | "jsonlines" | "json" => Some(Self::JsonLines),
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            _ => None,
        }
    }
}

enum Packing {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
    Zstd(zstd::Encoder<'static, File>),
}

impl Packing {
    fn new(file: File, name: &Path) -> io::Result<Self> {
        Ok(match extension(name).as_str() {
            "gz" | "gzip" => Self::Gzip(GzEncoder::new(file, flate2::Compression::default()).into()),
            "zst" | "zstd" => Self::Zstd(zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?),
            _ => Self::Plain(file),
        })
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(file) => file,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
        }
    }

    fn finish(self) -> io::Result<File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

/// Writes a file atomically, and compressed if its name says so.
pub fn write_with<T>(path: &Path, context: &Context, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let draft = Draft::new(path, context)?;
    let mut packing = File::create(draft.path()).and_then(|file| Packing::new(file, path)).at(path)?;
    let value = write(packing.writer())?;
    packing.finish().and_then(|file| file.sync_all()).at(path)?;
    draft.publish().map(|()| value)
}

fn with_tabs(csv: &[u8]) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    for record in csv::ReaderBuilder::new().has_headers(false).from_reader(csv).byte_records() {
        writer.write_byte_record(&record?)?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

pub struct TextWriter {
    packing: Packing,
    syntax: Syntax,
    output: PathBuf,
}

impl TextWriter {
    /// `file` is the draft of `output`.
    pub fn new(file: File, output: &Path, syntax: Syntax, schema: &Schema) -> Result<Self> {
        let mut writer = Self { packing: Packing::new(file, output).at(output)?, syntax, output: output.to_owned() };
        if syntax != Syntax::JsonLines {
            let mut header = Vec::new();
            write_csv_header(schema, &mut header, output)?;
            writer.put(header)?;
        }
        Ok(writer)
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.syntax == Syntax::JsonLines {
            return self.put(json_lines(batch)?);
        }
        let mut rows = Vec::new();
        write_csv_rows(batch, &mut rows, &self.output)?;
        self.put(rows)
    }

    fn put(&mut self, text: Vec<u8>) -> Result<()> {
        let text = if self.syntax == Syntax::Tsv { with_tabs(&text) } else { Ok(text) };
        text.and_then(|text| self.packing.writer().write_all(&text)).at(&self.output)
    }

    pub fn finish(self) -> io::Result<()> {
        self.packing.finish().map(drop)
    }
}
