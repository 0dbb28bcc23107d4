//! Numbers each document's entities of each label, in the order in which it names them.

use std::collections::HashMap;

use super::Document;
use crate::ner::names;

/// A document, a label, and a name as it is written.
pub type WrittenName = (Document, String, String);

/// Each name with its place in the order of first use.
#[derive(Default)]
pub struct WrittenNames(HashMap<WrittenName, usize>);

impl WrittenNames {
    pub fn add(&mut self, name: WrittenName) {
        let place = self.0.len();
        self.0.entry(name).or_insert(place);
    }

    /// All variants of a name get one number.
    pub fn numbered(mut self) -> HashMap<WrittenName, usize> {
        let mut in_order = Vec::from_iter(&mut self.0);
        in_order.sort_unstable_by_key(|((document, ..), place)| (*document, **place));
        for document in in_order.chunk_by_mut(|(a, _), (b, _)| a.0 == b.0) {
            let mut counts: HashMap<&str, usize> = HashMap::new();
            for entity in names::group(document.iter().map(|&((_, label, text), _)| (label.as_str(), text.as_str()))) {
                let number = *counts.entry(entity.label).and_modify(|count| *count += 1).or_insert(1);
                entity.mentions.iter().for_each(|&variant| *document[variant].1 = number);
            }
        }
        self.0
    }
}
