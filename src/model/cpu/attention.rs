//! Attention over one unpadded sequence, whose keys and values are stored once and never moved.

use super::kernels::{LANES, Lanes, lanes, vectorised};
use crate::model::bias::PositionBias;

/// The positions that a query may see.
#[derive(Clone, Default)]
pub struct Memory {
    /// `[position / LANES][feature]`: with a position in each lane, no sum runs across lanes.
    keys: Vec<Lanes>,
    /// `[position][feature]`
    values: Vec<f32>,
    positions: usize,
}

impl Memory {
    pub fn positions(&self) -> usize {
        self.positions
    }

    /// Forgets all positions, and keeps the space.
    pub fn clear(&mut self) {
        self.keys.clear();
        self.values.clear();
        self.positions = 0;
    }

    /// Each row has all heads' keys, then all their values.
    pub fn extend<'a>(&mut self, rows: impl ExactSizeIterator<Item = &'a [f32]>, inner: usize) {
        self.keys.resize((self.positions + rows.len()).div_ceil(LANES) * inner, [0.0; LANES]);
        self.values.reserve(rows.len() * inner);
        for row in rows {
            let (block, lane) = (&mut self.keys[self.positions / LANES * inner..], self.positions % LANES);
            block.iter_mut().zip(&row[..inner]).for_each(|(lanes, &key)| lanes[lane] = key);
            self.values.extend_from_slice(&row[inner..]);
            self.positions += 1;
        }
    }
}

pub struct Query<'a> {
    pub features: &'a [f32],
    pub heads: usize,
    /// With the query's position; cross-attention has none.
    pub bias: Option<(&'a PositionBias, usize)>,
}

vectorised! {
    /// `scores` is scratch space.
    pub fn attend(query: &Query, memory: &Memory, scores: &mut Vec<Lanes>, output: &mut [f32]) {
        let (inner, width) = (query.features.len(), query.features.len() / query.heads);
        let blocks = memory.positions.div_ceil(LANES);
        scores.clear();
        scores.resize(query.heads * blocks, [0.0; LANES]);
        if let Some((bias, position)) = query.bias {
            for (head, scores) in scores.chunks_exact_mut(blocks).enumerate() {
                bias.write(head, position, scores.as_flattened_mut());
            }
        }
        // In the order of storage, since the decoder's keys come from main memory.
        for (block, keys) in memory.keys.chunks_exact(inner).enumerate() {
            for (head, (features, keys)) in query.features.chunks_exact(width).zip(keys.chunks_exact(width)).enumerate() {
                add_products(features, keys, &mut scores[head * blocks + block]);
            }
        }
        for (head, (scores, output)) in scores.chunks_exact_mut(blocks).zip(output.chunks_exact_mut(width)).enumerate() {
            scores.as_flattened_mut()[memory.positions..].fill(f32::MIN);
            let sum = exponentiate(scores.as_flattened_mut());
            let values = memory.values.chunks_exact(inner).map(|row| &row[head * width..][..width]);
            weighted_mean(values.zip(scores.as_flattened().iter().copied()), sum, output);
        }
    }
}

#[inline(always)]
fn add_products(features: &[f32], keys: &[Lanes], scores: &mut Lanes) {
    // Four sums, so that no addition waits for the one before.
    let ((features, more_features), (keys, more_keys)) = (features.as_chunks::<4>(), keys.as_chunks::<4>());
    let mut sums = [*scores, [0.0; LANES], [0.0; LANES], [0.0; LANES]];
    for (features, keys) in features.iter().zip(keys) {
        for part in 0..4 {
            sums[part] = lanes(|lane| sums[part][lane] + features[part] * keys[part][lane]);
        }
    }
    for (feature, keys) in more_features.iter().zip(more_keys) {
        sums[0] = lanes(|lane| sums[0][lane] + feature * keys[lane]);
    }
    *scores = lanes(|lane| (sums[0][lane] + sums[1][lane]) + (sums[2][lane] + sums[3][lane]));
}

/// Replaces each score with e to its distance from the largest, and returns their sum.
#[inline(always)]
fn exponentiate(scores: &mut [f32]) -> f32 {
    let larger = |left: f32, right: f32| if right > left { right } else { left };
    let blocks = scores.as_chunks::<LANES>().0.iter();
    let largest = blocks.fold([f32::MIN; LANES], |most, block| lanes(|lane| larger(most[lane], block[lane])));
    let largest = largest.into_iter().fold(f32::MIN, larger);
    let mut sums = [0.0; LANES];
    for block in scores.as_chunks_mut::<LANES>().0 {
        *block = lanes(|lane| exp_of_negative(block[lane] - largest));
        sums = lanes(|lane| sums[lane] + block[lane]);
    }
    sums.iter().sum()
}

/// 2ⁿ × a series in the rest. Unlike `f32::exp` it vectorises, and is the same on every system.
#[inline(always)]
fn exp_of_negative(value: f32) -> f32 {
    const ROUNDING: f32 = 12_582_912.0;
    const SERIES: [f32; 6] = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let shifted = value * std::f32::consts::LOG2_E + ROUNDING;
    let rest = value - (shifted - ROUNDING) * std::f32::consts::LN_2;
    let series = SERIES.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    // Far below the largest, a weight is lost in the sum, and would be a slow denormal.
    if value < -30.0 { 0.0 } else { series * power }
}

#[inline(always)]
fn weighted_mean<'a>(rows: impl Iterator<Item = (&'a [f32], f32)>, sum: f32, output: &mut [f32]) {
    // The head width of every public T5: at a known size the sums stay in registers.
    const USUAL: usize = 64;
    let factor = sum.recip();
    if let Ok(output) = <&mut [f32; USUAL]>::try_from(&mut *output) {
        let mut sums = [0.0; USUAL];
        for (row, weight) in rows {
            let row = &row[..USUAL];
            (0..USUAL).for_each(|index| sums[index] += weight * row[index]);
        }
        output.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum * factor);
        return;
    }
    output.fill(0.0);
    for (row, weight) in rows {
        output.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
    }
    output.iter_mut().for_each(|sum| *sum *= factor);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attention_is_a_softmax_weighted_mean_at_any_head_width() {
        for width in [3, 64] {
            let row = |key: f32, value: f32| [vec![key; width], vec![value; width]].concat();
            let (mut memory, mut output) = (Memory::default(), vec![0.0; width]);
            memory.extend([&row(0.0, 4.0)[..], &row(3f32.ln() / width as f32, 8.0)].into_iter(), width);
            attend(&Query { features: &vec![1.0; width], heads: 1, bias: None }, &memory, &mut Vec::new(), &mut output);
            assert!(output.iter().all(|value| (value - 7.0).abs() < 1e-4), "{output:?}");
        }
    }

    #[test]
    fn the_exponential_is_close_and_lets_a_nan_through() {
        for value in (0..3000).map(|step| step as f32 / -100.0) {
            assert!((exp_of_negative(value) / value.exp() - 1.0).abs() < 2e-6, "{value}");
        }
        assert!(exp_of_negative(f32::MIN) == 0.0 && exp_of_negative(f32::NAN).is_nan());
    }
}
