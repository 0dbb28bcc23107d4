//! Plain text: a document for each line or each `--text`, and the row of a file that cannot be read.

use std::ops::Range;

use super::document::{self, Row};
use super::open_input::{OpenInput, batched};
use super::shares::Shares;
use crate::base::error::{AtPath, Result, RowError};
use crate::io::storage::InputFile;
use crate::io::syntax::lines::Lines;
use crate::io::syntax::text::{TextFile, not_utf8};

fn of_rows<R: Iterator<Item = Result<Row>> + Send + 'static>(
    file: InputFile,
    count: usize,
    rows_after: impl Fn(usize) -> Result<R> + Send + Sync + 'static,
) -> OpenInput {
    let read = move |rows: Range<u64>| {
        let schema = document::schema([]);
        Ok(batched(rows_after(rows.start as usize)?, Row::size, move |rows| document::batch(&schema, rows)))
    };
    OpenInput { has_own_columns: true, ..OpenInput::new(file, document::schema([]), count as u64, read) }
}

/// One row, with this error.
pub fn unreadable(file: &InputFile, error: RowError) -> OpenInput {
    let id = file.plain_name().to_owned();
    let rows_after =
        move |skipped| Ok([Ok(Row::of_text(Some(id.clone()), Err(error.clone())))].into_iter().skip(skipped));
    OpenInput { sizes: Some(Shares::of_sizes([0])), checks_its_files: true, ..of_rows(file.clone(), 1, rows_after) }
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
            Ok(Row::of_text(None, text))
        }))
    }))
}

pub fn given(file: InputFile, texts: &[String]) -> OpenInput {
    let texts = texts.to_vec();
    let row = |text| Ok(Row::of_text(None, Ok(text)));
    of_rows(file, texts.len(), move |skipped| Ok(texts.clone().into_iter().skip(skipped).map(row)))
}
