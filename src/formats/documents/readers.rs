//! Opens an input with the reader for its format.

use std::sync::Arc;

use super::document::NO_SUCH_SHEET;
use super::find::{DocumentFile, ReadOptions};
use super::format::Format;
use super::open_input::{self, OpenInput};
use super::roles::Roles;
use super::whole::{Converter, as_row_error};
use super::{delimited, json, plain, sheets};
use crate::base::context::Context;
use crate::base::error::{Result, RowError};
use crate::base::parallel::thread_pool;
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::storage::blob::Shelf;
use crate::io::syntax::text::TextFile;
use crate::io::table::part::Part;

pub struct Readers<'a> {
    options: &'a ReadOptions,
    pub converter: Converter,
    shelf: Shelf,
}

impl<'a> Readers<'a> {
    pub fn new(options: &'a ReadOptions, context: &Context) -> Result<Self> {
        let pool = Arc::new(thread_pool(options.threads)?);
        let converter = Converter { pool, encoding: options.text.encoding, context: context.clone() };
        Ok(Self { options, converter, shelf: Shelf::default() })
    }

    /// A workbook that was found among other files may hold anything, so it never stops the run.
    fn workbook(&self, file: &InputFile, notes: &mut Tally) -> Result<OpenInput> {
        let ReadOptions { text, columns, .. } = self.options;
        let sheet = match sheets::try_open(file, text.sheet.as_deref(), &self.shelf, notes, &self.converter.context)? {
            Err(error) if error.reason == NO_SUCH_SHEET && file.is_named() => {
                return Err(sheets::refusal(&error.message));
            }
            Err(error) => return Ok(plain::unreadable(file, error)),
            Ok(sheet) => sheet,
        };
        Ok(match delimited::open_sheet(sheet, Some(columns), notes) {
            Ok(input) if file.is_named() => input,
            Ok(input) => match Roles::assign(&input.schema, columns, 0) {
                Ok(_) => input,
                Err(fault) => plain::unreadable(file, RowError::new("no text column", fault.at(file.path.display()))),
            },
            Err(error) => plain::unreadable(file, as_row_error(error, &self.converter.context)?),
        })
    }

    /// `group` is one file, or several consecutive ones that give one row each.
    pub fn open(&self, group: &[DocumentFile], notes: &mut Tally) -> Result<OpenInput> {
        let DocumentFile { file, format } = &group[0];
        let (options, context) = (&self.options.text, &self.converter.context);
        let columns = Some(&self.options.columns);
        let mut text = || TextFile::open(file, options.encoding, notes, context);
        match format {
            Format::Table => Part::open(file, context).map(open_input::of_part),
            Format::Json => json::open(text()?, columns),
            Format::Csv => delimited::open(file, b',', options, columns, notes, context),
            Format::Tsv => delimited::open(file, b'\t', options, columns, notes, context),
            Format::Xlsx => self.workbook(file, notes),
            Format::Lines => plain::lines(text()?),
            Format::Given(texts) => Ok(plain::given(file.clone(), texts)),
            Format::Unreadable(message) => Ok(plain::unreadable(file, RowError::new("unknown format", message))),
            Format::Mbox | Format::Warc => self.converter.archive(&group[0]),
            Format::Text | Format::Html | Format::Email | Format::Docx | Format::Pdf => self.converter.files(group),
        }
    }
}
