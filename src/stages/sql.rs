//! SQL over named tables.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use crate::base::error::{AtPath, Error, Result};
use crate::base::progress::{Progress, Tally};
use crate::formats::documents::open_as_table;
use crate::io::storage::{self, atomic};
use crate::io::table::print::{grid, json_lines, text_rows, write_csv_header, write_csv_rows};
use crate::io::table::write::{TableWriter, is_single_file};
use crate::sql::{Engine, Rows};

/// A grid is laid out in memory and read by a person; the other formats stream every row.
const MOST_GRID_ROWS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Table,
    Csv,
    JsonLines,
}

/// Where a result goes, and how.
#[derive(Clone)]
pub struct Destination {
    /// If absent, the output's name decides.
    pub format: Option<Format>,
    pub output: Option<PathBuf>,
    pub terminal_width: Option<u16>,
}

pub struct Session {
    pub engine: Engine,
    inputs: Vec<PathBuf>,
}

impl Session {
    pub fn open(tables: &[(String, PathBuf)], memory_limit: Option<u64>, progress: &dyn Progress) -> Result<Self> {
        let mut engine = Engine::parallel(memory_limit)?;
        let mut notes = Tally::default();
        tables.iter().try_for_each(|(name, path)| engine.register(name, &open_as_table(path, &mut notes)?))?;
        notes.report(progress);
        Ok(Self { engine, inputs: tables.iter().map(|(_, path)| path.clone()).collect() })
    }

    /// Runs one statement, and returns how many rows its result had.
    pub fn run(
        &self,
        statement: &str,
        options: &Destination,
        stdout: &mut dyn Write,
        progress: &dyn Progress,
    ) -> Result<u64> {
        progress.begin("sql", "rows", 0, None);
        let Rows { schema, batches } = self.engine.query(statement, "SQL")?;
        // As that of CREATE VIEW.
        if schema.fields().is_empty() {
            let no_columns =
                |output: &PathBuf| Err(Error::invalid(output.display(), "the result has no columns", "SELECT some"));
            return options.output.as_ref().map_or(Ok(0), no_columns);
        }
        let mut rows = 0;
        let mut batches = batches.inspect(|batch| {
            let count = batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
            rows += count;
            progress.advance(count);
        });

        let is_printed = |output: &&PathBuf| options.format.is_some() && storage::store::is_standard(output);
        let Some(output) = options.output.as_ref().filter(|output| !is_printed(output)) else {
            let format = options.format.unwrap_or(Format::Table);
            print(format, &schema, batches, stdout, Path::new("standard output"), options.terminal_width)?;
            return Ok(rows);
        };
        atomic::refuse_replacing_input(output, &self.inputs)?;
        let format = match storage::extension(output).as_str() {
            _ if is_single_file(output) => None,
            "csv" => options.format.or(Some(Format::Csv)),
            "jsonl" | "ndjson" | "json" => options.format.or(Some(Format::JsonLines)),
            _ => options.format,
        };
        match format {
            Some(format) => atomic::write_with(output, |file| print(format, &schema, batches, file, output, None))?,
            None => {
                // A result is no longer the kind of table that its input's metadata named.
                let mut writer = TableWriter::create(output, Arc::new(Schema::new(schema.fields().clone())))?;
                batches.try_for_each(|batch| writer.write(&batch?))?;
                writer.finish()?;
            }
        }
        Ok(rows)
    }
}

fn print(
    format: Format,
    schema: &Schema,
    mut batches: impl Iterator<Item = Result<RecordBatch>>,
    out: &mut dyn Write,
    place: &Path,
    width: Option<u16>,
) -> Result<()> {
    match format {
        Format::Csv => write_csv_header(schema, out, place)
            .and_then(|()| batches.try_for_each(|batch| write_csv_rows(&batch?, out, place))),
        Format::JsonLines => batches.try_for_each(|batch| out.write_all(&json_lines(&batch?)?).at(place)),
        Format::Table => {
            let mut rows = Vec::new();
            let mut total = 0;
            for batch in batches {
                let batch = batch?;
                total += batch.num_rows();
                rows.extend(text_rows(&batch.slice(0, batch.num_rows().min(MOST_GRID_ROWS - rows.len())))?);
            }
            let columns: Vec<_> =
                schema.fields().iter().map(|field| (field.name().as_str(), field.data_type().is_numeric())).collect();
            let mut text = grid(&columns, &rows, width);
            if total > rows.len() {
                text += &format!("The first {} of {total} rows; --format csv or jsonl gives them all.\n", rows.len());
            }
            out.write_all(text.as_bytes()).at(place)
        }
    }
}
