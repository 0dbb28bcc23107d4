//! The parallel decoder's graphs.
//!
//! Its caches are, in this order: the source's mask, each layer's keys and values of the source,
//! the word vectors, and the vectors of the prompt's labels if the model takes any.
//!
//! A step's branches are one flat list. Only where they meet their window's caches are they laid
//! out in `[windows, slots]`, so the dense layers see no padding and no cache is copied.

use super::layers::{Dialect, Memory, T5, cache_name};
use crate::base::error::Result;
use crate::inference::backends::weights::{stacked, transposed};
use crate::inference::graph::Residual;
use crate::inference::heads::parallel::{
    Bilinear, EPSILON, HeadLayout, SHAPE, SHAPES, START, STEP, STEP_PARTS, STEP_SCALE, WORD,
};
use crate::inference::onnx::builder::{Attribute, Compiled, Element};
use crate::inference::tensors::Checkpoint;

/// `[windows, words]`, counted through all windows' padded pieces.
pub const FIRST_PIECES: &str = "first_pieces";
pub const LAST_PIECES: &str = "last_pieces";
/// `[windows, labels, pieces]`: the weights that give the mean of each label's pieces.
pub const LABEL_WEIGHTS: &str = "label_weights";
/// `[branches, n]`: the words that a step reads, counted through all windows' padded words.
pub const BRANCH_WORDS: &str = "branch_words";
/// `[branches, STEP_PARTS, n]`: each part as a weighted sum of those words.
pub const PART_WEIGHTS: &str = "part_weights";
pub const LAST_WORDS: &str = "last_words";
pub const BRANCH_SHAPES: &str = "branch_shapes";
/// `[windows, slots]`: the branch in each slot, or any branch in an unused one.
pub const SLOT_BRANCHES: &str = "slot_branches";
/// The slot of each branch, counted through all windows.
pub const BRANCH_SLOTS: &str = "branch_slots";
/// A zero for each of a window's slots.
pub const SLOTS: &str = "slots";

/// From padded sources to the caches, and then `[windows, words, 1]` of start logits without their bias.
pub fn encoder(checkpoint: &Checkpoint, layout: HeadLayout, dialect: Dialect) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, dialect);
    let width = t5.config.d_model;
    let (encoded, _) = t5.encoder()?;
    let pieces = rescale(&mut t5, &encoded);
    let all_pieces = t5.flatten(&pieces);
    let [first, last] = [FIRST_PIECES, LAST_PIECES].map(|name| {
        let positions = t5.graph.input(name, Element::Int32);
        t5.apply("Gather", &[&all_pieces, &positions])
    });
    let ends = t5.graph.apply("Concat", &[&first, &last], vec![Attribute::integer("axis", 2)]);
    let mixed = t5.project(&ends, &[WORD.into()], 2 * width, width, Element::Float)?;
    let mixed = t5.graph.apply("Gelu", &[&mixed], vec![Attribute::text("approximate", "tanh")]);
    let words = t5.apply("Add", &[&mixed, &first]);
    let words = rescale(&mut t5, &words);
    t5.graph.output(&words, Element::Float);

    if layout.fixed_labels.is_none() {
        let weights = t5.graph.input(LABEL_WEIGHTS, Element::Float);
        let means = t5.apply("MatMul", &[&weights, &pieces]);
        let labels = rescale(&mut t5, &means);
        t5.graph.output(&labels, Element::Float);
    }
    let starts = t5.project(&words, &[START.into()], width, 1, Element::Float)?;
    t5.graph.output(&starts, Element::Float);
    Ok(t5.graph.finish("encoder"))
}

/// From branches and the caches to each branch's products: with the fixed weights, with each label
/// of its window's prompt if the model takes any, and with each word if the model has jumps.
pub fn decoder(checkpoint: &Checkpoint, layout: HeadLayout, dialect: Dialect) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, dialect);
    let width = t5.config.d_model;
    let layers = t5.config.decoder_layers();
    let caches: Vec<String> =
        (0..=2 * layers).map(|index| t5.graph.input(&cache_name(index), dialect.working)).collect();
    let words = t5.graph.input(&cache_name(caches.len()), Element::Float);
    let all_words = t5.flatten(&words);
    let [last_words, ..] =
        [LAST_WORDS, SLOT_BRANCHES, BRANCH_SLOTS, SLOTS].map(|name| t5.graph.input(name, Element::Int32));

    let mut stream = Residual::new(step_inputs(&mut t5, &all_words)?);
    let mask = t5.graph.apply("Gather", &[&caches[0], SLOTS], vec![Attribute::integer("axis", 2)]);
    for layer in 0..layers {
        let block = format!("decoder.block.{layer}.layer");
        let memory = Memory { keys: caches[1 + 2 * layer].clone(), values: caches[2 + 2 * layer].clone() };
        t5.cross_attention(&mut stream, &format!("{block}.1"), |t5, queries| {
            let queries = t5.apply("Gather", &[queries, SLOT_BRANCHES]);
            let attended = t5.attend(&queries, &memory, &mask);
            out_of_slots(t5, &attended)
        })?;
        t5.feed_forward(&mut stream, &format!("{block}.2"))?;
    }
    let states = t5.normalize(&mut stream, "decoder.final_layer_norm")?;
    let states = rescale(&mut t5, &states);
    let last_words = t5.apply("Gather", &[&all_words, &last_words]);
    let states = t5.apply("Add", &[&states, &last_words]);
    let states = rescale(&mut t5, &states);

    let fixed = layout.fixed_weights(checkpoint)?;
    let fixed = t5.graph.constant(&[width, fixed.len() / width], transposed(&fixed, width));
    let mut products = vec![t5.apply("MatMul", &[&states, &fixed])];
    if layout.fixed_labels.is_none() {
        let labels = t5.graph.input(&cache_name(caches.len() + 1), Element::Float);
        products.push(compare(&mut t5, &states, Bilinear::of_labels(checkpoint)?, &labels));
    }
    if layout.has_jumps {
        products.push(compare(&mut t5, &states, Bilinear::of_jumps(checkpoint)?, &words));
    }
    let products: Vec<&str> = products.iter().map(String::as_str).collect();
    let products = t5.graph.apply("Concat", &products, vec![Attribute::integer("axis", 1)]);
    t5.graph.output(&products, Element::Float);
    Ok(t5.graph.finish("decoder"))
}

fn step_inputs(t5: &mut T5, all_words: &str) -> Result<String> {
    let width = t5.config.d_model;
    let [branch_words, shapes] = [BRANCH_WORDS, BRANCH_SHAPES].map(|name| t5.graph.input(name, Element::Int32));
    let part_weights = t5.graph.input(PART_WEIGHTS, Element::Float);
    let branch_words = t5.apply("Gather", &[all_words, &branch_words]);
    let parts = t5.apply("MatMul", &[&part_weights, &branch_words]);
    let parts = t5.reshape(&parts, &[0, STEP_PARTS * width]);
    let branches = t5.project(&parts, &[STEP.into()], STEP_PARTS * width, width, Element::Float)?;
    let shape_table = t5.graph.constant(&[SHAPES, width], stacked(t5.checkpoint, &[SHAPE.into()], width, SHAPES)?);
    let shapes = t5.apply("Gather", &[&shape_table, &shapes]);
    let inputs = t5.apply("Add", &[&branches, &shapes]);
    let scale = t5.graph.constant(&[1], vec![STEP_SCALE]);
    Ok(t5.apply("Mul", &[&inputs, &scale]))
}

/// Each state's products with its own window's `[windows, vectors, d_model]`.
fn compare(t5: &mut T5, states: &str, Bilinear { query, key, inner }: Bilinear, vectors: &str) -> String {
    let width = t5.config.d_model;
    let query = t5.graph.constant(&[width, inner], transposed(&query, width));
    let key = t5.graph.constant(&[inner, width], key);
    let queries = t5.apply("MatMul", &[states, &query]);
    let queries = t5.apply("MatMul", &[&queries, &key]);
    let queries = t5.apply("Gather", &[&queries, SLOT_BRANCHES]);
    let columns = t5.graph.apply("Transpose", &[vectors], vec![Attribute::integers("perm", &[0, 2, 1])]);
    let products = t5.apply("MatMul", &[&queries, &columns]);
    out_of_slots(t5, &products)
}

fn out_of_slots(t5: &mut T5, slots: &str) -> String {
    let all_slots = t5.flatten(slots);
    t5.apply("Gather", &[&all_slots, BRANCH_SLOTS])
}

/// RMS normalisation with no weights.
fn rescale(t5: &mut T5, states: &str) -> String {
    t5.graph.rms_normalize(states, vec![1.0; t5.config.d_model], EPSILON)
}
