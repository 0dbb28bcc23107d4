//! T5 as two ONNX graphs, built from a checkpoint.
//!
//! Every tensor is `[pieces, width]`, with the batch's sequences end to end and no padding. Only
//! attention needs to know where one ends, and that is our own operator.

use rayon::prelude::*;

use super::checkpoint::{Checkpoint, Matrix};
use super::onnx::{Attribute, Builder, Element, MICROSOFT_DOMAIN, OWN_DOMAIN, Values};
use super::operators::{Attention, Quantizer};
use crate::error::Result;

pub const EMBEDDED: &str = "embedded";
pub const LAST_POSITIONS: &str = "last_positions";

/// Without VNNI, x86 adds pairs of u8 × i8 products in 16 bits, which ±127 would overflow. Using
/// this range everywhere keeps the integer products the same on every processor.
const LARGEST_WEIGHT: f32 = 63.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Fp32,
    Int8,
}

/// A value in the form that the matrix products of this precision take.
enum Operand {
    Float(String),
    /// Each row has its own scale, so that no sentence's result depends on its batch.
    Bytes {
        values: String,
        scales: String,
        zero: String,
    },
}

struct T5<'a> {
    graph: Builder,
    checkpoint: &'a Checkpoint,
    precision: Precision,
}

/// From embedded pieces to one output per decoder layer: its cross-attention keys and values.
pub fn encoder(checkpoint: &Checkpoint, precision: Precision) -> Result<Builder> {
    let mut t5 = T5 { graph: Builder::default(), checkpoint, precision };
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
        t5.graph.output(&keys_and_values);
    }
    Ok(t5.graph)
}

/// From the pieces that each row has not read yet, to the state at each row's last one.
pub fn decoder(checkpoint: &Checkpoint, precision: Precision) -> Result<Builder> {
    let mut t5 = T5 { graph: Builder::default(), checkpoint, precision };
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
    t5.graph.output(&output);
    Ok(t5.graph)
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
        let weight = self.graph.constant(&[config.d_model], Values::Float(weight));
        let epsilon = Attribute::float("epsilon", config.layer_norm_epsilon);
        Ok(self.graph.apply("SimplifiedLayerNormalization", &[states, &weight], vec![epsilon]))
    }

    fn normalized_operand(&mut self, states: &str, name: &str) -> Result<Operand> {
        let normalized = self.normalize(states, name)?;
        Ok(self.operand(normalized, Quantizer::Signed))
    }

    /// `Quantizer::Rectified` applies ReLU in either precision.
    fn operand(&mut self, value: String, quantizer: Quantizer) -> Operand {
        match (self.precision, quantizer) {
            (Precision::Fp32, Quantizer::Signed) => Operand::Float(value),
            (Precision::Fp32, Quantizer::Rectified) => Operand::Float(self.graph.apply("Relu", &[&value], Vec::new())),
            (Precision::Int8, _) => {
                let [values, scales] = self.graph.node(OWN_DOMAIN, quantizer.name(), &[&value], Vec::new());
                Operand::Bytes {
                    values,
                    scales,
                    zero: self.graph.constant(&[1], Values::Uint8(vec![quantizer.zero()])),
                }
            }
        }
    }

    /// One product for all of `layers`, whose outputs then lie side by side.
    fn project(&mut self, input: &Operand, layers: &[String], from: usize, to: usize) -> Result<String> {
        let matrices = layers.iter().map(|name| self.checkpoint.matrix(&format!("{name}.weight"), to, from));
        let rows = stacked(&matrices.collect::<Result<Vec<_>>>()?);
        let shape = [from, layers.len() * to];
        match input {
            Operand::Float(input) => {
                let weight = self.graph.constant(&shape, Values::Float(transposed(&rows, from)));
                Ok(self.graph.apply("MatMul", &[input, &weight], Vec::new()))
            }
            Operand::Bytes { values, scales, zero } => {
                let (bytes, weight_scales) = quantized(&rows, from);
                let weight = self.graph.constant(&shape, Values::Int8(transposed(&bytes, from)));
                let weight_scales = self.graph.constant(&shape[1..], Values::Float(weight_scales));
                let inputs = [values, &weight, scales, &weight_scales, zero].map(String::as_str);
                let [product] = self.graph.node(MICROSOFT_DOMAIN, "MatMulIntegerToFloat", &inputs, Vec::new());
                Ok(product)
            }
        }
    }
}

fn stacked(matrices: &[Matrix]) -> Vec<f32> {
    let (rows, columns) = (matrices[0].rows, matrices[0].columns);
    let mut values = vec![0.0; matrices.len() * rows * columns];
    values.par_chunks_mut(columns).enumerate().for_each(|(row, into)| matrices[row / rows].read_row(row % rows, into));
    values
}

/// The rows as integers, and a scale for each.
fn quantized(rows: &[f32], width: usize) -> (Vec<i8>, Vec<f32>) {
    let mut bytes = vec![0; rows.len()];
    let scales = bytes.par_chunks_mut(width).zip(rows.par_chunks(width)).map(|(bytes, row)| {
        let scale = super::kernels::largest_magnitude(row) / LARGEST_WEIGHT;
        bytes.iter_mut().zip(row).for_each(|(byte, value)| *byte = super::kernels::rounded_byte(value / scale) as i8);
        scale
    });
    let scales = scales.collect();
    (bytes, scales)
}

fn transposed<T: Copy + Default + Send + Sync>(values: &[T], width: usize) -> Vec<T> {
    // A few columns at a time, so that each cache line is read once.
    const COLUMNS: usize = 16;
    let height = values.len() / width;
    let mut result = vec![T::default(); values.len()];
    result.par_chunks_mut(COLUMNS * height).enumerate().for_each(|(block, into)| {
        let columns = into.len() / height;
        for (index, row) in values.chunks(width).enumerate() {
            for (column, &value) in row[block * COLUMNS..][..columns].iter().enumerate() {
                into[column * height + index] = value;
            }
        }
    });
    result
}
