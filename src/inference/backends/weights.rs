//! A checkpoint's matrices in the layouts that graphs want.

use rayon::prelude::*;

use crate::base::error::Result;
use crate::inference::tensors::Checkpoint;

/// The weights of `layers`, each `[outputs][inputs]`, one below the other.
pub fn stacked(checkpoint: &Checkpoint, layers: &[String], inputs: usize, outputs: usize) -> Result<Vec<f32>> {
    let matrices = layers.iter().map(|name| checkpoint.matrix(&format!("{name}.weight"), outputs, inputs));
    let matrices = matrices.collect::<Result<Vec<_>>>()?;
    let mut values = vec![0.0; matrices.len() * outputs * inputs];
    let rows = values.par_chunks_mut(inputs).enumerate();
    rows.for_each(|(row, into)| matrices[row / outputs].read_row(row % outputs, into));
    Ok(values)
}

/// The same as integers, with each row's scale, if all `layers` are stored so.
pub fn stacked_int8(
    checkpoint: &Checkpoint,
    layers: &[String],
    inputs: usize,
    outputs: usize,
) -> Option<(Vec<i8>, Vec<f32>)> {
    let mut all_bytes = Vec::new();
    let mut all_scales = Vec::new();
    for name in layers {
        let matrix = checkpoint.matrix(&format!("{name}.weight"), outputs, inputs).ok()?;
        let (bytes, scales) = matrix.as_int8()?;
        all_bytes.extend(bytes);
        all_scales.extend(scales);
    }
    Some((all_bytes, all_scales))
}

pub fn transposed<T: Copy + Default + Send + Sync>(values: &[T], width: usize) -> Vec<T> {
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
