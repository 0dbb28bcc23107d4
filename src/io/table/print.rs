//! Formats batches as JSON Lines, as CSV, or as a table for the terminal.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{FieldRef, Schema};
use arrow::json::WriterBuilder;
use arrow::json::writer::{EncoderOptions, LineDelimited, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use comfy_table::{CellAlignment, ContentArrangement, presets};

use crate::base::error::{AtPath, Error, Result};
pub use crate::io::syntax::formula_guard::without_formula_guard;
use crate::io::syntax::formula_guard::{OffsetColumns, with_formula_guard};

pub fn json_lines(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    if let Err(error) = writer.write(batch) {
        let mut columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let unfit = columns.find(|(field, array)| make_encoder(field, array, &EncoderOptions::default()).is_err());
        let place = unfit.map_or("JSON".into(), |(field, _)| format!("column `{}`", field.name()));
        return Err(Error::invalid(
            place,
            error,
            "leave the column out, as with --keep-columns, or write a table with -o",
        ));
    }
    writer.finish()?;
    let lines = writer.into_inner();
    // Arrow writes its error in place of a value that it cannot format, such as an infinite time.
    if memchr::memmem::find(&lines, b"ERROR: ").is_some() {
        batch
            .schema_ref()
            .fields()
            .iter()
            .zip(batch.columns())
            .try_for_each(|(field, array)| formatted(field, array).map(drop))?;
    }
    Ok(lines)
}

fn formatted(field: &FieldRef, array: &dyn Array) -> Result<Vec<String>> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
    let cells: Result<_, _> = (0..array.len()).map(|row| formatter.value(row).try_to_string()).collect();
    let remedy = "leave the column out, as with --keep-columns, or write a table with -o";
    cells.map_err(|error| Error::invalid(format!("column `{}`", field.name()), error, remedy))
}

/// A column's values as text: nulls are empty, and lists and structs are JSON.
fn cells(field: &FieldRef, array: &dyn Array) -> Result<Vec<String>> {
    if !field.data_type().is_nested() {
        return formatted(field, array);
    }
    let options = EncoderOptions::default().with_explicit_nulls(true);
    let mut encoder = make_encoder(field, array, &options)?;
    let cell = |row| {
        let mut json = Vec::new();
        if array.is_valid(row) {
            encoder.encode(row, &mut json);
        }
        String::from_utf8_lossy(&json).into_owned()
    };
    Ok((0..array.len()).map(cell).collect())
}

pub fn text_rows(batch: &RecordBatch) -> Result<Vec<Vec<String>>> {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        rows.iter_mut().zip(cells(field, array)?).for_each(|(row, cell)| row.push(cell));
    }
    Ok(rows)
}

/// Other delimiters are quoted too, so that no reader takes a column of `Berg; Ola` for two.
fn push_record(csv: &mut String, cells: &[Cow<str>]) {
    for (column, cell) in cells.iter().enumerate() {
        if column > 0 {
            csv.push(',');
        }
        if cell.contains([',', ';', '|', '\t', '"', '\n', '\r']) || cell.is_empty() && cells.len() == 1 {
            csv.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        } else {
            csv.push_str(cell);
        }
    }
    csv.push('\n');
}

pub fn write_csv_header(schema: &Schema, out: &mut dyn Write, place: &Path) -> Result<()> {
    let mut csv = String::new();
    push_record(&mut csv, &Vec::from_iter(schema.fields().iter().map(|field| with_formula_guard(field.name()))));
    out.write_all(csv.as_bytes()).at(place)
}

pub fn write_csv_rows(batch: &RecordBatch, out: &mut dyn Write, place: &Path) -> Result<()> {
    let fields = batch.schema_ref().fields();
    let offsets = OffsetColumns::among(&Vec::from_iter(fields.iter().map(|field| field.name().as_str())));
    let mut csv = String::new();
    for row in text_rows(batch)? {
        let mut cells = Vec::with_capacity(row.len());
        for (cell, field) in row.iter().zip(fields) {
            cells.push(if field.data_type().is_numeric() { cell.into() } else { with_formula_guard(cell) });
        }
        offsets.move_offsets(&mut cells, 1);
        push_record(&mut csv, &cells);
    }
    out.write_all(csv.as_bytes()).at(place)
}

/// Includes the bidirectional controls, which reorder the text on a line.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control characters, so that a document cannot send commands to the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// `columns` has each column's name and whether it is numeric. Numeric columns are aligned right.
pub fn grid(columns: &[(&str, bool)], rows: &[Vec<String>], width: Option<u16>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(columns.iter().map(|(name, _)| printable(name)));
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (column, _) in table.column_iter_mut().zip(columns).filter(|(_, (_, numeric))| *numeric) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    if let Some(width) = width {
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
    }
    format!("{table}\n")
}
