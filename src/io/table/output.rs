//! Where a stage's table goes: to a path, or into memory for a host program.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use clap::builder::{MapValueParser, PathBufValueParser, TypedValueParser, ValueParserFactory};

use super::write::TableWriter;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::io::storage::memory::Batches;
use crate::io::storage::{Input, overwrite};

#[derive(Clone)]
pub enum Output {
    /// A file, a folder for parts, an `s3://` URL, or `-`.
    Path(PathBuf),
    /// Filled when the table is finished.
    #[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only Python takes tables in memory"))]
    Memory(Arc<OnceLock<Batches>>),
}

impl ValueParserFactory for Output {
    type Parser = MapValueParser<PathBufValueParser, fn(PathBuf) -> Self>;

    fn value_parser() -> Self::Parser {
        PathBufValueParser::new().map(Self::Path)
    }
}

impl Output {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Memory(_) => None,
        }
    }

    /// The output's name in messages.
    pub fn place(&self) -> &Path {
        self.path().unwrap_or(Path::new("<result>"))
    }

    pub fn refuse_replacing<'a>(&self, inputs: impl IntoIterator<Item = &'a Input>, context: &Context) -> Result<()> {
        self.path().map_or(Ok(()), |path| overwrite::refuse_replacing_input(path, inputs, context))
    }

    pub fn create(&self, schema: SchemaRef, context: &Context) -> Result<OutputWriter> {
        Ok(match self {
            Self::Path(path) => OutputWriter::Stored(TableWriter::create(path, schema, context)?.into()),
            Self::Memory(result) => OutputWriter::Memory { result: result.clone(), schema, batches: Vec::new() },
        })
    }
}

pub enum OutputWriter {
    Stored(Box<TableWriter>),
    Memory { result: Arc<OnceLock<Batches>>, schema: SchemaRef, batches: Vec<RecordBatch> },
}

impl OutputWriter {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match self {
            Self::Stored(writer) => writer.write(batch)?,
            Self::Memory { schema, batches, .. } => {
                batches.push(RecordBatch::try_new(schema.clone(), batch.columns().to_vec())?);
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Stored(writer) => writer.finish()?,
            Self::Memory { result, schema, batches } => {
                result.get_or_init(|| Batches { schema, batches: batches.into() });
            }
        }
        Ok(())
    }
}
