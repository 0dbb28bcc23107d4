//! int8 matrix multiplication: how weights are quantized, and our kernels for x86.
//!
//! Without VNNI, x86 multiplies bytes into 16-bit sums, and widening those costs as much as the
//! multiplying. Our weights are scaled so that eight products always fit in 16 bits, so our kernel
//! widens a quarter as often as ONNX Runtime's. Every processor gets the same weights, and so the
//! same exact sums.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod sparse;
#[cfg(target_arch = "x86_64")]
mod vnni;

use rayon::prelude::*;

use super::{largest_magnitude, rounded_byte};

/// How many inputs are accumulated in one pair of 16-bit sums, and how many outputs a panel of weights has.
const BLOCK: usize = 16;
/// The limit on the total of the positive weights in one 16-bit sum, and on that of the negative ones:
/// 255 × 128 does not overflow.
const BUDGET: i32 = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    /// `MatMulIntegerToFloat`, which can use AMX, AVX-VNNI and Arm's dot products.
    Runtime,
    Own,
}

impl Kernel {
    pub fn available() -> &'static [Kernel] {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            let has_amx = std::arch::x86_64::__cpuid_count(7, 0).edx & (1 << 25) != 0;
            // Where Rust's source is installed, clippy objects to `||` between these macros.
            let is_wide = [is_x86_feature_detected!("avx512bw"), is_x86_feature_detected!("avxvnni")].contains(&true);
            let wider = has_amx || (is_wide && !is_x86_feature_detected!("avx512vnni"));
            return if wider { &[Kernel::Runtime, Kernel::Own] } else { &[Kernel::Own, Kernel::Runtime] };
        }
        &[Kernel::Runtime]
    }

    pub fn fastest() -> Kernel {
        Self::available()[0]
    }

    pub fn for_shape(self, inputs: usize, outputs: usize) -> Kernel {
        if inputs.is_multiple_of(BLOCK) && outputs.is_multiple_of(BLOCK) { self } else { Kernel::Runtime }
    }
}

/// The largest total of one sign in any 16-bit sum. Pairs of inputs go to the two sums in turn.
fn heaviest_sum<T: Copy + Into<f32>>(row: &[T]) -> f32 {
    let heaviest = |block: &[T]| {
        let mut totals = [0.0; 4];
        for (index, &weight) in block.iter().enumerate() {
            totals[index & 2] += weight.into().max(0.0);
            totals[(index & 2) + 1] -= weight.into().min(0.0);
        }
        totals.into_iter().fold(0.0, f32::max)
    };
    row.chunks(BLOCK).map(heaviest).fold(0.0, f32::max)
}

/// Whether no sum of these weights, which are `[outputs][inputs]`, can overflow.
pub fn is_within_budget(rows: &[i8], inputs: usize) -> bool {
    rows.par_chunks(inputs).all(|row| heaviest_sum(row) <= BUDGET as f32)
}

/// One output's weights as integers, and their scale. A NaN or infinite weight makes the scale
/// NaN or infinite too, so that decoding reports it.
fn quantize_row(row: &[f32], bytes: &mut [i8]) -> f32 {
    let heaviest = heaviest_sum(row);
    let largest = largest_magnitude(row);
    // Rounding can take a sum past the budget, by 4 at most.
    for budget in (BUDGET - 5..=BUDGET).rev().filter(|_| largest.is_normal()) {
        let scale = (heaviest / budget as f32).max(largest / 127.0);
        bytes.iter_mut().zip(row).for_each(|(byte, value)| *byte = rounded_byte(value / scale) as i8);
        if heaviest_sum(bytes) <= BUDGET as f32 {
            return scale;
        }
    }
    bytes.fill(0);
    largest
}

/// `[outputs][inputs]` as integers, and a scale for each output.
pub fn quantize(rows: &[f32], inputs: usize) -> (Vec<i8>, Vec<f32>) {
    let mut bytes = vec![0; rows.len()];
    let pairs = rows.par_chunks(inputs).zip(bytes.par_chunks_mut(inputs));
    let scales = pairs.map(|(row, bytes)| quantize_row(row, bytes)).collect();
    (bytes, scales)
}

/// Reorders weights as the kernels read them: in blocks of 16 outputs by 4 inputs.
pub fn pack(rows: &[i8], inputs: usize) -> Vec<i8> {
    let mut packed = vec![0; rows.len()];
    packed.par_chunks_mut(BLOCK * inputs).zip(rows.par_chunks(BLOCK * inputs)).for_each(|(into, panel)| {
        for (index, four) in into.chunks_exact_mut(4).enumerate() {
            four.copy_from_slice(&panel[index % BLOCK * inputs + index / BLOCK * 4..][..4]);
        }
    });
    packed
}

/// The zero-point correction: each output's sum when every input equals `zero`.
pub fn offsets(rows: &[i8], inputs: usize, zero: u8) -> Vec<i32> {
    let total = |row: &[i8]| row.iter().map(|&weight| i32::from(weight)).sum::<i32>();
    rows.chunks(inputs).map(|row| total(row) * i32::from(zero)).collect()
}

#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "our kernels are for x86"))]
pub struct Weights<'a> {
    pub packed: &'a [i8],
    pub scales: &'a [f32],
    pub offsets: &'a [i32],
    pub biases: &'a [f32],
}

/// `output = rows × weights + biases`, for `Kernel::Own`.
pub fn multiply(rows: &[u8], row_scales: &[f32], weights: &Weights, output: &mut [f32]) {
    let outputs = weights.scales.len();
    let inputs = weights.packed.len() / weights.scales.len();
    assert!(Kernel::Own.for_shape(inputs, outputs) == Kernel::Own);
    assert!(inputs > 0 && rows.len() == row_scales.len() * inputs && output.len() == row_scales.len() * outputs);
    #[cfg(target_arch = "x86_64")]
    if super::has_avx512() && is_x86_feature_detected!("avx512vnni") && outputs.is_multiple_of(vnni::GROUP) {
        // SAFETY: the processor has VNNI, and so AVX-512.
        return unsafe { vnni::multiply(rows, row_scales, weights, output) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2::multiply(rows, row_scales, weights, output) };
    }
    unreachable!("this processor was never offered our kernel");
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// Writes to standard error directly, because the test harness hides `eprintln!` in a test that passes.
    fn report_untested_kernels() {
        #[cfg(target_arch = "x86_64")]
        let kernels =
            [("AVX2", is_x86_feature_detected!("avx2")), ("AVX-512 VNNI", is_x86_feature_detected!("avx512vnni"))];
        #[cfg(not(target_arch = "x86_64"))]
        let kernels = [("AVX2", false), ("AVX-512 VNNI", false)];
        for (name, _) in kernels.iter().filter(|(_, is_supported)| !is_supported) {
            writeln!(std::io::stderr(), "skipped: the int8 kernels for {name}, which this processor lacks").unwrap();
        }
    }

    #[test]
    fn no_input_can_overflow_a_sum_and_every_product_is_exact() {
        report_untested_kernels();
        let mut random = fastrand::Rng::with_seed(1);
        // The VNNI kernel needs a multiple of 64 outputs, so the narrow shapes test AVX2 even where there is VNNI.
        let narrow = [(1, 16, 16, 0), (5, 48, 32, 128), (100, 2048, 16, 128), (100, 2048, 32, 0)];
        for (count, inputs, outputs, zero) in
            narrow.into_iter().chain([(1, 16, 64, 0), (7, 48, 128, 128), (260, 2048, 64, 0)])
        {
            // Rows of one sign, of mixed signs, and with one outlier.
            let shaped = |index: usize, value: f32| [value, -value, value - 0.5, value.powi(99)][index / inputs % 4];
            let weights: Vec<f32> = (0..inputs * outputs).map(|index| shaped(index, random.f32())).collect();
            let (bytes, scales) = quantize(&weights, inputs);
            for (index, (&byte, weight)) in bytes.iter().zip(&weights).enumerate() {
                let scale = scales[index / inputs];
                assert!((f32::from(byte) * scale - weight).abs() <= 0.501 * scale);
            }
            assert!(bytes.chunks(inputs).all(|row| heaviest_sum(row) <= 128.0));
            if !Kernel::available().contains(&Kernel::Own) {
                continue;
            }
            // A zero point of 0 means that ReLU came before, and then most inputs are 0.
            let mut input = || if zero == 0 && random.u8(..20) > 0 { 0 } else { random.u8(..) };
            let rows: Vec<u8> = (0..count * inputs).map(|at| if at < inputs { 255 } else { input() }).collect();
            let packed = pack(&bytes, inputs);
            let offsets = offsets(&bytes, inputs, zero);
            let mut output = vec![0.0; count * outputs];
            multiply(
                &rows,
                &vec![2.0; count],
                &Weights { packed: &packed, scales: &scales, offsets: &offsets, biases: &scales },
                &mut output,
            );
            for (index, &found) in output.iter().enumerate() {
                let row = &rows[index / outputs * inputs..];
                let column = &bytes[index % outputs * inputs..][..inputs];
                let sum: i32 =
                    row.iter().zip(column).map(|(&a, &w)| (i32::from(a) - i32::from(zero)) * i32::from(w)).sum();
                assert_eq!(found, sum as f32 * scales[index % outputs] * 2.0 + scales[index % outputs]);
            }
        }
    }

    #[test]
    fn zero_weights_stay_zero_and_a_nan_shows_in_the_scale() {
        let (bytes, scales) = quantize(&[0.0, 0.0, 1.0, f32::NAN], 2);
        assert!(bytes == [0; 4] && scales[0] == 0.0 && scales[1].is_nan());
    }
}
