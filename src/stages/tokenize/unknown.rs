//! Characters that the tokenizer lacks, and so would read as `<unk>`.

use std::collections::{BTreeMap, BTreeSet};

use super::{columns, samples_of};
use crate::base::error::{Error, Result};
use crate::io::table::read::Table;
use crate::method::prompt::plain_words;
use crate::method::sample::{Kind, Sample};
use crate::method::vocabulary::Vocabulary;
use crate::ner::text::CharText;
use crate::ner::text::words::split_words;

/// A rarer character could hardly be learned, and as `<unk>` it keeps that piece in training.
const LEAST_OCCURRENCES: u64 = 2;
/// Of the words. In a corpus so small that more have such characters, they get pieces too.
const MOST_RARE_SHARE: f64 = 0.25;
// English text has a few signs and names in other alphabets, which are not worth a tokenizer of its own.
const COMMON_SHARE_OF_WORDS: f64 = 0.005;
const COMMON_SHARE_OF_MENTIONS: f64 = 0.02;
const MOST_UNSPELLED_MENTIONS: f64 = 0.2;

#[derive(Default)]
struct Share {
    unknown: u64,
    all: u64,
}

impl Share {
    fn add(&mut self, is_unknown: bool) {
        self.unknown += u64::from(is_unknown);
        self.all += 1;
    }

    fn value(&self) -> f64 {
        self.unknown as f64 / self.all.max(1) as f64
    }
}

struct Census<'a> {
    vocabulary: &'a Vocabulary,
    /// How often each piece would occur if it were added.
    missing: BTreeMap<String, u64>,
    words: Share,
    mentions: Share,
}

impl Census<'_> {
    /// Returns whether the text has an `<unk>`.
    fn add_text(&mut self, text: &str, weight: u64) -> bool {
        let chars = CharText::new(text);
        let before = self.words.unknown;
        for word in split_words(text) {
            let is_unknown = !self.vocabulary.can_spell_word(chars.slice(word));
            self.words.add(is_unknown);
            let missing = if is_unknown { self.vocabulary.missing_pieces(chars.slice(word)) } else { Vec::new() };
            missing.into_iter().for_each(|piece| *self.missing.entry(piece).or_default() += weight);
        }
        self.words.unknown > before
    }

    fn add_sample(&mut self, sample: &Sample) {
        let chars = self.add_text(&sample.text, 1).then(|| CharText::new(&sample.text));
        for mention in &sample.entities {
            self.mentions.add(chars.as_ref().is_some_and(|chars| !self.vocabulary.can_spell(&mention.text(chars))));
        }
    }
}

/// None, unless such characters are common in the words or the mentions, or a label needs them.
pub fn pieces_to_add(
    table: &Table,
    labels: &BTreeSet<String>,
    vocabulary: &Vocabulary,
    name: &str,
) -> Result<Vec<String>> {
    let mut census =
        Census { vocabulary, missing: BTreeMap::new(), words: Share::default(), mentions: Share::default() };
    let mut is_needed = false;
    // A prompt names its labels again and again, in lower case.
    for label in labels {
        census.add_text(label, LEAST_OCCURRENCES);
        is_needed |= !label.is_ascii() && census.add_text(&plain_words(label), LEAST_OCCURRENCES);
    }
    for batch in table.numbered_batches(columns(table)) {
        let (batch, first) = batch?;
        let samples = samples_of(&batch, first, table)?;
        samples.iter().filter(|sample| sample.kind == Kind::Original).for_each(|sample| census.add_sample(sample));
    }
    // BERT's kin come in versions for every language, so their tokenizers stay as they are.
    if vocabulary.reads_sentences() {
        let share = census.mentions.value();
        let problem = format!("{name} cannot spell {:.0}% of its mentions", 100.0 * share);
        let remedy = "choose a base for this language, such as FacebookAI/xlm-roberta-base";
        let refusal = Error::invalid(table.path.display(), problem, remedy);
        return if share > MOST_UNSPELLED_MENTIONS { Err(refusal) } else { Ok(Vec::new()) };
    }
    is_needed |= census.words.value() >= COMMON_SHARE_OF_WORDS || census.mentions.value() >= COMMON_SHARE_OF_MENTIONS;
    let rare: u64 = census.missing.values().filter(|&&count| count < LEAST_OCCURRENCES).sum();
    let least = if rare as f64 > MOST_RARE_SHARE * census.words.all as f64 { 1 } else { LEAST_OCCURRENCES };
    let frequent = census.missing.into_iter().filter(|&(_, count)| is_needed && count >= least);
    Ok(frequent.map(|(piece, _)| piece).collect())
}
