//! Opens an input with the reader for its format.

use super::find::{DocumentFile, Format, ReadOptions};
use super::open_input::{self, OpenInput};
use super::{delimited, json, plain};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::io::syntax::text::TextFile;
use crate::io::table::part::Part;

/// `group` is one file, or several consecutive plain-text files that give one row each.
pub fn open_group(
    group: &[DocumentFile],
    options: &ReadOptions,
    notes: &mut Tally,
    context: &Context,
) -> Result<OpenInput> {
    let DocumentFile { file, format } = &group[0];
    let columns = Some(&options.columns);
    let encoding = options.text.encoding;
    let mut text = || TextFile::open(file, encoding, notes, context);
    match format {
        Format::Table => Part::open(file, context).map(open_input::of_part),
        Format::Json => json::open(text()?, columns),
        Format::Csv => delimited::open(text()?, b',', options.text, columns, notes),
        Format::Tsv => delimited::open(text()?, b'\t', options.text, columns, notes),
        Format::Lines => plain::lines(text()?),
        Format::Given(texts) => Ok(plain::given(file.clone(), texts)),
        Format::Unreadable(message) => Ok(plain::unreadable(file, message)),
        Format::Text => plain::files(group.iter().map(|it| it.file.clone()).collect(), encoding, context),
    }
}
