//! Scores some labels alone, by leaving out all other mentions.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::base::error::{Fault, quoted};
use crate::ner::mention::EntitySet;

/// The default keeps all labels.
#[derive(Default)]
pub struct LabelFilter(Option<BTreeSet<String>>);

/// The labels of `--labels`. An item that is not `known` as it stands may be written as for `extract`, `NAME=plain words`.
pub fn label_names(items: &[String], known: &BTreeSet<String>) -> Result<BTreeSet<String>, Fault> {
    let name = |item: &String| match item.split_once('=') {
        Some((name, _)) if !known.contains(item.trim()) => name.trim().to_owned(),
        _ => item.trim().to_owned(),
    };
    let names: BTreeSet<String> = items.iter().map(name).filter(|name| !name.is_empty()).collect();
    if names.is_empty() { Err(Fault::new("it names no label", "name one, or leave the flag out")) } else { Ok(names) }
}

impl LabelFilter {
    /// `known` are the labels that the tables have, and those that were looked for. Any other is taken for a mistake.
    pub fn new(names: BTreeSet<String>, known: &BTreeSet<String>) -> Result<Self, Fault> {
        let unknown: Vec<String> = names.difference(known).map(|name| quoted(name)).collect();
        if unknown.is_empty() {
            return Ok(Self(Some(names)));
        }
        let problem =
            format!("no mention has the label {}, and no table says that it was looked for", unknown.join(" or "));
        let look = "look for it with `extract -o FILE.parquet`";
        Err(match Vec::from_iter(known.iter().map(String::as_str)).join(", ") {
            known if known.is_empty() => Fault::new(problem, look),
            known => Fault::new(problem, format!("choose among {known}; or {look}")),
        })
    }

    pub fn keeps(&self, label: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(label))
    }

    pub fn apply<'a>(&self, rows: &'a [EntitySet]) -> Cow<'a, [EntitySet]> {
        let Some(names) = &self.0 else { return rows.into() };
        let mut rows = rows.to_vec();
        for row in &mut rows {
            row.entities.retain(|mention| names.contains(&mention.label));
        }
        rows.into()
    }
}
