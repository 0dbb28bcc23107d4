//! Batches as JSON Lines, CSV or a grid for people.

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::{FieldRef, Schema};
use arrow::json::WriterBuilder;
use arrow::json::writer::{EncoderOptions, LineDelimited, make_encoder};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use comfy_table::{CellAlignment, ContentArrangement, presets};

use super::conform::is_string;
use crate::error::{AtPath, Result};

pub fn json_lines(batch: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = WriterBuilder::new().with_explicit_nulls(true).build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    writer.finish()?;
    Ok(writer.into_inner())
}

/// A column's values as text: nulls are empty, and lists and structs are JSON.
fn cells(field: &FieldRef, array: &dyn Array) -> Result<Vec<String>> {
    if !field.data_type().is_nested() {
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
        return (0..array.len()).map(|row| Ok(formatter.value(row).try_to_string()?)).collect();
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

/// A leading `'` keeps a spreadsheet from running text as a formula.
fn not_a_formula(text: &str) -> Cow<'_, str> {
    if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
        return format!("'{text}").into();
    }
    text.into()
}

pub fn write_csv(
    schema: &Schema,
    batches: impl Iterator<Item = Result<RecordBatch>>,
    out: &mut dyn Write,
    place: &Path,
) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let mut write = |cells: Vec<Cow<str>>| {
        writer.write_record(cells.iter().map(|cell| cell.as_bytes())).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => std::io::Error::other(format!("{other:?}")),
        })
    };
    write(schema.fields().iter().map(|field| not_a_formula(field.name())).collect()).at(place)?;
    for batch in batches {
        for row in text_rows(&batch?)? {
            let typed = row.iter().zip(schema.fields());
            write(
                typed
                    .map(|(cell, field)| if is_string(field.data_type()) { not_a_formula(cell) } else { cell.into() })
                    .collect(),
            )
            .at(place)?;
        }
    }
    writer.flush().at(place)
}

/// Shows control characters as escapes, so that a document cannot drive the terminal.
pub fn printable(text: &str) -> String {
    let is_control = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Each column has a name, and says whether it holds numbers.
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
