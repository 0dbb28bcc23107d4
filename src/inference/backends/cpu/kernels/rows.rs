//! What is done to one row between two matrix multiplications: normalising, activating and quantizing.

use super::{LANES, dot, largest_magnitude, rounded_byte, vectorised};

/// GELU is never below -0.17, so nearly all of a byte's values go to its positive side.
pub const GELU_ZERO: u8 = 16;
/// Beyond this, the normal distribution counts as 0 or 1.
const GELU_REACH: f32 = 3.9;
/// (Φ(x) - ½) / x, as a polynomial in x² from the highest power. It keeps GELU within 0.0002.
const GELU_SERIES: [f32; 7] =
    [2.642_363_5e-8, -1.777_732_8e-6, 5.137_226_3e-5, -8.457_703e-4, 8.919_992e-3, -6.488_513e-2, 0.398_101_96];

const SPREAD_BLOCK: usize = 64;

pub struct Normalization<'a> {
    pub weights: &'a [f32],
    pub biases: &'a [f32],
    pub epsilon: f32,
    pub is_centred: bool,
}

vectorised! {
    pub fn add(left: &[f32], right: &[f32], sums: &mut [f32]) {
        sums.iter_mut().zip(left).zip(right).for_each(|((sum, left), right)| *sum = left + right);
    }
}

#[inline(always)]
fn mean(values: &[f32]) -> f32 {
    let (blocks, rest) = values.as_chunks::<{ 4 * LANES }>();
    let mut sums = [0.0; 4 * LANES];
    blocks.iter().for_each(|block| sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value));
    sums.iter().chain(rest).sum::<f32>() / values.len() as f32
}

vectorised! {
    pub fn normalize(row: &[f32], norm: &Normalization, normalized: &mut [f32]) {
        let centre = if norm.is_centred { mean(row) } else { 0.0 };
        normalized.iter_mut().zip(row).for_each(|(centred, value)| *centred = value - centre);
        let factor = (dot(normalized, normalized) / row.len() as f32 + norm.epsilon).sqrt().recip();
        let values = normalized.iter_mut().zip(norm.weights).zip(norm.biases);
        values.for_each(|((value, weight), bias)| *value = *value * factor * weight + bias);
    }
}

vectorised! {
    pub fn rebalance(row: &[f32], means: &[f32], factors: &[f32], balanced: &mut [f32]) {
        let values = row.iter().zip(means).zip(factors).map(|((value, mean), factor)| (value - mean) * factor);
        balanced.iter_mut().zip(values).for_each(|(balanced, value)| *balanced = value);
    }
}

vectorised! {
    /// A Hadamard transform of each whole block, which spreads a large value over its neighbours. It is a rotation, so two
    /// rows that have both had it keep their product.
    pub fn spread(row: &mut [f32]) {
        const HALF: usize = SPREAD_BLOCK / 2;
        for block in row.as_chunks_mut::<SPREAD_BLOCK>().0 {
            let mut values = block.map(|value| value / (SPREAD_BLOCK as f32).sqrt());
            for _ in 0..SPREAD_BLOCK.ilog2() {
                let before = values;
                for pair in 0..HALF {
                    values[pair] = before[2 * pair] + before[2 * pair + 1];
                    values[HALF + pair] = before[2 * pair] - before[2 * pair + 1];
                }
            }
            *block = values;
        }
    }
}

/// A NaN stays one.
#[inline(always)]
fn gelu(value: f32) -> f32 {
    let floored = if value < -GELU_REACH { -GELU_REACH } else { value };
    let near = if floored > GELU_REACH { GELU_REACH } else { floored };
    let series = GELU_SERIES[1..].iter().fold(GELU_SERIES[0], |sum, &term| sum.mul_add(near * near, term));
    floored * series.mul_add(near, 0.5)
}

vectorised! {
    /// Applies GELU and quantizes with the zero point `GELU_ZERO`. Returns the scale.
    pub fn quantize_gelu(row: &[f32], activated: &mut [f32], bytes: &mut [u8]) -> f32 {
        activated.iter_mut().zip(row).for_each(|(activated, &value)| *activated = gelu(value));
        let zero = f32::from(GELU_ZERO);
        let (needed, finest) = (largest_magnitude(activated) / (255.0 - zero), 0.171 / zero);
        let scale = if needed < finest { finest } else { needed };
        let factor = scale.recip();
        bytes.iter_mut().zip(activated).for_each(|(byte, value)| *byte = rounded_byte(value.mul_add(factor, zero)));
        scale
    }
}

vectorised! {
    /// Quantizes `row` to bytes with the zero point 128, and returns the scale.
    pub fn quantize_signed(row: &[f32], bytes: &mut [u8]) -> f32 {
        let largest = largest_magnitude(row);
        let factor = 127.0 / largest.max(1e-30);
        bytes.iter_mut().zip(row).for_each(|(byte, value)| *byte = rounded_byte(value * factor) ^ 0x80);
        largest / 127.0
    }
}

vectorised! {
    /// Applies ReLU and quantizes with the zero point 0, which doubles the resolution. Returns the scale.
    pub fn quantize_rectified(row: &[f32], bytes: &mut [u8]) -> f32 {
        // As signed integers, the patterns of negative floats are negative.
        let rectified = |value: &f32| value.to_bits().cast_signed().max(0);
        let largest = f32::from_bits(row.iter().map(rectified).fold(0, i32::max).cast_unsigned());
        let factor = 255.0 / largest.max(1e-30);
        for (byte, value) in bytes.iter_mut().zip(row) {
            *byte = rounded_byte(f32::from_bits(rectified(value).cast_unsigned()) * factor);
        }
        largest / 255.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_use_the_whole_range_of_a_byte() {
        let mut bytes = [0; 4];
        assert_eq!(quantize_signed(&[-254.0, 0.0, 3.2, 254.0], &mut bytes), 2.0);
        assert_eq!(bytes, [1, 128, 130, 255]);
        assert_eq!(quantize_rectified(&[-999.0, 0.0, 3.2, 510.0], &mut bytes), 2.0);
        assert_eq!(bytes, [0, 0, 2, 255]);
        assert_eq!(quantize_signed(&[0.0; 4], &mut bytes), 0.0);
        assert!(quantize_signed(&[1.0, f32::NAN, 0.0, 0.0], &mut bytes).is_nan());
    }

    #[test]
    fn spreading_shrinks_a_spike_and_keeps_a_product() {
        let mut spiked = Vec::from_iter((0..70).map(|index| if index == 5 { 800.0 } else { 1.0 }));
        let mut weights = Vec::from_iter((0..70).map(|index| (index % 7) as f32));
        let product = dot(&spiked, &weights);
        [&mut spiked, &mut weights].into_iter().for_each(|row| spread(row));
        assert!(largest_magnitude(&spiked) < 110.0 && (dot(&spiked, &weights) - product).abs() < 0.01);
    }

    #[test]
    fn gelu_is_close_and_its_lowest_value_fits_in_a_byte() {
        let exact =
            [(-90.0, 0.0), (-2.0, -0.0455), (-0.7518, -0.17), (0.0, 0.0), (1.0, 0.8413), (3.0, 2.996), (90.0, 90.0)];
        assert!(exact.iter().all(|&(value, expected)| (gelu(value) - expected).abs() < 3e-4));
        let (mut activated, mut bytes) = ([0.0; 2], [0; 2]);
        quantize_gelu(&[-0.7518, 0.0], &mut activated, &mut bytes);
        assert_eq!(bytes, [0, GELU_ZERO]);
        quantize_gelu(&[-0.7518, 239.0], &mut activated, &mut bytes);
        assert_eq!(bytes, [GELU_ZERO, 255]);
        assert!(quantize_gelu(&[f32::NAN, 1.0], &mut activated, &mut bytes).is_nan());
    }
}
