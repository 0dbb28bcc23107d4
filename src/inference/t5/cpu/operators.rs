//! Our ONNX Runtime operators: attention over unpadded sequences, and int8 products.
//!
//! Keys and values are kept here between runs and not passed through the graph, so a step
//! copies no cache, and a row can join or leave the batch at any step.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ort::operator::{
    BoxedKernel, ComputeContext, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{Float32, Int8, Int32, Uint8};

use super::attention::{Queries, Scratch, attend};
use super::kernels::{quantize_rectified, quantize_signed};
use super::memory::{Memory, remember};
use super::product::{Weights, multiply};
use crate::base::error::Result;
use crate::inference::onnx::builder::OWN_DOMAIN;
use crate::inference::t5::bias::{PositionBias, Stack};
use crate::inference::t5::checkpoint::Checkpoint;

pub const PRODUCT: &str = "PackedProduct";

/// One window's keys and values, by layer.
pub struct Row {
    pub source: Vec<Memory>,
    pub target: Vec<Memory>,
}

/// What the attention operators need to know beside their tensor.
pub struct Batch {
    /// The length of each sequence in the coming run; for the decoder, in step with `rows`.
    pub lengths: Vec<usize>,
    pub rows: Vec<Row>,
    /// With no positions, in the form that this arithmetic keeps them.
    pub empty: Memory,
    pub encoder_bias: PositionBias,
    pub decoder_bias: PositionBias,
}

#[derive(Clone)]
pub struct SharedBatch(Arc<Mutex<Batch>>);

impl SharedBatch {
    pub fn new(checkpoint: &Checkpoint, empty: Memory) -> Result<Self> {
        let encoder_bias = PositionBias::read(checkpoint, Stack::Encoder)?;
        let decoder_bias = PositionBias::read(checkpoint, Stack::Decoder)?;
        Ok(Self(Arc::new(Mutex::new(Batch {
            lengths: Vec::new(),
            rows: Vec::new(),
            empty,
            encoder_bias,
            decoder_bias,
        }))))
    }

    pub fn lock(&self) -> MutexGuard<'_, Batch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn operators(&self) -> ort::Result<OperatorDomain> {
        let domain =
            OperatorDomain::new(OWN_DOMAIN)?.add(Quantizer::Signed)?.add(Quantizer::Rectified)?.add(Product)?;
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

    /// Self-attention's input has queries, keys and values side by side.
    fn inner(self, input_width: usize) -> usize {
        if matches!(self, Attention::Encoder | Attention::Decoder) { input_width / 3 } else { input_width }
    }

    fn compute(self, batch: &mut Batch, layer: usize, mut input: &[f32], row_width: usize, mut output: &mut [f32]) {
        let mut scratch = Scratch::default();
        let mut encoded = batch.empty.clone();
        for (index, &length) in batch.lengths.iter().enumerate() {
            let length = if self == Attention::CrossOfLast { 1 } else { length };
            let rows = input.split_off(..length * row_width).expect("the lengths are the input's");
            let output = output.split_off_mut(..length * self.inner(row_width)).expect("and the output's");
            let (memory, bias) = match self {
                Attention::Encoder => {
                    encoded.layout.positions = 0;
                    remember(&mut encoded, rows, row_width);
                    (&encoded, Some(&batch.encoder_bias))
                }
                Attention::Decoder => {
                    let cache = &mut batch.rows[index].target[layer];
                    remember(cache, rows, row_width);
                    (&*cache, Some(&batch.decoder_bias))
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

fn present<T>(value: Option<T>) -> ort::Result<T> {
    value.ok_or_else(|| ort::Error::new("a node of ours lacks an input, output or attribute"))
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

/// From floats to bytes and a `[rows, 1]` of scales, in one node where standard ONNX takes five.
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

    /// The byte that stands for 0.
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

/// `MatMulIntegerToFloat` on our own kernel: packed weights, and their offsets for the zero point.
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
