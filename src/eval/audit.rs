//! Statistics and annotation problems of a table of entity sets, collected row by row.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::base::error::quoted;
use crate::method::sequence::target::structure_of;
use crate::method::spec::Structure;
use crate::ner::mention::{EntitySet, nesting};
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

const EXAMPLES: usize = 3;

/// How often something was found, and the first few examples.
#[derive(Debug, Default, Clone, Serialize)]
pub struct Cases {
    pub count: u64,
    pub examples: Vec<String>,
}

impl Cases {
    pub fn add(&mut self, example: impl FnOnce() -> String) {
        self.count += 1;
        if self.examples.len() < EXAMPLES {
            let example = Some(example()).filter(|example| !self.examples.contains(example));
            self.examples.extend(example);
        }
    }
}

/// The number of sentences or mentions of each length.
#[derive(Debug, Default)]
pub struct Lengths(BTreeMap<usize, u64>);

impl Lengths {
    fn add(&mut self, length: usize) {
        *self.0.entry(length).or_default() += 1;
    }

    pub fn count(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(|(&length, count)| length as u64 * count).sum()
    }

    /// The smallest length that at least `share` of the items do not exceed.
    pub fn quantile(&self, share: f64) -> usize {
        let wanted = share * self.count() as f64;
        let mut seen = 0;
        let reaches = |&(_, count): &(&usize, &u64)| {
            seen += count;
            seen as f64 >= wanted
        };
        self.0.iter().find(reaches).map_or(0, |(&length, _)| length)
    }

    /// The count of each range that `length_range` gives.
    pub fn histogram(&self) -> Vec<(String, u64)> {
        let mut ranges = BTreeMap::new();
        for (&length, count) in &self.0 {
            *ranges.entry(length_range(length)).or_insert(0) += count;
        }
        ranges.into_iter().map(|(range, count)| (range_name(range), count)).collect()
    }
}

/// The histogram bin of a length, as an inclusive range: 1, 2, 3 and 4, then 5 to 8, 9 to 16, and so on.
pub fn length_range(length: usize) -> (usize, usize) {
    if length <= 4 { (length, length) } else { (length.next_power_of_two() / 2 + 1, length.next_power_of_two()) }
}

pub fn range_name((least, most): (usize, usize)) -> String {
    if least == most { least.to_string() } else { format!("{least}-{most}") }
}

pub fn words_in(spans: &[Span], text: &CharText) -> usize {
    spans.iter().map(|&span| split_words(text.slice(span)).len()).sum()
}

#[derive(Default)]
pub struct Audit {
    pub rows: u64,
    pub labels: BTreeMap<String, u64>,
    pub nested: u64,
    pub discontinuous: u64,
    pub structure: Option<Structure>,
    /// In words.
    pub sentence_lengths: Lengths,
    pub mention_lengths: Lengths,
    pub empty_rows: Cases,
    pub inside_word: Cases,
    pub across_sentences: Cases,
    /// For each mention's text, how often it has each label.
    labels_by_text: HashMap<String, Vec<(String, u64)>>,
}

impl Audit {
    pub fn add_row(&mut self, row: &EntitySet) {
        let text = CharText::new(&row.text);
        let words = split_words(&row.text);
        let sentences = row.sentence_spans();
        self.rows += 1;
        if words.is_empty() {
            self.empty_rows.add(|| row.id.clone());
        }
        sentences.iter().for_each(|&sentence| self.sentence_lengths.add(words_in(&[sentence], &text)));
        self.structure = self.structure.max(Some(structure_of(&row.entities)));
        let is_inside_word =
            |edge: u32| words.get(words.partition_point(|word| word.end <= edge)).is_some_and(|it| it.start < edge);
        for (mention, nesting) in row.entities.iter().zip(nesting(&row.entities)) {
            let spelling = mention.text(&text);
            let extent = mention.extent();
            let example = || format!("{} in {}", quoted(&spelling), row.id);
            *self.labels.entry(mention.label.clone()).or_default() += 1;
            self.nested += u64::from(nesting.is_nested);
            self.discontinuous += u64::from(mention.is_discontinuous());
            self.mention_lengths.add(words_in(&mention.spans, &text));
            if mention.spans.iter().any(|span| is_inside_word(span.start) || is_inside_word(span.end)) {
                self.inside_word.add(example);
            }
            let first_sentence = sentences.get(sentences.partition_point(|it| it.end <= extent.start));
            if !first_sentence.is_some_and(|sentence| sentence.contains(extent)) {
                self.across_sentences.add(example);
            }
            let labels = self.labels_by_text.entry(spelling).or_default();
            match labels.iter_mut().find(|(label, _)| *label == mention.label) {
                Some((_, count)) => *count += 1,
                None => labels.push((mention.label.clone(), 1)),
            }
        }
    }

    /// The `count` most frequent mentions, as (text, label, occurrences).
    pub fn most_frequent(&self, count: usize) -> Vec<(&str, &str, u64)> {
        let all = self
            .labels_by_text
            .iter()
            .flat_map(|(text, labels)| labels.iter().map(move |(label, n)| (&**text, &**label, *n)));
        let mut all: Vec<_> = all.collect();
        all.sort_unstable_by_key(|&(text, label, count)| (std::cmp::Reverse(count), text, label));
        all.truncate(count);
        all
    }

    /// Sorted by how often a text has a label other than its most common one, highest first.
    pub fn texts_with_several_labels(&self) -> Cases {
        let minority_count = |labels: &[(String, u64)]| {
            let total: u64 = labels.iter().map(|(_, count)| count).sum();
            let majority = labels.iter().map(|&(_, count)| count).max().unwrap_or(0);
            total - majority
        };
        let mut texts: Vec<_> = self.labels_by_text.iter().filter(|(_, labels)| labels.len() > 1).collect();
        texts.sort_by_key(|&(text, labels)| (std::cmp::Reverse(minority_count(labels)), text));
        let mut cases = Cases::default();
        for (text, labels) in texts {
            let counts = || labels.iter().map(|(label, count)| format!("{label} {count}")).collect::<Vec<_>>();
            cases.add(|| format!("{} ({})", quoted(text), counts().join(", ")));
        }
        cases
    }
}
