//! The operators of int8 arithmetic. Quantized rows are bytes, with `[rows, 1]` scales.

use ort::operator::KernelContext;
use ort::value::TensorElementType::{Float32, Int8, Int32, Uint8};

use super::operator::{Call, OwnOperator, present};
use crate::inference::backends::cpu::kernels::product::{Weights, multiply};
use crate::inference::backends::cpu::kernels::{add_and_normalize, quantize_rectified, quantize_signed};

pub const PRODUCT: &str = "PackedProduct";
pub const NORMALIZER: &str = "AddNormalizeQuantize";

/// Quantizes each row, for which standard ONNX needs five nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantizer {
    Signed,
    Rectified,
}

impl Quantizer {
    pub fn name(self) -> &'static str {
        ["QuantizeRows", "QuantizeRectifiedRows"][self as usize]
    }

    /// The zero point.
    pub fn zero(self) -> u8 {
        if self == Quantizer::Signed { 128 } else { 0 }
    }
}

pub fn operators() -> [OwnOperator; 4] {
    let quantizer =
        |it: Quantizer| OwnOperator::new(it.name(), [&[Float32], &[Uint8, Float32]], move |_| Ok(it), quantize);
    let epsilon = |attributes: &KernelContext| present(attributes.get("epsilon"));
    [
        quantizer(Quantizer::Signed),
        quantizer(Quantizer::Rectified),
        OwnOperator::new(NORMALIZER, [&[Float32; 3], &[Float32, Uint8, Float32]], epsilon, normalize),
        OwnOperator::new(PRODUCT, [&[Uint8, Int8, Float32, Float32, Int32], &[Float32]], |_| Ok(()), product),
    ]
}

fn quantize(quantizer: &Quantizer, call: &Call) -> ort::Result<()> {
    let quantize = if *quantizer == Quantizer::Signed { quantize_signed } else { quantize_rectified };
    let shape @ [rows, width] = call.shape(0);
    let (mut bytes, mut scales) = (call.output(0, shape)?, call.output(1, [rows, 1])?);
    let rows = call.input(0)?.chunks_exact(width).zip(bytes.try_extract_tensor_mut()?.1.chunks_exact_mut(width));
    rows.zip(scales.try_extract_tensor_mut::<f32>()?.1).for_each(|((row, bytes), scale)| *scale = quantize(row, bytes));
    Ok(())
}

/// From states, their change and the norm's weights, to the new states and their quantized norm, while each row is in
/// the processor's cache.
fn normalize(&epsilon: &f32, call: &Call) -> ort::Result<()> {
    let shape @ [rows, width] = call.shape(0);
    let (states, change, weights) = (call.input(0)?, call.input(1)?, call.input(2)?);
    let (mut sums, mut bytes, mut scales) =
        (call.output(0, shape)?, call.output(1, shape)?, call.output(2, [rows, 1])?);
    let (sums, bytes) = (sums.try_extract_tensor_mut()?.1, bytes.try_extract_tensor_mut()?.1);
    let mut normalized = vec![0.0; width];
    for (index, scale) in scales.try_extract_tensor_mut::<f32>()?.1.iter_mut().enumerate() {
        let row = || index * width..(index + 1) * width;
        add_and_normalize(&states[row()], &change[row()], weights, epsilon, &mut sums[row()], &mut normalized);
        *scale = quantize_signed(&normalized, &mut bytes[row()]);
    }
    Ok(())
}

/// Like `MatMulIntegerToFloat`, but with our kernels. It takes packed weights and their zero-point offsets.
fn product((): &(), call: &Call) -> ort::Result<()> {
    let weights = Weights { packed: call.input(1)?, scales: call.input(3)?, offsets: call.input(4)? };
    let mut output = call.output(0, [call.shape(0)[0], weights.scales.len()])?;
    multiply(call.input(0)?, call.input(2)?, &weights, output.try_extract_tensor_mut()?.1);
    Ok(())
}
