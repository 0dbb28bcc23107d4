//! Our ONNX Runtime operators: attention over unpadded sequences, quantization, and int8 matrix
//! multiplication.
//!
//! Keys and values are kept here between runs and not passed through the graph, so a step
//! copies no cache, and a row can join or leave the batch at any step.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ort::operator::{
    BoxedKernel, ComputeContext, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{Float32, Int8, Int32, Uint8};

use super::kernels::attention::{Queries, Scratch, attend};
use super::kernels::key_values::{Memory, remember};
use super::kernels::product::{Weights, multiply};
use super::kernels::tiled_attention::attend_to_all;
use super::kernels::{quantize_rectified, quantize_signed};
use super::normalizer::Normalizer;
use crate::inference::encoders::t5::bias::PositionBias;
use crate::inference::onnx::builder::OWN_DOMAIN;
use crate::inference::onnx::session::present;

pub const PRODUCT: &str = "PackedProduct";

/// One window's keys and values, by layer.
#[derive(Clone)]
pub struct Row {
    pub source: Vec<Memory>,
    pub target: Vec<Memory>,
}

/// The state that the attention operators share with the runner.
pub struct Batch {
    /// The length of each sequence in the coming run; for the decoder, in step with `rows`.
    pub lengths: Vec<usize>,
    pub rows: Vec<Row>,
    /// An empty cache of the right number format, to be cloned.
    pub empty: Memory,
    pub encoder_bias: PositionBias,
    /// `None` for a decoder without self-attention.
    pub decoder_bias: Option<PositionBias>,
}

#[derive(Clone)]
pub struct SharedBatch(Arc<Mutex<Batch>>);

impl SharedBatch {
    pub fn new(empty: Memory, encoder_bias: PositionBias, decoder_bias: Option<PositionBias>) -> Self {
        let batch = Batch { lengths: Vec::new(), rows: Vec::new(), empty, encoder_bias, decoder_bias };
        Self(Arc::new(Mutex::new(batch)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Batch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn operators(&self) -> ort::Result<OperatorDomain> {
        let domain = OperatorDomain::new(OWN_DOMAIN)?
            .add(Quantizer::Signed)?
            .add(Quantizer::Rectified)?
            .add(Product)?
            .add(Normalizer)?;
        let kinds = [Attention::Encoder, Attention::Decoder, Attention::Cross, Attention::CrossOfLast];
        kinds.into_iter().try_fold(domain, |domain, kind| domain.add(AttentionOperator { kind, batch: self.clone() }))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attention {
    Encoder,
    Decoder,
    Cross,
    /// Cross-attention for one position of each row.
    CrossOfLast,
}

impl Attention {
    pub fn name(self) -> &'static str {
        match self {
            Attention::Encoder => "EncoderAttention",
            Attention::Decoder => "DecoderAttention",
            Attention::Cross => "CrossAttention",
            Attention::CrossOfLast => "CrossAttentionOfLast",
        }
    }

    pub fn is_cross(self) -> bool {
        matches!(self, Attention::Cross | Attention::CrossOfLast)
    }

    /// Self-attention's input has queries, keys and values side by side.
    fn inner(self, input_width: usize) -> usize {
        if self.is_cross() { input_width } else { input_width / 3 }
    }

    fn compute(self, batch: &mut Batch, layer: usize, mut input: &[f32], row_width: usize, mut output: &mut [f32]) {
        let mut scratch = Scratch::default();
        for (index, &length) in batch.lengths.iter().enumerate() {
            let length = if self == Attention::CrossOfLast { 1 } else { length };
            let rows = input.split_off(..length * row_width).expect("the lengths are the input's");
            let output = output.split_off_mut(..length * self.inner(row_width)).expect("and the output's");
            let (memory, bias) = match self {
                Attention::Encoder => {
                    attend_to_all(rows, row_width, &batch.encoder_bias, output);
                    continue;
                }
                Attention::Decoder => {
                    let cache = &mut batch.rows[index].target[layer];
                    remember(cache, rows, row_width);
                    (&*cache, batch.decoder_bias.as_ref())
                }
                Attention::Cross | Attention::CrossOfLast => (&batch.rows[index].source[layer], None),
            };
            attend(
                &Queries { rows, row_width, bias, is_causal: self == Attention::Decoder },
                memory,
                &mut scratch,
                output,
            );
        }
    }
}

struct AttentionOperator {
    kind: Attention,
    batch: SharedBatch,
}

impl Operator for AttentionOperator {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        self.kind.name()
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [OperatorInput::required(Float32)]
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, node: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        let kind = self.kind;
        let batch = self.batch.clone();
        let layer = present(node.get::<i64>("layer"))? as usize;
        Ok(Box::new(move |context: &ComputeContext| {
            let input = present(context.input(0)?)?;
            let (shape, input) = input.try_extract_tensor::<f32>()?;
            let width = shape[1] as usize;
            let mut output = present(context.output(0, vec![shape[0], kind.inner(width) as i64])?)?;
            kind.compute(&mut batch.lock(), layer, input, width, output.try_extract_tensor_mut::<f32>()?.1);
            Ok(())
        }))
    }
}

/// Quantizes each row: floats in, bytes and `[rows, 1]` scales out. Standard ONNX needs five nodes for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quantizer {
    Signed,
    Rectified,
}

impl Quantizer {
    pub fn name(self) -> &'static str {
        match self {
            Quantizer::Signed => "QuantizeRows",
            Quantizer::Rectified => "QuantizeRectifiedRows",
        }
    }

    /// The zero point.
    pub fn zero(self) -> u8 {
        match self {
            Quantizer::Signed => 128,
            Quantizer::Rectified => 0,
        }
    }
}

impl Operator for Quantizer {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        Quantizer::name(*self)
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [OperatorInput::required(Float32)]
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Uint8), OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, _: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        let quantize = if *self == Quantizer::Signed { quantize_signed } else { quantize_rectified };
        Ok(Box::new(move |context: &ComputeContext| {
            let input = present(context.input(0)?)?;
            let (shape, input) = input.try_extract_tensor::<f32>()?;
            let mut bytes = present(context.output(0, shape.to_vec())?)?;
            let mut scales = present(context.output(1, vec![shape[0], 1])?)?;
            let width = shape[1] as usize;
            let rows = input.chunks_exact(width).zip(bytes.try_extract_tensor_mut::<u8>()?.1.chunks_exact_mut(width));
            rows.zip(scales.try_extract_tensor_mut::<f32>()?.1)
                .for_each(|((row, bytes), scale)| *scale = quantize(row, bytes));
            Ok(())
        }))
    }
}

/// Like `MatMulIntegerToFloat`, but with our kernels. It takes packed weights and their zero-point offsets.
struct Product;

impl Operator for Product {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        PRODUCT
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [Uint8, Int8, Float32, Float32, Int32].map(OperatorInput::required)
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, _: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        Ok(Box::new(|context: &ComputeContext| {
            let input = |index| present(context.input(index)?);
            let rows = input(0)?;
            let packed = input(1)?;
            let row_scales = input(2)?;
            let scales = input(3)?;
            let offsets = input(4)?;
            let weights = Weights {
                packed: packed.try_extract_tensor()?.1,
                scales: scales.try_extract_tensor()?.1,
                offsets: offsets.try_extract_tensor()?.1,
            };
            let (shape, rows) = rows.try_extract_tensor()?;
            let mut output = present(context.output(0, vec![shape[0], weights.scales.len() as i64])?)?;
            multiply(rows, row_scales.try_extract_tensor()?.1, &weights, output.try_extract_tensor_mut()?.1);
            Ok(())
        }))
    }
}
