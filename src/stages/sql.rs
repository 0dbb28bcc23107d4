//! SQL over named tables.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::base::progress::Tally;
use crate::base::values;
use crate::formats::documents::open_as_table;
use crate::inference::device::{Device, DeviceParser};
use crate::io::storage::{self, Input};
use crate::io::syntax::options::TextOptions;
use crate::io::table::entity_sets::is_entity_sets;
use crate::io::table::kept;
use crate::io::table::output::Output;
use crate::io::table::print::{grid, json_lines, text_rows, write_csv_header, write_csv_rows};
use crate::io::table::text_file;
use crate::io::table::write::is_binary_file;
use crate::sql::{Engine, Models, Rows};

/// The table format is laid out in memory and meant for reading, so it is truncated. The other formats stream every
/// row.
const MOST_GRID_ROWS: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    #[value(name = "jsonl")]
    JsonLines,
}

/// Where a result goes, and how.
#[derive(Clone)]
pub struct Destination {
    /// If `None`, the output's extension decides.
    pub format: Option<Format>,
    pub output: Option<Output>,
    pub terminal_width: Option<u16>,
}

#[derive(clap::Args)]
pub struct Options {
    /// DataFusion's SQL [default: a prompt, or the statements on standard input]
    pub query: Option<String>,
    /// Parquet, Arrow, CSV or JSON Lines: a file, folder, pattern, s3:// URL or -; may be repeated
    #[arg(long = "table", short, value_name = "NAME=PATH", value_parser = named_table)]
    pub tables: Vec<(String, Input)>,
    /// [default: table, or what the output's name implies]
    #[arg(long)]
    pub format: Option<Format>,
    /// A .parquet, .arrow, .csv or .jsonl file, a folder for Parquet parts, or - for Arrow
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<Output>,
    /// Give the views of entity sets these columns of their table too
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub keep_columns: Vec<String>,
    /// Past this, such as 2GB, sorts and groups spill to temporary files [default: none]
    #[arg(long, value_name = "SIZE", value_parser = values::memory_size)]
    pub memory_limit: Option<u64>,
    /// The model of extract_entities and redact_text [default: as for `extract` and `redact`]
    #[arg(long, short)]
    pub model: Option<String>,
    /// Where it runs
    #[arg(long, default_value = "auto", value_parser = DeviceParser)]
    pub device: Device,
    #[command(flatten)]
    pub text_files: TextOptions,
}

pub fn named_table(text: &str) -> Result<(String, Input), String> {
    values::assignment(text).map(|(name, path)| (name, path.into()))
}

pub struct Session {
    pub engine: Engine,
    inputs: Vec<Input>,
}

impl Session {
    pub fn open(options: &Options, models: Arc<dyn Models>, context: &Context) -> Result<Self> {
        let Options { tables, text_files, memory_limit, keep_columns, .. } = options;
        let mut engine = Engine::parallel(*memory_limit, context.cancellation.clone())?;
        engine.use_models(models);
        let mut notes = Tally::default();
        let opened = tables.iter().map(|(_, input)| open_as_table(input, text_files, &mut notes, context));
        let opened = opened.collect::<Result<Vec<_>>>()?;
        kept::check_names(keep_columns, &Vec::from_iter(opened.iter().filter(|table| is_entity_sets(table))))?;
        for ((name, _), table) in tables.iter().zip(&opened) {
            engine.register(name, table, keep_columns)?;
        }
        notes.report(&*context.progress);
        Ok(Self { engine, inputs: tables.iter().map(|(_, input)| input.clone()).collect() })
    }

    /// Runs one statement, and returns how many rows its result had.
    pub fn run(
        &self,
        statement: &str,
        options: &Destination,
        stdout: &mut dyn Write,
        context: &Context,
    ) -> Result<u64> {
        context.progress.begin("sql", "rows", 0, None);
        let Rows { schema, batches } = self.engine.query(statement, "SQL")?;
        // A statement such as CREATE VIEW has no columns.
        if schema.fields().is_empty() {
            let no_columns = |output: &Output| {
                Err(Error::invalid(output.place().display(), "the result has no columns", "SELECT some"))
            };
            return options.output.as_ref().map_or(Ok(0), no_columns);
        }
        let mut rows = 0;
        let mut batches = batches.inspect(|batch| {
            let count = batch.as_ref().map_or(0, RecordBatch::num_rows) as u64;
            rows += count;
            context.progress.advance(count);
        });

        let is_printed =
            |output: &&Output| options.format.is_some() && output.path().is_some_and(storage::store::is_standard);
        let Some(output) = options.output.as_ref().filter(|output| !is_printed(output)) else {
            let format = options.format.unwrap_or(Format::Table);
            print(format, &schema, batches, stdout, Path::new("standard output"), options.terminal_width)?;
            return Ok(rows);
        };
        output.refuse_replacing(&self.inputs, context)?;
        match output.path().filter(|path| !is_binary_file(path)).zip(options.format) {
            Some((path, format)) => {
                text_file::write_with(path, context, |file| print(format, &schema, batches, file, path, None))?
            }
            None => {
                // Drops the metadata, since a result need not be the same kind of table as its input.
                let mut writer = output.create(Arc::new(Schema::new(schema.fields().clone())), context)?;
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
