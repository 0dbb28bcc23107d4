//! The operators of int8 arithmetic. Quantized rows are bytes, with `[rows, 1]` scales.

use ort::operator::KernelContext;
use ort::value::TensorElementType::{Float32, Int8, Int32, Uint8};

use super::operator::{Call, OwnOperator, present};
use crate::inference::backends::cpu::balance::Balance;
use crate::inference::backends::cpu::kernels::product::{Weights, multiply};
use crate::inference::backends::cpu::kernels::rows::{
    GELU_ZERO, Normalization, add, normalize as normalize_row, quantize_gelu, quantize_rectified, quantize_signed,
    rebalance, spread,
};
use crate::inference::graph::Norm;
use crate::inference::onnx::builder::Attribute;

pub const PRODUCT: &str = "PackedProduct";
pub const NORMALIZER: &str = "AddNormalizeQuantize";

/// Quantizes each row, for which standard ONNX needs five nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quantizer {
    Signed,
    Rectified,
    Gelu,
    /// Signed, after `spread`.
    Spread,
}

impl Quantizer {
    pub fn name(self) -> &'static str {
        ["QuantizeRows", "QuantizeRectifiedRows", "QuantizeGeluRows", "QuantizeSpreadRows"][self as usize]
    }

    /// The zero point.
    pub fn zero(self) -> u8 {
        [128, 0, GELU_ZERO, 128][self as usize]
    }
}

pub struct Normalizer {
    epsilon: f32,
    is_centred: bool,
    replaces_states: bool,
    is_spread: bool,
    /// The means of a `Balance`, and the reciprocals of its divisors.
    balance: Option<(Vec<f32>, Vec<f32>)>,
}

impl Normalizer {
    pub fn attributes(norm: &Norm, balance: Option<&Balance>, is_spread: bool) -> Vec<Attribute> {
        let flags = [
            ("is_centred", norm.biases.is_some()),
            ("replaces_states", norm.replaces_states),
            ("is_spread", is_spread),
        ];
        let flags = flags.map(|(name, is_set)| Attribute::integer(name, is_set.into()));
        let balance =
            balance.map(|it| [Attribute::floats("means", &it.means), Attribute::floats("divisors", &it.divisors)]);
        flags
            .into_iter()
            .chain([Attribute::float("epsilon", norm.epsilon)])
            .chain(balance.into_iter().flatten())
            .collect()
    }

    fn read(attributes: &KernelContext) -> ort::Result<Self> {
        let [is_centred, replaces_states, is_spread] =
            ["is_centred", "replaces_states", "is_spread"].map(|it| attributes.get(it) == Some(1i64));
        let factors =
            attributes.get::<Vec<f32>>("divisors").map(|divisors| divisors.into_iter().map(f32::recip).collect());
        let balance = attributes.get("means").zip(factors);
        Ok(Self { epsilon: present(attributes.get("epsilon"))?, is_centred, replaces_states, is_spread, balance })
    }
}

pub fn operators() -> [OwnOperator; 6] {
    let quantizer =
        |it: Quantizer| OwnOperator::new(it.name(), [&[Float32], &[Uint8, Float32]], move |_| Ok(it), quantize);
    [
        quantizer(Quantizer::Signed),
        quantizer(Quantizer::Rectified),
        quantizer(Quantizer::Gelu),
        quantizer(Quantizer::Spread),
        OwnOperator::new(NORMALIZER, [&[Float32; 4], &[Float32, Uint8, Float32]], Normalizer::read, normalize),
        OwnOperator::new(PRODUCT, [&[Uint8, Int8, Float32, Float32, Int32, Float32], &[Float32]], |_| Ok(()), product),
    ]
}

fn quantize(quantizer: &Quantizer, call: &Call) -> ort::Result<()> {
    let shape @ [rows, width] = call.shape(0);
    let (mut bytes, mut scales) = (call.output(0, shape)?, call.output(1, [rows, 1])?);
    let rows = call.input(0)?.chunks_exact(width).zip(bytes.try_extract_tensor_mut()?.1.chunks_exact_mut(width));
    let mut activated = vec![0.0; width];
    for ((row, bytes), scale) in rows.zip(scales.try_extract_tensor_mut::<f32>()?.1) {
        *scale = match quantizer {
            Quantizer::Signed => quantize_signed(row, bytes),
            Quantizer::Rectified => quantize_rectified(row, bytes),
            Quantizer::Gelu => quantize_gelu(row, &mut activated, bytes),
            Quantizer::Spread => {
                activated.copy_from_slice(row);
                spread(&mut activated);
                quantize_signed(&activated, bytes)
            }
        };
    }
    Ok(())
}

/// From states, their change and the norm's weights and biases, to the new states and their quantized norm, while each row is in
/// the processor's cache.
fn normalize(
    &Normalizer { epsilon, is_centred, replaces_states, is_spread, ref balance }: &Normalizer,
    call: &Call,
) -> ort::Result<()> {
    let shape @ [rows, width] = call.shape(0);
    let (states, change) = (call.input(0)?, call.input(1)?);
    let norm = Normalization { weights: call.input(2)?, biases: call.input(3)?, epsilon, is_centred };
    let (mut sums, mut bytes, mut scales) =
        (call.output(0, shape)?, call.output(1, shape)?, call.output(2, [rows, 1])?);
    let (sums, bytes) = (sums.try_extract_tensor_mut()?.1, bytes.try_extract_tensor_mut()?.1);
    let [mut scratch, mut balanced] = [(); 2].map(|()| vec![0.0; width]);
    for (index, scale) in scales.try_extract_tensor_mut::<f32>()?.1.iter_mut().enumerate() {
        let row = || index * width..(index + 1) * width;
        let (kept, passing) = (&mut sums[row()], &mut scratch[..]);
        let (sum, normalized) = if replaces_states { (passing, kept) } else { (kept, passing) };
        add(&states[row()], &change[row()], sum);
        normalize_row(sum, &norm, normalized);
        match balance {
            Some((means, factors)) => rebalance(normalized, means, factors, &mut balanced),
            None => balanced.copy_from_slice(normalized),
        }
        if is_spread {
            spread(&mut balanced);
        }
        *scale = quantize_signed(&balanced, &mut bytes[row()]);
    }
    Ok(())
}

/// Like `MatMulIntegerToFloat`, but with our kernels. It takes packed weights, their zero-point offsets, and biases.
fn product((): &(), call: &Call) -> ort::Result<()> {
    let weights =
        Weights { packed: call.input(1)?, scales: call.input(3)?, offsets: call.input(4)?, biases: call.input(5)? };
    let mut output = call.output(0, [call.shape(0)[0], weights.scales.len()])?;
    multiply(call.input(0)?, call.input(2)?, &weights, output.try_extract_tensor_mut()?.1);
    Ok(())
}
