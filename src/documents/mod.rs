//! `extract`'s inputs: files of any supported kind as one stream of rows with one schema.

mod delimited;
mod json_lines;
mod plain;
mod roles;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, SchemaRef};

use crate::error::{Error, Result};
use crate::files::{self, InputFile};
use crate::progress::Tally;
use crate::table::read::{Stream, Table, chained};
use crate::table::schema::describe;
use roles::Roles;
pub use roles::{Columns, DocumentBatch};

const BATCH_ROWS: usize = 512;
const BATCH_BYTES: usize = 1 << 20;

/// Rows as a file has them. One that could not be read is null, and `errors` says why.
struct RawBatch {
    columns: RecordBatch,
    errors: Vec<Option<String>>,
}

impl RawBatch {
    fn whole(columns: RecordBatch) -> Self {
        Self { errors: vec![None; columns.num_rows()], columns }
    }
}

/// A file whose columns and rows are known, but not yet read.
struct Source {
    file: InputFile,
    schema: SchemaRef,
    rows: u64,
    read: Box<dyn FnOnce() -> Result<Stream<RawBatch>> + Send>,
}

/// Groups `rows` into batches of bounded count and bytes.
fn batched<T: 'static>(
    mut rows: impl Iterator<Item = Result<T>> + Send + 'static,
    size: fn(&T) -> usize,
    build: impl Fn(Vec<T>) -> Result<RawBatch> + Send + 'static,
) -> Stream<RawBatch> {
    Box::new(std::iter::from_fn(move || {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_ROWS && bytes < BATCH_BYTES {
            match rows.next() {
                Some(Ok(row)) => {
                    bytes += size(&row);
                    batch.push(row);
                }
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            }
        }
        (!batch.is_empty()).then(|| build(batch))
    }))
}

fn parquet(file: InputFile) -> Result<Source> {
    let table = Table::open(&file.path)?;
    let (schema, rows) = (table.schema.clone(), table.rows);
    let read = move || -> Result<Stream<RawBatch>> {
        Ok(Box::new(table.batches(|_| true).map(|batch| batch.map(RawBatch::whole))))
    };
    Ok(Source { file, schema, rows, read: Box::new(read) })
}

fn find_sources(input: &Path, output: Option<&Path>, columns: &Columns, notes: &mut Tally) -> Result<Vec<Source>> {
    let output = output.and_then(|output| output.canonicalize().ok());
    let is_output = |file: &InputFile| {
        output.as_ref().is_some_and(|output| file.path.canonicalize().is_ok_and(|path| path.starts_with(output)))
    };
    let (mut sources, mut texts) = (Vec::new(), Vec::new());
    for file in files::list(input)?.into_iter().filter(|file| !is_output(file)) {
        let source = match file.extension().as_str() {
            "parquet" | "parq" | "pq" => parquet(file)?,
            "jsonl" | "ndjson" | "json" => json_lines::open(file, notes)?,
            "csv" | "tsv" => delimited::open(file, columns, notes)?,
            other if file.is_named || ["txt", "text", "md"].contains(&other) => {
                plain::check(&file, notes)?;
                texts.push(file);
                continue;
            }
            _ => {
                notes.count(
                    "files passed over because of their extension (name one to read it as text)",
                    file.path.display(),
                );
                continue;
            }
        };
        sources.extend(plain::open(std::mem::take(&mut texts)).into_iter().chain([source]));
    }
    sources.extend(plain::open(texts));
    if sources.is_empty() {
        let remedy = "give .parquet, .jsonl, .csv, .tsv, .txt or .md files";
        return Err(Error::invalid(input.display(), "the folder has no documents", remedy));
    }
    Ok(sources)
}

pub struct Documents {
    /// The columns that pass through: those of all inputs together.
    pub passed: Vec<Field>,
    pub rows: u64,
    pub batches: Stream<DocumentBatch>,
}

impl Documents {
    /// `texts` come first, a document each. An earlier `output` inside an input folder is not read.
    pub fn open(
        inputs: &[PathBuf],
        texts: &[String],
        output: Option<&Path>,
        columns: &Columns,
        notes: &mut Tally,
    ) -> Result<Self> {
        let mut sources = Vec::from_iter(plain::literal(texts)?);
        for input in inputs {
            sources.extend(find_sources(input, output, columns, notes)?);
        }
        // An empty file has no columns to find.
        sources.retain(|source| source.rows > 0 || !source.schema.fields().is_empty());
        let roles = sources
            .iter()
            .map(|source| Roles::assign(&source.schema, columns).map_err(|fault| fault.at(source.file.path.display())));
        let roles: Vec<Roles> = roles.collect::<Result<_>>()?;
        columns.check_kept(sources.iter().map(|source| &*source.schema))?;
        let passed = united(&sources, &roles)?;

        let rows = sources.iter().map(|source| source.rows).sum();
        let fields = Arc::new(passed.clone());
        let batches = chained(sources.into_iter().zip(roles).collect(), move |(source, roles): (Source, Roles)| {
            let (fields, mut position) = (fields.clone(), 0);
            Ok(Box::new((source.read)()?.map(move |raw| {
                let (raw, first) = (raw?, position);
                position += raw.errors.len();
                roles.apply(raw, &source.file, first, &fields)
            })))
        });
        Ok(Self { passed, rows, batches })
    }
}

fn united(sources: &[Source], roles: &[Roles]) -> Result<Vec<Field>> {
    let mut united: Vec<Field> = Vec::new();
    for (source, roles) in sources.iter().zip(roles) {
        for (_, field) in &roles.passed {
            match united.iter_mut().find(|known| known.name() == field.name()) {
                None => united.push(field.clone()),
                Some(known) if known.data_type().is_null() => *known = field.clone(),
                Some(known) if roles::fits(field.data_type(), known.data_type()) => {}
                Some(known) => {
                    let (here, before) = (describe(field.data_type()), describe(known.data_type()));
                    let problem = format!("column `{}` is {here}, but {before} in an earlier input", field.name());
                    let remedy = "leave it out with --keep-columns, or extract these inputs separately";
                    return Err(Error::invalid(source.file.path.display(), problem, remedy));
                }
            }
        }
    }
    Ok(united)
}
