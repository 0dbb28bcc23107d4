//! Annotated corpora as entity sets, a file per format.

mod brat;
mod conll;
mod tags;
mod w2ner;

use std::path::Path;

use crate::error::{Error, Result};
use crate::files::{self, InputFile};
use crate::mention::EntitySet;
use crate::progress::Tally;
use crate::text::Span;

pub const BLANK_MENTION: &str = "mentions left out because they cover only white space";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Conll,
    W2ner,
    Brat,
}

/// Takes each row as it is read; mentions may be in any order, and repeated.
pub type Sink<'a> = dyn FnMut(EntitySet, &mut Tally) -> Result<()> + 'a;

/// Reads a file, or every corpus file below a folder.
pub fn read(input: &Path, format: Option<Format>, notes: &mut Tally, sink: &mut Sink) -> Result<()> {
    let files = files::list(input)?;
    if format.map_or_else(|| brat::recognises(&files), |format| format == Format::Brat) {
        return brat::read(input, &files, notes, sink);
    }
    let mut found = false;
    for file in &files {
        let format = match (file.is_named(), format) {
            (true, Some(format)) => Some(format),
            (true, None) => detect(file)?,
            (false, _) => detect(file)?.filter(|&detected| format.is_none_or(|format| format == detected)),
        };
        match format {
            Some(Format::W2ner) => w2ner::read(file, notes, sink)?,
            Some(_) => conll::read(file, notes, sink)?,
            None => notes.count("files passed over because they are in no format that we read", file.path.display()),
        }
        found |= format.is_some();
    }
    if files.iter().all(|file| file.size == 0) {
        return Err(Error::invalid(input.display(), "it is empty", "check the step that made it"));
    }
    if !found {
        let remedy =
            "give CoNLL columns, W2NER JSON or a brat folder; --from conll|w2ner|brat shows where a file goes wrong";
        return Err(Error::invalid(input.display(), "no corpus in a known format is here", remedy));
    }
    Ok(())
}

fn detect(file: &InputFile) -> Result<Option<Format>> {
    let head = files::text::TextFile::open(&file.path, &mut Tally::default())?.head()?;
    Ok(w2ner::recognises(&head).then_some(Format::W2ner).or_else(|| conll::recognises(&head).then_some(Format::Conll)))
}

/// A sentence's text, with the span of each of its tokens. A blank token has an empty span.
struct Tokens {
    text: String,
    spans: Vec<Span>,
}

impl Tokens {
    /// One space between tokens.
    fn joined(tokens: &[impl AsRef<str>]) -> Self {
        let (mut text, mut spans, mut end) = (String::new(), Vec::new(), 0);
        for token in tokens.iter().map(|token| token.as_ref().trim()) {
            if !text.is_empty() && !token.is_empty() {
                text.push(' ');
                end += 1;
            }
            text.push_str(token);
            let start = end;
            end += token.chars().count() as u32;
            spans.push(Span::new(start, end));
        }
        Self { text, spans }
    }

    /// `None` unless `text` is these tokens and white space, and nothing else.
    fn found_in(text: &str, tokens: &[impl AsRef<str>]) -> Option<Self> {
        let (mut rest, mut spans, mut end) = (text, Vec::new(), 0);
        for token in tokens.iter().map(|token| token.as_ref().trim()) {
            let start = end + rest.chars().take_while(|c| c.is_whitespace()).count() as u32;
            rest = rest.trim_start().strip_prefix(token)?;
            end = start + token.chars().count() as u32;
            spans.push(Span::new(start, end));
        }
        rest.trim().is_empty().then(|| Self { text: text.to_owned(), spans })
    }

    /// A row with no mentions yet.
    fn into_row(self, id: String) -> EntitySet {
        EntitySet {
            id,
            words: Some(self.spans.into_iter().filter(|span| span.len() > 0).collect()),
            sentences: Some(vec![Span::new(0, self.text.chars().count() as u32)]),
            text: self.text,
            ..EntitySet::default()
        }
    }
}
