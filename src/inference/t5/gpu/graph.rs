//! T5 as padded ONNX graphs of the operators that both CUDA and WebGPU have.
//!
//! In fp16, whatever can overflow stays in fp32: the residual stream, its normalisation, a gate's
//! product, the feed-forward output layers, and the logits.

use half::f16;

use crate::base::error::Result;
use crate::inference::onnx::builder::{Attribute, Builder, Compiled, Element};
use crate::inference::t5::bias::{PositionBias, Stack};
use crate::inference::t5::checkpoint::{Checkpoint, Config, Matrix};
use crate::inference::t5::weights::{stacked, transposed};

pub const PIECES: &str = "pieces";
pub const IS_PADDING: &str = "is_padding";
pub const BIAS_INDEXES: &str = "bias_indexes";
pub const CHOICE_ROWS: &str = "choice_rows";
pub const CHOICE_PIECES: &str = "choice_pieces";
pub const KEPT_ROWS: &str = "kept_rows";
/// Leaves a position no weight, and stays finite in fp16 when a score is added.
const HIDDEN: f32 = -30_000.0;

/// The tensors that stay on the device, in this order: the source's mask, each layer's keys and
/// values of the source, and each layer's of the target. Only the last kind grows.
pub fn cache_name(index: usize) -> String {
    format!("cache_{index}")
}

/// Keys are `[rows, heads, width, positions]`, and values `[rows, heads, positions, width]`.
struct Memory {
    keys: String,
    values: String,
}

struct T5<'a> {
    graph: Builder,
    checkpoint: &'a Checkpoint,
    config: &'a Config,
    /// The type of the products and the caches.
    working: Element,
}

/// From `[rows, positions]` of pieces to the caches.
pub fn encoder(checkpoint: &Checkpoint, working: Element) -> Result<Compiled> {
    let mut t5 = T5::new(checkpoint, working);
    let config = t5.config;
    let [pieces, is_padding, bias_indexes] =
        [PIECES, IS_PADDING, BIAS_INDEXES].map(|name| t5.graph.input(name, Element::Int32));
    let embeddings = t5.table(&checkpoint.embeddings()?);
    let mut states = t5.look_up(&embeddings, &pieces);
    let masks = t5.constant(&[2], vec![0.0, HIDDEN], working);
    let mask = t5.apply("Gather", &[&masks, &is_padding]);
    let bias = t5.bias(Stack::Encoder, &bias_indexes)?;
    let bias = t5.apply("Add", &[&bias, &mask]);
    for layer in 0..config.num_layers {
        let block = format!("encoder.block.{layer}.layer");
        let module = format!("{block}.0.SelfAttention");
        let normalized = t5.normalize(&states, &format!("{block}.0.layer_norm"))?;
        let normalized = t5.narrow(normalized);
        let queries = t5.by_head(&normalized, &format!("{module}.q"), [0, 2, 1, 3])?;
        let memory = t5.source_memory(&normalized, &module)?;
        let attended = t5.attend(&queries, &memory, &bias);
        let attended = t5.graph.apply("Transpose", &[&attended], vec![Attribute::integers("perm", &[0, 2, 1, 3])]);
        let attended = t5.reshape(&attended, &[0, 0, config.inner()]);
        states = t5.add_attended(&states, &attended, &module)?;
        states = t5.feed_forward(&states, &format!("{block}.1"))?;
    }
    let encoded = t5.normalize(&states, "encoder.final_layer_norm")?;
    let encoded = t5.narrow(encoded);
    let mut source = vec![mask];
    let mut target = Vec::new();
    for layer in 0..config.decoder_layers() {
        let memory = t5.source_memory(&encoded, &format!("decoder.block.{layer}.layer.1.EncDecAttention"))?;
        for (cache, axis) in [(memory.keys, 3), (memory.values, 2)] {
            // The target's caches start with one hidden position, so that no tensor is ever empty.
            let [start, end, axis] = [0, 1, axis].map(|value| t5.graph.integers(&[value]));
            target.push(t5.apply("Slice", &[&cache, &start, &end, &axis]));
            source.push(cache);
        }
    }
    source.iter().chain(&target).for_each(|cache| t5.graph.output(cache, working));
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
                let memory = Memory { keys: t5.grow(&past.keys, &key, 3), values: t5.grow(&past.values, &value, 2) };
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

impl<'a> T5<'a> {
    fn new(checkpoint: &'a Checkpoint, working: Element) -> Self {
        Self { graph: Builder::default(), checkpoint, config: &checkpoint.config, working }
    }

    fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.graph.apply(operator, inputs, Vec::new())
    }

    fn constant(&mut self, shape: &[usize], values: Vec<f32>, element: Element) -> String {
        match element {
            Element::Half => self.graph.constant(shape, values.into_iter().map(f16::from_f32).collect()),
            _ => self.graph.constant(shape, values),
        }
    }

    fn cast(&mut self, value: String, to: Element) -> String {
        if self.working == Element::Float {
            return value;
        }
        self.graph.apply("Cast", &[&value], vec![Attribute::integer("to", to as usize)])
    }

    fn narrow(&mut self, value: String) -> String {
        self.cast(value, self.working)
    }

    fn widen(&mut self, value: String) -> String {
        self.cast(value, Element::Float)
    }

    /// A 0 keeps that dimension as it is.
    fn reshape(&mut self, value: &str, shape: &[usize]) -> String {
        let shape = self.graph.integers(&shape.iter().map(|&size| size as i64).collect::<Vec<_>>());
        self.apply("Reshape", &[value, &shape])
    }

    fn table(&mut self, matrix: &Matrix) -> String {
        self.constant(&[matrix.rows, matrix.columns], matrix.to_vec(), self.working)
    }

    fn look_up(&mut self, table: &str, pieces: &str) -> String {
        let rows = self.apply("Gather", &[table, pieces]);
        self.widen(rows)
    }

    /// `[heads, queries, keys]`. The index after the last real one hides a position.
    fn bias(&mut self, stack: Stack, indexes: &str) -> Result<String> {
        let PositionBias { heads, reach, values } = PositionBias::read(self.checkpoint, stack)?;
        let values = values.chunks(2 * reach + 1).flat_map(|head| head.iter().copied().chain([HIDDEN])).collect();
        let table = self.constant(&[heads, 2 * reach + 2], values, self.working);
        Ok(self.graph.apply("Gather", &[&table, indexes], vec![Attribute::integer("axis", 1)]))
    }

    fn normalize(&mut self, states: &str, name: &str) -> Result<String> {
        let weight = self.checkpoint.vector(&format!("{name}.weight"), self.config.d_model)?;
        let weight = self.graph.constant(&[self.config.d_model], weight);
        let epsilon = Attribute::float("epsilon", self.config.layer_norm_epsilon);
        Ok(self.graph.apply("SimplifiedLayerNormalization", &[states, &weight], vec![epsilon]))
    }

    fn project(&mut self, input: &str, layer: &str, from: usize, to: usize, element: Element) -> Result<String> {
        let rows = stacked(self.checkpoint, &[layer.to_owned()], from, to)?;
        let weight = self.constant(&[from, to], transposed(&rows, from), element);
        Ok(self.apply("MatMul", &[input, &weight]))
    }

    fn by_head(&mut self, input: &str, layer: &str, order: [i64; 4]) -> Result<String> {
        let projected = self.project(input, layer, self.config.d_model, self.config.inner(), self.working)?;
        let split = self.reshape(&projected, &[0, 0, self.config.num_heads, self.config.d_kv]);
        Ok(self.graph.apply("Transpose", &[&split], vec![Attribute::integers("perm", &order)]))
    }

    fn source_memory(&mut self, input: &str, module: &str) -> Result<Memory> {
        Ok(Memory {
            keys: self.by_head(input, &format!("{module}.k"), [0, 2, 3, 1])?,
            values: self.by_head(input, &format!("{module}.v"), [0, 2, 1, 3])?,
        })
    }

    fn grow(&mut self, cache: &str, position: &str, axis: usize) -> String {
        let longer = self.graph.apply("Concat", &[cache, position], vec![Attribute::integer("axis", axis)]);
        self.graph.output(&longer, self.working);
        longer
    }

    fn attend(&mut self, queries: &str, memory: &Memory, bias: &str) -> String {
        let scores = self.apply("MatMul", &[queries, &memory.keys]);
        let scores = self.apply("Add", &[&scores, bias]);
        let weights = self.apply("Softmax", &[&scores]);
        self.apply("MatMul", &[&weights, &memory.values])
    }

    fn add_attended(&mut self, states: &str, attended: &str, module: &str) -> Result<String> {
        let from = self.config.inner();
        let to = self.config.d_model;
        let change = self.project(attended, &format!("{module}.o"), from, to, self.working)?;
        let change = self.widen(change);
        Ok(self.apply("Add", &[states, &change]))
    }

    fn feed_forward(&mut self, states: &str, block: &str) -> Result<String> {
        let config = self.config;
        let normalized = self.normalize(states, &format!("{block}.layer_norm"))?;
        let normalized = self.narrow(normalized);
        let mut widened = |name: &str| -> Result<String> {
            let layer = format!("{block}.DenseReluDense.{name}");
            let product = self.project(&normalized, &layer, config.d_model, config.d_ff, self.working)?;
            Ok(self.widen(product))
        };
        let hidden = if config.is_gated() {
            let gate = widened("wi_0")?;
            let linear = widened("wi_1")?;
            let gate = self.graph.apply("Gelu", &[&gate], vec![Attribute::text("approximate", "tanh")]);
            self.apply("Mul", &[&gate, &linear])
        } else {
            let linear = widened("wi")?;
            self.apply("Relu", &[&linear])
        };
        let output = format!("{block}.DenseReluDense.wo");
        let change = self.project(&hidden, &output, config.d_ff, config.d_model, Element::Float)?;
        Ok(self.apply("Add", &[states, &change]))
    }
}
