//! Writes a table atomically: one file if the name ends in `.parquet`, else a folder of parts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;

use crate::error::{AtPath, Error, Result};
use crate::files::atomic::{Draft, check_replaceable};
use crate::files::extension;

const ROW_GROUP_ROWS: usize = 32_768;
const ROW_GROUP_BYTES: usize = 32 << 20;
const PART_BYTES: usize = 256 << 20;
const SUCCESS: &str = "_SUCCESS";
/// Tells our folders from Spark's, whose names are alike.
const SUCCESS_TEXT: &str = "gner-pipe\n";

pub fn is_single_file(output: &Path) -> bool {
    extension(output) == "parquet"
}

pub fn is_finished_folder(folder: &Path) -> bool {
    fs::read_to_string(folder.join(SUCCESS)).is_ok_and(|text| text == SUCCESS_TEXT)
}

pub struct TableWriter {
    output: PathBuf,
    schema: SchemaRef,
    part: Option<ArrowWriter<File>>,
    parts: usize,
    draft: Draft,
}

impl TableWriter {
    /// An earlier table of ours at `output` is replaced when this one is finished.
    pub fn create(output: &Path, schema: SchemaRef) -> Result<Self> {
        if !is_single_file(output) {
            let ours = is_finished_folder(output);
            let is_part = |name: &str| name.starts_with("part-") && name.ends_with(".parquet");
            check_replaceable(output, |name| {
                ours && (is_part(name) || [SUCCESS, super::shards::SPEC_FILE].contains(&name))
            })?;
        } else if output.is_dir() {
            return Err(Error::invalid(
                output.display(),
                "this is a folder, but the output is one file",
                "give -o another name",
            ));
        }
        let draft = Draft::new(output)?;
        if !is_single_file(output) {
            fs::create_dir(draft.path()).at(output)?;
        }
        Ok(Self { output: output.to_owned(), schema, part: None, parts: 0, draft })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut part = self.part.take().map_or_else(|| self.open_part(), Ok)?;
        part.write(batch).map_err(|error| self.failure(error))?;
        if part.in_progress_rows() >= ROW_GROUP_ROWS || part.memory_size() >= ROW_GROUP_BYTES {
            part.flush().map_err(|error| self.failure(error))?;
        }
        if part.bytes_written() >= PART_BYTES && !is_single_file(&self.output) {
            return self.close_part(part);
        }
        self.part = Some(part);
        Ok(())
    }

    /// Adds a file beside the parts of a folder.
    pub fn attach(&self, name: &str, content: &str) -> Result<()> {
        fs::write(self.draft.path().join(name), content).at(&self.output)
    }

    pub fn finish(mut self) -> Result<()> {
        // A table with no rows still has its columns.
        if self.parts == 0 {
            self.part = Some(self.open_part()?);
        }
        if let Some(part) = self.part.take() {
            self.close_part(part)?;
        }
        if !is_single_file(&self.output) {
            self.attach(SUCCESS, SUCCESS_TEXT)?;
        }
        self.draft.publish()
    }

    fn open_part(&mut self) -> Result<ArrowWriter<File>> {
        let mut path = self.draft.path();
        if !is_single_file(&self.output) {
            path.push(format!("part-{:06}.parquet", self.parts));
        }
        self.parts += 1;
        // Repeated outside Arrow's own entry, for readers that do not decode it.
        let mut metadata: Vec<_> =
            self.schema.metadata().iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone())).collect();
        metadata.sort_by(|a, b| a.key.cmp(&b.key));
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_key_value_metadata(Some(metadata));
        let file = File::create(path).at(&self.output)?;
        ArrowWriter::try_new(file, self.schema.clone(), Some(properties.build())).map_err(|error| self.failure(error))
    }

    fn close_part(&self, part: ArrowWriter<File>) -> Result<()> {
        part.into_inner().map_err(|error| self.failure(error))?.sync_all().at(&self.output)
    }

    fn failure(&self, error: ParquetError) -> Error {
        let cause = match error {
            ParquetError::External(inner) => inner.downcast().map_or_else(std::io::Error::other, |cause| *cause),
            other => std::io::Error::other(other),
        };
        Error::Io { place: self.output.display().to_string(), cause }
    }
}
