//! Stores a model's matrices as int8, with a scale for each row.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::inference::backends::cpu::kernels::product::quantize;

/// The matrices that the CPU multiplies in int8 as they are. Stored as its kernels need them, they are not rounded a second
/// time. BERT's are balanced first, and so keep all eight bits.
const MULTIPLIED: [&str; 5] = ["Attention.", "DenseReluDense.", "parallel.word.", "parallel.step.", "parallel.layers."];

/// Each row takes all 255 values.
fn quantize_finely(values: &[f32], width: usize) -> (Vec<i8>, Vec<f32>) {
    let scale = |row: &[f32]| row.iter().fold(1e-12, |largest, value| value.abs().max(largest)) / 127.0;
    let scales: Vec<f32> = values.chunks(width).map(scale).collect();
    let rounded = values.iter().enumerate().map(|(at, value)| (value / scales[at / width]).round_ties_even() as i8);
    (rounded.collect(), scales)
}

/// Takes and returns the bytes of a `model.safetensors`. What is int8 already stays as it is.
pub fn quantized(file: &[u8]) -> Result<Vec<u8>, SafeTensorError> {
    let mut stored = Vec::new();
    for (name, tensor) in SafeTensors::deserialize(file)?.tensors() {
        let shape = tensor.shape().to_vec();
        if tensor.dtype() != Dtype::F32 || shape.len() != 2 || name.contains("relative_attention_bias") {
            stored.push((name, tensor.dtype(), shape, tensor.data().to_vec()));
            continue;
        }
        let values: Vec<f32> = tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let quantize = if MULTIPLIED.iter().any(|part| name.contains(part)) { quantize } else { quantize_finely };
        let (bytes, scales) = quantize(&values, shape[1]);
        let scales = scales.into_iter().flat_map(f32::to_le_bytes).collect();
        stored.push((format!("{name}_scale"), Dtype::F32, vec![shape[0]], scales));
        stored.push((name, Dtype::I8, shape, bytes.into_iter().map(i8::cast_unsigned).collect()));
    }
    let views =
        stored.iter().map(|(name, dtype, shape, data)| Ok((name, TensorView::new(*dtype, shape.clone(), data)?)));
    safetensors::serialize(
        views.collect::<Result<Vec<_>, SafeTensorError>>()?,
        Some([("format".into(), "pt".into())].into()),
    )
}
