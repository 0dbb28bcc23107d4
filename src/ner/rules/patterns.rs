//! Regular expressions that find mentions: the user's own, and the built-in ones that the user names.

use std::ops::Range;

use regex::Regex;

pub use super::built_in::names as built_in_names;
use super::built_in::{self, BuiltIn};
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
        let matches: Vec<regex::Match> = match has_group {
            true => self.regex.captures_iter(text).filter_map(|groups| groups.name(MENTION_GROUP)).collect(),
            false => self.regex.find_iter(text).collect(),
        };
        let trimmed = |found: regex::Match| {
            let start = found.end() - found.as_str().trim_start().len();
            start..start + found.as_str().trim().len()
        };
        matches.into_iter().map(trimmed).filter(|bytes| !bytes.is_empty()).collect()
    }
}

#[derive(Default)]
pub struct Patterns {
    own: Vec<Own>,
    built_in: Vec<BuiltIn>,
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
            built_in: built_in::names().filter(is_chosen).filter_map(BuiltIn::named).collect(),
        })
    }

    /// Uses the built-in pattern `name`, if it is not in use yet, and gives its mentions `label`.
    pub fn use_built_in(&mut self, name: &str, label: &str) {
        self.built_in.retain(|pattern| pattern.name() != name);
        self.built_in.extend(BuiltIn::named(name).map(|pattern| pattern.with_label(label)));
        self.built_in.sort_by_key(|pattern| built_in::names().position(|name| name == pattern.name()));
    }

    pub fn built_in_labels(&self) -> impl Iterator<Item = &str> {
        self.built_in.iter().map(|pattern| pattern.label.as_str())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.own.iter().map(|pattern| pattern.label.as_str()).chain(self.built_in_labels())
    }

    /// The matches, sorted by their spans. Those of different patterns may overlap. Of two with one span the earlier
    /// pattern's is kept, and the user's own come first.
    pub fn find(&self, text: &str) -> Vec<(Span, &str)> {
        let spans = |matches: Vec<Range<usize>>| {
            let mut counter = SpanCounter::new(text);
            matches.into_iter().map(move |bytes| counter.span_of(bytes))
        };
        let near_digits = if self.built_in.is_empty() { Vec::new() } else { built_in::near_digits(text) };
        let mut built_in = Vec::new();
        for pattern in &self.built_in {
            built_in.extend(spans(pattern.find(text, &near_digits)).map(|span| (span, pattern)));
        }
        // Some groups of an IBAN or a card may look like a phone number, and are none.
        let figures = Outermost::of(built_in.iter().filter(|(_, it)| it.is_figure()).map(|&(span, _)| span));
        built_in.retain(|&(span, _)| !figures.encloses(span));

        let mut found = Vec::new();
        for pattern in &self.own {
            found.extend(spans(pattern.find(text)).map(|span| (span, pattern.label.as_str())));
        }
        found.extend(built_in.into_iter().map(|(span, pattern)| (span, pattern.label.as_str())));
        found.sort_by_key(|&(span, _)| span);
        found.dedup_by_key(|&mut (span, _)| span);
        found
    }
}
