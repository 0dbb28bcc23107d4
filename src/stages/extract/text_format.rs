//! Rows as JSON Lines or CSV, in place of a table.

use std::io::Write;
use std::path::Path;

use arrow::array::RecordBatch;

use crate::base::error::{AtPath, Result};
use crate::io::table::print::{json_lines, write_csv_header, write_csv_rows};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TextFormat {
    Jsonl,
    Csv,
}

impl TextFormat {
    /// Writes each batch that it is called with. `place` names `out` in errors.
    pub fn printer(self, out: &mut dyn Write, place: &Path) -> impl FnMut(&RecordBatch) -> Result<()> {
        let mut needs_header = true;
        move |rows| {
            if self == Self::Jsonl {
                return out.write_all(&json_lines(rows)?).at(place);
            }
            if std::mem::take(&mut needs_header) {
                write_csv_header(rows.schema_ref(), out, place)?;
            }
            write_csv_rows(rows, out, place)
        }
    }
}
