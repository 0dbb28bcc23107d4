//! Streams a table, which is a file or a folder of them, in order.

use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, Schema, SchemaRef};

use super::parquet_types::Unreadable;
use super::part::{ARROW_EXTENSIONS, PARQUET_EXTENSIONS, Part};
use super::schema::{self, column_names};
use super::strays::table_files;
use super::stream::{Stream, chained};
use super::widen::wider_fields;
use crate::base::cancellation::Cancellation;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::{self, Input, InputFile};

#[derive(Clone)]
pub struct Table {
    pub path: PathBuf,
    pub parts: Vec<Part>,
    /// The schema of the first part.
    pub schema: SchemaRef,
    pub rows: u64,
    /// The labels that `extract` looked for in every part, with its model or its rules. `None` if a part does not say.
    pub asked_labels: Option<Vec<String>>,
    /// Whether `path` is a corpus, of which this is a temporary copy.
    pub is_converted: bool,
    cancellation: Cancellation,
}

pub fn is_part(file: &InputFile) -> bool {
    PARQUET_EXTENSIONS.iter().chain(&ARROW_EXTENSIONS).any(|&extension| extension == file.extension())
        || file.table.is_some()
}

fn in_both((ours, theirs): (Vec<String>, Vec<String>)) -> Vec<String> {
    ours.into_iter().filter(|label| theirs.contains(label)).collect()
}

impl Table {
    pub fn open(input: &Input, context: &Context) -> Result<Self> {
        let found = table_files(storage::list(input, context)?, is_part, context)?;
        Self::of_parts(input.place(), found.iter().map(|file| Part::open(file, context)), context)
    }

    pub fn of_parts(path: &Path, opened: impl Iterator<Item = Result<Part>>, context: &Context) -> Result<Self> {
        let mut parts: Vec<Part> = Vec::new();
        let mut asked_labels = None;
        for part in opened {
            let mut part = context.cancellation.check().and(part)?;
            let asked_here = schema::asked_labels(&part.schema);
            asked_labels = if parts.is_empty() { asked_here } else { asked_labels.zip(asked_here).map(in_both) };
            if let Some(first) = parts.first() {
                let names = column_names(&part.schema);
                if names != column_names(&first.schema) {
                    let problem = format!("its columns ({names}) differ from those of {}", first.path().display());
                    return Err(Error::invalid(part.path().display(), problem, "keep one table in a folder"));
                }
                // Parts share one copy of the schema, to save memory when there are very many.
                if part.schema.fields() == first.schema.fields() {
                    part.schema = first.schema.clone();
                }
            }
            parts.push(part);
        }
        let remedy = "give a table; `gner-pipe convert` makes one from a corpus";
        let first = parts.first().ok_or_else(|| Error::invalid(path.display(), "it has no .parquet files", remedy))?;
        let schema = first.schema.clone();
        let rows = parts.iter().map(|part| part.rows).sum();
        Ok(Self {
            path: path.to_owned(),
            parts,
            schema,
            rows,
            asked_labels,
            is_converted: false,
            cancellation: context.cancellation.clone(),
        })
    }

    /// A schema whose types are wide enough for every part.
    pub fn common_schema(&self) -> Result<SchemaRef> {
        let widen = |fields, part: &Part| {
            wider_fields(&fields, part.schema.fields()).map_err(|it| it.at(part.path().display()))
        };
        Ok(Schema::new(self.parts.iter().try_fold(Fields::empty(), widen)?).into())
    }

    pub fn unreadable(&self) -> impl Iterator<Item = &Unreadable> {
        self.parts.iter().flat_map(|part| &part.unreadable)
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.parts.iter().map(|part| &part.file)
    }

    pub fn has(&self, column: &str) -> bool {
        self.schema.column_with_name(column).is_some()
    }

    /// Fails unless the table has all of `columns`. `what` names the expected kind of table in the message.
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

    /// Reads at least the nested fields that `wanted(column, leaf)` accepts.
    pub fn leaves(&self, wanted: impl Fn(&str, &str) -> bool + Send + 'static) -> Stream<RecordBatch> {
        chained(self.parts.clone(), move |part| part.read(0, &wanted), self.cancellation.clone())
    }

    /// Each batch with the position of its first row.
    pub fn numbered_batches(&self, columns: &'static [&str]) -> Stream<(RecordBatch, u64)> {
        let mut next = 0;
        Box::new(self.batches(|name| columns.contains(&name)).map(move |batch| {
            let batch = batch?;
            let first = next;
            next += batch.num_rows() as u64;
            Ok((batch, first))
        }))
    }
}

pub fn row_place(path: &Path, id: &str) -> String {
    format!("{}, row with id {}", path.display(), crate::base::error::quoted(id))
}

pub fn null_in(column: &str, path: &Path, position: u64) -> Error {
    Error::invalid(
        format!("{}, row {}", path.display(), position + 1),
        format!("`{column}` is null"),
        "give every row one",
    )
}
