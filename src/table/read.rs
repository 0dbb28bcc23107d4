//! Streams a Parquet file, or a folder of them, in order.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::schema::{FORMAT_VERSION, VERSION_KEY, column_names};
use crate::error::{AtPath, Error, Result};
use crate::files;

const MOST_BATCH_ROWS: i64 = 2048;
/// Rows may be whole books, so batches are sized by their bytes too.
const BATCH_BYTES: i64 = 4 << 20;

pub type Stream<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Joins streams end to end, opening each only when it is reached.
pub fn chained<S: Send + 'static, T: Send + 'static>(
    sources: Vec<S>,
    mut open: impl FnMut(S) -> Result<Stream<T>> + Send + 'static,
) -> Stream<T> {
    Box::new(
        sources
            .into_iter()
            .flat_map(move |source| open(source).unwrap_or_else(|error| Box::new([Err(error)].into_iter()))),
    )
}

#[derive(Debug, Clone)]
pub struct Table {
    pub path: PathBuf,
    pub parts: Vec<PathBuf>,
    /// The first part's.
    pub schema: SchemaRef,
    pub rows: u64,
}

fn damaged(part: &Path, error: impl Display) -> Error {
    let remedy = "give a whole Parquet file; `gner-pipe convert` makes one from a corpus";
    Error::invalid(part.display(), format!("not readable as Parquet ({error})"), remedy)
}

fn open_part(part: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(File::open(part).at(part)?).map_err(|error| damaged(part, error))?;
    match reader.schema().metadata().get(VERSION_KEY) {
        Some(version) if !version.parse().is_ok_and(|version: u32| version <= FORMAT_VERSION) => Err(Error::invalid(
            part.display(),
            format!("format version {version} is newer than this release"),
            "upgrade gner-pipe",
        )),
        _ => Ok(reader),
    }
}

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let found = files::list(path)?.into_iter().filter(|file| file.is_named || file.extension() == "parquet");
        let parts: Vec<PathBuf> = found.map(|file| file.path).collect();
        let Some(first) = parts.first() else {
            let remedy = "give a table; `gner-pipe convert` makes one from a corpus";
            return Err(Error::invalid(path.display(), "the folder has no .parquet files", remedy));
        };
        let schema = open_part(first)?.schema().clone();
        let mut rows = 0;
        for part in &parts {
            let reader = open_part(part)?;
            if column_names(reader.schema()) != column_names(&schema) {
                let problem =
                    format!("its columns ({}) differ from those of {}", column_names(reader.schema()), first.display());
                return Err(Error::invalid(part.display(), problem, "keep one table in a folder"));
            }
            rows += reader.metadata().file_metadata().num_rows() as u64;
        }
        Ok(Self { path: path.to_owned(), parts, schema, rows })
    }

    pub fn has(&self, column: &str) -> bool {
        self.schema.column_with_name(column).is_some()
    }

    /// Refuses the table, as not being `what`, unless it has all of `columns`.
    pub fn require(&self, columns: &[&str], what: &str, remedy: &str) -> Result<()> {
        let Some(missing) = columns.iter().find(|column| !self.has(column)) else { return Ok(()) };
        let problem =
            format!("not a table of {what}: it has no `{missing}` among its columns ({})", column_names(&self.schema));
        Err(Error::invalid(self.path.display(), problem, remedy))
    }

    /// Reads the columns that `wanted` accepts.
    pub fn batches(&self, wanted: impl Fn(&str) -> bool + Send + 'static) -> Stream<RecordBatch> {
        self.leaves(move |column, _| wanted(column))
    }

    /// Reads at least the fields that `wanted` accepts, given their column's name and their own.
    pub fn leaves(&self, wanted: impl Fn(&str, &str) -> bool + Send + 'static) -> Stream<RecordBatch> {
        chained(self.parts.clone(), move |part| {
            let reader = open_part(&part)?;
            let groups = reader.metadata().row_groups().iter();
            let row_bytes = groups.map(|group| group.total_byte_size() / group.num_rows().max(1)).max().unwrap_or(1);
            let rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, MOST_BATCH_ROWS);
            let leaves = reader.parquet_schema().columns().iter().enumerate();
            let leaves =
                leaves.filter(|(_, leaf)| wanted(&leaf.path().parts()[0], leaf.name())).map(|(index, _)| index);
            let projection = ProjectionMask::leaves(reader.parquet_schema(), leaves);
            let reader = reader.with_projection(projection).with_batch_size(rows as usize).build();
            let batches = reader.map_err(|error| damaged(&part, error))?;
            Ok(Box::new(batches.map(move |batch| batch.map_err(|error| damaged(&part, error)))))
        })
    }

    /// Each batch with the position of its first row.
    pub fn numbered_batches(&self, columns: &'static [&str]) -> Stream<(RecordBatch, u64)> {
        let mut next = 0;
        Box::new(self.batches(|name| columns.contains(&name)).map(move |batch| {
            let (batch, first) = (batch?, next);
            next += batch.num_rows() as u64;
            Ok((batch, first))
        }))
    }
}

pub fn row_place(path: &Path, id: &str) -> String {
    format!("{}, row with id {}", path.display(), crate::error::quoted(id))
}

pub fn null_in(column: &str, path: &Path, position: u64) -> Error {
    Error::invalid(
        format!("{}, row {}", path.display(), position + 1),
        format!("`{column}` is null"),
        "give every row one",
    )
}
