//! What BERT and ModernBERT have in common.

use serde::de::DeserializeOwned;

use crate::base::error::{Fault, Result, quoted};
use crate::inference::graph::{Activation, CASES, FIRST_PIECES, Norm, Operations, Residual, Shape};
use crate::inference::tensors::{Matrix, Tensors};
use crate::method::letter_case;

pub const REMEDY: &str = "give a whole checkpoint, with the config.json that transformers saved";

/// What a head asks of an encoder.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Whether each piece's vector gets that of its word's letter case added.
    pub letter_case: bool,
    /// Whether only each word's first piece needs a vector, which spares most of the last layer for the others.
    pub first_pieces_only: bool,
}

impl Reading {
    pub(super) fn embed(self, operations: &mut impl Operations, tensors: &Tensors, table: &Matrix) -> Result<String> {
        let embedded = operations.embed(table);
        if !self.letter_case {
            return Ok(embedded);
        }
        let shape @ [cases, width] = [letter_case::CASES, table.columns];
        let graph = operations.graph();
        let vectors = graph.constant(&shape, tensors.matrix("parallel.letter_case.weight", cases, width)?.to_vec());
        let vectors = graph.gather(&vectors, CASES);
        Ok(graph.apply("Add", &[&embedded, &vectors]))
    }

    /// Drops the pieces that nothing reads once the last layer has attended to them.
    pub(super) fn narrow<O: Operations>(
        self,
        operations: &mut O,
        stream: &mut Residual,
        attended: O::Operand,
    ) -> O::Operand {
        if !self.first_pieces_only {
            return attended;
        }
        let states = stream.settled(operations.graph());
        *stream = Residual::new(operations.gather(&states, FIRST_PIECES));
        operations.gather_operand(attended, FIRST_PIECES)
    }
}

pub fn read_config<T: DeserializeOwned>(json: &[u8]) -> Result<T, Fault> {
    serde_json::from_slice(json).map_err(|error| Fault::new(format!("not a readable configuration ({error})"), REMEDY))
}

pub fn activation_named(name: &str) -> Result<Activation, Fault> {
    match name {
        "gelu" | "gelu_python" => Ok(Activation::Gelu),
        "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Activation::TanhGelu),
        "relu" => Ok(Activation::Relu),
        _ => Err(Fault::new(
            format!("the activation {} is not supported", quoted(name)),
            "choose a model with GELU or ReLU",
        )),
    }
}

pub struct Sizes {
    pub embeddings: usize,
    pub longest_source: usize,
    pub width: usize,
    pub attention_heads: usize,
    pub feed_forward_width: usize,
}

impl Sizes {
    /// Checks these and the `others`.
    pub fn shape(self, others: &[usize]) -> Result<Shape, Fault> {
        let Self { embeddings, longest_source, width, attention_heads, feed_forward_width } = self;
        let sizes = [&[embeddings, longest_source, width, attention_heads, feed_forward_width], others].concat();
        if sizes.iter().any(|size| !(1..1 << 24).contains(size)) || !width.is_multiple_of(attention_heads) {
            return Err(Fault::new(format!("the sizes {sizes:?} make no encoder"), REMEDY));
        }
        let head_width = width / attention_heads;
        Ok(Shape {
            embeddings,
            longest_source,
            has_layer_norms: true,
            has_spikes: false,
            width,
            attention_heads,
            head_width,
            feed_forward_width,
            decoder_layers: 0,
            bias_reach: 0,
        })
    }
}

pub fn layer_norm(tensors: &Tensors, name: &str, width: usize, epsilon: f32) -> Result<Norm> {
    let weights = tensors.vector(&format!("{name}.weight"), width)?;
    let mut biases = tensors.biases(name, width)?;
    biases.resize(width, 0.0);
    Ok(Norm { weights, biases: Some(biases), epsilon, replaces_states: false })
}

/// The projections to queries, keys and values, with attention's scale in the first.
pub fn scaled([queries, keys, values]: [Matrix; 3], shape: Shape) -> [Matrix; 3] {
    [queries.times((shape.head_width as f32).sqrt().recip()), keys, values]
}
