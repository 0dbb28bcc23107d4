//! `extract`'s inputs: files of any supported kind as one stream of rows with one schema.

mod delimited;
mod find;
mod json;
mod plain;
mod roles;
mod shares;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};

use crate::base::error::{Error, Result, RowError};
use crate::base::progress::Tally;
use crate::io::storage::{self, InputFile};
use crate::io::syntax;
use crate::io::syntax::text::TextFile;
use crate::io::table::columns::string_at;
use crate::io::table::part::Part;
use crate::io::table::read::{Stream, Table, chained, is_part};
use crate::io::table::schema::describe;
use crate::io::table::spill::Spill;
use crate::io::table::widen::{wider_fields, with_schema};
pub use find::{Format, Input, find, is_binary_table};
use roles::Roles;
pub use roles::{Columns, DocumentBatch};
use shares::Shares;

const BATCH_ROWS: usize = 512;
const BATCH_BYTES: usize = 1 << 20;

/// Rows as a file has them. Where one could not be read in full, `errors` says why.
struct RawBatch {
    columns: RecordBatch,
    errors: Vec<Option<RowError>>,
    notes: Tally,
}

impl RawBatch {
    fn whole(columns: RecordBatch) -> Self {
        Self { errors: vec![None; columns.num_rows()], columns, notes: Tally::default() }
    }
}

/// A file whose columns and rows are known, but not yet read.
struct OpenInput {
    file: InputFile,
    schema: SchemaRef,
    rows: u64,
    /// Each row's size, where that is known without reading it.
    sizes: Option<Vec<u64>>,
    /// Gives the rows after so many.
    read: Box<dyn Fn(u64) -> Result<Stream<RawBatch>> + Send + Sync>,
}

/// Groups `rows` into batches of bounded count and bytes.
fn batched<T: 'static>(
    mut rows: impl Iterator<Item = Result<T>> + Send + 'static,
    size: fn(&T) -> usize,
    build: impl Fn(Vec<T>) -> Result<RawBatch> + Send + 'static,
) -> Stream<RawBatch> {
    Box::new(std::iter::from_fn(move || {
        let mut batch = Vec::new();
        let mut bytes = 0;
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

fn table(file: InputFile, part: Part) -> OpenInput {
    let schema = part.schema.clone();
    let rows = part.rows;
    let read = move |skipped| -> Result<Stream<RawBatch>> {
        Ok(Box::new(part.read(skipped, &|_, _| true)?.map(|batch| batch.map(RawBatch::whole))))
    };
    OpenInput { file, schema, rows, sizes: None, read: Box::new(read) }
}

fn open_inputs(inputs: &[Input], columns: &Columns, notes: &mut Tally) -> Result<Vec<OpenInput>> {
    let open = |group: &[Input]| match (group[0].file.clone(), &group[0].format) {
        (file, Format::Table) => Part::open(&file.path).map(|part| table(file, part)),
        (file, Format::Json) => json::open(file, Some(columns), notes),
        (file, Format::Csv) => delimited::open(file, b',', Some(columns), notes),
        (file, Format::Tsv) => delimited::open(file, b'\t', Some(columns), notes),
        (file, Format::Lines) => plain::lines(file, notes),
        (file, Format::Given(texts)) => Ok(plain::given(file, texts)),
        (_, Format::Text) => plain::files(group.iter().map(|input| input.file.clone()).collect()),
    };
    inputs.chunk_by(|a, b| a.format == Format::Text && b.format == Format::Text).map(open).collect()
}

/// A table for SQL: Parquet or Arrow as it is, and CSV, TSV or JSON by way of a temporary file.
pub fn open_as_table(path: &Path, notes: &mut Tally) -> Result<Table> {
    let mut listed = storage::list(path)?;
    let has_parts = listed.iter().any(is_part);
    listed.retain(|file| match find::by_extension(file) {
        Some(Format::Json | Format::Csv | Format::Tsv) if !has_parts => true,
        _ => file.is_named() || is_part(file),
    });
    let is_stored = |file: &InputFile| Ok::<_, Error>(is_part(file) || file.size == 0 || is_binary_table(file)?);
    if listed.is_empty() || has_parts || (listed.len() == 1 && is_stored(&listed[0])?) {
        return Table::of_parts(path, listed.iter().map(|file| Part::open(&file.path)));
    }
    let mut opened = Vec::new();
    let mut fields = Fields::empty();
    for file in listed {
        let head = TextFile::open_damaged(&file.path, &mut Tally::default())?.head()?;
        let open_input = match find::by_extension(&file) {
            Some(Format::Json) => json::open(file, None, notes)?,
            Some(Format::Tsv) => delimited::open(file, b'\t', None, notes)?,
            None | Some(Format::Text) if syntax::json::looks_like_json(&head) => json::open(file, None, notes)?,
            _ => delimited::open(file, b',', None, notes)?,
        };
        fields = wider_fields(&fields, open_input.schema.fields())
            .map_err(|fault| fault.at(open_input.file.path.display()))?;
        opened.push(open_input);
    }
    let schema = Arc::new(Schema::new(fields));
    let mut spill = Spill::new(&schema)?;
    for open_input in opened {
        for batch in (open_input.read)(0)? {
            let RawBatch { columns, errors, notes: more } = batch?;
            errors.into_iter().flatten().try_for_each(|error| Err(Error::engine("table", error.message)))?;
            notes.add(more);
            spill.write(&with_schema(&columns, &schema).map_err(|fault| fault.at(open_input.file.path.display()))?)?;
        }
    }
    spill.into_table(path)
}

pub struct Documents {
    /// The columns that pass through: those of all inputs together.
    pub passed: Arc<[Field]>,
    pub rows: u64,
    opened: Vec<Arc<(OpenInput, Roles)>>,
}

impl Documents {
    /// `fixed` are the only columns that may pass through, when rows are added to a table.
    pub fn open(inputs: &[Input], columns: &Columns, fixed: Option<Vec<Field>>, notes: &mut Tally) -> Result<Self> {
        Self::of_inputs(open_inputs(inputs, columns, notes)?, 0, columns, fixed)
    }

    /// Rows with no id are numbered as if they followed `rows_before` others in a file called `name`.
    pub fn of_part(part: Part, name: &str, rows_before: u64, columns: &Columns) -> Result<Self> {
        Self::of_inputs(
            vec![table(InputFile::unlisted(&part.path, name, part.bytes), part)],
            rows_before,
            columns,
            None,
        )
    }

    fn of_inputs(
        inputs: Vec<OpenInput>,
        rows_before: u64,
        columns: &Columns,
        fixed: Option<Vec<Field>>,
    ) -> Result<Self> {
        let mut opened = Vec::new();
        for open_input in inputs {
            // An empty file has no columns to find.
            if open_input.rows > 0 || !open_input.schema.fields().is_empty() {
                let roles = Roles::assign(&open_input.schema, columns, rows_before);
                let roles = roles.map_err(|fault| fault.at(open_input.file.path.display()))?;
                opened.push(Arc::new((open_input, roles)));
            }
        }
        if fixed.is_none() {
            columns.check_kept(opened.iter().map(|open_input| &*open_input.0.schema))?;
        }
        let passed = united(&opened, fixed)?.into();
        Ok(Self { passed, rows: opened.iter().map(|open_input| open_input.0.rows).sum(), opened })
    }

    /// The rows at these positions among all the inputs' rows.
    pub fn read(&self, ranges: &[Range<u64>]) -> Stream<DocumentBatch> {
        let mut pieces = Vec::new();
        for range in ranges {
            let mut first = 0;
            for open_input in &self.opened {
                let inside = range.start.saturating_sub(first)..range.end.saturating_sub(first).min(open_input.0.rows);
                pieces.extend((!inside.is_empty()).then(|| (open_input.clone(), first, inside)));
                first += open_input.0.rows;
            }
        }
        let passed = self.passed.clone();
        chained(pieces, move |(open_input, first, rows)| read_rows(open_input, first, rows, passed.clone()))
    }

    /// The positions at which `count` runs of rows with equal amounts of text start, then the end.
    pub fn boundaries(&self, count: u32) -> Result<Vec<u64>> {
        let mut shares = Shares::default();
        let mut first = 0;
        for (open_input, _) in self.opened.iter().map(Arc::as_ref).filter(|_| count > 1) {
            let rows = first..first + open_input.rows;
            first = rows.end;
            if let Some(sizes) = &open_input.sizes {
                sizes.iter().for_each(|&size| shares.add(size));
                continue;
            }
            for batch in self.read(&[rows]) {
                let DocumentBatch { texts, errors, .. } = batch?;
                let size = |row: usize| string_at(&texts, row).filter(|_| errors[row].is_none()).map_or(0, str::len);
                (0..errors.len()).for_each(|row| shares.add(size(row) as u64));
            }
        }
        Ok(shares.starts(count).chain([self.rows]).collect())
    }
}

/// `first` is the position of the file's first row among all.
fn read_rows(
    open_input: Arc<(OpenInput, Roles)>,
    first: u64,
    mut rows: Range<u64>,
    passed: Arc<[Field]>,
) -> Result<Stream<DocumentBatch>> {
    let mut batches = (open_input.0.read)(rows.start)?;
    let next = move || {
        if rows.is_empty() {
            return None;
        }
        let (OpenInput { file, sizes, .. }, roles) = &*open_input;
        let ended = || Err(Error::invalid(file.path.display(), "it has fewer rows than it had", "run again"));
        let batch = batches.next().unwrap_or_else(ended).and_then(|mut raw| {
            // Text files are read whole, so each row is of one version of its file.
            if sizes.is_none() {
                file.check_unchanged()?;
            }
            raw.errors.truncate((rows.end - rows.start) as usize);
            raw.columns = raw.columns.slice(0, raw.errors.len());
            Ok(DocumentBatch { position: first + rows.start, ..roles.apply(raw, file, rows.start, &passed)? })
        });
        rows.start = batch.as_ref().map_or(rows.end, |batch| rows.start + batch.errors.len() as u64);
        Some(batch)
    };
    Ok(Box::new(std::iter::from_fn(next)))
}

fn united(opened: &[Arc<(OpenInput, Roles)>], fixed: Option<Vec<Field>>) -> Result<Vec<Field>> {
    let is_fixed = fixed.is_some();
    let mut united = Fields::from(fixed.unwrap_or_default());
    for (open_input, roles) in opened.iter().map(Arc::as_ref) {
        let refuse = |problem, remedy| Error::invalid(open_input.file.path.display(), problem, remedy);
        let wider = wider_fields(&united, &roles.passed.iter().map(|(_, field)| field.clone()).collect());
        let wider = wider
            .map_err(|it| refuse(it.problem, "leave it out with --keep-columns, or extract these inputs separately"))?;
        if let Some(field) = wider.iter().find(|field| is_fixed && !united.iter().any(|known| known == *field)) {
            let before = united.find(field.name()).map_or("absent".into(), |(_, known)| describe(known.data_type()));
            let problem = format!(
                "column `{}` needs to be {}, but is {before} in the job's parts",
                field.name(),
                describe(field.data_type())
            );
            return Err(refuse(problem, "extract this input into a new folder"));
        }
        united = wider;
    }
    Ok(united.iter().map(|field| Field::clone(field)).collect())
}
