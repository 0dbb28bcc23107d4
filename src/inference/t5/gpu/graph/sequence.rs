//! The sequence decoder's graphs.
//!
//! Its caches are, in this order: the source's mask, each layer's keys and values of the source,
//! and each layer's of the target. Only the last kind grows.

use super::layers::{BIAS_INDEXES, Memory, PIECES, T5, cache_name};
use crate::base::error::Result;
use crate::inference::onnx::builder::{Attribute, Builder, Compiled, Element};
use crate::inference::t5::bias::Stack;
use crate::inference::t5::checkpoint::Checkpoint;

pub const CHOICE_ROWS: &str = "choice_rows";
pub const CHOICE_PIECES: &str = "choice_pieces";
pub const KEPT_ROWS: &str = "kept_rows";

/// From padded sources to the caches.
pub fn encoder(checkpoint: &Checkpoint, working: Element) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, working);
    let (_, memories) = t5.encoder()?;
    for memory in memories {
        for (cache, axis) in [(memory.keys, 3), (memory.values, 2)] {
            // The target's caches start with one masked position, so that no tensor is ever empty.
            let [start, end, axis] = [0, 1, axis].map(|value| t5.graph.integers(&[value]));
            let target = t5.apply("Slice", &[&cache, &start, &end, &axis]);
            t5.graph.output(&target, working);
        }
    }
    Ok(t5.graph.finish("encoder"))
}

/// From one piece per row and the caches, to the target's longer caches and the choices' logits.
pub fn decoder(checkpoint: &Checkpoint, working: Element) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, working);
    let config = t5.config;
    let layers = config.decoder_layers();
    let [pieces, bias_indexes, choice_rows, choice_pieces] =
        [PIECES, BIAS_INDEXES, CHOICE_ROWS, CHOICE_PIECES].map(|name| t5.graph.input(name, Element::Int32));
    let caches: Vec<String> = (0..=4 * layers).map(|index| t5.graph.input(&cache_name(index), working)).collect();
    let pair = |index: usize| Memory { keys: caches[1 + 2 * index].clone(), values: caches[2 + 2 * index].clone() };
    let row = [0, config.num_heads, 1, config.d_kv];
    let column = [0, config.num_heads, config.d_kv, 1];

    let embeddings = t5.table(&checkpoint.embeddings()?);
    let mut states = t5.look_up(&embeddings, &pieces);
    let bias = t5.bias(Stack::Decoder, &bias_indexes)?;
    for layer in 0..layers {
        let block = format!("decoder.block.{layer}.layer");
        for (index, module) in ["SelfAttention", "EncDecAttention"].into_iter().enumerate() {
            let module = format!("{block}.{index}.{module}");
            let normalized = t5.normalize(&states, &format!("{block}.{index}.layer_norm"))?;
            let normalized = t5.narrow(normalized);
            let mut projected = |name: &str, shape: &[usize]| -> Result<String> {
                let flat =
                    t5.project(&normalized, &format!("{module}.{name}"), config.d_model, config.inner(), working)?;
                Ok(t5.reshape(&flat, shape))
            };
            let queries = projected("q", &row)?;
            let attended = if index == 0 {
                let key = projected("k", &column)?;
                let value = projected("v", &row)?;
                let past = pair(layers + layer);
                let memory =
                    Memory { keys: grow(&mut t5, &past.keys, &key, 3), values: grow(&mut t5, &past.values, &value, 2) };
                t5.attend(&queries, &memory, &bias)
            } else {
                t5.attend(&queries, &pair(layer), &caches[0])
            };
            let attended = t5.reshape(&attended, &[0, config.inner()]);
            states = t5.add_attended(&states, &attended, &module)?;
        }
        states = t5.feed_forward(&states, &format!("{block}.2"))?;
    }

    let states = t5.normalize(&states, "decoder.final_layer_norm")?;
    let head = if checkpoint.has_own_head() { t5.table(&checkpoint.head()?) } else { embeddings };
    let states = t5.apply("Gather", &[&states, &choice_rows]);
    let weights = t5.look_up(&head, &choice_pieces);
    let products = t5.apply("Mul", &[&states, &weights]);
    let scaled_sum = t5.constant(&[config.d_model, 1], vec![config.output_scale(); config.d_model], Element::Float);
    let logits = t5.apply("MatMul", &[&products, &scaled_sum]);
    t5.graph.output(&logits, Element::Float);
    Ok(t5.graph.finish("decoder"))
}

/// Keeps some rows of one cache.
pub fn selector(working: Element) -> Compiled {
    let mut graph = Builder::default();
    let cache = graph.input(&cache_name(0), working);
    let rows = graph.input(KEPT_ROWS, Element::Int32);
    let kept = graph.apply("Gather", &[&cache, &rows], Vec::new());
    graph.output(&kept, working);
    graph.finish("selector")
}

/// Appends a position to a cache, which becomes an output.
fn grow(t5: &mut T5, cache: &str, position: &str, axis: usize) -> String {
    let longer = t5.graph.apply("Concat", &[cache, position], vec![Attribute::integer("axis", axis)]);
    t5.graph.output(&longer, t5.working);
    longer
}
