//! Tells text that a model cannot read. To the model it is all `<unk>`, in which it is sure to find nothing.

use super::vocabulary::Vocabulary;
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

pub const UNSPELLED_ROW: &str =
    "the model cannot spell most of the words, so mentions may be missing; use a model for this language";
pub const UNSPELLED_PASSAGE: &str =
    "the model cannot spell a long passage, so mentions may be missing; use a model for its language";
/// A word's weight. One of a single character, as each is in Chinese, has half of it.
const WORD: i64 = 2;
/// In characters. Thai, which has no spaces between words, would otherwise have a word for each sentence.
const LONGEST_WORD: u32 = 16;
/// A stretch with this many more unspelled words than spelled ones is no name or title, but a passage.
const PASSAGE: i64 = 16 * WORD;

/// How much the words that a model cannot spell outweigh the others. Numbers and symbols weigh nothing.
#[derive(Default)]
pub struct Excess {
    pub in_all: i64,
    in_last_stretch: i64,
    in_worst_stretch: i64,
}

impl Excess {
    /// Every tokenizer spells ASCII, so most text is never looked up.
    pub fn of(text: &str, vocabulary: &Vocabulary) -> Self {
        let mut excess = Self::default();
        for chunk in text.split_whitespace() {
            if chunk.is_ascii() {
                excess.add(chunk, false);
                continue;
            }
            let characters = CharText::new(chunk);
            let parts = |Span { start, end }| {
                (start..end).step_by(LONGEST_WORD as usize).map(move |at| Span::new(at, end.min(at + LONGEST_WORD)))
            };
            for word in split_words(chunk).into_iter().flat_map(parts).map(|span| characters.slice(span)) {
                excess.add(word, !word.is_ascii() && vocabulary.encode_word(word).contains(&vocabulary.unknown));
            }
        }
        excess
    }

    fn add(&mut self, word: &str, is_unspelled: bool) {
        if word.chars().any(char::is_alphabetic) {
            let size = word.chars().take(WORD as usize).count() as i64;
            // A name says less of a text's language, and one that lacks only an accent, such as Dvořák, is still found.
            let weight = match (is_unspelled, word.starts_with(char::is_uppercase)) {
                (false, _) => -size,
                (true, false) => size,
                (true, true) if word.contains(|c: char| c.is_ascii_alphabetic()) => 0,
                (true, true) => size / 2,
            };
            self.in_all += weight;
            self.in_last_stretch = (self.in_last_stretch + weight).max(0);
            self.in_worst_stretch = self.in_worst_stretch.max(self.in_last_stretch);
        }
    }
}

/// The error of a row with this text, if the model cannot read it.
pub fn unreadable(text: &str, vocabulary: &Vocabulary) -> Option<&'static str> {
    if text.is_ascii() || !text.chars().any(|c| !c.is_ascii() && c.is_alphabetic()) {
        return None;
    }
    match Excess::of(text, vocabulary) {
        Excess { in_all: 1.., .. } => Some(UNSPELLED_ROW),
        Excess { in_worst_stretch: PASSAGE.., .. } => Some(UNSPELLED_PASSAGE),
        _ => None,
    }
}
