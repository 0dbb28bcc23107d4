//! Plain text: a document for each file, each line, or each `--text`.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema, SchemaRef};

use super::open_input::{OpenInput, RawBatch, batched};
use crate::base::context::Context;
use crate::base::error::{AtPath, Result, RowError};
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::syntax::lines::Lines;
use crate::io::syntax::options::Charset;
use crate::io::syntax::text::{self, TextFile, not_utf8};
use crate::io::table::columns::strings;
use crate::io::table::schema::optional;

struct Row {
    id: Option<String>,
    text: Result<String, RowError>,
    notes: Tally,
}

fn schema() -> SchemaRef {
    Arc::new(Schema::new(["id", "text"].map(|name| optional(name, DataType::Utf8)).to_vec()))
}

fn build(rows: Vec<Row>) -> Result<RawBatch> {
    let ids = rows.iter().map(|row| row.id.as_deref());
    let texts = rows.iter().map(|row| row.text.as_deref().ok());
    let mut batch = RawBatch::whole(RecordBatch::try_new(schema(), vec![strings(ids), strings(texts)])?);
    for (row, error) in rows.into_iter().zip(&mut batch.errors) {
        *error = row.text.err();
        batch.notes.add(row.notes);
    }
    Ok(batch)
}

fn of_rows<R: Iterator<Item = Result<Row>> + Send + 'static>(
    file: InputFile,
    count: usize,
    rows_after: impl Fn(usize) -> Result<R> + Send + Sync + 'static,
) -> OpenInput {
    let size = |row: &Row| row.text.as_ref().map_or(0, String::len);
    let read = move |skipped| Ok(batched(rows_after(skipped as usize)?, size, build));
    OpenInput::new(file, schema(), count as u64, read)
}

fn read_file(file: &InputFile, encoding: Option<Charset>, context: &Context) -> Result<Row> {
    let mut notes = Tally::default();
    let text = match text::read_bytes(&file.path, context) {
        Ok(Ok(bytes)) => text::decode(&file.path, bytes, encoding, &mut notes, context)
            .map_err(|error| RowError::new("not text", error)),
        Ok(Err(fault)) => Err(RowError::new(super::roles::TOO_LARGE, fault.at(file.path.display()))),
        // An S3 outage says nothing about the file, so the run fails instead of recording an error for the row.
        Err(error) if error.is_outage() => return Err(error),
        Err(error) => Err(RowError::new("unreadable file", error)),
    };
    // A job has recorded the file as it was when it was listed.
    file.check_as_listed(context)?;
    Ok(Row { id: Some(file.plain_name().to_owned()), text, notes })
}

/// One row, with `message` as its error.
pub fn unreadable(file: &InputFile, message: &str) -> OpenInput {
    let id = file.plain_name().to_owned();
    let error = RowError::new("unknown format", message);
    let rows_after = move |skipped| {
        let row = Row { id: Some(id.clone()), text: Err(error.clone()), notes: Tally::default() };
        Ok([Ok(row)].into_iter().skip(skipped))
    };
    OpenInput { sizes: Some(vec![0]), is_unreadable: true, ..of_rows(file.clone(), 1, rows_after) }
}

/// If the user named a single file, it must be readable. Otherwise an unreadable file becomes a row with an error.
pub fn files(files: Vec<InputFile>, encoding: Option<Charset>, context: &Context) -> Result<OpenInput> {
    if let [file] = &files[..]
        && file.is_named()
        && let Ok(bytes) = text::read_bytes(&file.path, context)?
    {
        text::decode(&file.path, bytes, encoding, &mut Tally::default(), context)?;
    }
    let sizes = files.iter().map(|file| file.size).collect();
    let files = Arc::new(files);
    let first = files[0].clone();
    let count = files.len();
    let context = context.clone();
    let rows_after = move |skipped| {
        let context = context.clone();
        let files = files.clone();
        Ok((skipped..count).map(move |index| read_file(&files[index], encoding, &context)))
    };
    Ok(OpenInput { sizes: Some(sizes), ..of_rows(first, count, rows_after) })
}

/// Blank lines are rows too, so that row numbers match line numbers.
pub fn lines(text: TextFile) -> Result<OpenInput> {
    let file = text.file.clone();
    let count =
        Lines::new(text.reader()?, text.limits()).try_fold(0, |count, line| line.map(|_| count + 1)).at(&file.path)?;
    Ok(of_rows(file, count, move |skipped| {
        let file = text.clone();
        Ok(Lines::new(file.reader()?, file.limits()).skip(skipped).map(move |line| {
            let (number, bytes) = line.at(file.path())?;
            let text = bytes.map_err(|fault| ("line too long", fault)).and_then(|bytes| {
                String::from_utf8(bytes)
                    .map_err(|bad| ("not UTF-8", not_utf8(bad.as_bytes()[bad.utf8_error().valid_up_to()])))
            });
            let text = text.map_err(|(reason, fault)| RowError::new(reason, fault.at(file.place(number))));
            Ok(Row { id: None, text, notes: Tally::default() })
        }))
    }))
}

pub fn given(file: InputFile, texts: &[String]) -> OpenInput {
    let texts = texts.to_vec();
    let row = |text| Ok(Row { id: None, text: Ok(text), notes: Tally::default() });
    of_rows(file, texts.len(), move |skipped| Ok(texts.clone().into_iter().skip(skipped).map(row)))
}
