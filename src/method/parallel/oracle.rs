//! A scripted model that makes the gold choices: the best that any model could do.

use super::decode::{ParallelDecoding, Question};
use super::grammar::{Branch, Choice};
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found};
use crate::method::passage::passages;
use crate::method::tokens::words_touched;
use crate::ner::mention::Mention;
use crate::ner::text::Span;

/// Its sigmoid rounds to 1.
const CERTAIN: f32 = 20.0;

/// The logits for the decoding's question. The `gold` spans count as its words' do.
pub fn gold_logits(decoding: &ParallelDecoding, gold: &[Mention]) -> Vec<f32> {
    let words = &decoding.passage().words;
    let labels = decoding.labels();
    let read = Span::new(words[0].span.start, words[words.len() - 1].span.end);
    let held = gold.iter().filter(|mention| read.contains(mention.extent()) && labels.contains(&mention.label));
    let placed: Vec<(Vec<usize>, &String)> =
        held.map(|mention| (words_touched(words, &mention.spans), &mention.label)).collect();

    let is_start = |word: usize| placed.iter().any(|(words, _)| words.first() == Some(&word));
    let is_right = |branch: &Branch, choice: Choice| {
        placed.iter().any(|(words, label)| match (words.strip_prefix(&branch.words[..]), choice) {
            (Some([]), Choice::Label(chosen)) => **label == labels[chosen],
            (Some([next, ..]), Choice::Word(chosen)) => *next == chosen,
            _ => false,
        })
    };
    let answers: Vec<bool> = match decoding.question() {
        Question::Starts => (0..words.len()).map(is_start).collect(),
        Question::Branches(branches) => branches
            .iter()
            .flat_map(|branch| branch.choices(labels.len()).map(|choice| is_right(branch, choice)))
            .collect(),
    };
    answers.into_iter().map(|is_yes| if is_yes { CERTAIN } else { -CERTAIN }).collect()
}

pub fn follow_gold(codec: &Codec, sentence: &str, gold: &[Mention]) -> Found {
    let mut parts = Vec::new();
    for passage in passages(codec, [codec.words(sentence)].into_iter()) {
        for mut decoding in ParallelDecoding::of_passage(codec, passage) {
            while !decoding.is_finished() {
                decoding.choose(&gold_logits(&decoding, gold));
            }
            parts.extend(decoding.finish().into_iter().map(|part| part.found));
        }
    }
    ParallelDecoding::merge(parts, codec)
}
