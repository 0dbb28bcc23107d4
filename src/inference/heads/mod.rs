//! What turns an encoder's vectors into the logits that a `Decoding` asks for.

pub mod parallel;
pub mod sequence;
pub mod tagger;

use super::encoders::{Encoder, Reading};
use super::graph::{Description, HeadOperations, Shape};
use super::tensors::Tensors;
use crate::base::error::Result;
use crate::method::passage::Source;
use crate::method::spec::{HeadSpec, Spec};
use parallel::ParallelHead;

/// A head with a `Batch`, whose rules it shares. This is what the schedulers drive.
pub trait Runner {
    type Question;

    fn admit(&mut self, sources: &[Source]) -> Result<()>;
    /// Takes each window's question, or `None` if the window is finished, and returns the logits of its choices. On a
    /// GPU, a window may get `None`, and then needs more steps with the same question.
    fn step(&mut self, questions: &[Option<&Self::Question>]) -> Result<Vec<Option<Vec<f32>>>>;
    fn keep(&mut self, windows: &[usize]) -> Result<()>;
}

pub enum Head {
    Sequence,
    Parallel(ParallelHead),
    /// With the number of its tags.
    Tagger(usize),
}

pub struct Network {
    pub encoder: Encoder,
    pub head: Head,
    letter_case: bool,
}

impl Network {
    pub fn new(encoder: Encoder, spec: &Spec) -> Result<Self> {
        let is_t5 = encoder.as_t5().is_some();
        if is_t5 != spec.is_t5() || !is_t5 && spec.head == HeadSpec::Sequence {
            let remedy =
                "remove a gner.json that `train` did not write for them, and give this folder to `train --base`";
            return Err(encoder.tensors().refuse("gner.json is for another kind of weights".into(), remedy));
        }
        let head = match &spec.head {
            HeadSpec::Sequence => Head::Sequence,
            HeadSpec::Parallel(_) => Head::Parallel(ParallelHead::new(spec, encoder.tensors())?),
            HeadSpec::Tagger(set) => Head::Tagger(set.tags.len()),
        };
        Ok(Self { encoder, head, letter_case: spec.words.letter_case })
    }
}

impl Description for Network {
    fn shape(&self) -> Shape {
        self.encoder.shape()
    }

    fn tensors(&self) -> &Tensors {
        self.encoder.tensors()
    }

    fn encoder(&self, operations: &mut impl HeadOperations) -> Result<()> {
        if let Head::Tagger(tags) = self.head {
            return tagger::score_words(operations, &self.encoder, tags);
        }
        let encoded =
            self.encoder.encode(operations, Reading { letter_case: self.letter_case, first_pieces_only: false })?;
        self.encoder.as_t5().map(|t5| t5.keep_source(operations, &encoded)).transpose()?;
        match &self.head {
            Head::Parallel(head) => head.read_words(operations, &self.encoder, &encoded)?,
            _ => operations.begin_target(),
        }
        Ok(())
    }

    fn takes_steps(&self) -> bool {
        !matches!(self.head, Head::Tagger(_))
    }

    fn decoder(&self, operations: &mut impl HeadOperations) -> Result<()> {
        match (&self.head, &self.encoder) {
            (Head::Sequence, Encoder::T5(t5)) => sequence::step(operations, t5),
            (Head::Parallel(head), encoder) => head.step(operations, encoder),
            _ => Ok(()),
        }
    }
}
