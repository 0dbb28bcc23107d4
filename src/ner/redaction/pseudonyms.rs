//! Gives all the ways to write one name or value one pseudonym.

use std::collections::HashMap;

use ring::hmac;

use super::Document;
use crate::base::error::Fault;
use crate::ner::names::vocabulary::Kind;
use crate::ner::names::{self, Name};

/// Whoever has some pseudonyms could find a shorter key by trying.
const SHORTEST_KEY_BYTES: usize = 16;
/// Among a million values, two share a pseudonym in one collection out of 500.
const PSEUDONYM_BYTES: usize = 6;

/// A document, a label, and a name as it is written or a value in its plain form.
pub type WrittenName = (Document, String, String);

#[derive(Clone)]
pub struct Key(hmac::Key);

impl Key {
    /// A byte-order mark and white space at the ends are no part of it, so that an editor cannot change it.
    pub fn of_file(content: &[u8]) -> Result<Self, Fault> {
        let key = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).trim_ascii();
        let keyed = (key.len() >= SHORTEST_KEY_BYTES).then(|| hmac::Key::new(hmac::HMAC_SHA256, key));
        let problem = format!("the key has {} bytes, and needs {SHORTEST_KEY_BYTES}", key.len());
        keyed.map(Self).ok_or_else(|| Fault::new(problem, "make one with `openssl rand -hex 32`"))
    }

    fn hash(&self, value: &str) -> String {
        hmac::sign(&self.0, value.as_bytes()).as_ref()[..PSEUDONYM_BYTES]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    /// Tells keys apart, and gives none away.
    pub fn fingerprint(&self) -> String {
        self.hash("")
    }

    /// The label is left out, since another document may give the value another.
    fn pseudonym(&self, label: &str, name: &str) -> String {
        let kind = Kind::of_label(label);
        let mut words = Name::parse(name, kind).words;
        if kind == Kind::Person {
            words.sort();
        }
        self.hash(&words.join(" "))
    }
}

/// Each name with its place in the order of first use.
#[derive(Default)]
pub struct WrittenNames(HashMap<WrittenName, usize>);

impl WrittenNames {
    pub fn add(&mut self, name: WrittenName) {
        let place = self.0.len();
        self.0.entry(name).or_insert(place);
    }

    /// Without a key, a document's entities of each label are numbered in the order in which it names them.
    pub fn pseudonyms(self, key: Option<&Key>) -> HashMap<WrittenName, String> {
        let mut in_order = Vec::from_iter(self.0);
        in_order.sort_unstable_by_key(|&((document, ..), place)| (document, place));
        let mut pseudonyms = vec![String::new(); in_order.len()];
        let mut first = 0;
        for document in in_order.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let mut counts: HashMap<&str, usize> = HashMap::new();
            for entity in names::group(document.iter().map(|((_, label, text), _)| (label.as_str(), text.as_str()))) {
                let number = *counts.entry(entity.label).and_modify(|count| *count += 1).or_insert(1);
                let pseudonym = key.map_or_else(|| number.to_string(), |key| key.pseudonym(entity.label, entity.name));
                entity.mentions.iter().for_each(|&variant| pseudonyms[first + variant].clone_from(&pseudonym));
            }
            first += document.len();
        }
        in_order.into_iter().map(|(name, _)| name).zip(pseudonyms).collect()
    }
}
