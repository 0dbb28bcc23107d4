//! A checkpoint's matrices in the layouts that graphs want.

use rayon::prelude::*;

use super::tensors::Matrix;

/// Matrices of one shape, one below the other.
pub fn stacked(matrices: &[Matrix]) -> Vec<f32> {
    let Matrix { rows, columns, .. } = matrices[0];
    let mut values = vec![0.0; matrices.len() * rows * columns];
    values.par_chunks_mut(columns).enumerate().for_each(|(row, into)| matrices[row / rows].read_row(row % rows, into));
    values
}

/// Their biases, one after the other; `None` if they have none.
pub fn stacked_biases(layers: &[Matrix]) -> Option<Vec<f32>> {
    let of_layer = |layer: &Matrix| if layer.biases.is_empty() { vec![0.0; layer.rows] } else { layer.biases.clone() };
    layers.iter().any(|layer| !layer.biases.is_empty()).then(|| layers.iter().flat_map(of_layer).collect())
}

/// `stacked` as integers, with each row's scale, if all are stored so.
pub fn stacked_int8(matrices: &[Matrix]) -> Option<(Vec<i8>, Vec<f32>)> {
    let mut all_bytes = Vec::new();
    let mut all_scales = Vec::new();
    for matrix in matrices {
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
