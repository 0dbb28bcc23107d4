//! Evens out a LayerNorm's features before they are quantized.
//!
//! In RoBERTa and ModernBERT a few are twenty times the rest, and would leave the others two or three bits. So each loses
//! its mean and half of its excess spread, and the next layer's weights and biases make up for that.

use rayon::prelude::*;

use super::kernels::dot;
use crate::method::passage::Source;
use crate::method::vocabulary::Piece;

const SOURCES: usize = 6;
const SOURCE_PIECES: usize = 32;

#[derive(Clone)]
pub struct Balance {
    pub means: Vec<f32>,
    /// By which each feature is divided.
    pub divisors: Vec<f32>,
}

/// What to measure on. The large features are the same in any text, so random pieces do, and suit every language.
pub fn sample_sources(embeddings: usize, longest_source: usize) -> Vec<Source> {
    let mut random = fastrand::Rng::with_seed(0);
    let length = SOURCE_PIECES.min(longest_source);
    let places = Vec::from_iter((0..length).map(|place| place..place + 1));
    let source = |_| Source {
        pieces: (0..length).map(|_| random.u32(..embeddings.div_ceil(2) as Piece)).collect(),
        words: places.clone(),
        labels: places[..1].to_vec(),
    };
    (0..SOURCES).map(source).collect()
}

impl Balance {
    pub fn of(rows: &[f32], width: usize) -> Self {
        let count = (rows.len() / width) as f32;
        let feature = |index: usize| rows[index..].iter().step_by(width);
        let means = Vec::from_iter((0..width).map(|index| feature(index).sum::<f32>() / count));
        let spread = |index| (feature(index).map(|value| (value - means[index]).powi(2)).sum::<f32>() / count).sqrt();
        let spreads = Vec::from_iter((0..width).map(spread));
        let usual = *spreads.clone().select_nth_unstable_by(width / 2, f32::total_cmp).1;
        let divisors = spreads.iter().map(|spread| (spread / usual.max(1e-3)).max(1.0).sqrt()).collect();
        Self { means, divisors }
    }

    /// Changes a layer, whose weights are `[outputs][inputs]`, so that it gives balanced inputs the same outputs.
    pub fn make_up(&self, weights: &mut [f32], biases: &mut [f32]) {
        weights.par_chunks_mut(self.means.len()).zip(biases).for_each(|(row, bias)| {
            *bias += dot(row, &self.means);
            row.iter_mut().zip(&self.divisors).for_each(|(weight, divisor)| *weight *= divisor);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_feature_shrinks_and_a_layer_gives_the_same_output() {
        let balance = Balance::of(&[1.0, -1.0, 116.0, -1.0, 1.0, 84.0], 3);
        assert_eq!((&balance.means[..], &balance.divisors[..]), (&[0.0, 0.0, 100.0][..], &[1.0, 1.0, 4.0][..]));
        let (mut weights, mut bias) = ([2.0, 3.0, 0.5], [1.0]);
        balance.make_up(&mut weights, &mut bias);
        assert_eq!(dot(&weights, &[1.0, -1.0, 4.0]) + bias[0], 2.0 - 3.0 + 58.0 + 1.0);
    }
}
