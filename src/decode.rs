//! Greedy decoding of one window under the grammar, whatever supplies the scores.

use std::ops::Range;

use crate::grammar::{Grammar, State};
use crate::mention::{Mention, make_set};
use crate::source::{Codec, Window, Word, mention_of};
use crate::spec::Structure;
use crate::text::pieces::Piece;

pub const STEP_LIMIT: &str = "decoding stopped at the model's step limit, so mentions may be missing";
pub const NOT_FINITE: &str = "the model gave a score that is not finite, so mentions may be missing";

/// What was found in a window, or in all the windows of a row.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Found {
    pub mentions: Vec<Mention>,
    /// The least probability of any choice; `None` if there was nothing to decide.
    pub confidence: Option<f32>,
    pub error: Option<&'static str>,
}

impl Found {
    /// `windows` come in reading order.
    pub fn merge(windows: Vec<Found>, structure: Structure) -> Found {
        let mut all = Found::default();
        let mut covered = 0;
        for window in windows {
            // A mention can reach into words that the next window owns.
            let kept = window
                .mentions
                .into_iter()
                .filter(|mention| structure != Structure::Flat || mention.extent().start >= covered);
            let first = all.mentions.len();
            all.mentions.extend(kept);
            covered = all.mentions[first..].iter().map(|mention| mention.extent().end).fold(covered, u32::max);
            all.confidence = all.confidence.into_iter().chain(window.confidence).reduce(f32::min);
            all.error = all.error.or(window.error);
        }
        make_set(&mut all.mentions);
        all
    }
}

/// The model is asked only where the grammar leaves a choice: feed it `unread`, and give its
/// logits for `choices` to `choose`, until the decoding `is_finished`.
pub struct Decoding<'a> {
    codec: &'a Codec,
    words: Vec<Word>,
    owned: Range<usize>,
    state: State,
    unread: Vec<Piece>,
    choices: Vec<Piece>,
    steps: usize,
    open_score: f32,
    scores: Vec<f32>,
    confidence: Option<f32>,
    error: Option<&'static str>,
}

impl<'a> Decoding<'a> {
    /// One decoding per window of a sentence that starts `offset` characters into its row.
    pub fn of_sentence(codec: &'a Codec, sentence: &str, offset: u32) -> impl Iterator<Item = Self> + use<'a> {
        let mut words = codec.words(sentence);
        words.iter_mut().for_each(|word| word.span = word.span.moved_right(offset));
        codec.windows(&words).into_iter().map(move |window| Self::new(codec, &words, window))
    }

    fn new(codec: &'a Codec, sentence: &[Word], Window { words, owned }: Window) -> Self {
        let mut decoding = Self {
            codec,
            owned: owned.start - words.start..owned.end - words.start,
            words: sentence[words].to_vec(),
            state: State::start(),
            unread: vec![codec.vocabulary.padding],
            choices: Vec::new(),
            steps: 0,
            open_score: 1.0,
            scores: Vec::new(),
            confidence: None,
            error: None,
        };
        decoding.take_forced_pieces();
        decoding
    }

    /// The same window, with nothing decided yet.
    pub fn restarted(self) -> Self {
        Self::new(self.codec, &self.words, Window { words: 0..self.words.len(), owned: self.owned })
    }

    pub fn source_length(&self) -> usize {
        self.words.iter().map(|word| word.pieces.len()).sum::<usize>() + 1
    }

    pub fn source(&self) -> Vec<Piece> {
        self.codec.source_pieces(&self.words)
    }

    pub fn unread(&self) -> &[Piece] {
        &self.unread
    }

    pub fn choices(&self) -> &[Piece] {
        &self.choices
    }

    pub fn is_finished(&self) -> bool {
        self.state.is_done() || self.error.is_some()
    }

    pub fn choose(&mut self, logits: &[f32]) {
        if !logits.iter().all(|logit| logit.is_finite()) {
            self.error = Some(NOT_FINITE);
            return;
        }
        let best = (1..logits.len()).fold(0, |best, index| if logits[index] > logits[best] { index } else { best });
        let probability = 1.0 / logits.iter().map(|logit| (logit - logits[best]).exp()).sum::<f32>();
        self.confidence = Some(self.confidence.map_or(probability, |least| least.min(probability)));
        self.unread.clear();
        self.take(self.choices[best], probability);
        self.take_forced_pieces();
    }

    fn take(&mut self, piece: Piece, probability: f32) {
        let grammar =
            Grammar { words: &self.words, markers: &self.codec.markers, structure: self.codec.spec.structure };
        grammar.step(&mut self.state, piece);
        self.choices = grammar.allowed(&self.state);
        self.unread.push(piece);
        self.steps += 1;
        self.open_score *= probability;
        if self.state.mentions.len() > self.scores.len() {
            self.scores.push(std::mem::replace(&mut self.open_score, 1.0));
        }
        if self.steps >= self.codec.spec.limits.max_target_pieces && !self.state.is_done() {
            self.error = Some(STEP_LIMIT);
        }
    }

    fn take_forced_pieces(&mut self) {
        if self.steps == 0 {
            self.take(self.codec.markers.start, 1.0);
        }
        while let (false, &[only]) = (self.is_finished(), &self.choices[..]) {
            self.take(only, 1.0);
        }
    }

    pub fn finish(self) -> Found {
        let scored = self.state.mentions.iter().zip(self.scores);
        let mentions = scored
            .filter(|&(placed, score)| {
                self.owned.contains(&placed.words[0]) && score >= self.codec.spec.min_score as f32
            })
            .map(|(placed, score)| {
                mention_of(&self.codec.labels[placed.label], &self.words, &placed.words, Some(score))
            });
        Found { mentions: mentions.collect(), confidence: self.confidence, error: self.error }
    }
}

#[cfg(test)]
mod tests;
