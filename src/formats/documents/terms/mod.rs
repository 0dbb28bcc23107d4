//! Reads term lists: tables of any format with the columns `term` and `label`, and spaCy's patterns.

mod entity_ruler;

use arrow::datatypes::DataType;

use super::delimited;
use super::find::{DocumentFile, ReadOptions, find};
use super::format::Format;
use super::open_input::RawBatch;
use super::readers::Readers;
use super::roles::{Columns, position};
use super::sheets::open_sheet;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::Input;
use crate::io::storage::blob::Shelf;
use crate::io::syntax::text::TextFile;
use crate::io::table::columns::string_at;
use crate::io::table::conform::cast;
use crate::io::table::print::without_formula_guard;
use crate::ner::rules::{TermList, Terms};
use crate::ner::text::folded::Case;

const REMEDY: &str = "give a table with the columns term and label, such as a CSV file that starts with term,label";

fn read_file(
    file: DocumentFile,
    options: &ReadOptions,
    terms: &mut TermList,
    notes: &mut Tally,
    context: &Context,
) -> Result<()> {
    // A .txt file would be taken for a document.
    let format = if file.format == Format::Text { Format::Csv } else { file.format };
    let is_json = format == Format::Json;
    let input = match format {
        Format::Xlsx => {
            let sheet = open_sheet(&file.file, None, &Shelf::default(), notes, context)?;
            delimited::open_sheet(sheet, Some(&options.columns), notes)?
        }
        _ => Readers::new(options, context)?.open(&[DocumentFile { format, ..file }], notes)?,
    };
    let place = input.file.path.display();
    let names: Vec<&str> = input.schema.fields().iter().map(|field| field.name().as_str()).collect();
    if is_json && position(&names, "term").is_none() && names.contains(&"pattern") {
        return entity_ruler::read(&TextFile::open(&input.file, None, &mut Tally::default(), context)?, terms);
    }
    let find_column = |wanted: &str| {
        let missing = || Error::invalid(&place, format!("the term list has no column `{wanted}`"), REMEDY);
        let index = position(&names, wanted).ok_or_else(missing)?;
        match input.schema.field(index).data_type().is_nested() {
            true => Err(Error::invalid(&place, format!("column `{wanted}` is not text"), "give each term its own row")),
            false => Ok(index),
        }
    };
    let (term_column, label_column) = (find_column("term")?, find_column("label")?);
    for batch in (input.read)(0..input.rows)? {
        context.cancellation.check()?;
        let RawBatch { columns, errors, notes: more } = batch?;
        if let Some(error) = errors.into_iter().flatten().next() {
            return Err(Error::engine("--terms", error.message));
        }
        notes.add(more);
        let as_text =
            |index| cast(columns.column(index), &DataType::Utf8).map_err(|it| Error::invalid(&place, it, REMEDY));
        let (term_cells, label_cells) = (as_text(term_column)?, as_text(label_column)?);
        for row in 0..columns.num_rows() {
            let cell = |cells| without_formula_guard(string_at(cells, row).unwrap_or_default()).trim();
            terms.add(cell(&term_cells), Some(cell(&label_cells)).filter(|label| !label.is_empty()));
        }
    }
    Ok(())
}

pub fn read_terms(inputs: &[Input], case: Case, context: &Context) -> Result<Terms> {
    let columns = Columns::new(["term".to_owned()], None, None);
    let options = ReadOptions { columns, threads: Some(1), ..ReadOptions::default() };
    let mut notes = Tally::default();
    let mut terms = TermList::new(case);
    let read = inputs.iter().try_for_each(|input| {
        let before = terms.count();
        for file in find(std::slice::from_ref(input), &options, None, &mut notes, context)? {
            read_file(file, &options, &mut terms, &mut notes, context)?;
        }
        // An export that failed would otherwise leave all of its names unmarked.
        let empty =
            || Error::invalid(input.place().display(), "the term list has no terms", "add some, or leave it out");
        if terms.count() > before { Ok(()) } else { Err(empty()) }
    });
    read.map_err(|error| match error {
        // That flag describes the documents, whose encoding need not be the list's.
        Error::Invalid { place, problem, remedy } if remedy.contains("--encoding") => {
            Error::invalid(place, problem, "save the term list as UTF-8")
        }
        other => other,
    })?;
    notes.report(&*context.progress);
    terms.finish()
}
