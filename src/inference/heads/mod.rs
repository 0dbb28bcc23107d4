//! What turns an encoder's vectors into the logits that a `Decoding` asks for.

pub mod parallel;
pub mod sequence;

use super::encoders::t5::T5;
use super::graph::{Description, HeadOperations, Shape};
use super::tensors::Tensors;
use crate::base::error::Result;
use crate::method::passage::Source;
use crate::method::spec::{Decoder, Spec};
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
}

pub struct Network {
    pub encoder: T5,
    pub head: Head,
}

impl Network {
    pub fn new(encoder: T5, spec: &Spec) -> Result<Self> {
        let head = match spec.decoder() {
            Decoder::Sequence => Head::Sequence,
            Decoder::Parallel => Head::Parallel(ParallelHead::new(spec, &encoder.tensors)?),
        };
        Ok(Self { encoder, head })
    }
}

impl Description for Network {
    fn shape(&self) -> Shape {
        self.encoder.shape()
    }

    fn tensors(&self) -> &Tensors {
        &self.encoder.tensors
    }

    fn encoder(&self, operations: &mut impl HeadOperations) -> Result<()> {
        let encoded = self.encoder.encode(operations)?;
        self.encoder.keep_source(operations, &encoded)?;
        match &self.head {
            Head::Sequence => operations.begin_target(),
            Head::Parallel(head) => head.read_words(operations, &self.encoder, &encoded)?,
        }
        Ok(())
    }

    fn decoder(&self, operations: &mut impl HeadOperations) -> Result<()> {
        match &self.head {
            Head::Sequence => sequence::step(operations, &self.encoder),
            Head::Parallel(head) => head.step(operations, &self.encoder),
        }
    }
}
