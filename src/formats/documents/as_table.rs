//! Opens an input as a table for SQL. Parquet and Arrow are read directly; CSV, TSV, JSON and workbooks are first
//! converted into a temporary Arrow file.

use std::sync::Arc;

use arrow::datatypes::{Fields, Schema};

use super::find::{by_extension, is_binary_table, is_workbook};
use super::format::Format;
use super::open_input::{OpenInput, RawBatch};
use super::sheets::open_sheet;
use super::{delimited, json};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::blob::Shelf;
use crate::io::storage::{self, Input, InputFile};
use crate::io::syntax::json::looks_like_json;
use crate::io::syntax::options::TextOptions;
use crate::io::syntax::text::TextFile;
use crate::io::table::part::Part;
use crate::io::table::read::{Table, is_part};
use crate::io::table::spill::Spill;
use crate::io::table::strays::table_files;
use crate::io::table::widen::{wider_fields, with_schema};

fn open_text(
    file: &InputFile,
    options: &TextOptions,
    shelf: &Shelf,
    notes: &mut Tally,
    context: &Context,
) -> Result<OpenInput> {
    if is_workbook(file, context)? {
        return delimited::open_sheet(open_sheet(file, options.sheet.as_deref(), shelf, notes, context)?, None, notes);
    }
    let head = || TextFile::open_unchecked(file, options.encoding, &mut Tally::default(), context)?.head();
    let format = match by_extension(file) {
        None | Some(Format::Text) if looks_like_json(&head()?) => Some(Format::Json),
        Some(format) if format.is_rich() => {
            let remedy = "read it with `gner-pipe extract`, and give the table that it writes";
            return Err(Error::invalid(file.path.display(), "this is a document, and no table", remedy));
        }
        format => format,
    };
    match format {
        Some(Format::Json) => json::open(TextFile::open(file, options.encoding, notes, context)?, None),
        Some(Format::Tsv) => delimited::open(file, b'\t', options, None, notes, context),
        _ => delimited::open(file, b',', options, None, notes, context),
    }
}

pub fn open_as_table(input: &Input, options: &TextOptions, notes: &mut Tally, context: &Context) -> Result<Table> {
    let listed = storage::list(input, context)?;
    let has_parts = listed.iter().any(is_part);
    let is_read = |file: &InputFile| match by_extension(file) {
        Some(Format::Json | Format::Csv | Format::Tsv | Format::Xlsx) => !has_parts,
        _ => is_part(file),
    };
    let listed = table_files(listed, is_read, context)?;
    let is_binary = match &listed[..] {
        _ if has_parts => true,
        [] => true,
        [file] => file.size == 0 || is_binary_table(file, context)?,
        _ => false,
    };
    if is_binary {
        return Table::of_parts(input.place(), listed.iter().map(|file| Part::open(file, context)), context);
    }
    let (mut opened, shelf) = (Vec::new(), Shelf::default());
    let mut fields = Fields::empty();
    for file in &listed {
        let text = open_text(file, options, &shelf, notes, context)?;
        fields = wider_fields(&fields, text.schema.fields()).map_err(|fault| fault.at(file.path.display()))?;
        opened.push(text);
    }
    let schema = Arc::new(Schema::new(fields));
    let mut spill = Spill::new(&schema)?;
    for text in opened {
        for batch in (text.read)(0..text.rows)? {
            let RawBatch { columns, errors, notes: more } = batch?;
            if let Some(error) = errors.into_iter().flatten().next() {
                return Err(Error::engine("table", error.message));
            }
            notes.add(more);
            spill.write(&with_schema(&columns, &schema).map_err(|fault| fault.at(text.file.path.display()))?)?;
        }
    }
    spill.into_table(input.place(), context)
}
