//! The text of a `.docx` file, as it reads with its changes accepted.

use std::collections::HashSet;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;

use super::flaws::{damaged, scanned};
use super::prose::Prose;
use super::zipped::{self, COMPOUND_FILE, Package};
use crate::base::error::{Fault, RowError};
use crate::formats::documents::document::{Converted, Document, Source, too_large};

const WHAT: &str = "Word file";
/// How the names of the parts with text start, in the order in which they are read.
const PARTS: [&str; 6] = ["document", "header", "footer", "footnotes", "endnotes", "comments"];

/// The part's place in `PARTS` and its number, if it has text.
fn rank(name: &str) -> Option<(usize, u32)> {
    let stem = name.strip_prefix("word/")?.strip_suffix(".xml")?;
    let kind = stem.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((PARTS.iter().position(|&part| part == kind)?, stem[kind.len()..].parse().unwrap_or(0)))
}

#[derive(Default)]
struct Part {
    finished: Prose,
    /// A text box's paragraphs lie inside another, perhaps in the middle of a word.
    open_paragraphs: Vec<String>,
    is_in_text: bool,
    /// How deep the reader is inside an element that is passed over.
    skipped_depth: u32,
    bytes: u64,
    /// `bytes` at the start of the last element that offers one content in two forms.
    bytes_before_choice: u64,
    has_pictures: bool,
    has_inserted_files: bool,
}

impl Part {
    fn push(&mut self, text: &str) {
        self.bytes += text.len() as u64;
        self.open_paragraphs.last_mut().into_iter().for_each(|paragraph| paragraph.push_str(text));
    }

    fn start(&mut self, element: &[u8]) {
        match element {
            _ if self.skipped_depth > 0 => self.skipped_depth += 1,
            // Tab stops, text that has moved or was deleted, and the readings above Japanese words.
            b"pPr" | b"moveFrom" | b"del" | b"rt" => self.skipped_depth = 1,
            b"AlternateContent" => self.bytes_before_choice = self.bytes,
            b"Fallback" if self.bytes > self.bytes_before_choice => self.skipped_depth = 1,
            b"p" => self.open_paragraphs.push(String::new()),
            b"t" => self.is_in_text = true,
            b"tab" | b"ptab" => self.push("\t"),
            b"br" | b"cr" => self.push("\n"),
            b"noBreakHyphen" => self.push("-"),
            b"blip" | b"imagedata" => self.has_pictures = true,
            b"altChunk" => self.has_inserted_files = true,
            _ => {}
        }
    }

    fn end(&mut self, element: &[u8]) {
        match element {
            _ if self.skipped_depth > 0 => self.skipped_depth -= 1,
            b"p" => self.finished.push_paragraph(&self.open_paragraphs.pop().unwrap_or_default()),
            b"t" => self.is_in_text = false,
            // The enclosing choice, if any, has had text if this one had.
            b"AlternateContent" => self.bytes_before_choice = 0,
            _ => {}
        }
    }

    fn visit(&mut self, event: Event) -> Result<(), quick_xml::Error> {
        match event {
            Event::Start(tag) => self.start(tag.local_name().as_ref()),
            Event::End(tag) => self.end(tag.local_name().as_ref()),
            Event::Text(text) if self.is_in_text => self.push(&text.xml10_content()?),
            Event::CData(text) if self.is_in_text => self.push(&text.xml10_content()?),
            Event::GeneralRef(reference) if self.is_in_text => match reference.resolve_char_ref()? {
                Some(character) => self.push(character.encode_utf8(&mut [0; 4])),
                None => self.push(resolve_xml_entity(&reference.decode()?).unwrap_or("\u{fffd}")),
            },
            _ => {}
        }
        Ok(())
    }
}

pub fn read(bytes: &[u8], source: &mut Source) -> Converted<Document> {
    if bytes.starts_with(COMPOUND_FILE) && !zipped::is_encrypted(bytes) {
        return Err(RowError::new("unknown format", Fault::new("this is an old .doc file", "save it as .docx")));
    }
    let limits = source.context.limits;
    let mut package = Package::open(bytes, WHAT, limits)?;
    let mut parts = Vec::from_iter(package.names().filter_map(|name| Some((rank(name)?, name.to_owned()))));
    parts.sort();
    if !matches!(parts.first(), Some(((0, _), _))) {
        return Err(damaged(WHAT, "it has no word/document.xml"));
    }
    let (mut text, mut seen, mut has_pictures) = (Prose::default(), HashSet::new(), false);
    for (_, name) in parts {
        let mut part = Part::default();
        package.visit_xml(&name, |event| {
            part.visit(event).map_err(|error| damaged(WHAT, error))?;
            limits.check_document(text.text.len() as u64 + part.bytes).map_err(too_large)
        })?;
        has_pictures |= part.has_pictures;
        if part.has_inserted_files {
            let note = "Word files with another file inserted, which is read once Word has saved them";
            source.notes.count(note, source.file.path.display());
        }
        // Each section has its own headers and footers, which are often the same.
        if seen.insert(xxhash_rust::xxh3::xxh3_128(part.finished.text.as_bytes())) {
            text.push_paragraph(&part.finished.text);
        }
    }
    if text.text.is_empty() && has_pictures { Err(scanned(WHAT)) } else { Ok(text.text.into()) }
}
