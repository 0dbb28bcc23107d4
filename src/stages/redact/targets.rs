//! Which labels `redact` replaces, and what it looks for itself.

use std::collections::BTreeSet;

use super::Settings;
use crate::base::error::{Fault, Result};
use crate::eval::labels::{LabelFilter, label_names};
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::redaction::kinds::{KINDS, kind_named};
use crate::ner::redaction::widening::widen;
use crate::ner::rules::Patterns;
use crate::ner::text::Span;

/// An id with fewer digits is taken for a row's own number, which users join on.
const DIGITS_OF_AN_ACCOUNT: usize = 9;

fn means(label: &str, kind: &str) -> bool {
    label.eq_ignore_ascii_case(kind) || kind_named(label).is_some_and(|named| named.label == kind)
}

pub struct Targets {
    pub filter: LabelFilter,
    /// Those that the built-in models can find, as `--labels` takes them.
    pub for_models: Vec<String>,
    patterns: Patterns,
    id_patterns: Patterns,
    /// The label of a long number, if those are replaced.
    number: Option<String>,
    only_found: bool,
    takes_titles: bool,
}

impl Targets {
    /// `known` are the labels that the rows have, or were searched for.
    pub fn new(known: BTreeSet<String>, settings: &Settings) -> Result<Self> {
        Self::among(known, settings).map_err(|fault| fault.at("--labels"))
    }

    fn among(mut known: BTreeSet<String>, settings: &Settings) -> Result<Self, Fault> {
        let &Settings { ref labels, only_found, has_models, .. } = settings;
        let mut chosen = labels.as_ref().map_or_else(|| Ok(known.clone()), |items| label_names(items, &known))?;
        let (mut patterns, mut id_patterns, mut for_models, mut number) =
            (Patterns::default(), Patterns::default(), Vec::new(), None);
        for name in KINDS.iter().map(|kind| kind.label).chain(["MONEY"]) {
            let kind = kind_named(name);
            // The table may have its own word for the kind, such as "phone number".
            let mut wordings: Vec<String> = known.iter().filter(|it| means(it, name)).cloned().collect();
            let needs_models = kind.is_some_and(|kind| kind.names_score.is_some());
            if wordings.is_empty() && !only_found && (has_models || !needs_models) {
                wordings.push(name.to_owned());
                known.extend(wordings.clone());
            }
            let is_default = labels.is_none() && kind.is_some_and(|kind| kind.is_hidden_by_default);
            let is_chosen = is_default || (labels.is_some() && chosen.iter().any(|label| means(label, name)));
            let Some(label) = wordings.first().filter(|_| is_chosen) else { continue };
            patterns.use_broadly(&name.to_lowercase(), label);
            match name {
                "DATE" => {}
                "NUMBER" => number = Some(label.clone()),
                _ => id_patterns.use_built_in(&name.to_lowercase(), label),
            }
            for_models.extend(kind.filter(|kind| !kind.wordings.is_empty()).map(|_| format!("{label}={name}")));
            chosen.retain(|label| !means(label, name));
            chosen.extend(wordings);
        }
        let filter = LabelFilter::new(chosen, &known)?;
        Ok(Self { filter, for_models, patterns, id_patterns, number, only_found, takes_titles: labels.is_none() })
    }

    /// `extract` searches no ids, so the patterns that stand for the table's labels do so even with `--only-found`.
    pub fn find_in_id(&self, id: &str) -> Vec<Mention> {
        let is_account =
            !id.contains(char::is_alphabetic) && id.matches(char::is_numeric).count() >= DIGITS_OF_AN_ACCOUNT;
        let whole =
            self.number.as_deref().filter(|_| is_account).map(|label| (Span::new(0, id.chars().count() as u32), label));
        self.id_patterns.find(id).into_iter().chain(whole).map(|(span, label)| Mention::unscored(label, span)).collect()
    }

    /// Adds what the patterns find, and completes what the models have found.
    pub fn add_found(&self, row: &mut EntitySet) {
        if self.only_found {
            return;
        }
        // A pattern says better than a model which kind a value is, but less than the table's own labels do.
        let says_more = |own: &Mention, label: &str| {
            let is_vague = Some(label) == self.number.as_deref();
            self.filter.keeps(&own.label) && (is_vague || own.score.is_none() || kind_named(&own.label).is_none())
        };
        let is_new = |&(span, label): &(Span, &str)| {
            let first = row.entities.partition_point(|it| it.extent().start < span.start);
            let mut own = row.entities[first..].iter().take_while(|it| it.extent().start == span.start);
            !own.any(|it| it.spans == [span] && says_more(it, label))
        };
        let found = self.patterns.find(&row.text).into_iter().filter(is_new);
        let mut found = Vec::from_iter(found.map(|(span, label)| Mention::unscored(label, span)));
        row.entities.append(&mut found);
        widen(&row.text, &mut row.entities, |label| self.filter.keeps(label), self.takes_titles);
    }
}
