//! Our int8 kernels for AVX2: a dense one, and one that skips the zeros which ReLU leaves.

use std::arch::asm;
use std::arch::x86_64::{
    __m256i, _mm256_add_epi32, _mm256_madd_epi16, _mm256_maddubs_epi16, _mm256_set1_epi16, _mm256_set1_epi32,
    _mm256_setzero_si256,
};

use super::sparse::Sparse;
use super::{BLOCK, Weights};

const TILE_ROWS: usize = 3;
/// Input rows are taken in blocks of this size, which stay in the L2 cache during a pass over the weights.
const ROWS_BYTES: usize = 192 << 10;

/// The sparse kernel is the faster one up to this density.
const DENSEST_SPARSE: f32 = 0.6;

#[inline]
#[target_feature(enable = "avx2")]
fn sparse_sums(fours: &[(u32, i32)], panel: &[i8]) -> [i32; BLOCK] {
    let lines = panel.as_chunks::<{ 4 * BLOCK }>().0;
    let ones = _mm256_set1_epi16(1);
    let mut sums = [_mm256_setzero_si256(); 2];
    for &(place, four) in fours {
        // SAFETY: any 64 bytes are two vectors.
        let weights = unsafe { std::mem::transmute::<[i8; 4 * BLOCK], [__m256i; 2]>(lines[place as usize]) };
        for half in 0..2 {
            let pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(four), weights[half]);
            sums[half] = _mm256_add_epi32(sums[half], _mm256_madd_epi16(pairs, ones));
        }
    }
    // SAFETY: two vectors are 16 integers.
    unsafe { std::mem::transmute::<[__m256i; 2], _>(sums) }
}

#[target_feature(enable = "avx2")]
pub fn multiply(rows: &[u8], row_scales: &[f32], weights: &Weights, output: &mut [f32]) {
    let outputs = weights.scales.len();
    let count = row_scales.len();
    let inputs = weights.packed.len() / outputs;
    let at_once = count.div_ceil(rows.len().div_ceil(ROWS_BYTES).max(1)).max(1).next_multiple_of(TILE_ROWS);
    let is_rectified = weights.offsets.iter().all(|&offset| offset == 0);
    let mut sparse = Sparse::default();
    for start in (0..count).step_by(at_once) {
        let end = count.min(start + at_once);
        let is_sparse = is_rectified && sparse.fill(&rows[start * inputs..end * inputs], inputs) <= DENSEST_SPARSE;
        let columns = weights.scales.as_chunks::<BLOCK>().0.iter().zip(weights.offsets.as_chunks::<BLOCK>().0);
        for (index, (panel, (scales, offsets))) in weights.packed.chunks(BLOCK * inputs).zip(columns).enumerate() {
            let mut store = |row: usize, sums: [i32; BLOCK]| {
                let into = &mut output[row * outputs + index * BLOCK..][..BLOCK];
                let row_scale = row_scales[row];
                // ONNX Runtime's order of operations, so that both kernels give the same bits.
                (0..BLOCK).for_each(|at| into[at] = (sums[at] - offsets[at]) as f32 * scales[at] * row_scale);
            };
            if is_sparse {
                (start..end).for_each(|row| store(row, sparse_sums(sparse.row(row - start), panel)));
                continue;
            }
            for (number, first) in (start..end).step_by(TILE_ROWS).enumerate() {
                let row = |offset: usize| &rows[(first + offset).min(end - 1) * inputs..][..inputs];
                // Each of four tiles prefetches a quarter of the next panel.
                let sums = tile([row(0), row(1), row(2)], panel, panel.len() + number % 4 * 64);
                (first..end).zip(sums).for_each(|(row, sums)| store(row, sums));
            }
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
fn tile(rows: [&[u8]; TILE_ROWS], panel: &[i8], ahead: usize) -> [[i32; BLOCK]; TILE_ROWS] {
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
        std::mem::transmute::<[__m256i; 6], _>(sums)
    }
}
