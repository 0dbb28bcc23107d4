//! Our int8 kernels for AVX2: a dense one, and one that skips the zeros which ReLU leaves.

use std::arch::asm;
use std::arch::x86_64::{
    __m256, __m256i, _mm256_add_epi32, _mm256_add_ps, _mm256_cvtepi32_ps, _mm256_madd_epi16, _mm256_maddubs_epi16,
    _mm256_mul_ps, _mm256_set1_epi16, _mm256_set1_epi32, _mm256_set1_ps, _mm256_setzero_si256, _mm256_sub_epi32,
};
use std::mem::transmute;
use std::ops::Range;

use super::sparse::Sparse;
use super::{BLOCK, Weights};

const TILE_ROWS: usize = 3;
/// Input rows are taken in blocks of this size, which stay in the L2 cache during a pass over the weights.
const ROWS_BYTES: usize = 192 << 10;

/// The sparse kernel is the faster one up to this density.
const DENSEST_SPARSE: f32 = 0.6;

/// One row's sums for a panel.
type Sums = [__m256i; 2];

/// The weights of `BLOCK` outputs.
struct Panel<'a> {
    weights: &'a [i8],
    scales: [__m256; 2],
    offsets: Sums,
    biases: [__m256; 2],
    first_output: usize,
}

/// Where products go, and the scale of each row.
struct Output<'a> {
    values: &'a mut [f32],
    width: usize,
    row_scales: &'a [f32],
}

fn panels<'a>(weights: &Weights<'a>) -> impl Iterator<Item = Panel<'a>> {
    let panel_bytes = BLOCK * weights.packed.len() / weights.scales.len();
    let columns = weights.scales.as_chunks::<BLOCK>().0.iter().zip(weights.offsets.as_chunks::<BLOCK>().0);
    let biases = weights.biases.as_chunks::<BLOCK>().0;
    weights.packed.chunks(panel_bytes).zip(columns).enumerate().map(move |(index, (weights, (&scales, &offsets)))| {
        // SAFETY: any 16 numbers are two vectors.
        let (scales, offsets) =
            unsafe { (transmute::<[f32; BLOCK], [__m256; 2]>(scales), transmute::<[i32; BLOCK], Sums>(offsets)) };
        // SAFETY: as above.
        let biases = unsafe { transmute::<[f32; BLOCK], [__m256; 2]>(biases[index]) };
        Panel { weights, scales, offsets, biases, first_output: index * BLOCK }
    })
}

impl Output<'_> {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn store(&mut self, row: usize, panel: &Panel, sums: Sums) {
        let row_scale = _mm256_set1_ps(self.row_scales[row]);
        let into = self.values[row * self.width + panel.first_output..][..BLOCK].as_chunks_mut().0;
        for half in 0..2 {
            // ONNX Runtime's order of operations, so that both kernels give the same bits.
            let exact = _mm256_cvtepi32_ps(_mm256_sub_epi32(sums[half], panel.offsets[half]));
            let scaled = _mm256_mul_ps(_mm256_mul_ps(exact, panel.scales[half]), row_scale);
            // SAFETY: a vector is 8 floats.
            into[half] = unsafe { transmute::<__m256, [f32; BLOCK / 2]>(_mm256_add_ps(scaled, panel.biases[half])) };
        }
    }
}

#[target_feature(enable = "avx2")]
fn multiply_sparse(sparse: &Sparse, block: Range<usize>, weights: &Weights, output: &mut Output) {
    let ones = _mm256_set1_epi16(1);
    for panel in panels(weights) {
        let lines = panel.weights.as_chunks::<{ 4 * BLOCK }>().0;
        for (number, row) in block.clone().enumerate() {
            let fours = sparse.row(number);
            // The indexes are sorted, so checking the last checks all.
            assert!(fours.last().is_none_or(|&(place, _)| (place as usize) < lines.len()));
            let mut sums = [_mm256_setzero_si256(); 2];
            for &(place, four) in fours {
                // SAFETY: the place was just checked, and any 64 bytes are two vectors.
                let line = unsafe { transmute::<[i8; 4 * BLOCK], Sums>(*lines.get_unchecked(place as usize)) };
                for half in 0..2 {
                    let pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(four), line[half]);
                    sums[half] = _mm256_add_epi32(sums[half], _mm256_madd_epi16(pairs, ones));
                }
            }
            output.store(row, &panel, sums);
        }
    }
}

#[target_feature(enable = "avx2")]
fn multiply_dense(rows: &[u8], block: Range<usize>, weights: &Weights, output: &mut Output) {
    let inputs = weights.packed.len() / weights.scales.len();
    for panel in panels(weights) {
        for (number, first) in block.clone().step_by(TILE_ROWS).enumerate() {
            let row = |offset: usize| &rows[(first + offset).min(block.end - 1) * inputs..][..inputs];
            // Each of four tiles prefetches a quarter of the next panel.
            let sums = tile([row(0), row(1), row(2)], panel.weights, panel.weights.len() + number % 4 * 64);
            for (offset, sums) in sums.into_iter().enumerate() {
                if first + offset < block.end {
                    output.store(first + offset, &panel, sums);
                }
            }
        }
    }
}

#[target_feature(enable = "avx2")]
pub fn multiply(rows: &[u8], row_scales: &[f32], weights: &Weights, output: &mut [f32]) {
    let count = row_scales.len();
    let inputs = weights.packed.len() / weights.scales.len();
    let at_once = count.div_ceil(rows.len().div_ceil(ROWS_BYTES).max(1)).max(1).next_multiple_of(TILE_ROWS);
    let is_rectified = weights.offsets.iter().all(|&offset| offset == 0);
    let mut output = Output { values: output, width: weights.scales.len(), row_scales };
    let mut sparse = Sparse::default();
    for start in (0..count).step_by(at_once) {
        let end = count.min(start + at_once);
        if is_rectified && sparse.fill(&rows[start * inputs..end * inputs], inputs) <= DENSEST_SPARSE {
            multiply_sparse(&sparse, start..end, weights, &mut output);
        } else {
            multiply_dense(rows, start..end, weights, &mut output);
        }
    }
}

/// Four inputs of one row times the weights in ymm12 and ymm13, into two 16-bit sums.
macro_rules! four_inputs {
    (start $row:literal $at:literal $left:literal $right:literal) => {
        concat!(
            concat!("vpbroadcastd ymm14, [", $row, " + {left} + ", $at, "]\n"),
            concat!("vpmaddubsw ymm", $left, ", ymm14, ymm12\n"),
            concat!("vpmaddubsw ymm", $right, ", ymm14, ymm13\n"),
        )
    };
    (add $row:literal $at:literal $left:literal $right:literal) => {
        concat!(
            four_inputs!(start $row $at 15 14),
            concat!("vpaddw ymm", $left, ", ymm", $left, ", ymm15\n"),
            concat!("vpaddw ymm", $right, ", ymm", $right, ", ymm14\n"),
        )
    };
}

macro_rules! all_rows {
    ($action:ident $at:literal) => {
        concat!(
            concat!("vmovdqu ymm12, [{panel} + 16 * ", $at, "]\n"),
            concat!("vmovdqu ymm13, [{panel} + 16 * ", $at, " + 32]\n"),
            four_inputs!($action "{first}" $at 6 7),
            four_inputs!($action "{second}" $at 8 9),
            four_inputs!($action "{third}" $at 10 11),
        )
    };
}

macro_rules! widen {
    ($($narrow:literal => $wide:literal),*) => {
        concat!($(
            concat!("vpmaddwd ymm", $narrow, ", ymm", $narrow, ", ymm15\n"),
            concat!("vpaddd ymm", $wide, ", ymm", $wide, ", ymm", $narrow, "\n"),
        )*)
    };
}

/// Three rows times 16 outputs. It takes all 16 registers; from intrinsics the compiler spills
/// some, and is a tenth slower.
#[inline]
#[target_feature(enable = "avx2")]
fn tile(rows: [&[u8]; TILE_ROWS], panel: &[i8], ahead: usize) -> [Sums; TILE_ROWS] {
    static ONES: [i16; 16] = [1; 16];
    let inputs = panel.len() / BLOCK;
    assert!(inputs > 0 && inputs.is_multiple_of(BLOCK) && rows.iter().all(|row| row.len() == inputs));
    let mut sums = [_mm256_setzero_si256(); 6];
    // SAFETY: each iteration reads the next 16 bytes of each row and 256 of the panel, whose lengths
    // were just checked. A prefetch may name any address.
    unsafe {
        asm!(
            "2:",
            all_rows!(start 0), all_rows!(add 4), all_rows!(add 8), all_rows!(add 12),
            "vmovdqu ymm15, [{ones}]",
            widen!(6 => 0, 7 => 1, 8 => 2, 9 => 3, 10 => 4, 11 => 5),
            "prefetcht1 [{panel} + {ahead}]",
            "add {panel}, 256",
            "add {left}, 16",
            "jnz 2b",
            first = in(reg) rows[0].as_ptr_range().end,
            second = in(reg) rows[1].as_ptr_range().end,
            third = in(reg) rows[2].as_ptr_range().end,
            left = inout(reg) inputs.wrapping_neg() => _,
            panel = inout(reg) panel.as_ptr() => _,
            ahead = in(reg) ahead,
            ones = in(reg) &ONES,
            inout("ymm0") sums[0], inout("ymm1") sums[1], inout("ymm2") sums[2],
            inout("ymm3") sums[3], inout("ymm4") sums[4], inout("ymm5") sums[5],
            out("ymm6") _, out("ymm7") _, out("ymm8") _, out("ymm9") _, out("ymm10") _,
            out("ymm11") _, out("ymm12") _, out("ymm13") _, out("ymm14") _, out("ymm15") _,
            options(nostack, readonly),
        );
        transmute::<[__m256i; 6], _>(sums)
    }
}
