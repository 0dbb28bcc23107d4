//! T5's layers as ONNX nodes for the CPU, in fp32 or int8.

use crate::base::error::Result;
use crate::inference::backends::cpu::kernels::product::{self, Kernel};
use crate::inference::backends::cpu::normalizer::NORMALIZER;
use crate::inference::backends::cpu::operators::{Attention, PRODUCT, Quantizer};
use crate::inference::backends::weights::{stacked, stacked_int8, transposed};
use crate::inference::graph::Residual;
use crate::inference::onnx::builder::{Attribute, Builder, Element, MICROSOFT_DOMAIN, OWN_DOMAIN};
use crate::inference::tensors::Checkpoint;

pub const EMBEDDED: &str = "embedded";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Fp32,
    Int8(Kernel),
}

/// The input of a matrix multiplication, quantized if the arithmetic is int8.
pub enum Operand {
    Float(String),
    /// Each row has its own scale, so that no sentence's result depends on its batch.
    Bytes {
        values: String,
        scales: String,
        zero: u8,
        kernel: Kernel,
    },
}

pub struct T5<'a> {
    pub graph: Builder,
    pub checkpoint: &'a Checkpoint,
    arithmetic: Arithmetic,
}

impl<'a> T5<'a> {
    pub fn new(checkpoint: &'a Checkpoint, arithmetic: Arithmetic) -> Self {
        Self { graph: Builder::default(), checkpoint, arithmetic }
    }

    /// Reads `EMBEDDED`, and returns the encoder's states. Each decoder layer's cross-attention keys
    /// and values become an output.
    pub fn encoder(&mut self) -> Result<String> {
        let config = &self.checkpoint.config;
        let mut stream = Residual::new(self.graph.input(EMBEDDED, Element::Float));
        for layer in 0..config.num_layers {
            self.attention(&mut stream, &format!("encoder.block.{layer}.layer.0"), Attention::Encoder, layer)?;
            self.feed_forward(&mut stream, &format!("encoder.block.{layer}.layer.1"))?;
        }
        let encoded = self.normalize(&mut stream, "encoder.final_layer_norm")?;
        let operand = self.operand(encoded.clone(), Quantizer::Signed);
        for layer in 0..config.decoder_layers() {
            let names = ["k", "v"].map(|name| format!("decoder.block.{layer}.layer.1.EncDecAttention.{name}"));
            let keys_and_values = self.project(&operand, &names, config.d_model, config.inner())?;
            self.graph.output(&keys_and_values, Element::Float);
        }
        Ok(encoded)
    }

    pub fn attention(&mut self, stream: &mut Residual, block: &str, kind: Attention, layer: usize) -> Result<()> {
        let config = &self.checkpoint.config;
        let (module, projections) =
            if kind.is_cross() { ("EncDecAttention", &["q"][..]) } else { ("SelfAttention", &["q", "k", "v"][..]) };
        let names: Vec<String> = projections.iter().map(|name| format!("{block}.{module}.{name}")).collect();
        let normalized = self.normalized_operand(stream, &format!("{block}.layer_norm"))?;
        let projected = self.project(&normalized, &names, config.d_model, config.inner())?;
        let [attended] =
            self.graph.node(OWN_DOMAIN, kind.name(), &[&projected], vec![Attribute::integer("layer", layer)]);
        let attended = self.operand(attended, Quantizer::Signed);
        let change = self.project(&attended, &[format!("{block}.{module}.o")], config.inner(), config.d_model)?;
        stream.change = Some(change);
        Ok(())
    }

    pub fn feed_forward(&mut self, stream: &mut Residual, block: &str) -> Result<()> {
        let config = &self.checkpoint.config;
        let normalized = self.normalized_operand(stream, &format!("{block}.layer_norm"))?;
        let name = |weight: &str| [format!("{block}.DenseReluDense.{weight}")];
        let hidden = if config.is_gated() {
            let gate = self.project(&normalized, &name("wi_0"), config.d_model, config.d_ff)?;
            let linear = self.project(&normalized, &name("wi_1"), config.d_model, config.d_ff)?;
            let gate = self.graph.apply("Gelu", &[&gate], vec![Attribute::text("approximate", "tanh")]);
            let gated = self.graph.apply("Mul", &[&gate, &linear], Vec::new());
            self.operand(gated, Quantizer::Signed)
        } else {
            let widened = self.project(&normalized, &name("wi"), config.d_model, config.d_ff)?;
            self.operand(widened, Quantizer::Rectified)
        };
        let change = self.project(&hidden, &name("wo"), config.d_ff, config.d_model)?;
        stream.change = Some(change);
        Ok(())
    }

    pub fn normalize(&mut self, stream: &mut Residual, name: &str) -> Result<String> {
        let config = &self.checkpoint.config;
        let weight = self.checkpoint.vector(&format!("{name}.weight"), config.d_model)?;
        let states = stream.settled(&mut self.graph);
        Ok(self.graph.rms_normalize(&states, weight, config.layer_norm_epsilon))
    }

    fn normalized_operand(&mut self, stream: &mut Residual, name: &str) -> Result<Operand> {
        let config = &self.checkpoint.config;
        let (Arithmetic::Int8(kernel), Some(change)) = (self.arithmetic, &stream.change) else {
            let normalized = self.normalize(stream, name)?;
            return Ok(self.operand(normalized, Quantizer::Signed));
        };
        let weight = self.checkpoint.vector(&format!("{name}.weight"), config.d_model)?;
        let weight = self.graph.constant(&[config.d_model], weight);
        let epsilon = vec![Attribute::float("epsilon", config.layer_norm_epsilon)];
        let [sum, values, scales] =
            self.graph.node(OWN_DOMAIN, NORMALIZER, &[&stream.states, change, &weight], epsilon);
        *stream = Residual::new(sum);
        Ok(Operand::Bytes { values, scales, zero: Quantizer::Signed.zero(), kernel })
    }

    /// `Quantizer::Rectified` applies ReLU in either arithmetic.
    pub fn operand(&mut self, value: String, quantizer: Quantizer) -> Operand {
        match (self.arithmetic, quantizer) {
            (Arithmetic::Fp32, Quantizer::Signed) => Operand::Float(value),
            (Arithmetic::Fp32, Quantizer::Rectified) => Operand::Float(self.graph.apply("Relu", &[&value], Vec::new())),
            (Arithmetic::Int8(kernel), _) => {
                let [values, scales] = self.graph.node(OWN_DOMAIN, quantizer.name(), &[&value], Vec::new());
                Operand::Bytes { values, scales, zero: quantizer.zero(), kernel }
            }
        }
    }

    /// One matrix multiplication for all of `layers`, whose outputs are concatenated.
    pub fn project(&mut self, input: &Operand, layers: &[String], from: usize, to: usize) -> Result<String> {
        let checkpoint = self.checkpoint;
        let rows = || stacked(checkpoint, layers, from, to);
        let shape = [from, layers.len() * to];
        let (values, scales, zero, kernel) = match input {
            Operand::Float(input) => {
                let weight = self.graph.constant(&shape, transposed(&rows()?, from));
                return Ok(self.graph.apply("MatMul", &[input, &weight], Vec::new()));
            }
            Operand::Bytes { values, scales, zero, kernel } => (values, scales, *zero, kernel),
        };
        let (bytes, weight_scales) = match stacked_int8(checkpoint, layers, from, to) {
            Some(stored) if product::is_within_budget(&stored.0, from) => stored,
            _ => product::quantize(&rows()?, from),
        };
        let (domain, operator, weight, zero) = match kernel.for_shape(from, shape[1]) {
            Kernel::Own => {
                let offsets = self.graph.constant(&shape[1..], product::offsets(&bytes, from, zero));
                (OWN_DOMAIN, PRODUCT, product::pack(&bytes, from), offsets)
            }
            Kernel::Runtime => {
                let zero = self.graph.constant(&[1], vec![zero]);
                (MICROSOFT_DOMAIN, "MatMulIntegerToFloat", transposed(&bytes, from), zero)
            }
        };
        let weight = self.graph.constant(&shape, weight);
        let weight_scales = self.graph.constant(&shape[1..], weight_scales);
        let inputs = [values, &weight, scales, &weight_scales, &zero].map(String::as_str);
        let [product] = self.graph.node(domain, operator, &inputs, Vec::new());
        Ok(product)
    }
}
