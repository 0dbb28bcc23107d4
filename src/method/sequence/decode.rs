//! Greedy decoding of one window under the grammar, whatever supplies the logits.

use std::ops::Range;

use super::grammar::{Grammar, Placed, State};
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found, FoundAt, NOT_FINITE, STEP_LIMIT};
use crate::method::passage::Source;
use crate::method::spec::Structure;
use crate::method::tokens::{Identity, Window, Word, mention_of, words_touched};
use crate::method::vocabulary::Piece;
use crate::ner::mention::Mention;
use crate::ner::text::Span;

/// What the decoder reads before it may choose, as in the paper's attacks (§4.4).
#[derive(Debug, Clone, Default)]
pub enum Prefix {
    #[default]
    None,
    /// Words of the sentence, which come before `[ss]`.
    Words(Vec<Span>),
    /// They come after `[ss]`, in each window that holds them, and are left out of the result.
    Mentions(Vec<Mention>),
}

/// A prefix as pieces and word positions of one window.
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

/// Which piece comes next. The model is asked only where the grammar leaves a choice.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Question {
    /// What the decoder is fed first: its last choice, and the pieces that the grammar then forced.
    pub unread: Vec<Piece>,
    pub choices: Vec<Piece>,
}

pub struct SequenceDecoding<'a> {
    codec: &'a Codec,
    words: Vec<Word>,
    owned: Range<usize>,
    forced: Forced,
    state: State,
    question: Question,
    steps: usize,
    open_score: f32,
    scores: Vec<f32>,
    confidence: Option<f32>,
    error: Option<&'static str>,
}

impl<'a> SequenceDecoding<'a> {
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
        let words = codec.words_at(sentence, offset);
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
            question: Question {
                unread: [&[codec.vocabulary.padding], &forced.pieces[..]].concat(),
                choices: Vec::new(),
            },
            forced,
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

    /// Their positions are known, so they bypass the grammar, which might pick another occurrence.
    fn take_forced_mentions(&mut self) {
        let markers = &self.codec.markers;
        for mention in &self.forced.mentions {
            self.question.unread.push(markers.mention_start);
            self.question.unread.extend(mention.words.iter().flat_map(|&word| self.words[word].pieces.iter()));
            self.question.unread.extend([markers.labels[mention.label], markers.mention_end]);
            self.state.mentions.push(mention.clone());
            self.scores.push(1.0);
            self.question.choices = self.grammar().allowed(&self.state);
        }
    }

    fn take(&mut self, piece: Piece, probability: f32) {
        let mut state = std::mem::replace(&mut self.state, State::start());
        self.grammar().step(&mut state, piece);
        self.question.choices = self.grammar().allowed(&state);
        self.state = state;
        self.question.unread.push(piece);
        self.steps += 1;
        let earlier = if piece == self.codec.markers.mention_start { 1.0 } else { self.open_score };
        self.open_score = earlier * probability;
        if self.state.mentions.len() > self.scores.len() {
            self.scores.push(self.open_score);
        }
        if self.steps >= self.codec.spec.limits.max_target_pieces && !self.state.is_done() {
            self.error = Some(STEP_LIMIT);
        }
    }

    fn take_forced_pieces(&mut self) {
        while let (false, &[only]) = (self.is_finished(), &self.question.choices[..]) {
            self.take(only, 1.0);
        }
    }

    /// A window holds one sentence, or a part of one.
    pub fn found(self) -> Found {
        let scored = self.state.mentions.iter().zip(self.scores).skip(self.forced.mentions.len());
        let mentions = scored
            .filter(|&(placed, score)| {
                self.owned.contains(&placed.words[0])
                    && score >= self.codec.spec.min_score as f32
                    && self.codec.allows_mention(&self.words, &placed.words)
            })
            .map(|(placed, score)| {
                mention_of(&self.codec.labels[placed.label], &self.words, &placed.words, Some(score))
            });
        Found { mentions: mentions.collect(), confidence: self.confidence, error: self.error }
    }
}

impl Decoding for SequenceDecoding<'_> {
    type Question = Question;

    fn source(&self) -> Source {
        Source { pieces: self.codec.source_pieces(&self.words), words: Vec::new(), labels: Vec::new() }
    }

    fn source_length(&self) -> usize {
        self.words.iter().map(|word| word.pieces.len()).sum::<usize>() + 1
    }

    fn identity(&self) -> Option<Identity> {
        let has_prefix = !self.forced.pieces.is_empty() || !self.forced.mentions.is_empty();
        Identity::of(&self.words, [self.owned.start, self.owned.end]).filter(|_| !has_prefix)
    }

    fn question(&self) -> &Question {
        &self.question
    }

    fn choose(&mut self, logits: &[f32]) {
        if !logits.iter().all(|logit| logit.is_finite()) {
            self.error = Some(NOT_FINITE);
            return;
        }
        let best = (1..logits.len()).fold(0, |best, index| if logits[index] > logits[best] { index } else { best });
        let probability = 1.0 / logits.iter().map(|logit| (logit - logits[best]).exp()).sum::<f32>();
        self.confidence = Some(self.confidence.map_or(probability, |lowest| lowest.min(probability)));
        self.question.unread.clear();
        self.take(self.question.choices[best], probability);
        self.take_forced_pieces();
    }

    fn is_finished(&self) -> bool {
        self.state.is_done() || self.error.is_some()
    }

    fn restarted(self) -> Self {
        Self::new(self.codec, &self.words, Window { words: 0..self.words.len(), owned: self.owned }, self.forced)
    }

    fn finish(self) -> Vec<FoundAt> {
        vec![FoundAt { offset: self.words[0].span.start, found: self.found() }]
    }

    /// A mention can reach into words that the next window owns. In a flat model, the earlier wins.
    fn merge(mut parts: Vec<Found>, codec: &Codec) -> Found {
        if codec.spec.structure == Structure::Flat {
            let mut covered = 0;
            for part in &mut parts {
                part.mentions.retain(|mention| mention.extent().start >= covered);
                covered = part.mentions.iter().map(|mention| mention.extent().end).fold(covered, u32::max);
            }
        }
        Found::union(parts)
    }
}

#[cfg(test)]
mod tests;
