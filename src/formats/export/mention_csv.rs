//! A spreadsheet with a row for each mention.

use std::io::Write;
use std::path::Path;

use arrow::array::{AsArray, RecordBatch};

use crate::base::error::Result;
use crate::io::table::columns::{entities, integers, strings};
use crate::io::table::print::{write_csv_header, write_csv_rows};
use crate::ner::mention::EntitySet;

fn batch(rows: &[EntitySet]) -> Result<RecordBatch> {
    let all = rows.iter().flat_map(|row| row.entities.iter().map(move |mention| (row, mention.extent())));
    let whole = entities(rows.iter().map(|row| (row.text.as_str(), &row.entities[..])));
    let field = |index: usize| whole.as_struct().column(index).clone();
    Ok(RecordBatch::try_from_iter([
        ("id", strings(all.clone().map(|(row, _)| row.id.as_str()))),
        ("doc_id", strings(all.clone().map(|(row, _)| row.doc_id.as_deref()))),
        ("label", field(0)),
        ("text", field(1)),
        ("start_char", integers(all.clone().map(|(_, extent)| extent.start as i32))),
        ("end_char", integers(all.map(|(_, extent)| extent.end as i32))),
        ("spans", field(2)),
        ("score", field(3)),
    ])?)
}

pub fn write_header(out: &mut dyn Write, place: &Path) -> Result<()> {
    write_csv_header(batch(&[])?.schema_ref(), out, place)
}

pub fn write(rows: &[EntitySet], out: &mut dyn Write, place: &Path) -> Result<()> {
    write_csv_rows(&batch(rows)?, out, place)
}
