//! T5's layers as ONNX nodes for a GPU, in fp32 or fp16.

use half::f16;

use crate::base::error::Result;
use crate::inference::backends::weights::{stacked, transposed};
use crate::inference::encoders::t5::bias::{PositionBias, Stack};
use crate::inference::graph::Residual;
use crate::inference::onnx::builder::{Attribute, Builder, Element};
use crate::inference::tensors::{Checkpoint, Config, Matrix};

pub const PIECES: &str = "pieces";
pub const IS_PADDING: &str = "is_padding";
pub const BIAS_INDEXES: &str = "bias_indexes";
/// With a bias, CUDA's attention is one kernel only if the numbers of queries and keys are multiples of this.
pub const ALIGNMENT: usize = 8;
/// Masks a position, and stays finite in fp16 when an attention score is added.
const MASKED: f32 = -30_000.0;

/// Caches are the tensors that stay on the device between runs.
pub fn cache_name(index: usize) -> String {
    format!("cache_{index}")
}

/// Both are `[rows, positions, inner]`.
pub struct Memory {
    pub keys: String,
    pub values: String,
}

/// How a device wants its graphs.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The type of the matrix multiplications and the caches.
    pub working: Element,
    pub fuses_attention: bool,
}

pub struct T5<'a> {
    pub graph: Builder,
    pub checkpoint: &'a Checkpoint,
    pub config: &'a Config,
    working: Element,
    fuses_attention: bool,
}

impl<'a> T5<'a> {
    pub fn new(checkpoint: &'a Checkpoint, Dialect { working, fuses_attention }: Dialect) -> Self {
        Self { graph: Builder::default(), checkpoint, config: &checkpoint.config, working, fuses_attention }
    }

    /// Reads `[rows, positions]` of pieces, and returns the encoder's states with each decoder layer's
    /// cross-attention keys and values. The source's mask, and then those, become outputs.
    pub fn encoder(&mut self) -> Result<(String, Vec<Memory>)> {
        let [pieces, is_padding, bias_indexes] =
            [PIECES, IS_PADDING, BIAS_INDEXES].map(|name| self.graph.input(name, Element::Int32));
        let embeddings = self.table(&self.checkpoint.embeddings()?);
        let mut stream = Residual::new(self.look_up(&embeddings, &pieces));
        let masks = self.constant(&[2], vec![0.0, MASKED], self.working);
        let mask = self.apply("Gather", &[&masks, &is_padding]);
        self.graph.output(&mask, self.working);
        let bias = self.bias(Stack::Encoder, &bias_indexes)?;
        let bias = self.apply("Add", &[&bias, &mask]);
        for layer in 0..self.config.num_layers {
            let block = format!("encoder.block.{layer}.layer");
            self.self_attention(&mut stream, &format!("{block}.0"), |t5, queries, own| {
                t5.attend(queries, &own, &bias)
            })?;
            self.feed_forward(&mut stream, &format!("{block}.1"))?;
        }
        let encoded = self.normalize(&mut stream, "encoder.final_layer_norm")?;
        let narrowed = self.narrow(encoded.clone());
        let mut memories = Vec::new();
        for layer in 0..self.config.decoder_layers() {
            let mut output = |name: &str| -> Result<String> {
                let module = format!("decoder.block.{layer}.layer.1.EncDecAttention");
                let projected = self.project_to_heads(&narrowed, &module, &[name])?;
                self.graph.output(&projected, self.working);
                Ok(projected)
            };
            memories.push(Memory { keys: output("k")?, values: output("v")? });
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

    fn narrow(&mut self, value: String) -> String {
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

    /// From `[a, b, c]` to `[a × b, c]`.
    pub fn flatten(&mut self, value: &str) -> String {
        self.graph.apply("Flatten", &[value], vec![Attribute::integer("axis", 2)])
    }

    pub fn table(&mut self, matrix: &Matrix) -> String {
        self.constant(&[matrix.rows, matrix.columns], matrix.to_vec(), self.working)
    }

    pub fn look_up(&mut self, table: &str, pieces: &str) -> String {
        let rows = self.apply("Gather", &[table, pieces]);
        self.widen(rows)
    }

    /// `[1, heads, queries, keys]`. The index after the last real one masks a position.
    pub fn bias(&mut self, stack: Stack, indexes: &str) -> Result<String> {
        let PositionBias { heads, reach, values } = PositionBias::read(self.checkpoint, stack)?;
        let values = values.chunks(2 * reach + 1).flat_map(|head| head.iter().copied().chain([MASKED])).collect();
        let table = self.constant(&[1, heads, 2 * reach + 2], values, self.working);
        Ok(self.graph.apply("Gather", &[&table, indexes], vec![Attribute::integer("axis", 2)]))
    }

    pub fn normalize(&mut self, stream: &mut Residual, name: &str) -> Result<String> {
        let weight = self.checkpoint.vector(&format!("{name}.weight"), self.config.d_model)?;
        let epsilon = self.config.layer_norm_epsilon;
        let Some(change) = stream.change.take() else {
            return Ok(self.graph.rms_normalize(&stream.states, weight, epsilon));
        };
        let (normalized, sum) = self.graph.add_and_rms_normalize(&stream.states, &change, weight, epsilon);
        stream.states = sum;
        Ok(normalized)
    }

    /// What the layers of `block` read.
    fn block_input(&mut self, stream: &mut Residual, block: &str) -> Result<String> {
        let normalized = self.normalize(stream, &format!("{block}.layer_norm"))?;
        Ok(self.narrow(normalized))
    }

    /// One matrix multiplication for all of `layers`, whose outputs are concatenated.
    pub fn project(
        &mut self,
        input: &str,
        layers: &[String],
        from: usize,
        to: usize,
        element: Element,
    ) -> Result<String> {
        let rows = stacked(self.checkpoint, layers, from, to)?;
        let weight = self.constant(&[from, layers.len() * to], transposed(&rows, from), element);
        Ok(self.apply("MatMul", &[input, &weight]))
    }

    fn project_to_heads(&mut self, input: &str, module: &str, names: &[&str]) -> Result<String> {
        let layers = Vec::from_iter(names.iter().map(|name| format!("{module}.{name}")));
        self.project(input, &layers, self.config.d_model, self.config.inner(), self.working)
    }

    /// From `[rows, positions, inner]` to `[rows, positions, heads, width]`, with those axes in `order`.
    fn split_heads(&mut self, value: &str, order: [i64; 4]) -> String {
        let split = self.reshape(value, &[0, 0, self.config.num_heads, self.config.d_kv]);
        self.graph.apply("Transpose", &[&split], vec![Attribute::integers("perm", &order)])
    }

    /// `bias` is `[rows or 1, heads or 1, queries, keys]`.
    pub fn attend(&mut self, queries: &str, Memory { keys, values }: &Memory, bias: &str) -> String {
        if self.fuses_attention {
            return self.graph.attend([queries, keys, values], bias, self.config.num_heads);
        }
        let queries = self.split_heads(queries, [0, 2, 1, 3]);
        let keys = self.split_heads(keys, [0, 2, 3, 1]);
        let values = self.split_heads(values, [0, 2, 1, 3]);
        let scores = self.apply("MatMul", &[&queries, &keys]);
        let scores = self.apply("Add", &[&scores, bias]);
        let weights = self.apply("Softmax", &[&scores]);
        let attended = self.apply("MatMul", &[&weights, &values]);
        let by_position = self.graph.apply("Transpose", &[&attended], vec![Attribute::integers("perm", &[0, 2, 1, 3])]);
        self.reshape(&by_position, &[0, 0, self.config.inner()])
    }

    /// Repeats the first item along `axis` `count` times, if attention is fused.
    fn aligned(&mut self, value: &str, axis: usize, count: usize) -> String {
        if !self.fuses_attention {
            return value.to_owned();
        }
        let first = self.graph.integers(&vec![0; count]);
        self.graph.apply("Gather", &[value, &first], vec![Attribute::integer("axis", axis)])
    }

    /// A bias of one query, in the form that `attend_one` takes.
    pub fn bias_of_one(&mut self, bias: &str) -> String {
        self.aligned(bias, 2, ALIGNMENT)
    }

    /// For one query a row. The fused kernel works on a whole tile of queries anyway, so copies cost it nothing.
    pub fn attend_one(&mut self, query: &str, memory: &Memory, bias: &str) -> String {
        let copies = self.aligned(query, 1, ALIGNMENT);
        let attended = self.attend(&copies, memory, bias);
        self.aligned(&attended, 1, 1)
    }

    fn add_attended(&mut self, stream: &mut Residual, attended: &str, module: &str) -> Result<()> {
        let output = [format!("{module}.o")];
        let change = self.project(attended, &output, self.config.inner(), self.config.d_model, self.working)?;
        stream.change = Some(self.widen(change));
        Ok(())
    }

    /// `attend` takes the queries, keys and values of the stream's own positions.
    pub fn self_attention(
        &mut self,
        stream: &mut Residual,
        block: &str,
        attend: impl FnOnce(&mut Self, &str, Memory) -> String,
    ) -> Result<()> {
        let module = format!("{block}.SelfAttention");
        let input = self.block_input(stream, block)?;
        let together = self.project_to_heads(&input, &module, &["q", "k", "v"])?;
        let thirds = vec![Attribute::integer("axis", 2), Attribute::integer("num_outputs", 3)];
        let [queries, keys, values] = self.graph.node("", "Split", &[&together], thirds);
        let attended = attend(self, &queries, Memory { keys, values });
        self.add_attended(stream, &attended, &module)
    }

    /// `attend` takes the queries.
    pub fn cross_attention(
        &mut self,
        stream: &mut Residual,
        block: &str,
        attend: impl FnOnce(&mut Self, &str) -> String,
    ) -> Result<()> {
        let module = format!("{block}.EncDecAttention");
        let input = self.block_input(stream, block)?;
        let queries = self.project_to_heads(&input, &module, &["q"])?;
        let attended = attend(self, &queries);
        self.add_attended(stream, &attended, &module)
    }

    pub fn feed_forward(&mut self, stream: &mut Residual, block: &str) -> Result<()> {
        let config = self.config;
        let input = self.block_input(stream, block)?;
        let layer = |name: &str| [format!("{block}.DenseReluDense.{name}")];
        let mut widened = |name: &str| -> Result<String> {
            let product = self.project(&input, &layer(name), config.d_model, config.d_ff, self.working)?;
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
        stream.change = Some(self.project(&hidden, &layer("wo"), config.d_ff, config.d_model, Element::Float)?);
        Ok(())
    }
}
