//! Turns web pages, mail, Word files, PDFs, workbooks and WARC records into text. Nothing here opens a file or an
//! address.

mod flaws;
mod html;
mod mail;
mod mbox;
mod panics;
mod pdf;
mod prose;
mod warc;
mod word;
mod workbook;
mod zipped;

use super::document::{Converted, Document, Record, Records, Source, too_large};
use super::format::Format;
use crate::base::limits::Limits;
use crate::io::syntax::lines::TextReader;
use panics::caught;

fn within_limit(source: &mut Source, convert: impl FnOnce(&mut Source) -> Converted<Document>) -> Converted<Document> {
    let document = caught(|| convert(source))?;
    source.context.limits.check_document(document.text.len() as u64).map_err(too_large)?;
    Ok(document)
}

pub fn file(format: &Format, bytes: Vec<u8>, source: &mut Source) -> Converted<Document> {
    within_limit(source, |source| match format {
        Format::Html => html::of_bytes(bytes, None, source),
        Format::Docx => word::read(&bytes, source),
        Format::Pdf => pdf::read(bytes, source),
        _ => mail::read(&bytes, source),
    })
}

/// The messages of a mailbox or the records of a WARC file, unconverted. Nothing that follows an error is usable.
pub fn records(format: &Format, reader: TextReader, limits: Limits) -> Records {
    match format {
        Format::Warc => Box::new(warc::records(reader, limits)),
        _ => Box::new(mbox::messages(reader, limits)),
    }
}

pub fn record(format: &Format, record: Record, source: &mut Source) -> Converted<Document> {
    within_limit(source, |source| match format {
        Format::Warc => warc::read(record, source),
        _ => mail::read(&record.bytes?, source),
    })
}

/// The sheet with this name, or else the first that has data, as CSV in UTF-8.
pub fn sheet(bytes: &[u8], name: Option<&str>, source: &mut Source) -> Converted<Vec<u8>> {
    caught(|| workbook::sheet_as_csv(bytes, name, source))
}
