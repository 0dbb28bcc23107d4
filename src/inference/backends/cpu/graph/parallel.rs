//! The parallel decoder's graphs.

use super::layers::{Arithmetic, T5};
use crate::base::error::Result;
use crate::inference::backends::cpu::operators::{Attention, Quantizer};
use crate::inference::backends::weights::{stacked, transposed};
use crate::inference::graph::Residual;
use crate::inference::heads::parallel::{
    Bilinear, EPSILON, HeadLayout, SHAPE, SHAPES, STEP, STEP_PARTS, STEP_SCALE, WORD,
};
use crate::inference::onnx::builder::{Attribute, Compiled, Element};
use crate::inference::tensors::Checkpoint;

pub const FIRST_PIECES: &str = "first_pieces";
pub const LAST_PIECES: &str = "last_pieces";
pub const BRANCHES: &str = "branches";
pub const BRANCH_SHAPES: &str = "branch_shapes";
pub const LAST_WORDS: &str = "last_words";

/// From embedded pieces, and the positions of each word's first and last, to each decoder layer's
/// cross-attention keys and values, a vector for each piece, and a vector for each word.
pub fn encoder(checkpoint: &Checkpoint, arithmetic: Arithmetic) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, arithmetic);
    let width = checkpoint.config.d_model;
    let encoded = t5.encoder()?;
    let pieces = rescale(&mut t5, &encoded);
    t5.graph.output(&pieces, Element::Float);

    let [first, last] = [FIRST_PIECES, LAST_PIECES].map(|name| {
        let positions = t5.graph.input(name, Element::Int64);
        t5.graph.apply("Gather", &[&pieces, &positions], Vec::new())
    });
    let ends = t5.graph.apply("Concat", &[&first, &last], vec![Attribute::integer("axis", 1)]);
    let ends = t5.operand(ends, Quantizer::Signed);
    let mixed = t5.project(&ends, &[WORD.into()], 2 * width, width)?;
    let mixed = t5.graph.apply("Gelu", &[&mixed], vec![Attribute::text("approximate", "tanh")]);
    let words = t5.graph.apply("Add", &[&mixed, &first], Vec::new());
    let words = rescale(&mut t5, &words);
    t5.graph.output(&words, Element::Float);
    Ok(t5.graph.finish("encoder"))
}

/// From what a step reads of each branch to its state, and then, if the model has them, its queries
/// for the prompt's labels and for jumps.
pub fn decoder(checkpoint: &Checkpoint, layout: HeadLayout, arithmetic: Arithmetic) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, arithmetic);
    let width = checkpoint.config.d_model;
    let branches = t5.graph.input(BRANCHES, Element::Float);
    let shapes = t5.graph.input(BRANCH_SHAPES, Element::Int64);
    let last_words = t5.graph.input(LAST_WORDS, Element::Float);

    let branches = t5.operand(branches, Quantizer::Signed);
    let branches = t5.project(&branches, &[STEP.into()], STEP_PARTS * width, width)?;
    let shape_table = t5.graph.constant(&[SHAPES, width], stacked(checkpoint, &[SHAPE.into()], width, SHAPES)?);
    let shapes = t5.graph.apply("Gather", &[&shape_table, &shapes], Vec::new());
    let inputs = t5.graph.apply("Add", &[&branches, &shapes], Vec::new());
    let scale = t5.graph.constant(&[1], vec![STEP_SCALE]);
    let mut stream = Residual::new(t5.graph.apply("Mul", &[&inputs, &scale], Vec::new()));
    for layer in 0..checkpoint.config.decoder_layers() {
        t5.attention(&mut stream, &format!("decoder.block.{layer}.layer.1"), Attention::Cross, layer)?;
        t5.feed_forward(&mut stream, &format!("decoder.block.{layer}.layer.2"))?;
    }
    let states = t5.normalize(&mut stream, "decoder.final_layer_norm")?;
    let states = rescale(&mut t5, &states);
    let states = t5.graph.apply("Add", &[&states, &last_words], Vec::new());
    let states = rescale(&mut t5, &states);
    t5.graph.output(&states, Element::Float);

    if layout.fixed_labels.is_none() {
        output_queries(&mut t5, &states, Bilinear::of_labels(checkpoint)?);
    }
    if layout.has_jumps {
        output_queries(&mut t5, &states, Bilinear::of_jumps(checkpoint)?);
    }
    Ok(t5.graph.finish("decoder"))
}

/// RMS normalisation with no weights.
fn rescale(t5: &mut T5, states: &str) -> String {
    t5.graph.rms_normalize(states, vec![1.0; t5.checkpoint.config.d_model], EPSILON)
}

/// In fp32 whatever the arithmetic: the labels' matrices are near the identity, which int8 rounds badly.
fn output_queries(t5: &mut T5, states: &str, Bilinear { query, key, inner }: Bilinear) {
    let width = t5.checkpoint.config.d_model;
    let query = t5.graph.constant(&[width, inner], transposed(&query, width));
    let key = t5.graph.constant(&[inner, width], key);
    let queries = t5.graph.apply("MatMul", &[states, &query], Vec::new());
    let queries = t5.graph.apply("MatMul", &[&queries, &key], Vec::new());
    t5.graph.output(&queries, Element::Float);
}
