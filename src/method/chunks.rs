//! The words of a sentence that is tokenized whole, as BERT and its kin were trained.
//!
//! No piece of theirs reaches across white space, so each chunk of text between spaces is tokenized once and remembered.
//! Any run of white space is read as one space, so that a wrapped line reads as an unwrapped one.

use std::sync::Arc;

use super::letter_case::{case_of, with_case};
use super::memo::Memo;
use super::spec::Spec;
use super::tokens::{Joint, Word};
use super::vocabulary::{Piece, Vocabulary};
use crate::ner::text::words::{is_cjk, is_mark, split_words};
use crate::ner::text::{CharText, Span};

/// Bounds the tokenizer's memory, which is a hundred times the text's.
const LONGEST_CHUNK_BYTES: usize = 8192;

/// Each chunk's words, counted from its start.
pub type KnownChunks = Memo<Arc<[Word]>>;

pub fn words(spec: &Spec, vocabulary: &Vocabulary, known: &KnownChunks, sentence: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut spaced = String::new();
    let mut offset = 0;
    for mut rest in sentence.split(char::is_whitespace) {
        let mut has_space = !words.is_empty();
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(rest.floor_char_boundary(LONGEST_CHUNK_BYTES));
            spaced.clear();
            spaced.extend([if has_space { " " } else { "" }, chunk]);
            let start = offset - u32::from(has_space);
            let own = known.get_or_make(&spaced, || of_chunk(spec, vocabulary, &spaced));
            words.extend(own.iter().map(|word| Word { span: word.span.moved_right(start), ..word.clone() }));
            offset += chunk.chars().count() as u32;
            has_space = false;
        }
        offset += 1;
    }
    words
}

/// Thai, Lao, Burmese and Khmer put no spaces between words, so there the pieces say where one ends.
fn has_long_runs(c: char) -> bool {
    matches!(c as u32, 0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF)
}

fn joint(text: &CharText, word: Span) -> Joint {
    let before = text.slice(Span::new(0, word.start)).chars().next_back().unwrap_or(' ');
    let first = text.slice(word).chars().next().unwrap_or(' ');
    match first {
        _ if [before, first].into_iter().any(|c| c == ' ' || is_cjk(c) || has_long_runs(c)) => Joint::Apart,
        '.' if before.is_alphanumeric() => Joint::Stop,
        '-' | '\'' | '’' | '/' | ',' | ':' | ';' | ')' if before.is_alphanumeric() && word.len() == 1 => Joint::Sign,
        _ => Joint::Touching,
    }
}

/// Words that share a piece become one, and one with too many pieces becomes several.
fn grouped(text: &CharText, plain: &[Span], vocabulary: &Vocabulary, most_pieces: usize) -> Vec<(Span, Vec<Piece>)> {
    let mut groups: Vec<(Span, Vec<Piece>)> = Vec::new();
    let mut space = None;
    let mut read_to = 0;
    for (piece, span) in vocabulary.encode_text(text.slice(Span::new(0, text.len()))) {
        let after = &plain[plain.partition_point(|word| word.end <= span.start)..];
        let touched = &after[..after.partition_point(|word| word.start < span.end)];
        let Some((first, last)) = touched.first().zip(touched.last()).filter(|_| Some(piece) != vocabulary.space)
        else {
            space = space.or(vocabulary.space.filter(|&space| space == piece));
            continue;
        };
        let start = span.start.max(first.start);
        let may_end_here = || text.slice(Span::new(start, start + 1)).starts_with(|c| has_long_runs(c) && !is_mark(c));
        let pieces = space.take().into_iter().chain([piece]);
        match groups.last_mut() {
            Some((word, own)) if start < read_to || start < word.end && own.len() < most_pieces && !may_end_here() => {
                word.end = word.end.max(last.end);
                own.extend(pieces);
            }
            Some((word, _)) if start < word.end => {
                word.end = start;
                groups.push((Span::new(start, last.end), pieces.collect()));
            }
            _ => groups.push((Span::new(first.start, last.end), pieces.collect())),
        }
        read_to = span.end.max(start + 1).max(read_to);
    }
    groups
}

fn of_chunk(spec: &Spec, vocabulary: &Vocabulary, chunk: &str) -> Arc<[Word]> {
    let (text, plain) = (CharText::new(chunk), split_words(chunk));
    // Few enough that neighbouring windows always share a word.
    let most_pieces = spec.limits.max_source_pieces / 8;
    let word = |(index, (mut span, mut pieces)): (usize, (Span, Vec<Piece>))| {
        let is_punctuation = !text.slice(span).contains(char::is_alphanumeric);
        if is_punctuation {
            // A piece such as `.,` stands for the sign that is nearest the word, so that "Inc.," can end as "Inc.".
            let mut signs = plain[plain.partition_point(|word| word.end <= span.start)..].iter();
            let nearest = if index > 0 { signs.next() } else { signs.take_while(|sign| sign.end <= span.end).last() };
            span = nearest.copied().filter(|&sign| span.contains(sign)).unwrap_or(span);
        }
        pieces.truncate(2 * most_pieces);
        let case = if spec.words.letter_case { case_of(text.slice(span)) } else { 0 };
        let cased = |piece| if piece == vocabulary.unknown { piece } else { with_case(piece, case) };
        Word { span, pieces: pieces.into_iter().map(cased).collect(), is_punctuation, joint: joint(&text, span) }
    };
    grouped(&text, &plain, vocabulary, most_pieces).into_iter().enumerate().map(word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_ascending_words_that_fit_a_window_and_hold_every_letter() {
        let json = include_bytes!("../../tests/data/format-3/model/tokenizer.json");
        let vocabulary = Vocabulary::from_json(json).unwrap();
        let mut spec = Spec::for_vocabulary(&vocabulary);
        spec.limits.max_source_pieces = 32;
        let parts = [
            "cell",
            "Cells",
            "tttttttttttt",
            " ",
            "\n",
            ".",
            ",",
            "\u{301}",
            "\u{ad}",
            "\u{200b}",
            "北",
            "กรุง",
            "İ",
            "🙂",
        ];
        let (mut random, known) = (fastrand::Rng::with_seed(0), KnownChunks::new());
        for _ in 0..2000 {
            let text: String = (0..random.usize(..12)).map(|_| parts[random.usize(..parts.len())]).collect();
            let words = words(&spec, &vocabulary, &known, &text);
            assert!(words.is_sorted_by(|left, right| left.span.end <= right.span.start), "{text:?}");
            assert!(
                words.iter().all(|it| it.span.start < it.span.end && (1..=16).contains(&it.pieces.len())),
                "{text:?}"
            );
            let is_held = |at: u32| words.iter().any(|word| word.span.contains(Span::new(at, at + 1)));
            assert!((0..).zip(text.chars()).all(|(at, c)| !c.is_ascii_alphabetic() || is_held(at)), "{text:?}");
        }
    }
}
