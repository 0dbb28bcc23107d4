//! The sequence decoder's graphs.
//!
//! Its caches are, in this order: the source's mask, each layer's keys and values of the source, and each layer's of
//! the target. The target's have room for more positions than have been read, and a step writes into them in place.

use super::layers::{BIAS_INDEXES, Dialect, Memory, PIECES, T5, cache_name};
use crate::base::error::Result;
use crate::inference::encoders::t5::bias::Stack;
use crate::inference::graph::Residual;
use crate::inference::onnx::builder::{Attribute, Compiled, Element};
use crate::inference::tensors::Checkpoint;

pub const CHOICE_ROWS: &str = "choice_rows";
pub const CHOICE_PIECES: &str = "choice_pieces";
/// A zero for each position that the target's caches have room for.
pub const TARGET_ROOM: &str = "target_room";
/// `[rows, 1, 2]`: each row's index, and the position that a step writes.
pub const WRITTEN_PLACES: &str = "written_places";
pub const KEPT_ROWS: &str = "kept_rows";
/// `[kept rows, room]`: where each position of the target's new caches comes from, counted through all old rows.
pub const KEPT_PLACES: &str = "kept_places";

/// From padded sources to the caches.
pub fn encoder(checkpoint: &Checkpoint, dialect: Dialect) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, dialect);
    let (_, memories) = t5.encoder()?;
    let room = t5.graph.input(TARGET_ROOM, Element::Int32);
    for cache in memories.into_iter().flat_map(|memory| [memory.keys, memory.values]) {
        // Positions that are not written yet are masked, so any finite values will do.
        let target = t5.graph.apply("Gather", &[&cache, &room], vec![Attribute::integer("axis", 1)]);
        t5.graph.output(&target, dialect.working);
    }
    Ok(t5.graph.finish("encoder"))
}

/// From `[rows, 1]` of pieces and the caches, to the target's caches and the choices' logits.
pub fn decoder(checkpoint: &Checkpoint, dialect: Dialect) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, dialect);
    let config = t5.config;
    let layers = config.decoder_layers();
    let [pieces, bias_indexes, choice_rows, choice_pieces] =
        [PIECES, BIAS_INDEXES, CHOICE_ROWS, CHOICE_PIECES].map(|name| t5.graph.input(name, Element::Int32));
    t5.graph.input(WRITTEN_PLACES, Element::Int64);
    let caches: Vec<String> =
        (0..=4 * layers).map(|index| t5.graph.input(&cache_name(index), dialect.working)).collect();
    let pair = |index: usize| Memory { keys: caches[1 + 2 * index].clone(), values: caches[2 + 2 * index].clone() };

    let embeddings = t5.table(&checkpoint.embeddings()?);
    let mut stream = Residual::new(t5.look_up(&embeddings, &pieces));
    let bias = t5.bias(Stack::Decoder, &bias_indexes)?;
    let bias = t5.bias_of_one(&bias);
    let mask = t5.bias_of_one(&caches[0]);
    for layer in 0..layers {
        let block = format!("decoder.block.{layer}.layer");
        let past = pair(layers + layer);
        t5.self_attention(&mut stream, &format!("{block}.0"), |t5, query, new| {
            let keys = write(t5, &past.keys, &new.keys, dialect);
            let values = write(t5, &past.values, &new.values, dialect);
            t5.attend_one(query, &Memory { keys, values }, &bias)
        })?;
        t5.cross_attention(&mut stream, &format!("{block}.1"), |t5, query| t5.attend_one(query, &pair(layer), &mask))?;
        t5.feed_forward(&mut stream, &format!("{block}.2"))?;
    }

    let states = t5.normalize(&mut stream, "decoder.final_layer_norm")?;
    let states = t5.flatten(&states);
    let head = if checkpoint.has_own_head() { t5.table(&checkpoint.head()?) } else { embeddings };
    let states = t5.apply("Gather", &[&states, &choice_rows]);
    let weights = t5.look_up(&head, &choice_pieces);
    let products = t5.apply("Mul", &[&states, &weights]);
    let scaled_sum = t5.constant(&[config.d_model, 1], vec![config.output_scale(); config.d_model], Element::Float);
    let logits = t5.apply("MatMul", &[&products, &scaled_sum]);
    t5.graph.output(&logits, Element::Float);
    Ok(t5.graph.finish("decoder"))
}

/// Keeps some rows of all caches, and can give the target's more room.
pub fn selector(checkpoint: &Checkpoint, dialect: Dialect) -> Compiled {
    let mut t5 = T5::new(checkpoint, dialect);
    let layers = t5.config.decoder_layers();
    let [rows, places] = [KEPT_ROWS, KEPT_PLACES].map(|name| t5.graph.input(name, Element::Int32));
    for index in 0..=4 * layers {
        let cache = t5.graph.input(&cache_name(index), dialect.working);
        let kept = if index <= 2 * layers {
            t5.apply("Gather", &[&cache, &rows])
        } else {
            let positions = t5.flatten(&cache);
            t5.apply("Gather", &[&positions, &places])
        };
        t5.graph.output(&kept, dialect.working);
    }
    t5.graph.finish("selector")
}

/// Writes a position of each row into a cache, which becomes an output.
fn write(t5: &mut T5, cache: &str, position: &str, dialect: Dialect) -> String {
    let written = t5.apply("ScatterND", &[cache, WRITTEN_PLACES, position]);
    t5.graph.output(&written, dialect.working);
    written
}
