//! Which labels `redact` replaces, and what it looks for itself.

use std::collections::BTreeSet;

use super::Settings;
use crate::base::error::{Fault, Result};
use crate::eval::labels::{LabelFilter, label_names};
use crate::io::table::entity_sets;
use crate::io::table::read::Table;
use crate::ner::mention::{EntitySet, Mention, holds};
use crate::ner::rules::{Patterns, built_in_names, pattern_named};

/// The built-in patterns that run when no labels are named.
const PERSONAL_DATA: [&str; 6] = ["email", "url", "phone", "ip", "iban", "card"];

fn names_pattern(label: &str, pattern: &str) -> bool {
    label.eq_ignore_ascii_case(pattern) || pattern_named(label) == Some(pattern)
}

pub struct Targets {
    pub filter: LabelFilter,
    /// Every label that a replacement can have.
    pub labels: BTreeSet<String>,
    patterns: Patterns,
    only_found: bool,
}

impl Targets {
    pub fn new(table: &Table, settings: &Settings) -> Result<Self> {
        Self::among(entity_sets::known_labels(table)?, settings).map_err(|fault| fault.at("--labels"))
    }

    fn among(mut known: BTreeSet<String>, &Settings { ref labels, only_found, .. }: &Settings) -> Result<Self, Fault> {
        let mut chosen = labels.as_ref().map_or_else(|| Ok(known.clone()), |items| label_names(items, &known))?;
        let mut patterns = Patterns::default();
        for pattern in built_in_names() {
            // The table may have its own word for what the pattern finds, such as "phone number".
            let mut wordings: Vec<String> = known.iter().filter(|it| names_pattern(it, pattern)).cloned().collect();
            if wordings.is_empty() && !only_found {
                wordings.push(pattern.to_uppercase());
                known.extend(wordings.clone());
            }
            let is_chosen = match labels {
                Some(_) => chosen.iter().any(|label| names_pattern(label, pattern)),
                None => PERSONAL_DATA.contains(&pattern),
            };
            if let Some(label) = wordings.first().filter(|_| is_chosen) {
                patterns.use_built_in(pattern, label);
                chosen.retain(|label| !names_pattern(label, pattern));
                chosen.extend(wordings);
            }
        }
        Ok(Self { filter: LabelFilter::new(chosen.clone(), &known)?, labels: chosen, patterns, only_found })
    }

    /// `extract` searches no ids, so the patterns that stand for the table's labels do so even with `--only-found`.
    pub fn find_in_id(&self, id: &str) -> Vec<Mention> {
        self.patterns.find(id).into_iter().map(|(span, label)| Mention::unscored(label, span)).collect()
    }

    /// Adds what `redact` finds itself after the row's own mentions, whose labels then win a tie.
    pub fn add_found(&self, row: &mut EntitySet) {
        if !self.only_found {
            let found = self.patterns.find(&row.text).into_iter().map(|(span, label)| Mention::unscored(label, span));
            let mut new: Vec<Mention> = found.filter(|mention| !holds(&row.entities, mention)).collect();
            row.entities.append(&mut new);
        }
    }
}
