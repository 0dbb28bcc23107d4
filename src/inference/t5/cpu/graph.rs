//! T5 as two ONNX graphs for the CPU.
//!
//! Every tensor is `[pieces, width]`, with the batch's sequences end to end and no padding. Only
//! attention needs to know where one ends, and that is our own operator.

use super::operators::{Attention, PRODUCT, Quantizer};
use super::product::{self, Kernel};
use crate::base::error::Result;
use crate::inference::onnx::builder::{Attribute, Builder, Compiled, Element, MICROSOFT_DOMAIN, OWN_DOMAIN};
use crate::inference::t5::checkpoint::Checkpoint;
use crate::inference::t5::weights::{stacked, transposed};

pub const EMBEDDED: &str = "embedded";
pub const LAST_POSITIONS: &str = "last_positions";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Fp32,
    Int8(Kernel),
}

/// A value in the form that the matrix products of this arithmetic take.
enum Operand {
    Float(String),
    /// Each row has its own scale, so that no sentence's result depends on its batch.
    Bytes {
        values: String,
        scales: String,
        zero: u8,
        kernel: Kernel,
    },
}

struct T5<'a> {
    graph: Builder,
    checkpoint: &'a Checkpoint,
    arithmetic: Arithmetic,
}

/// From embedded pieces to one output per decoder layer: its cross-attention keys and values.
pub fn encoder(checkpoint: &Checkpoint, arithmetic: Arithmetic) -> Result<Compiled> {
    let mut t5 = T5 { graph: Builder::default(), checkpoint, arithmetic };
    let config = &checkpoint.config;
    let mut states = t5.graph.input(EMBEDDED, Element::Float);
    for layer in 0..config.num_layers {
        states = t5.attention(&states, &format!("encoder.block.{layer}.layer.0"), Attention::Encoder, layer)?;
        states = t5.feed_forward(&states, &format!("encoder.block.{layer}.layer.1"))?;
    }
    let encoded = t5.normalized_operand(&states, "encoder.final_layer_norm")?;
    for layer in 0..config.decoder_layers() {
        let names = ["k", "v"].map(|name| format!("decoder.block.{layer}.layer.1.EncDecAttention.{name}"));
        let keys_and_values = t5.project(&encoded, &names, config.d_model, config.inner())?;
        t5.graph.output(&keys_and_values, Element::Float);
    }
    Ok(t5.graph.finish("encoder"))
}

/// From the pieces that each row has not read yet, to the state at each row's last one.
pub fn decoder(checkpoint: &Checkpoint, arithmetic: Arithmetic) -> Result<Compiled> {
    let mut t5 = T5 { graph: Builder::default(), checkpoint, arithmetic };
    let layers = checkpoint.config.decoder_layers();
    let mut states = t5.graph.input(EMBEDDED, Element::Float);
    let last_positions = t5.graph.input(LAST_POSITIONS, Element::Int64);
    for layer in 0..layers {
        states = t5.attention(&states, &format!("decoder.block.{layer}.layer.0"), Attention::Decoder, layer)?;
        let mut cross = Attention::Cross;
        // Once the last layer has cached them, nothing reads the earlier positions.
        if layer + 1 == layers {
            states = t5.graph.apply("Gather", &[&states, &last_positions], Vec::new());
            cross = Attention::CrossOfLast;
        }
        states = t5.attention(&states, &format!("decoder.block.{layer}.layer.1"), cross, layer)?;
        states = t5.feed_forward(&states, &format!("decoder.block.{layer}.layer.2"))?;
    }
    let output = t5.normalize(&states, "decoder.final_layer_norm")?;
    t5.graph.output(&output, Element::Float);
    Ok(t5.graph.finish("decoder"))
}

impl T5<'_> {
    fn attention(&mut self, states: &str, block: &str, kind: Attention, layer: usize) -> Result<String> {
        let config = &self.checkpoint.config;
        let (module, projections) = match kind {
            Attention::Encoder | Attention::Decoder => ("SelfAttention", &["q", "k", "v"][..]),
            Attention::Cross | Attention::CrossOfLast => ("EncDecAttention", &["q"][..]),
        };
        let names: Vec<String> = projections.iter().map(|name| format!("{block}.{module}.{name}")).collect();
        let normalized = self.normalized_operand(states, &format!("{block}.layer_norm"))?;
        let projected = self.project(&normalized, &names, config.d_model, config.inner())?;
        let [attended] =
            self.graph.node(OWN_DOMAIN, kind.name(), &[&projected], vec![Attribute::integer("layer", layer)]);
        let attended = self.operand(attended, Quantizer::Signed);
        let change = self.project(&attended, &[format!("{block}.{module}.o")], config.inner(), config.d_model)?;
        Ok(self.graph.apply("Add", &[states, &change], Vec::new()))
    }

    fn feed_forward(&mut self, states: &str, block: &str) -> Result<String> {
        let config = &self.checkpoint.config;
        let normalized = self.normalized_operand(states, &format!("{block}.layer_norm"))?;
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
        Ok(self.graph.apply("Add", &[states, &change], Vec::new()))
    }

    fn normalize(&mut self, states: &str, name: &str) -> Result<String> {
        let config = &self.checkpoint.config;
        let weight = self.checkpoint.vector(&format!("{name}.weight"), config.d_model)?;
        let weight = self.graph.constant(&[config.d_model], weight);
        let epsilon = Attribute::float("epsilon", config.layer_norm_epsilon);
        Ok(self.graph.apply("SimplifiedLayerNormalization", &[states, &weight], vec![epsilon]))
    }

    fn normalized_operand(&mut self, states: &str, name: &str) -> Result<Operand> {
        let normalized = self.normalize(states, name)?;
        Ok(self.operand(normalized, Quantizer::Signed))
    }

    /// `Quantizer::Rectified` applies ReLU in either arithmetic.
    fn operand(&mut self, value: String, quantizer: Quantizer) -> Operand {
        match (self.arithmetic, quantizer) {
            (Arithmetic::Fp32, Quantizer::Signed) => Operand::Float(value),
            (Arithmetic::Fp32, Quantizer::Rectified) => Operand::Float(self.graph.apply("Relu", &[&value], Vec::new())),
            (Arithmetic::Int8(kernel), _) => {
                let [values, scales] = self.graph.node(OWN_DOMAIN, quantizer.name(), &[&value], Vec::new());
                Operand::Bytes { values, scales, zero: quantizer.zero(), kernel }
            }
        }
    }

    /// One product for all of `layers`, whose outputs then lie side by side.
    fn project(&mut self, input: &Operand, layers: &[String], from: usize, to: usize) -> Result<String> {
        let rows = stacked(self.checkpoint, layers, from, to)?;
        let shape = [from, layers.len() * to];
        let (values, scales, zero, kernel) = match input {
            Operand::Float(input) => {
                let weight = self.graph.constant(&shape, transposed(&rows, from));
                return Ok(self.graph.apply("MatMul", &[input, &weight], Vec::new()));
            }
            Operand::Bytes { values, scales, zero, kernel } => (values, scales, *zero, kernel),
        };
        let (bytes, weight_scales) = product::quantize(&rows, from);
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
