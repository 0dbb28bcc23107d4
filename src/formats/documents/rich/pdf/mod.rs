//! The text layer of a PDF, in the order in which it is drawn, with a form feed between pages.

mod fonts;
mod glyph_names;
mod layout;
mod page;
mod standard_widths;
mod streams;

use hayro_syntax::{LoadPdfError, Pdf};
use memchr::memmem;

use super::flaws::{damaged, encrypted, scanned};
use crate::base::error::{Fault, RowError};
use crate::formats::documents::document::{Converted, Document, Source, too_large};
use page::PageReader;
use streams::Streams;

const WHAT: &str = "PDF";

/// The library rebuilds what it can of a file that is cut short, and pages would be lost unnoticed.
fn check_whole(bytes: &[u8]) -> Converted<()> {
    if memmem::find(&bytes[..bytes.len().min(2048)], b"%PDF-").is_none() {
        return Err(damaged(WHAT, "it does not start as a PDF does"));
    }
    match memmem::rfind(bytes, b"%%EOF").max(memmem::rfind(bytes, b"startxref")) {
        Some(end) if memmem::find(&bytes[end..], b" obj").is_none() => Ok(()),
        _ => Err(damaged(WHAT, "it is cut short")),
    }
}

pub fn read(bytes: Vec<u8>, source: &mut Source) -> Converted<Document> {
    check_whole(&bytes)?;
    let streams = Streams::new(&bytes, source.context)?;
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => encrypted(WHAT),
        LoadPdfError::Invalid => damaged(WHAT, "its pages cannot be found"),
    })?;
    let mut reader = PageReader::new(streams);
    let mut text = String::new();
    let mut scanned_pages = 0;
    for (index, page) in pdf.pages().iter().enumerate() {
        let (page_text, has_graphics) = reader.read(page)?;
        scanned_pages += usize::from(page_text.is_empty() && has_graphics);
        if index > 0 {
            text.push_str("\n\x0c");
        }
        text.push_str(&page_text);
        source.context.limits.check_document(text.len() as u64).map_err(too_large)?;
    }
    if pdf.pages().is_empty() {
        return Err(damaged(WHAT, "it has no pages"));
    }
    if text.trim().is_empty() {
        let blank = RowError::new("no text", Fault::new("the PDF has no text", "if it is a scan, run OCR on it"));
        return Err(if scanned_pages > 0 { scanned(WHAT) } else { blank });
    }
    let unknown = text.matches(char::REPLACEMENT_CHARACTER).count();
    if unknown > 0 && 2 * unknown > text.chars().filter(|c| !c.is_whitespace()).count() {
        let problem = "the PDF has no text layer: its fonts do not say which letters they draw";
        return Err(RowError::new("no text", Fault::new(problem, "run OCR on it")));
    }
    if scanned_pages > 0 {
        source.notes.count("PDFs with pages that are pictures, whose text needs OCR", source.file.path.display());
    }
    Ok(text.into())
}
