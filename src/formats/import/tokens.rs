//! Builds a text from tokens, and mentions from their tags.

use super::BLANK_MENTION;
use super::tags::{Tag, runs};
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::words::is_cjk;
use crate::ner::text::{CharText, Span};

/// With fewer tokens than this, single letters may just be short words.
const MANY_CHARACTERS: usize = 50;

/// A sentence's text, with the span of each of its tokens. A blank token has an empty span.
#[derive(Clone)]
pub struct Tokens {
    pub text: String,
    pub spans: Vec<Span>,
}

/// Whether a file is tokenized by character, in which case its tokens are joined without spaces.
pub fn are_characters<'a>(tokens: impl Iterator<Item = &'a str> + Clone) -> bool {
    let count = tokens.clone().count();
    let long = tokens.clone().filter(|it| it.chars().nth(1).is_some()).count();
    let cjk = tokens.filter(|token| token.chars().any(is_cjk)).count();
    (long * 20 <= count && cjk * 2 > count) || (long == 0 && (cjk > 0 || count >= MANY_CHARACTERS))
}

impl Tokens {
    /// Joins the tokens, with a space after each one (except the last) for which `has_space` is true.
    pub fn spaced(tokens: &[impl AsRef<str>], has_space: impl Fn(usize) -> bool) -> Self {
        let mut text = String::new();
        let mut spans = Vec::new();
        let mut end = 0;
        let mut needs_space = false;
        for (index, token) in tokens.iter().map(|token| token.as_ref().trim()).enumerate() {
            if needs_space && !text.is_empty() && !token.is_empty() {
                text.push(' ');
                end += 1;
            }
            needs_space = token.is_empty() || has_space(index);
            text.push_str(token);
            let start = end;
            end += token.chars().count() as u32;
            spans.push(Span::new(start, end));
        }
        Self { text, spans }
    }

    pub fn joined(tokens: &[impl AsRef<str>]) -> Self {
        Self::spaced(tokens, |_| true)
    }

    /// Locates the tokens in `text`. `None` unless it consists of exactly these tokens and white space.
    pub fn found_in(text: &str, tokens: &[impl AsRef<str>]) -> Option<Self> {
        let mut rest = text;
        let mut spans = Vec::new();
        let mut end = 0;
        for token in tokens.iter().map(|token| token.as_ref().trim()) {
            let start = end + rest.chars().take_while(|c| c.is_whitespace()).count() as u32;
            rest = rest.trim_start().strip_prefix(token)?;
            end = start + token.chars().count() as u32;
            spans.push(Span::new(start, end));
        }
        rest.trim().is_empty().then(|| Self { text: text.to_owned(), spans })
    }

    /// A row with no mentions yet.
    pub fn into_row(self, id: String) -> EntitySet {
        EntitySet {
            id,
            words: Some(self.spans.into_iter().filter(|span| span.len() > 0).collect()),
            sentences: Some(vec![Span::new(0, self.text.chars().count() as u32)]),
            text: self.text,
            ..EntitySet::default()
        }
    }

    /// `tags[token]` has one tag for each level of nesting. `place` gives a token's file and line, for
    /// messages.
    pub fn mentions(
        &self,
        tags: &[Vec<Tag>],
        place: impl Fn(usize) -> String,
        notes: &mut Tally,
    ) -> Result<Vec<Mention>> {
        let text = CharText::new(&self.text);
        let mut entities = Vec::new();
        for level in 0..tags.iter().map(Vec::len).max().unwrap_or(0) {
            for (label, run) in runs(tags.iter().map(|tags| tags.get(level).unwrap_or(&Tag::Outside))) {
                let span = Span::new(self.spans[run.start].start, self.spans[run.end - 1].end);
                match Mention::from_fragments(label, &[span], &text).map_err(|fault| fault.at(place(run.start)))? {
                    Some(mention) => entities.push(mention),
                    None => notes.count(BLANK_MENTION, place(run.start)),
                }
            }
        }
        Ok(entities)
    }
}
