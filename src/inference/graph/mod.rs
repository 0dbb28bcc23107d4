//! The operations in which encoders and heads describe their graphs. How a batch is laid out, in which precision it is
//! multiplied, and what is fused, is each backend's affair. A value is the name of an ONNX tensor, whose last axis is
//! a vector.

pub mod bias;
pub mod rotation;

use std::ops::Range;

use super::onnx::builder::{Builder, Element};
use super::tensors::{Matrix, Tensors};
use crate::base::error::Result;
use crate::method::passage::Source;
use bias::PositionBias;
use rotation::Rotation;

// The inputs that every backend can fill.
pub const PIECES: &str = "pieces";
/// Each piece's place in its source.
pub const POSITIONS: &str = "positions";
/// The letter case of each piece's word.
pub const CASES: &str = "cases";
pub const FIRST_PIECES: &str = "first_pieces";
pub const LAST_PIECES: &str = "last_pieces";
pub const QUERY_WORDS: &str = "query_words";
pub const QUERY_KINDS: &str = "query_kinds";
pub const CHOICE_ROWS: &str = "choice_rows";
pub const CHOICE_PIECES: &str = "choice_pieces";

/// A model, as a backend sees it: a graph that reads each window once, and one that takes a step.
pub trait Description {
    fn shape(&self) -> Shape;
    fn tensors(&self) -> &Tensors;
    fn encoder(&self, operations: &mut impl HeadOperations) -> Result<()>;
    /// If not, the encoder's graph says all, and there is no other.
    fn takes_steps(&self) -> bool;
    fn decoder(&self, operations: &mut impl HeadOperations) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// How many pieces have a vector, and how many a source may have.
    pub embeddings: usize,
    pub longest_source: usize,
    /// If not, its normalisations are RMS.
    pub has_layer_norms: bool,
    /// Whether some features are very large at some pieces, which would leave the others few bits in int8.
    pub has_spikes: bool,
    pub width: usize,
    pub attention_heads: usize,
    pub head_width: usize,
    pub feed_forward_width: usize,
    /// Those that attend to the source.
    pub decoder_layers: usize,
    /// That of its `PositionBias`.
    pub bias_reach: usize,
}

/// A residual stream. A layer's change waits for the next normalisation, whose kernel may add it too.
pub struct Residual {
    pub states: String,
    pub change: Option<String>,
}

impl Residual {
    pub fn new(states: String) -> Self {
        Self { states, change: None }
    }

    /// The states, with the last change added.
    pub fn settled(&mut self, graph: &mut Builder) -> String {
        if let Some(change) = self.change.take() {
            self.states = graph.apply("Add", &[&self.states, &change]);
        }
        self.states.clone()
    }
}

pub struct Norm {
    pub weights: Vec<f32>,
    /// `None` for an RMS normalisation, which neither centres nor shifts.
    pub biases: Option<Vec<f32>>,
    pub epsilon: f32,
    /// Whether the stream goes on from the normalised states, as BERT's does.
    pub replaces_states: bool,
}

impl Norm {
    pub fn rms(weights: Vec<f32>, epsilon: f32) -> Self {
        Self { weights, biases: None, epsilon, replaces_states: false }
    }

    /// In plain operators.
    pub fn apply(self, graph: &mut Builder, stream: &mut Residual) -> String {
        let states = stream.settled(graph);
        let normalized = graph.normalize(&states, self.weights, self.biases, self.epsilon);
        if self.replaces_states {
            stream.states = normalized.clone();
        }
        normalized
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Relu,
    Gelu,
    TanhGelu,
}

impl Activation {
    /// In plain operators.
    pub fn apply(self, graph: &mut Builder, value: &str) -> String {
        match self {
            Self::Relu => graph.apply("Relu", &[value]),
            Self::Gelu => graph.apply("Gelu", &[value]),
            Self::TanhGelu => graph.tanh_gelu(value),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Attention<'a> {
    /// Of a source to itself.
    Source(&'a PositionBias, Option<Rotation>),
    /// Of a target to itself so far, in this layer of the decoder.
    Target(usize, &'a PositionBias),
    /// Of this layer of the decoder to what `keep_source` kept for it.
    Cross(usize),
}

/// What an encoder is made of.
pub trait Operations {
    /// A value that is ready to be multiplied, perhaps in fewer bits.
    type Operand;

    /// For arithmetic on each vector alone, which is in fp32 everywhere.
    fn graph(&mut self) -> &mut Builder;
    /// The table's row for each of the pieces that this graph reads.
    fn embed(&mut self, table: &Matrix) -> String;
    fn normalize(&mut self, stream: &mut Residual, norm: Norm) -> String;
    fn normalized_operand(&mut self, stream: &mut Residual, norm: Norm) -> Self::Operand;
    fn activated_operand(&mut self, value: String, activation: Activation) -> Self::Operand;
    fn operand(&mut self, value: String) -> Self::Operand;
    fn linear(&mut self, input: &Self::Operand, weights: Matrix) -> String;
    /// `projections` give the queries and, unless it is `Cross`, the keys and values. Scores are not scaled.
    fn attend(&mut self, input: &Self::Operand, projections: &[Matrix], attention: Attention) -> Self::Operand;

    /// As `gather`.
    fn gather_operand(&mut self, operand: Self::Operand, places: &str) -> Self::Operand;

    /// The vectors that the input `places` picks.
    fn gather(&mut self, vectors: &str, places: &str) -> String {
        let all = self.graph().flatten(vectors);
        self.graph().gather(&all, places)
    }
}

/// What a window has a vector for, from the encoder's graph until it leaves the batch.
#[derive(Clone, Copy)]
pub enum Kept {
    Words,
    /// Those of the prompt.
    Labels,
}

impl Kept {
    pub const ALL: [Kept; 2] = [Kept::Words, Kept::Labels];

    pub fn name(self) -> &'static str {
        ["words", "labels"][self as usize]
    }

    /// The pieces of each.
    pub fn of(self, source: &Source) -> &[Range<usize>] {
        [&source.words, &source.labels][self as usize]
    }

    /// In the decoder's graph.
    pub fn read(self, graph: &mut Builder) -> String {
        graph.input(self.name(), Element::Float)
    }
}

/// What heads need beside. They serve the methods of `Batch`.
pub trait HeadOperations: Operations {
    /// Keeps the source's keys and values, given the projections to both for each layer of the decoder.
    fn keep_source(&mut self, encoded: &str, projections: &[Vec<Matrix>]);
    fn keep(&mut self, kind: Kept, vectors: &str);
    /// The mean of each label's pieces, RMS-normalised.
    fn label_vectors(&mut self, pieces: &str, epsilon: f32) -> String;
    /// Each vector's products with the rows of `weights`, in fp32.
    fn score(&mut self, vectors: &str, weights: Vec<f32>) -> String;

    /// The mean of the words of each of a query's parts, side by side.
    fn query_parts(&mut self) -> String;
    /// Each query's products with the vectors of its window.
    fn compare(&mut self, queries: &str, kind: Kept) -> String;

    /// Makes room, in the encoder's graph, for the keys and values of `Attention::Target`.
    fn begin_target(&mut self);
    /// Narrows the stream to the last piece that each window reads in this step.
    fn keep_last_pieces(&mut self, stream: &mut Residual);
    /// The product of each choice's row of the table with its window's state, times `scale`.
    fn score_choices(&mut self, states: &str, table: &Matrix, scale: f32) -> String;
}
