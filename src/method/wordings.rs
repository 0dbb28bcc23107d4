//! The labels that a user asks for at run time, each with the plain words that the model reads.

use std::collections::BTreeMap;

use super::prompt::{PromptLayout, plain_words};
use super::spelling::Excess;
use super::vocabulary::Vocabulary;
use crate::base::error::{Fault, quoted};

/// By the labels' names.
pub type Wordings = BTreeMap<String, String>;

/// An item is `NAME=plain words`, a name that the model has `listed`, or any other name, which is read as plain words.
pub fn parse(items: &[String], listed: &Wordings) -> Result<Wordings, Fault> {
    let remedy = "give each label once, as `political party` or `PARTY=political party`";
    let mut wordings = Wordings::new();
    for item in items.iter().map(|item| item.trim()) {
        let (name, wording) = match item.split_once('=') {
            Some((name, wording)) => (name.trim(), wording.trim().to_owned()),
            None => (item, listed.get(item).cloned().unwrap_or_else(|| plain_words(item))),
        };
        if name.is_empty() || wording.is_empty() {
            return Err(Fault::new(format!("the label {} lacks a name or words", quoted(item)), remedy));
        }
        if wordings.insert(name.to_owned(), wording.clone()).is_some_and(|earlier| earlier != wording) {
            return Err(Fault::new(format!("the label {} has two meanings", quoted(name)), remedy));
        }
    }
    if wordings.is_empty() {
        return Err(Fault::new("no label is named", remedy));
    }
    Ok(wordings)
}

/// Refuses labels that the model cannot spell, and those that it reads alike, which would share out each mention's
/// probability until none passed the threshold.
pub fn check(wordings: &Wordings, layout: PromptLayout, vocabulary: &Vocabulary) -> Result<(), Fault> {
    let mut unspelled = Vec::new();
    let mut by_reading: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (name, wording) in wordings {
        if layout.encode_label(vocabulary, wording)?.contains(&vocabulary.unknown)
            && Excess::of(wording, vocabulary).in_all >= 0
        {
            unspelled.push(quoted(name));
        }
        let words = plain_words(&wording.to_lowercase());
        let unlimited = PromptLayout { max_pieces: usize::MAX, ..layout };
        by_reading.entry(unlimited.encode_label(vocabulary, &words)?).or_default().push(quoted(name));
    }
    if !unspelled.is_empty() {
        let remedy = "keep the name, and describe it in the model's language, as in `NAME=political party`";
        return Err(Fault::new(format!("the model cannot spell {}", unspelled.join(", ")), remedy));
    }
    let alike = Vec::from_iter(by_reading.into_values().filter(|names| names.len() > 1).map(|it| it.join(" and ")));
    if !alike.is_empty() {
        let remedy = "keep one of them, or give each its own words, as in `NAME=political party`";
        return Err(Fault::new(format!("the model reads {} alike", alike.join(", and ")), remedy));
    }
    Ok(())
}
