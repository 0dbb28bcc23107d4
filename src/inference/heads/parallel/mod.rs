//! The parallel head's layers. A step has no state of its own: all branches of a window read its word vectors, and its
//! one copy of the source's keys and values.

pub mod runner;

use crate::base::error::Result;
use crate::inference::batch::QUERY_PARTS;
use crate::inference::encoders::Encoder;
use crate::inference::graph::{
    Activation, FIRST_PIECES, HeadOperations, Kept, LAST_PIECES, Norm, QUERY_KINDS, QUERY_WORDS, Residual,
};
use crate::inference::onnx::builder::{Builder, Element};
use crate::inference::tensors::Tensors;
use crate::inference::weights::transposed;
use crate::method::spec::{Spec, Structure};

/// Of the RMS normalisations that have no weights.
const EPSILON: f32 = 1e-6;
/// Brings a step's input to the size of T5's embeddings, which the decoder's layers expect.
const STEP_SCALE: f32 = 30.0;
/// Longer branches share the embedding of this length. Branches with a gap have as many again.
const LONGEST_SHAPE: usize = 8;
const JUMP_WIDTH: usize = 128;
const JUMP_BIASES: usize = 32;

/// Which layers a checkpoint has, and the biases that turn their products into logits.
pub struct ParallelHead {
    /// `None` if the labels come with each source.
    fixed_labels: Option<usize>,
    start_bias: f32,
    next_bias: f32,
    /// One for each fixed label, or one for all labels of a prompt.
    label_biases: Vec<f32>,
    /// By the words that are skipped. `None` for a model that never jumps.
    jump_biases: Option<Vec<f32>>,
}

impl ParallelHead {
    pub fn new(spec: &Spec, tensors: &Tensors) -> Result<Self> {
        let fixed_labels = spec.prompt().is_none().then_some(spec.labels.len());
        let has_jumps = spec.structure == Structure::Discontinuous;
        Ok(Self {
            fixed_labels,
            start_bias: tensors.vector("parallel.start.bias", 1)?[0],
            next_bias: tensors.vector("parallel.next.bias", 1)?[0],
            label_biases: match fixed_labels {
                Some(labels) => tensors.vector("parallel.label.bias", labels)?,
                None => tensors.vector("parallel.label_bias", 1)?,
            },
            jump_biases: has_jumps.then(|| tensors.vector("parallel.jump_bias", JUMP_BIASES)).transpose()?,
        })
    }

    /// Ends the encoder's graph: it keeps a vector for each word and label, and scores each word as a start.
    pub fn read_words(&self, operations: &mut impl HeadOperations, encoder: &Encoder, encoded: &str) -> Result<()> {
        let width = encoder.shape().width;
        let pieces = rescale(operations.graph(), encoded, width);
        let ends = [FIRST_PIECES, LAST_PIECES].map(|places| operations.gather(&pieces, places));
        let both = operations.graph().side_by_side(&ends);
        let both = operations.operand(both);
        let mixed = operations.linear(&both, encoder.tensors().layer("parallel.word", 2 * width, width)?);
        let graph = operations.graph();
        let mixed = graph.tanh_gelu(&mixed);
        let words = graph.apply("Add", &[&mixed, &ends[0]]);
        let words = rescale(graph, &words, width);
        operations.keep(Kept::Words, &words);
        if self.fixed_labels.is_none() {
            let labels = operations.label_vectors(&pieces, EPSILON);
            operations.keep(Kept::Labels, &labels);
        }
        let starts = operations.score(&words, encoder.tensors().layer("parallel.start", width, 1)?.to_vec());
        operations.graph().output(&starts, Element::Float);
        Ok(())
    }

    /// The decoder's graph, for `Batch::answer`. A branch's products are for the next word, each label, and each word
    /// if the model jumps.
    pub fn step(&self, operations: &mut impl HeadOperations, encoder: &Encoder) -> Result<()> {
        let width = encoder.shape().width;
        let weights =
            |name: &str, rows| encoder.tensors().layer(&format!("parallel.{name}"), width, rows).map(|it| it.to_vec());

        let parts = operations.query_parts();
        let parts = operations.operand(parts);
        let branches = operations.linear(&parts, encoder.tensors().layer("parallel.step", QUERY_PARTS * width, width)?);
        let graph = operations.graph();
        let shapes = graph.constant(&[2 * LONGEST_SHAPE, width], weights("shape", 2 * LONGEST_SHAPE)?);
        let shapes = graph.gather(&shapes, QUERY_KINDS);
        let inputs = graph.apply("Add", &[&branches, &shapes]);
        let states = decode(operations, encoder, inputs)?;
        let words = Kept::Words.read(operations.graph());
        let last_words = operations.gather(&words, QUERY_WORDS);
        let graph = operations.graph();
        let states = rescale(graph, &states, width);
        let states = graph.apply("Add", &[&states, &last_words]);
        let states = rescale(graph, &states, width);

        let mut fixed = weights("next", 1)?;
        if let Some(labels) = self.fixed_labels {
            fixed.extend(weights("label", labels)?);
        }
        let mut products = vec![operations.score(&states, fixed)];
        let labels = self.fixed_labels.is_none().then_some((Kept::Labels, "label", width));
        let jumps = self.jump_biases.is_some().then_some((Kept::Words, "jump", JUMP_WIDTH));
        // The score (query · state) · (key · vector) is computed as (keyᵀ · query · state) · vector, so a window's vectors
        // need no projection. It is in fp32, since the labels' matrices are near the identity, which int8 rounds badly.
        for (kind, name, inner) in labels.into_iter().chain(jumps) {
            let graph = operations.graph();
            let query = graph.constant(&[width, inner], transposed(&weights(&format!("{name}_query"), inner)?, width));
            let key = weights(&format!("{name}_key"), inner)?.into_iter().map(|it| it / (inner as f32).sqrt());
            let key = graph.constant(&[inner, width], key.collect());
            let queries = graph.apply("MatMul", &[&states, &query]);
            let queries = graph.apply("MatMul", &[&queries, &key]);
            products.push(operations.compare(&queries, kind));
        }
        let products = operations.graph().side_by_side(&products);
        operations.graph().output(&products, Element::Float);
        Ok(())
    }
}

/// A step goes through T5's decoder. Other encoders come with none, and get feed-forward layers of our own.
fn decode(operations: &mut impl HeadOperations, encoder: &Encoder, inputs: String) -> Result<String> {
    if let Some(t5) = encoder.as_t5() {
        let scale = operations.graph().vector(vec![STEP_SCALE]);
        let inputs = operations.graph().apply("Mul", &[&inputs, &scale]);
        return t5.decode(operations, inputs, false);
    }
    let (tensors, width) = (encoder.tensors(), encoder.shape().width);
    let mut stream = Residual::new(inputs);
    let layers = (0..).map(|number| format!("parallel.layers.{number}"));
    for layer in layers.take_while(|layer| tensors.has(&format!("{layer}.wi.weight"))) {
        let input = operations.normalized_operand(&mut stream, Norm::rms(vec![1.0; width], EPSILON));
        let hidden = operations.linear(&input, tensors.layer(&format!("{layer}.wi"), width, 2 * width)?);
        let hidden = operations.activated_operand(hidden, Activation::Relu);
        stream.change = Some(operations.linear(&hidden, tensors.layer(&format!("{layer}.wo"), 2 * width, width)?));
    }
    Ok(stream.settled(operations.graph()))
}

fn rescale(graph: &mut Builder, states: &str, width: usize) -> String {
    graph.rms_normalize(states, vec![1.0; width], EPSILON)
}
