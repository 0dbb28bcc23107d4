//! Entity sets that `extract` or `sql` printed as JSON Lines or CSV, as the table that Parquet would have held.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use arrow::json::ReaderBuilder;
use serde_json::Value;

use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result, quoted};
use crate::base::progress::Tally;
use crate::formats::documents::open_as_table;
use crate::formats::import::is_about_a_corpus;
use crate::io::storage::{Input, InputFile};
use crate::io::syntax::delimited::{Delimiter, Dialect, Row};
use crate::io::syntax::formula_guard::{OffsetColumns, without_formula_guard};
use crate::io::syntax::json::{self, Object, looks_like_json};
use crate::io::syntax::options::TextOptions;
use crate::io::syntax::text::TextFile;
use crate::io::table::conform::{can_conform, column};
use crate::io::table::read::Table;
use crate::io::table::schema;
use crate::io::table::spill::Spill;

const SAMPLE_ROWS: usize = 50;
const BATCH_ROWS: usize = 256;

/// Our own columns have their own types, whatever the text suggests.
fn typed_schema(fields: impl Iterator<Item = Field>) -> SchemaRef {
    let ours = schema::predictions([]);
    let typed = |field: Field| ours.field_with_name(field.name()).cloned().unwrap_or(field).with_nullable(true);
    schema::table("entity_sets", fields.map(typed).collect())
}

/// The ids are needed only to tell our rows from a corpus. Rows with an `error` must never pass for one.
fn has_our_columns(has: impl Fn(&str) -> bool) -> bool {
    has("text") && has("entities") && (has("id") || has("error"))
}

/// Whether the first rows have our mentions. If they have none, only the columns that `extract` adds can tell.
fn are_ours(rows: &[Object]) -> bool {
    let mut mentions = rows.iter().filter_map(|row| row.get("entities")?.as_array()).flatten().peekable();
    let has = |name: &str| rows.iter().all(|row| row.contains_key(name));
    let is_from_extract = ["error", "confidence", "sentences", "text_column"].into_iter().any(has);
    has_our_columns(has)
        && (mentions.peek().is_some() || is_from_extract)
        && mentions.all(|mention| mention["label"].is_string() && mention["spans"][0]["start_char"].is_number())
}

fn of_json(input: &Input, context: &Context) -> Result<Option<Table>> {
    let mut notes = Tally::default();
    let table = open_as_table(input, &TextOptions::default(), &mut notes, context)?;
    let schema = typed_schema(table.schema.fields().iter().map(|field| Field::clone(field)));
    let mut fields = table.schema.fields().iter().zip(schema.fields());
    if !table.has("error") && !fields.all(|(found, ours)| can_conform(found.data_type(), ours.data_type())) {
        return Ok(None);
    }
    let mut spill = Spill::new(&schema)?;
    for batch in table.batches(|_| true) {
        let batch = batch?;
        let columns = schema.fields().iter().map(|field| column(&batch, field.name(), field.data_type()));
        let columns = columns.collect::<Result<_, _>>().map_err(|fault| fault.at(input.place().display()))?;
        spill.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
    }
    notes.report(&*context.progress);
    spill.into_table(input.place(), context).map(Some)
}

/// A CSV file with our columns. Its other columns stay text, so that `007` and `1.50` pass through as they are.
struct Sheet {
    file: TextFile,
    dialect: Dialect,
    schema: SchemaRef,
}

impl Sheet {
    fn open(file: TextFile) -> Result<Option<Self>> {
        let is_header = |names: &[&str]| has_our_columns(|name| names.contains(&name));
        let dialect = Dialect::of_head(&file.head()?, Delimiter::Likely(b','), is_header);
        let Some(Ok(header)) = dialect.rows(&file)?.next() else { return Ok(None) };
        let names: Vec<&str> = header.fields.iter().map(without_formula_guard).collect();
        let fields: Fields = names.iter().map(|name| schema::optional(name, DataType::Utf8)).collect();
        let schema = typed_schema(schema::with_distinct_names(&fields).iter().map(|field| Field::clone(field)));
        Ok(is_header(&names).then_some(Self { file, dialect, schema }))
    }

    fn object(&self, row: &Row, offsets: &OffsetColumns, ours: &Schema) -> Result<Object, Fault> {
        let mut cells: Vec<Cow<str>> = row.fields.iter().map(Cow::from).collect();
        if cells.len() != self.schema.fields().len() {
            let problem = format!("the row has {} cells, and the header {}", cells.len(), self.schema.fields().len());
            return Err(Fault::new(problem, "check that the file is whole"));
        }
        offsets.move_offsets(&mut cells, -1);
        let has_error = self.schema.index_of("error").is_ok_and(|column| !cells[column].is_empty());
        let entry = |(field, cell): (&Arc<Field>, &Cow<str>)| {
            let name = field.name();
            let is_nullable = ours.index_of(name).is_ok() && name != "id" && (name != "text" || has_error);
            let not_json = |_| Fault::new(format!("`{name}` is {}", quoted(cell)), "write it as `extract` does");
            let value = match without_formula_guard(cell) {
                "" if is_nullable => Value::Null,
                cell if field.data_type().is_nested() => serde_json::from_str(cell).map_err(not_json)?,
                cell => cell.into(),
            };
            Ok((name.clone(), value))
        };
        self.schema.fields().iter().zip(&cells).map(entry).collect()
    }

    fn objects(&self) -> Result<impl Iterator<Item = Result<Object>>> {
        let offsets = OffsetColumns::among(&Vec::from_iter(self.schema.fields().iter().map(|it| it.name().as_str())));
        let ours = schema::predictions([]);
        Ok(self.dialect.rows(&self.file)?.skip(1).map(move |row| {
            let row = row?;
            self.object(&row, &offsets, &ours).map_err(|fault| fault.at(self.file.place(row.line)))
        }))
    }

    fn spill(&self, spill: &mut Spill) -> Result<()> {
        self.file.clone().undamaged()?;
        let unfit = |error| Error::invalid(self.file.path().display(), error, "write its columns as `extract` does");
        let mut decoder = ReaderBuilder::new(self.schema.clone()).build_decoder()?;
        let mut objects = self.objects()?.peekable();
        while objects.peek().is_some() {
            decoder.serialize(&objects.by_ref().take(BATCH_ROWS).collect::<Result<Vec<_>>>()?).map_err(unfit)?;
            decoder.flush().map_err(unfit)?.iter().try_for_each(|batch| spill.write(batch))?;
        }
        Ok(())
    }
}

enum Printed {
    Json,
    Csv(Box<Sheet>),
}

/// A file that cannot be read is not ours. The readers of corpora say what is wrong with it.
fn recognised(file: &InputFile, context: &Context) -> Option<Printed> {
    let file = TextFile::open(file, None, &mut Tally::default(), context).ok()?;
    if looks_like_json(&file.head().ok()?) {
        let sample = json::records(&file).ok()?.take(SAMPLE_ROWS).flatten().map(|record| record.parse().object);
        return are_ours(&sample.collect::<Vec<_>>()).then_some(Printed::Json);
    }
    let sheet = Sheet::open(file).ok()??;
    let sample: Vec<Object> = sheet.objects().ok()?.take(SAMPLE_ROWS).collect::<Result<_>>().ok()?;
    are_ours(&sample).then(|| Printed::Csv(sheet.into()))
}

pub fn recognises(file: &InputFile, context: &Context) -> bool {
    recognised(file, context).is_some()
}

/// `None` unless all of `files`, which are the input's, are such tables in one format.
pub fn open(input: &Input, files: &[InputFile], context: &Context) -> Result<Option<Table>> {
    let mut all = Vec::new();
    for file in files.iter().filter(|file| file.size > 0) {
        match recognised(file, context) {
            None if !is_about_a_corpus(file) => return Ok(None),
            printed => all.extend(printed),
        }
    }
    let Some(first) = all.first() else { return Ok(None) };
    let Printed::Csv(first) = first else {
        return if all.iter().all(|it| matches!(it, Printed::Json)) { of_json(input, context) } else { Ok(None) };
    };
    let mut spill = Spill::new(&first.schema)?;
    for printed in &all {
        match printed {
            Printed::Csv(sheet) if sheet.schema == first.schema => sheet.spill(&mut spill)?,
            _ => {
                let problem = "its files differ in their format or their columns";
                return Err(Error::invalid(input.place().display(), problem, "keep one table in a folder"));
            }
        }
    }
    spill.into_table(input.place(), context).map(Some)
}
