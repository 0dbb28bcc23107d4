//! Regular expressions that find mentions: the user's own, and the built-in ones that the user names.

use std::ops::Range;

use regex::Regex;

pub use super::built_in::names as built_in_names;
use super::built_in::{self, BuiltIn, Match, View};
use crate::base::error::{Error, Result, quoted};
use crate::ner::text::taken::Outermost;
use crate::ner::text::{Span, SpanCounter};

/// If an expression has a group of this name, the group is the mention and the rest is its context.
const MENTION_GROUP: &str = "mention";

struct Own {
    label: String,
    regex: Regex,
}

impl Own {
    fn parse(definition: &str) -> Result<Self> {
        let place = format!("--pattern {}", quoted(definition));
        let is_label = |label: &str| !label.trim().is_empty() && !label.contains(['(', '[', '\\']);
        let parts = definition.split_once('=').filter(|(label, expression)| is_label(label) && !expression.is_empty());
        let Some((label, expression)) = parts else {
            return Err(Error::invalid(place, "it is not LABEL=REGEX", r"write it like 'TICKET=[A-Z]+-\d+'"));
        };
        let remedy = r"put \ before a character that stands for itself; in place of look-around, use (?<mention>…)";
        let regex = Regex::new(expression).map_err(|error| Error::invalid(&place, error.to_string(), remedy))?;
        Ok(Self { label: label.trim().to_owned(), regex })
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let has_group = self.regex.capture_names().any(|name| name == Some(MENTION_GROUP));
        match has_group {
            true => self.regex.captures_iter(text).filter_map(|it| Some(it.name(MENTION_GROUP)?.range())).collect(),
            false => self.regex.find_iter(text).map(|found| found.range()).collect(),
        }
    }
}

#[derive(Default)]
pub struct Patterns {
    own: Vec<Own>,
    built_in: Vec<BuiltIn>,
    broad: Vec<BuiltIn>,
}

impl Patterns {
    /// `names` are built-in patterns or `all`, and each of `definitions` is `LABEL=REGEX`.
    pub fn new(names: &[String], definitions: &[String]) -> Result<Self> {
        let names: Vec<String> = names.iter().map(|name| name.trim().to_lowercase()).collect();
        let is_known = |name: &str| name == "all" || built_in::names().any(|known| known == name);
        if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
            let known = built_in::names().collect::<Vec<_>>().join(", ");
            let remedy = format!("choose from {known} or all; for your own, use --pattern LABEL=REGEX");
            return Err(Error::invalid("--patterns", format!("there is no pattern {}", quoted(unknown)), remedy));
        }
        let is_chosen = |known: &&str| names.iter().any(|name| name == known || name == "all");
        Ok(Self {
            own: definitions.iter().map(|definition| Own::parse(definition)).collect::<Result<_>>()?,
            built_in: built_in::names()
                .filter(is_chosen)
                .filter_map(|it| BuiltIn::exact(it, &it.to_uppercase()))
                .collect(),
            broad: Vec::new(),
        })
    }

    /// Uses the built-in pattern `name`, if it is not in use yet, and gives its mentions `label`.
    pub fn use_built_in(&mut self, name: &str, label: &str) {
        self.built_in.retain(|pattern| pattern.name() != name);
        self.built_in.extend(BuiltIn::exact(name, label));
        self.built_in.sort_by_key(BuiltIn::rank);
    }

    /// The same, with the forms that are only likely to be personal data.
    pub fn use_broadly(&mut self, name: &str, label: &str) {
        self.use_built_in(name, label);
        self.broad.retain(|pattern| pattern.name() != name);
        self.broad.extend(BuiltIn::broad(name, label));
        self.broad.sort_by_key(BuiltIn::rank);
    }

    pub fn built_in_labels(&self) -> impl Iterator<Item = &str> {
        self.built_in.iter().map(|pattern| pattern.label.as_str())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.own.iter().map(|pattern| pattern.label.as_str()).chain(self.built_in_labels())
    }

    /// The built-in patterns' matches, the exact ones first.
    fn find_built_in(&self, text: &str) -> Vec<(Span, &str)> {
        if self.built_in.is_empty() && self.broad.is_empty() {
            return Vec::new();
        }
        let spans = |matches: &[Match]| spans_of(text, matches.iter().map(|it| it.original.clone()));
        let mut view = View::of(text);
        let (mut exact, mut matches) = (Vec::new(), Vec::new());
        for pattern in &self.built_in {
            let own = pattern.find(&view);
            exact.extend(spans(&own).into_iter().map(|span| (span, pattern)));
            matches.push(own);
        }
        // Some groups of an IBAN or a card may look like a phone number, and are none.
        let figures = Outermost::of(exact.iter().filter(|(_, it)| it.is_figure()).map(|&(span, _)| span));
        exact.retain(|&(span, _)| !figures.encloses(span));
        let mut found = Vec::from_iter(exact.into_iter().map(|(span, pattern)| (span, pattern.label.as_str())));
        for pattern in &self.broad {
            matches.drain(..).for_each(|earlier| view.blank_out(&earlier));
            let own = pattern.find(&view);
            found.extend(spans(&own).into_iter().map(|span| (span, pattern.label.as_str())));
            matches.push(own);
        }
        found
    }

    /// The matches, sorted by their spans. Those of different patterns may overlap. Of two with one span the earlier
    /// pattern's is kept, and the user's own come first.
    pub fn find(&self, text: &str) -> Vec<(Span, &str)> {
        let mut found = Vec::new();
        for pattern in &self.own {
            found.extend(spans_of(text, pattern.find(text)).into_iter().map(|span| (span, pattern.label.as_str())));
        }
        found.extend(self.find_built_in(text));
        found.sort_by_key(|&(span, _)| span);
        found.dedup_by_key(|&mut (span, _)| span);
        found
    }
}

/// Without the white space at their ends, which no mention has.
fn spans_of(text: &str, matches: impl IntoIterator<Item = Range<usize>>) -> Vec<Span> {
    let trimmed = |bytes: Range<usize>| {
        let rest = text[bytes.clone()].trim_start();
        let start = bytes.end - rest.len();
        start..start + rest.trim_end().len()
    };
    let mut counter = SpanCounter::new(text);
    matches.into_iter().map(trimmed).filter(|bytes| !bytes.is_empty()).map(|bytes| counter.span_of(bytes)).collect()
}
