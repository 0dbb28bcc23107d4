//! Greedy decoding of one window under the grammar, whatever supplies the scores.

use std::ops::Range;

use super::grammar::{Grammar, Placed, State};
use crate::method::codec::{Codec, Window, Word, mention_of, words_touched};
use crate::method::spec::Structure;
use crate::method::vocabulary::Piece;
use crate::ner::mention::{Mention, make_set};
use crate::ner::text::Span;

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

/// What the decoder reads before it may choose, as in the paper's attacks (§4.4).
#[derive(Debug, Clone, Default)]
pub enum Prefix {
    #[default]
    None,
    /// Words of the sentence, which come before `[ss]`.
    Words(Vec<Span>),
    /// They come after `[ss]`, in each window that holds them, and are no part of what is found.
    Mentions(Vec<Mention>),
}

/// A prefix in the terms of one window.
#[derive(Default)]
struct Forced {
    pieces: Vec<Piece>,
    mentions: Vec<Placed>,
}

impl Prefix {
    fn in_window(&self, codec: &Codec, sentence: &[Word], window: &Range<usize>) -> Forced {
        let place = |mention: &Mention| {
            let words = words_touched(sentence, &mention.spans);
            let label = codec.labels.binary_search(&mention.label).ok()?;
            let is_held = !words.is_empty() && words.iter().all(|word| window.contains(word));
            is_held.then(|| Placed { words: words.iter().map(|word| word - window.start).collect(), label })
        };
        match self {
            Self::None => Forced::default(),
            Self::Words(spans) => {
                let words = spans.iter().filter_map(|&span| words_touched(sentence, &[span]).first().copied());
                let pieces = words.flat_map(|word| sentence[word].pieces.iter().copied()).collect();
                Forced { pieces, mentions: Vec::new() }
            }
            Self::Mentions(mentions) => {
                Forced { pieces: Vec::new(), mentions: mentions.iter().filter_map(place).collect() }
            }
        }
    }
}

/// The model is asked only where the grammar leaves a choice: feed it `unread`, and give its
/// logits for `choices` to `choose`, until the decoding `is_finished`.
pub struct Decoding<'a> {
    codec: &'a Codec,
    words: Vec<Word>,
    owned: Range<usize>,
    forced: Forced,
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
        Self::after_prefix(codec, sentence, offset, &Prefix::None)
    }

    /// The prefix's spans count from the row's start too.
    pub fn after_prefix<'p>(
        codec: &'a Codec,
        sentence: &str,
        offset: u32,
        prefix: &'p Prefix,
    ) -> impl Iterator<Item = Self> + use<'a, 'p> {
        let mut words = codec.words(sentence);
        words.iter_mut().for_each(|word| word.span = word.span.moved_right(offset));
        codec.windows(&words).into_iter().map(move |window| {
            let forced = prefix.in_window(codec, &words, &window.words);
            Self::new(codec, &words, window, forced)
        })
    }

    fn new(codec: &'a Codec, sentence: &[Word], Window { words, owned }: Window, forced: Forced) -> Self {
        let mut decoding = Self {
            codec,
            owned: owned.start - words.start..owned.end - words.start,
            words: sentence[words].to_vec(),
            state: State::start(),
            unread: [&[codec.vocabulary.padding], &forced.pieces[..]].concat(),
            forced,
            choices: Vec::new(),
            steps: 0,
            open_score: 1.0,
            scores: Vec::new(),
            confidence: None,
            error: None,
        };
        decoding.take(codec.markers.start, 1.0);
        decoding.take_forced_mentions();
        decoding.take_forced_pieces();
        decoding
    }

    fn grammar(&self) -> Grammar<'_> {
        Grammar { words: &self.words, markers: &self.codec.markers, structure: self.codec.spec.structure }
    }

    /// Their places are known, so they bypass the grammar, which would choose among like ones.
    fn take_forced_mentions(&mut self) {
        let markers = &self.codec.markers;
        for mention in &self.forced.mentions {
            self.unread.push(markers.mention_start);
            self.unread.extend(mention.words.iter().flat_map(|&word| self.words[word].pieces.iter()));
            self.unread.extend([markers.labels[mention.label], markers.mention_end]);
            self.state.mentions.push(mention.clone());
            self.scores.push(1.0);
            self.choices = self.grammar().allowed(&self.state);
        }
    }

    /// The same window, with nothing decided yet.
    pub fn restarted(self) -> Self {
        Self::new(self.codec, &self.words, Window { words: 0..self.words.len(), owned: self.owned }, self.forced)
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
        let mut state = std::mem::replace(&mut self.state, State::start());
        self.grammar().step(&mut state, piece);
        self.choices = self.grammar().allowed(&state);
        self.state = state;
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
        while let (false, &[only]) = (self.is_finished(), &self.choices[..]) {
            self.take(only, 1.0);
        }
    }

    pub fn finish(self) -> Found {
        let scored = self.state.mentions.iter().zip(self.scores).skip(self.forced.mentions.len());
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
