//! What the decoders have in common: the interface that the schedulers drive, and its result.

use super::codec::Codec;
use super::passage::Source;
use super::tokens::Identity;
use crate::ner::mention::{Mention, make_set};

pub const STEP_LIMIT: &str = "decoding stopped at the model's step limit, so mentions may be missing";
pub const NOT_FINITE: &str = "the model gave a score that is not finite, so mentions may be missing";

/// The reason under which a job counts a row with this `Found::error`.
pub fn reason_of(error: &str) -> &'static str {
    match error {
        STEP_LIMIT => "step limit",
        NOT_FINITE => "score not finite",
        _ => "the model cannot spell it",
    }
}

/// The state of one window. Encode its `source`, and then give the model's logits for each
/// `question` to `choose`, until it `is_finished`.
pub trait Decoding: Send + Sized {
    /// What the decoder is fed at a step, and what it may choose.
    type Question;

    fn source(&self) -> Source;

    /// In pieces.
    fn source_length(&self) -> usize;

    /// `None` if the window is unlikely to come again.
    fn identity(&self) -> Option<Identity>;

    fn question(&self) -> &Self::Question;

    /// Takes a logit for each choice of the question.
    fn choose(&mut self, logits: &[f32]);

    fn is_finished(&self) -> bool;

    /// The same window, with nothing decided yet.
    fn restarted(self) -> Self;

    /// What was found in each of the window's sentences.
    fn finish(self) -> Vec<FoundAt>;

    /// Makes one set of all that was found in a row. The `parts` come in reading order.
    fn merge(parts: Vec<Found>, codec: &Codec) -> Found;
}

/// What was found in a row, or in the part of it that one window read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Found {
    pub mentions: Vec<Mention>,
    /// The lowest probability of any choice; `None` if there was nothing to decide.
    pub confidence: Option<f32>,
    pub error: Option<&'static str>,
}

/// What a window found in one sentence.
#[derive(Debug, Clone, PartialEq)]
pub struct FoundAt {
    /// Where the window's first word of that sentence starts.
    pub offset: u32,
    pub found: Found,
}

impl Found {
    /// All mentions of the `parts` in reading order, even those that overlap.
    pub fn union(parts: impl IntoIterator<Item = Found>) -> Found {
        let mut all = Found::default();
        for part in parts {
            all.mentions.extend(part.mentions);
            if let Some(probability) = part.confidence {
                all.record_choice(probability);
            }
            all.error = all.error.or(part.error);
        }
        make_set(&mut all.mentions);
        all
    }

    pub fn record_choice(&mut self, probability: f32) {
        self.confidence = Some(self.confidence.map_or(probability, |lowest| lowest.min(probability)));
    }
}
