//! Opens a sheet of a workbook as the CSV file that it would be saved as.

use super::document::{Converted, Source, placed};
use super::rich;
use super::whole::stored_bytes;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::storage::blob::Shelf;
use crate::io::syntax::text::TextFile;

/// It is converted once, and kept on `shelf`. The inner error says why the workbook cannot be read.
pub fn try_open(
    file: &InputFile,
    sheet: Option<&str>,
    shelf: &Shelf,
    notes: &mut Tally,
    context: &Context,
) -> Result<Converted<TextFile>> {
    let mut source = Source::new(file, None, context);
    let convert =
        |bytes: Vec<u8>| rich::sheet(&bytes, sheet, &mut source).map_err(|it| placed(it, file.path.display()));
    let csv = match stored_bytes(file, context)?.and_then(convert) {
        Ok(csv) => csv,
        Err(error) => return Ok(Err(error)),
    };
    notes.add(source.notes);
    Ok(Ok(TextFile::of_utf8(file, shelf.put(&csv)?, context)))
}

/// A row's error as the command's, with the same words.
pub fn refusal(message: &str) -> Error {
    let (place, rest) = message.split_once(": ").unwrap_or(("workbook", message));
    let (problem, remedy) = rest.rsplit_once("; ").unwrap_or((rest, "check the file"));
    Error::invalid(place, problem, remedy)
}

pub fn open_sheet(
    file: &InputFile,
    sheet: Option<&str>,
    shelf: &Shelf,
    notes: &mut Tally,
    context: &Context,
) -> Result<TextFile> {
    try_open(file, sheet, shelf, notes, context)?.map_err(|error| refusal(&error.message))
}
