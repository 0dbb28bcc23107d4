//! Our ONNX Runtime operators: attention over unpadded sequences, and quantizing by row.
//!
//! Keys and values are kept here between runs and not passed through the graph, so no cache is
//! ever copied, and a row can join or leave the batch at any step.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ort::operator::{
    BoxedKernel, ComputeContext, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{Float32, Uint8};

use super::checkpoint::Checkpoint;
use super::kernels::{Memory, attend, quantize_rectified, quantize_signed};
use super::onnx::OWN_DOMAIN;
use crate::error::Result;

/// T5's learned bias for each head, by a key's distance from the query.
pub struct PositionBias {
    heads: usize,
    reach: usize,
    /// `[distance + reach][head]`
    values: Vec<f32>,
}

impl PositionBias {
    pub fn read(checkpoint: &Checkpoint, stack: &str) -> Result<Self> {
        let config = &checkpoint.config;
        let (heads, reach, buckets) =
            (config.num_heads, config.relative_attention_max_distance, config.relative_attention_num_buckets);
        let name = format!("{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
        let learned = checkpoint.matrix(&name, buckets, heads)?;
        let mut values = vec![0.0; (2 * reach + 1) * heads];
        for (index, into) in values.chunks_mut(heads).enumerate() {
            let (before, after) = (reach.saturating_sub(index), index.saturating_sub(reach));
            let bucket = match stack {
                "decoder" => bucket(before, buckets, reach),
                _ if after > 0 => buckets / 2 + bucket(after, buckets / 2, reach),
                _ => bucket(before, buckets / 2, reach),
            };
            learned.read_row(bucket, into);
        }
        Ok(Self { heads, reach, values })
    }

    fn write(&self, query: usize, keys: usize, scores: &mut Vec<f32>) {
        scores.clear();
        for key in 0..keys {
            let index = (key + self.reach).saturating_sub(query).min(2 * self.reach);
            scores.extend_from_slice(&self.values[index * self.heads..][..self.heads]);
        }
    }
}

/// Half the buckets are exact, and the rest grow logarithmically. The order and precision of the
/// operations are PyTorch's, since some distances lie exactly on a boundary.
fn bucket(distance: usize, buckets: usize, reach: usize) -> usize {
    let exact = buckets / 2;
    if distance < exact {
        return distance;
    }
    let share = (distance as f32 / exact as f32).ln() / (reach as f64 / exact as f64).ln() as f32;
    (exact + (share * (buckets - exact) as f32) as usize).min(buckets - 1)
}

/// One window's keys and values, `[layer][position][keys, then values]`.
pub struct Row {
    pub source: Vec<Vec<f32>>,
    pub target: Vec<Vec<f32>>,
}

/// What the attention operators need to know beside their tensor.
pub struct Batch {
    /// The length of each sequence in the coming run; for the decoder, in step with `rows`.
    pub lengths: Vec<usize>,
    pub rows: Vec<Row>,
    pub encoder_bias: PositionBias,
    pub decoder_bias: PositionBias,
}

#[derive(Clone)]
pub struct SharedBatch(Arc<Mutex<Batch>>);

impl SharedBatch {
    pub fn new(checkpoint: &Checkpoint) -> Result<Self> {
        let (encoder_bias, decoder_bias) =
            (PositionBias::read(checkpoint, "encoder")?, PositionBias::read(checkpoint, "decoder")?);
        Ok(Self(Arc::new(Mutex::new(Batch { lengths: Vec::new(), rows: Vec::new(), encoder_bias, decoder_bias }))))
    }

    pub fn lock(&self) -> MutexGuard<'_, Batch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn operators(&self) -> ort::Result<OperatorDomain> {
        let domain = OperatorDomain::new(OWN_DOMAIN)?.add(Quantizer::Signed)?.add(Quantizer::Rectified)?;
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

    fn compute(self, batch: &mut Batch, layer: usize, mut input: &[f32], width: usize, output: &mut [f32]) {
        let (inner, heads) = (self.inner(width), batch.encoder_bias.heads);
        let (mut outputs, mut scores) = (output.chunks_exact_mut(inner), Vec::new());
        for (index, &length) in batch.lengths.iter().enumerate() {
            let sequence;
            (sequence, input) = input.split_at(if self == Attention::CrossOfLast { width } else { length * width });
            for (position, (row, output)) in sequence.chunks_exact(width).zip(&mut outputs).enumerate() {
                let (query, keys_and_values) = row.split_at(inner);
                let (rows, row_width) = match self {
                    Attention::Encoder => {
                        batch.encoder_bias.write(position, length, &mut scores);
                        (sequence, width)
                    }
                    Attention::Decoder => {
                        let cache = &mut batch.rows[index].target[layer];
                        cache.extend_from_slice(keys_and_values);
                        let seen = cache.len() / (2 * inner);
                        batch.decoder_bias.write(seen - 1, seen, &mut scores);
                        (&cache[..], 2 * inner)
                    }
                    Attention::Cross | Attention::CrossOfLast => {
                        let source = &batch.rows[index].source[layer];
                        scores.clear();
                        scores.resize(source.len() / (2 * inner) * heads, 0.0);
                        (&source[..], 2 * inner)
                    }
                };
                attend(query, Memory { rows, row_width, heads }, &mut scores, output);
            }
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
        let (kind, batch, layer) = (self.kind, self.batch.clone(), present(node.get::<i64>("layer"))? as usize);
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
