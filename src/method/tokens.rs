//! Which pieces make a word, and which words a window.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_128;

use super::spec::Spec;
use super::vocabulary::{Piece, Vocabulary};
use crate::ner::mention::Mention;
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

/// Longer words are halved before they reach the tokenizer.
const MAX_WORD_CHARS: u32 = 100;

#[derive(Debug, Clone)]
pub struct Word {
    pub span: Span,
    /// Never empty.
    pub pieces: Arc<[Piece]>,
    /// Whether it has no letter and no digit.
    pub is_punctuation: bool,
    pub joint: Joint,
}

/// How a word meets the one before it. Only taggers ask, so T5's words are all `Apart`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Joint {
    /// After white space, or in a script that has none.
    Apart,
    Touching,
    /// A comma, a hyphen or the like, right after a letter or a digit.
    Sign,
    /// The same, if it is a full stop.
    Stop,
}

/// A stretch of a sentence's words that the model reads at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    pub words: Range<usize>,
    /// Mentions that start on these words belong to this window. These ranges tile the sentence.
    pub owned: Range<usize>,
}

pub fn words(spec: &Spec, vocabulary: &Vocabulary, sentence: &str) -> Vec<Word> {
    let text = CharText::new(sentence);
    let mut words = Vec::new();
    for span in split_words(sentence) {
        push_word(spec, vocabulary, span, &text, &mut words);
    }
    if spec.words.number_repeats {
        number_repeats(vocabulary, &text, &mut words);
    }
    words
}

fn push_word(spec: &Spec, vocabulary: &Vocabulary, span: Span, text: &CharText, words: &mut Vec<Word>) {
    if span.len() <= MAX_WORD_CHARS {
        let pieces = vocabulary.encode_word(text.slice(span));
        if pieces.len() <= spec.limits.max_source_pieces / 4 || span.len() == 1 {
            let is_punctuation = !text.slice(span).chars().any(char::is_alphanumeric);
            return words.push(Word { span, pieces, is_punctuation, joint: Joint::Apart });
        }
    }
    let middle = span.start + span.len() / 2;
    push_word(spec, vocabulary, Span::new(span.start, middle), text, words);
    push_word(spec, vocabulary, Span::new(middle, span.end), text, words);
}

fn number_repeats(vocabulary: &Vocabulary, text: &CharText, words: &mut [Word]) {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, word) in words.iter().enumerate() {
        places.entry(text.slice(word.span)).or_default().push(index);
    }
    for (spelling, places) in places.into_iter().filter(|(_, places)| places.len() > 1) {
        for (number, index) in (1..).zip(places) {
            words[index].pieces = vocabulary.encode_word(&format!("{spelling}_{number}"));
        }
    }
}

/// Neighbours share a third of their length. Most of that lies to the right of what a window
/// owns, since a mention belongs where it starts and must still fit.
pub fn windows(spec: &Spec, words: &[Word]) -> Vec<Window> {
    let room = spec.limits.max_source_pieces - 1;
    let fitting = |words: &mut dyn Iterator<Item = &Word>, mut room: usize| {
        words.map_while(|word| room.checked_sub(word.pieces.len()).map(|left| room = left)).count()
    };
    let mut windows = Vec::new();
    let mut first_owned = 0;
    while first_owned < words.len() {
        let start = first_owned - fitting(&mut words[..first_owned].iter().rev(), room / 12);
        let end = (start + fitting(&mut words[start..].iter(), room)).max(first_owned + 1);
        let margin = if end == words.len() { 0 } else { fitting(&mut words[..end].iter().rev(), room / 4) };
        let owned = first_owned..(end - margin).max(first_owned + 1);
        first_owned = owned.end;
        windows.push(Window { words: start..end, owned });
    }
    windows
}

/// Whether none of the `chosen` words has a letter or a digit.
pub fn is_punctuation(words: &[Word], chosen: &[usize]) -> bool {
    chosen.iter().all(|&word| words[word].is_punctuation)
}

/// The words that `spans` touch, ascending.
pub fn words_touched(words: &[Word], spans: &[Span]) -> Vec<usize> {
    let mut touched: Vec<usize> = spans
        .iter()
        .flat_map(|span| {
            words.partition_point(|word| word.span.end <= span.start)
                ..words.partition_point(|word| word.span.start < span.end)
        })
        .collect();
    touched.dedup();
    touched
}

/// The mention made of the `chosen` words: one span for each run of neighbours.
pub fn mention_of(label: &str, words: &[Word], chosen: &[usize], score: Option<f32>) -> Mention {
    let runs = chosen.chunk_by(|&left, &right| left + 1 == right);
    let spans = runs.map(|run| Span::new(words[run[0]].span.start, words[run[run.len() - 1]].span.end));
    Mention { label: label.to_owned(), spans: spans.collect(), score }
}

/// Windows with the same `hash` have the same results, counted from their `start`.
pub struct Identity {
    pub hash: u128,
    pub start: u32,
}

impl Identity {
    /// `rest` is whatever else the results depend on.
    pub fn of(words: &[Word], rest: impl IntoIterator<Item = usize>) -> Option<Self> {
        let start = words.first()?.span.start;
        let mut numbers = vec![words.len() as u32];
        for Word { span, pieces, is_punctuation, joint } in words {
            numbers.extend([
                span.start - start,
                span.len(),
                u32::from(*is_punctuation),
                *joint as u32,
                pieces.len() as u32,
            ]);
            numbers.extend(pieces.iter());
        }
        numbers.extend(rest.into_iter().map(|number| number as u32));
        Some(Self { hash: xxh3_128(&Vec::from_iter(numbers.into_iter().flat_map(u32::to_le_bytes))), start })
    }
}
