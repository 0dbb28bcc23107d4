//! The parallel decoder's own layers, as far as the CPU and the GPU share them.

use crate::base::error::Result;
use crate::inference::backends::weights::stacked;
use crate::inference::tensors::Checkpoint;
use crate::method::parallel::grammar::{Branch, Choice};
use crate::method::spec::{Spec, Structure};

pub const WORD: &str = "parallel.word";
pub const START: &str = "parallel.start";
pub const STEP: &str = "parallel.step";
pub const SHAPE: &str = "parallel.shape";
const NEXT: &str = "parallel.next";
const LABEL: &str = "parallel.label";

/// Of the RMS normalisations that have no weights.
pub const EPSILON: f32 = 1e-6;
/// Brings a step's input to the size of T5's embeddings, which the decoder's layers expect.
pub const STEP_SCALE: f32 = 30.0;
/// A step reads a branch's last word, its first, the mean of all, and the word after it.
pub const STEP_PARTS: usize = 4;
/// Longer branches share the embedding of this length.
const LONGEST_SHAPE: usize = 8;
pub const SHAPES: usize = 2 * LONGEST_SHAPE;
const JUMP_WIDTH: usize = 128;
const JUMP_BIASES: usize = 32;

/// Which of the optional layers a checkpoint has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HeadLayout {
    /// `None` if the labels come with each source.
    pub fixed_labels: Option<usize>,
    pub has_jumps: bool,
}

impl HeadLayout {
    /// `None` for the sequence decoder.
    pub fn of(spec: &Spec) -> Option<Self> {
        let fixed_labels = spec.parallel.as_ref()?.prompt.is_none().then_some(spec.labels.len());
        Some(Self { fixed_labels, has_jumps: spec.structure == Structure::Discontinuous })
    }

    /// `[1 + fixed labels][d_model]`: the weights for the next word, and then each label's.
    pub fn fixed_weights(self, checkpoint: &Checkpoint) -> Result<Vec<f32>> {
        let width = checkpoint.config.d_model;
        let mut weights = stacked(checkpoint, &[NEXT.into()], width, 1)?;
        if let Some(labels) = self.fixed_labels {
            weights.extend(stacked(checkpoint, &[LABEL.into()], width, labels)?);
        }
        Ok(weights)
    }
}

/// Two matrices that score a decoder state against a vector, as `(query · state) · (key · vector)`.
///
/// The graphs compute `(keyᵀ · query · state) · vector`, so a window's vectors need no projection.
pub struct Bilinear {
    /// `[inner][d_model]`, as is `key`.
    pub query: Vec<f32>,
    /// Already divided by √inner.
    pub key: Vec<f32>,
    pub inner: usize,
}

impl Bilinear {
    pub fn of_labels(checkpoint: &Checkpoint) -> Result<Self> {
        Self::read(checkpoint, "label", checkpoint.config.d_model)
    }

    pub fn of_jumps(checkpoint: &Checkpoint) -> Result<Self> {
        Self::read(checkpoint, "jump", JUMP_WIDTH)
    }

    fn read(checkpoint: &Checkpoint, name: &str, inner: usize) -> Result<Self> {
        let matrix = |role| stacked(checkpoint, &[format!("parallel.{name}_{role}")], checkpoint.config.d_model, inner);
        let key = matrix("key")?.iter().map(|weight| weight / (inner as f32).sqrt()).collect();
        Ok(Self { query: matrix("query")?, key, inner })
    }
}

/// The row of the `SHAPE` table for a branch.
pub fn shape_of(branch: &Branch) -> usize {
    branch.words.len().min(LONGEST_SHAPE) - 1 + if branch.has_gap() { LONGEST_SHAPE } else { 0 }
}

/// What a decoder state is multiplied with to give a logit.
#[derive(Clone, Copy)]
pub enum Target {
    /// This row of `HeadLayout::fixed_weights`.
    Fixed(usize),
    /// This label of the window's prompt.
    Label(usize),
    /// This word of the window.
    Word(usize),
}

/// Turns the products that a device computes into logits.
pub struct Biases {
    pub start: f32,
    next: f32,
    layout: HeadLayout,
    /// One for each fixed label, or one for all labels of a prompt.
    labels: Vec<f32>,
    /// By the words that are skipped.
    jumps: Vec<f32>,
}

impl Biases {
    pub fn read(checkpoint: &Checkpoint, layout: HeadLayout) -> Result<Self> {
        let labels = match layout.fixed_labels {
            Some(labels) => checkpoint.vector(&format!("{LABEL}.bias"), labels)?,
            None => checkpoint.vector("parallel.label_bias", 1)?,
        };
        Ok(Self {
            start: checkpoint.vector(&format!("{START}.bias"), 1)?[0],
            next: checkpoint.vector(&format!("{NEXT}.bias"), 1)?[0],
            jumps: if layout.has_jumps { checkpoint.vector("parallel.jump_bias", JUMP_BIASES)? } else { Vec::new() },
            layout,
            labels,
        })
    }

    /// One for each of the branch's choices.
    pub fn logits(
        &self,
        branch: &Branch,
        prompt_labels: usize,
        product: impl Fn(Target) -> f32,
    ) -> impl Iterator<Item = f32> {
        let fixed_labels = self.layout.fixed_labels;
        branch.choices(fixed_labels.unwrap_or(prompt_labels)).map(move |choice| match choice {
            Choice::Label(label) if fixed_labels.is_some() => product(Target::Fixed(1 + label)) + self.labels[label],
            Choice::Label(label) => product(Target::Label(label)) + self.labels[0],
            Choice::Word(word) => match word - branch.next_words.start {
                0 => product(Target::Fixed(0)) + self.next,
                skipped => product(Target::Word(word)) + self.jumps[skipped.min(JUMP_BIASES) - 1],
            },
        })
    }
}
