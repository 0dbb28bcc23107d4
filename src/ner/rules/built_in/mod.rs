//! The patterns that come with the program. A regular expression proposes a candidate in the folded text, and a function
//! checks it. Where an expression has groups, the one that matched is the candidate and the rest is its context.

mod broad;
mod check_digits;
mod exact;
mod national_ids;
mod pieces;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::OnceLock;

use regex::Regex;

use crate::ner::text::folded::{Folded, Folding};
use crate::ner::text::words::is_word_boundary;

/// No match of a pattern that needs a digit extends further than this many bytes from one.
const DIGIT_REACH: usize = 64;
/// What a mention is overwritten with, so that later patterns pass it by.
const BLANK: &str = "|";

struct Candidate<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

/// Gives the length in bytes of the mention that a candidate starts with, if any.
type Check = fn(Candidate) -> Option<usize>;

enum Accept {
    Whole,
    Checked(Check),
    /// For candidates of any length, inside which no other begins.
    Scanned(Check),
    /// A host. What follows it is read in the text as it stands, where a `%20` is no space.
    WithPath(Check),
}

struct Definition {
    name: &'static str,
    alternatives: &'static [&'static str],
    needs_digit: bool,
    /// A candidate that one of these joins to a further digit is part of a longer number.
    joiners: &'static str,
    accept: Accept,
    regex: OnceLock<Regex>,
}

impl Definition {
    const fn anywhere(name: &'static str, alternatives: &'static [&'static str], accept: Accept) -> Self {
        Self { name, alternatives, needs_digit: false, joiners: "", accept, regex: OnceLock::new() }
    }

    const fn near_digits(
        name: &'static str,
        alternatives: &'static [&'static str],
        joiners: &'static str,
        accept: Accept,
    ) -> Self {
        Self { name, alternatives, needs_digit: true, joiners, accept, regex: OnceLock::new() }
    }

    fn regex(&self) -> &Regex {
        let compile = || Regex::new(&pieces::expanded(self.alternatives.join("|")));
        self.regex.get_or_init(|| compile().expect("a test compiles every built-in pattern"))
    }

    /// The next candidate, and where its match starts.
    fn candidate(&self, text: &str, from: usize) -> Option<(Range<usize>, usize)> {
        let regex = self.regex();
        let whole = regex.find_at(text, from)?;
        let groups = (regex.captures_len() > 1).then(|| regex.captures_at(text, whole.start())).flatten();
        let group = groups.and_then(|groups| groups.iter().skip(1).flatten().next());
        Some((group.unwrap_or(whole).range(), whole.start()))
    }

    /// A number may touch a word of another script.
    fn is_edge(&self, text: &str, at: usize) -> bool {
        let pair = text[..at].chars().next_back().zip(text[at..].chars().next());
        let is_foreign = |c: char| c > '\u{24F}' && c.is_alphabetic();
        let parts = |(left, right): (char, char)| {
            (left.is_ascii_digit() && is_foreign(right)) || (is_foreign(left) && right.is_ascii_digit())
        };
        is_word_boundary(text, at) || (self.needs_digit && pair.is_some_and(parts))
    }

    fn stands_alone(&self, text: &str, bytes: &Range<usize>) -> bool {
        let (is_digit, is_joiner) = (|c: char| c.is_ascii_digit(), |c: char| self.joiners.contains(c));
        let before = text[..bytes.start].strip_suffix(is_joiner).filter(|_| text[bytes.start..].starts_with(is_digit));
        let after = text[bytes.end..].strip_prefix(is_joiner).filter(|_| text[..bytes.end].ends_with(is_digit));
        let is_joined =
            before.is_some_and(|it| it.ends_with(is_digit)) || after.is_some_and(|it| it.starts_with(is_digit));
        !is_joined && self.is_edge(text, bytes.end)
    }

    fn accepted(&self, text: &str, bytes: Range<usize>) -> Option<Range<usize>> {
        let Range { start, end } = Some(bytes).filter(|bytes| self.is_edge(text, bytes.start))?;
        let length = match self.accept {
            Accept::Whole => end - start,
            Accept::Checked(check) | Accept::Scanned(check) | Accept::WithPath(check) => {
                check(Candidate { before: &text[..start], text: &text[start..end], after: &text[end..] })?
            }
        };
        Some(start..start + length).filter(|bytes| self.stands_alone(text, bytes))
    }
}

/// Those of `extract`.
pub fn names() -> impl Iterator<Item = &'static str> {
    exact::DEFINITIONS.iter().map(|definition| definition.name)
}

/// A text as the patterns see it.
pub struct View<'a> {
    original: &'a str,
    folded: Folded,
    /// The stretches that are within reach of a digit. Most prose is outside them, and need not be searched.
    near_digits: Vec<Range<usize>>,
}

/// A mention's bytes in a view's two texts.
pub struct Match {
    pub original: Range<usize>,
    folded: Range<usize>,
}

impl<'a> View<'a> {
    pub fn of(original: &'a str) -> Self {
        let folded = Folded::unescaped(original, Folding::Patterns);
        let text = &folded.text;
        let mut near_digits: Vec<Range<usize>> = Vec::new();
        for (offset, _) in text.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_digit()) {
            let start = text.floor_char_boundary(offset.saturating_sub(DIGIT_REACH));
            let end = text.ceil_char_boundary(offset + DIGIT_REACH);
            match near_digits.last_mut() {
                Some(last) if start <= last.end => last.end = end,
                _ => near_digits.push(start..end),
            }
        }
        Self { original, folded, near_digits }
    }

    pub fn blank_out(&mut self, matches: &[Match]) {
        for Match { folded, .. } in matches {
            self.folded.text.replace_range(folded.clone(), &BLANK.repeat(folded.len()));
        }
    }

    fn placed(&self, folded: Range<usize>, has_path: bool) -> Option<Match> {
        let original = self.folded.original_start(folded.start)?..self.folded.original_end(folded.end)?;
        let path = if has_path { exact::path_length(&self.original[original.end..]) } else { 0 };
        let end = if path > 0 { self.folded.offset_of(original.end + path) } else { folded.end };
        Some(Match { original: original.start..original.end + path, folded: folded.start..end })
    }
}

pub struct BuiltIn {
    pub label: String,
    definition: &'static Definition,
}

impl BuiltIn {
    fn among(definitions: &'static [Definition], name: &str, label: &str) -> impl Iterator<Item = Self> {
        let own = definitions.iter().filter(move |definition| definition.name == name);
        own.map(move |definition| Self { label: label.to_owned(), definition })
    }

    pub fn exact(name: &str, label: &str) -> Option<Self> {
        Self::among(&exact::DEFINITIONS, name, label).next()
    }

    pub fn broad(name: &str, label: &str) -> impl Iterator<Item = Self> {
        Self::among(&broad::DEFINITIONS, name, label)
    }

    pub fn name(&self) -> &'static str {
        self.definition.name
    }

    /// Sorts patterns into the order of their definitions.
    pub fn rank(&self) -> usize {
        exact::DEFINITIONS
            .iter()
            .chain(&broad::DEFINITIONS)
            .take_while(|it| !std::ptr::eq(*it, self.definition))
            .count()
    }

    pub fn is_figure(&self) -> bool {
        self.definition.needs_digit
    }

    /// In order.
    pub fn find(&self, view: &View) -> Vec<Match> {
        let (definition, text) = (self.definition, view.folded.text.as_str());
        let all = 0..text.len();
        let stretches = if definition.needs_digit { &view.near_digits } else { std::slice::from_ref(&all) };
        // Where candidates are short, the search stays linear though it looks inside each for another.
        let may_nest = definition.needs_digit && !matches!(definition.accept, Accept::Scanned(_));
        let has_path = matches!(definition.accept, Accept::WithPath(_));
        let mut found = Vec::new();
        for stretch in stretches {
            let mut from = stretch.start;
            while let Some((candidate, start)) = definition.candidate(&text[..stretch.end], from) {
                let mention = definition.accepted(text, candidate.clone()).and_then(|it| view.placed(it, has_path));
                from = match &mention {
                    Some(mention) => mention.folded.end,
                    None if may_nest => text.ceil_char_boundary(start + 1),
                    None => candidate.end,
                };
                found.extend(mention);
            }
        }
        found
    }
}
