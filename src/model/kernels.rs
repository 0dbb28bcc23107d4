//! The arithmetic behind our operators, written so that the compiler can vectorise it.
//!
//! Sums are taken in a fixed order with no fused multiply-add, so the instruction set changes only
//! the speed.

const LANES: usize = 8;

/// Defines a function that is compiled a second time for AVX2, and picks the version at run time.
macro_rules! vectorised {
    ($(#[$doc:meta])* pub fn $name:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$doc])*
        pub fn $name($($argument: $kind),*) $(-> $result)? {
            #[inline(always)]
            fn portable($($argument: $kind),*) $(-> $result)? $body

            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                #[target_feature(enable = "avx2")]
                fn wide($($argument: $kind),*) $(-> $result)? {
                    portable($($argument),*)
                }
                // SAFETY: the processor has AVX2.
                return unsafe { wide($($argument),*) };
            }
            portable($($argument),*)
        }
    };
}

#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        sums = std::array::from_fn(|lane| sums[lane] + left[lane] * right[lane]);
    }
    left_rest.iter().zip(right_rest).fold(total(sums), |sum, (left, right)| sum + left * right)
}

#[inline(always)]
fn total(sums: [f32; LANES]) -> f32 {
    sums.iter().sum()
}

/// Compares bit patterns, which vectorises and lets a NaN through to the scores' check.
#[inline(always)]
pub fn largest_magnitude(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits())))
}

/// The nearest integer's low byte: adding 1.5 × 2²³ leaves that integer in the mantissa.
#[inline(always)]
pub fn rounded_byte(value: f32) -> u8 {
    (value + 12_582_912.0).to_bits() as u8
}

vectorised! {
    /// Writes `row` as bytes around 128, and returns the scale.
    pub fn quantize_signed(row: &[f32], bytes: &mut [u8]) -> f32 {
        let largest = largest_magnitude(row);
        let factor = 127.0 / largest.max(1e-30);
        bytes.iter_mut().zip(row).for_each(|(byte, value)| *byte = rounded_byte(value * factor) ^ 0x80);
        largest / 127.0
    }
}

vectorised! {
    /// Writes ReLU of `row` as bytes from 0, which has twice the resolution, and returns the scale.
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

/// The positions that a query may see. Each row ends with all heads' keys, then all their values.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub rows: &'a [f32],
    pub row_width: usize,
    pub heads: usize,
}

vectorised! {
    /// One query's attention. `scores` comes in as the bias, `[position][head]`, and is overwritten.
    pub fn attend(query: &[f32], memory: Memory, scores: &mut [f32], output: &mut [f32]) {
        let Memory { rows, row_width, heads } = memory;
        let (inner, width) = (query.len(), query.len() / heads);
        let (keys_start, values_start) = (row_width - 2 * inner, row_width - inner);
        for (row, scores) in rows.chunks_exact(row_width).zip(scores.chunks_exact_mut(heads)) {
            let pairs = query.chunks_exact(width).zip(row[keys_start..values_start].chunks_exact(width));
            for (score, (query, key)) in scores.iter_mut().zip(pairs) {
                *score += dot(query, key);
            }
        }
        for (head, output) in output.chunks_exact_mut(width).enumerate() {
            let largest = scores[head..].iter().step_by(heads).fold(f32::MIN, |largest, &score| largest.max(score));
            let mut sum = 0.0;
            for score in scores[head..].iter_mut().step_by(heads) {
                // Far below the largest, a weight is lost in the sum, and would be a slow denormal.
                *score = if *score < largest - 30.0 { 0.0 } else { (*score - largest).exp() };
                sum += *score;
            }
            let values = rows.chunks_exact(row_width).map(|row| &row[values_start + head * width..][..width]);
            weighted_mean(values.zip(scores[head..].iter().step_by(heads).copied()), sum, output);
        }
    }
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
        *output = sums.map(|sum| sum * factor);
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
    fn attention_is_a_softmax_weighted_mean_at_any_head_width() {
        for width in [3, 64] {
            let row = |key: f32, value: f32| [vec![key; width], vec![value; width]].concat();
            let rows = [row(0.0, 4.0), row(3f32.ln() / width as f32, 8.0)].concat();
            let mut output = vec![0.0; width];
            attend(
                &vec![1.0; width],
                Memory { rows: &rows, row_width: 2 * width, heads: 1 },
                &mut [0.0; 2],
                &mut output,
            );
            assert!(output.iter().all(|value| (value - 7.0).abs() < 1e-4), "{output:?}");
        }
    }
}
