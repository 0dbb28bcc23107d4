//! T5's layers as ONNX nodes for a GPU, in fp32 or fp16.

use half::f16;

use crate::base::error::Result;
use crate::inference::onnx::builder::{Attribute, Builder, Element};
use crate::inference::t5::bias::{PositionBias, Stack};
use crate::inference::t5::checkpoint::{Checkpoint, Config, Matrix};
use crate::inference::t5::weights::{stacked, transposed};

pub const PIECES: &str = "pieces";
pub const IS_PADDING: &str = "is_padding";
pub const BIAS_INDEXES: &str = "bias_indexes";
/// Masks a position, and stays finite in fp16 when an attention score is added.
const MASKED: f32 = -30_000.0;

/// Caches are the tensors that stay on the device between runs.
pub fn cache_name(index: usize) -> String {
    format!("cache_{index}")
}

/// Keys are `[rows, heads, width, positions]`, and values `[rows, heads, positions, width]`.
pub struct Memory {
    pub keys: String,
    pub values: String,
}

pub struct T5<'a> {
    pub graph: Builder,
    pub checkpoint: &'a Checkpoint,
    pub config: &'a Config,
    /// The type of the matrix multiplications and the caches.
    pub working: Element,
}

impl<'a> T5<'a> {
    pub fn new(checkpoint: &'a Checkpoint, working: Element) -> Self {
        Self { graph: Builder::default(), checkpoint, config: &checkpoint.config, working }
    }

    /// Reads `[rows, positions]` of pieces, and returns the encoder's states with each decoder layer's
    /// cross-attention keys and values. The source's mask, and then those, become outputs.
    pub fn encoder(&mut self) -> Result<(String, Vec<Memory>)> {
        let [pieces, is_padding, bias_indexes] =
            [PIECES, IS_PADDING, BIAS_INDEXES].map(|name| self.graph.input(name, Element::Int32));
        let embeddings = self.table(&self.checkpoint.embeddings()?);
        let mut states = self.look_up(&embeddings, &pieces);
        let masks = self.constant(&[2], vec![0.0, MASKED], self.working);
        let mask = self.apply("Gather", &[&masks, &is_padding]);
        self.graph.output(&mask, self.working);
        let bias = self.bias(Stack::Encoder, &bias_indexes)?;
        let bias = self.apply("Add", &[&bias, &mask]);
        for layer in 0..self.config.num_layers {
            let block = format!("encoder.block.{layer}.layer");
            let module = format!("{block}.0.SelfAttention");
            let normalized = self.normalize(&states, &format!("{block}.0.layer_norm"))?;
            let normalized = self.narrow(normalized);
            let queries = self.by_head(&normalized, &format!("{module}.q"), [0, 2, 1, 3])?;
            let memory = self.source_memory(&normalized, &module)?;
            let attended = self.attend(&queries, &memory, &bias);
            let attended = self.join_heads(&attended);
            states = self.add_attended(&states, &attended, &module)?;
            states = self.feed_forward(&states, &format!("{block}.1"))?;
        }
        let encoded = self.normalize(&states, "encoder.final_layer_norm")?;
        let narrowed = self.narrow(encoded.clone());
        let mut memories = Vec::new();
        for layer in 0..self.config.decoder_layers() {
            let memory = self.source_memory(&narrowed, &format!("decoder.block.{layer}.layer.1.EncDecAttention"))?;
            self.graph.output(&memory.keys, self.working);
            self.graph.output(&memory.values, self.working);
            memories.push(memory);
        }
        Ok((encoded, memories))
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.graph.apply(operator, inputs, Vec::new())
    }

    pub fn constant(&mut self, shape: &[usize], values: Vec<f32>, element: Element) -> String {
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

    pub fn narrow(&mut self, value: String) -> String {
        self.cast(value, self.working)
    }

    fn widen(&mut self, value: String) -> String {
        self.cast(value, Element::Float)
    }

    /// A 0 keeps that dimension as it is.
    pub fn reshape(&mut self, value: &str, shape: &[usize]) -> String {
        let shape = self.graph.integers(&shape.iter().map(|&size| size as i64).collect::<Vec<_>>());
        self.apply("Reshape", &[value, &shape])
    }

    pub fn table(&mut self, matrix: &Matrix) -> String {
        self.constant(&[matrix.rows, matrix.columns], matrix.to_vec(), self.working)
    }

    pub fn look_up(&mut self, table: &str, pieces: &str) -> String {
        let rows = self.apply("Gather", &[table, pieces]);
        self.widen(rows)
    }

    /// `[heads, queries, keys]`. The index after the last real one masks a position.
    pub fn bias(&mut self, stack: Stack, indexes: &str) -> Result<String> {
        let PositionBias { heads, reach, values } = PositionBias::read(self.checkpoint, stack)?;
        let values = values.chunks(2 * reach + 1).flat_map(|head| head.iter().copied().chain([MASKED])).collect();
        let table = self.constant(&[heads, 2 * reach + 2], values, self.working);
        Ok(self.graph.apply("Gather", &[&table, indexes], vec![Attribute::integer("axis", 1)]))
    }

    pub fn normalize(&mut self, states: &str, name: &str) -> Result<String> {
        let weight = self.checkpoint.vector(&format!("{name}.weight"), self.config.d_model)?;
        Ok(self.graph.rms_normalize(states, weight, self.config.layer_norm_epsilon))
    }

    pub fn project(&mut self, input: &str, layer: &str, from: usize, to: usize, element: Element) -> Result<String> {
        let rows = stacked(self.checkpoint, &[layer.to_owned()], from, to)?;
        let weight = self.constant(&[from, to], transposed(&rows, from), element);
        Ok(self.apply("MatMul", &[input, &weight]))
    }

    fn by_head(&mut self, input: &str, layer: &str, order: [i64; 4]) -> Result<String> {
        let projected = self.project(input, layer, self.config.d_model, self.config.inner(), self.working)?;
        Ok(self.split_heads(&projected, order))
    }

    /// From `[rows, positions, inner]` to `[rows, positions, heads, width]`, with those axes in `order`.
    pub fn split_heads(&mut self, value: &str, order: [i64; 4]) -> String {
        let split = self.reshape(value, &[0, 0, self.config.num_heads, self.config.d_kv]);
        self.graph.apply("Transpose", &[&split], vec![Attribute::integers("perm", &order)])
    }

    /// From `[rows, heads, positions, width]` to `[rows, positions, inner]`.
    pub fn join_heads(&mut self, value: &str) -> String {
        let by_position = self.graph.apply("Transpose", &[value], vec![Attribute::integers("perm", &[0, 2, 1, 3])]);
        self.reshape(&by_position, &[0, 0, self.config.inner()])
    }

    fn source_memory(&mut self, input: &str, module: &str) -> Result<Memory> {
        Ok(Memory {
            keys: self.by_head(input, &format!("{module}.k"), [0, 2, 3, 1])?,
            values: self.by_head(input, &format!("{module}.v"), [0, 2, 1, 3])?,
        })
    }

    pub fn attend(&mut self, queries: &str, memory: &Memory, bias: &str) -> String {
        let scores = self.apply("MatMul", &[queries, &memory.keys]);
        let scores = self.apply("Add", &[&scores, bias]);
        let weights = self.apply("Softmax", &[&scores]);
        self.apply("MatMul", &[&weights, &memory.values])
    }

    pub fn add_attended(&mut self, states: &str, attended: &str, module: &str) -> Result<String> {
        let from = self.config.inner();
        let to = self.config.d_model;
        let change = self.project(attended, &format!("{module}.o"), from, to, self.working)?;
        let change = self.widen(change);
        Ok(self.apply("Add", &[states, &change]))
    }

    pub fn feed_forward(&mut self, states: &str, block: &str) -> Result<String> {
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
