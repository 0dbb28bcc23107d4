//! Our int8 kernels for AVX-512 with VNNI: a dense one, and one that skips the zeros of ReLU.

use std::arch::asm;
use std::arch::x86_64::{
    __m512, __m512i, _mm512_add_ps, _mm512_cvtepi32_ps, _mm512_dpbusd_epi32, _mm512_loadu_si512, _mm512_mul_ps,
    _mm512_set1_epi32, _mm512_set1_ps, _mm512_setzero_si512, _mm512_sub_epi32,
};
use std::mem::transmute;

use super::sparse::Sparse;
use super::{BLOCK, Weights};
use crate::inference::backends::cpu::kernels::prefetch;

/// A tile of 6 rows by 4 panels keeps 24 vectors of sums in registers.
const TILE_ROWS: usize = 6;
const PANELS: usize = 4;
/// How many outputs a tile computes.
pub const GROUP: usize = PANELS * BLOCK;
const LINE_BYTES: usize = 4 * BLOCK;
/// Input rows are taken in blocks of this size, which stay in the L2 cache during a pass over the weights.
const ROWS_BYTES: usize = 512 << 10;
/// The sparse kernel is the faster one up to this density.
const DENSEST_SPARSE: f32 = 0.35;

type Sums = [__m512i; PANELS];

/// Four inputs of one row times the weights in zmm24 to zmm27, into four sums.
macro_rules! add_row {
    ($row:literal $first:literal $second:literal $third:literal $fourth:literal) => {
        concat!(
            concat!("vpbroadcastd zmm28, [", $row, " + {left}]\n"),
            concat!("vpdpbusd zmm", $first, ", zmm28, zmm24\n"),
            concat!("vpdpbusd zmm", $second, ", zmm28, zmm25\n"),
            concat!("vpdpbusd zmm", $third, ", zmm28, zmm26\n"),
            concat!("vpdpbusd zmm", $fourth, ", zmm28, zmm27\n"),
        )
    };
}

/// The weights of `GROUP` outputs, and those of the next group, which are prefetched meanwhile.
#[derive(Clone, Copy)]
struct Group<'a>(&'a [i8], &'a [i8]);

impl Group<'_> {
    fn fours(self) -> usize {
        self.0.len() / PANELS / LINE_BYTES
    }

    /// Each panel's weights for the four inputs at `place`, which must be below `fours`.
    #[inline]
    #[target_feature(enable = "avx512f")]
    unsafe fn lines(self, place: usize) -> Sums {
        // SAFETY: each panel has a line for each place.
        let line = |panel: usize| unsafe {
            _mm512_loadu_si512(self.0.as_ptr().add((panel * self.fours() + place) * LINE_BYTES).cast())
        };
        [line(0), line(1), line(2), line(3)]
    }

    /// In assembly, because with intrinsics the compiler moves the sums between registers, and is a fifth slower.
    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    fn dense(self, rows: [&[u8]; TILE_ROWS], number: usize) -> [Sums; TILE_ROWS] {
        let inputs = 4 * self.fours();
        let panel_bytes = self.fours() * LINE_BYTES;
        assert!(inputs > 0 && rows.iter().all(|row| row.len() == inputs));
        let mut sums = [[_mm512_setzero_si512(); PANELS]; TILE_ROWS];
        // SAFETY: each iteration reads the next four bytes of each row and a line of each panel, whose
        // lengths were just checked. A prefetch may name any address.
        unsafe {
            asm!(
                "2:",
                "vmovdqu64 zmm24, [{line}]",
                "vmovdqu64 zmm25, [{line} + {panel}]",
                "vmovdqu64 zmm26, [{line} + 2 * {panel}]",
                "vmovdqu64 zmm27, [{line} + {three_panels}]",
                add_row!("{a}" 0 1 2 3), add_row!("{b}" 4 5 6 7), add_row!("{c}" 8 9 10 11),
                add_row!("{d}" 12 13 14 15), add_row!("{e}" 16 17 18 19), add_row!("{f}" 20 21 22 23),
                // Each of eight tiles prefetches an eighth of the next group.
                "prefetcht1 [{ahead} + 8 * {left}]",
                "add {line}, 64",
                "add {left}, 4",
                "jnz 2b",
                a = in(reg) rows[0].as_ptr_range().end, b = in(reg) rows[1].as_ptr_range().end,
                c = in(reg) rows[2].as_ptr_range().end, d = in(reg) rows[3].as_ptr_range().end,
                e = in(reg) rows[4].as_ptr_range().end, f = in(reg) rows[5].as_ptr_range().end,
                left = inout(reg) inputs.wrapping_neg() => _,
                line = inout(reg) self.0.as_ptr() => _,
                panel = in(reg) panel_bytes,
                three_panels = in(reg) 3 * panel_bytes,
                ahead = in(reg) self.1.as_ptr().wrapping_add((number % 8 + 1) * panel_bytes / 2),
                inout("zmm0") sums[0][0], inout("zmm1") sums[0][1],
                inout("zmm2") sums[0][2], inout("zmm3") sums[0][3],
                inout("zmm4") sums[1][0], inout("zmm5") sums[1][1],
                inout("zmm6") sums[1][2], inout("zmm7") sums[1][3],
                inout("zmm8") sums[2][0], inout("zmm9") sums[2][1],
                inout("zmm10") sums[2][2], inout("zmm11") sums[2][3],
                inout("zmm12") sums[3][0], inout("zmm13") sums[3][1],
                inout("zmm14") sums[3][2], inout("zmm15") sums[3][3],
                inout("zmm16") sums[4][0], inout("zmm17") sums[4][1],
                inout("zmm18") sums[4][2], inout("zmm19") sums[4][3],
                inout("zmm20") sums[5][0], inout("zmm21") sums[5][1],
                inout("zmm22") sums[5][2], inout("zmm23") sums[5][3],
                out("zmm24") _, out("zmm25") _, out("zmm26") _, out("zmm27") _, out("zmm28") _,
                options(nostack, readonly),
            );
        }
        sums
    }

    #[inline]
    #[target_feature(enable = "avx512f,avx512vnni")]
    fn sparse(self, fours: &[(u32, i32)], number: usize) -> Sums {
        const LINES_PER_ROW: usize = 32;
        self.1.chunks_exact(LINE_BYTES).skip(number * LINES_PER_ROW).take(LINES_PER_ROW).for_each(prefetch);
        // The indexes are sorted, so checking the last checks all.
        assert!(fours.last().is_none_or(|&(place, _)| (place as usize) < self.fours()));
        let mut sums = [_mm512_setzero_si512(); PANELS];
        for &(place, four) in fours {
            // SAFETY: the last place is below `fours`.
            let lines = unsafe { self.lines(place as usize) };
            let four = _mm512_set1_epi32(four);
            (0..PANELS).for_each(|panel| sums[panel] = _mm512_dpbusd_epi32(sums[panel], four, lines[panel]));
        }
        sums
    }
}

/// The number of outputs must be a multiple of `GROUP`.
#[target_feature(enable = "avx512f,avx512vnni")]
pub fn multiply(rows: &[u8], row_scales: &[f32], weights: &Weights, output: &mut [f32]) {
    let outputs = weights.scales.len();
    let count = row_scales.len();
    let inputs = weights.packed.len() / outputs;
    let at_once = count.div_ceil(rows.len().div_ceil(ROWS_BYTES).max(1)).max(1).next_multiple_of(TILE_ROWS);
    let is_rectified = weights.offsets.iter().all(|&offset| offset == 0);
    let mut sparse = Sparse::default();
    let groups = weights.packed.chunks(GROUP * inputs);
    for start in (0..count).step_by(at_once) {
        let end = count.min(start + at_once);
        let is_sparse = is_rectified && sparse.fill(&rows[start * inputs..end * inputs], inputs) <= DENSEST_SPARSE;
        let columns = weights.scales.as_chunks::<GROUP>().0.iter().zip(weights.offsets.as_chunks::<GROUP>().0);
        for (index, (group, (&scales, &offsets))) in groups
            .clone()
            .zip(groups.clone().cycle().skip(1))
            .map(|(own, next)| Group(own, next))
            .zip(columns)
            .enumerate()
        {
            // SAFETY: any 64 numbers are four vectors.
            let (scales, offsets) = unsafe {
                (transmute::<[f32; GROUP], [__m512; PANELS]>(scales), transmute::<[i32; GROUP], Sums>(offsets))
            };
            // SAFETY: as above.
            let biases = unsafe { transmute::<[f32; GROUP], [__m512; PANELS]>(weights.biases.as_chunks().0[index]) };
            let mut store = |row: usize, sums: Sums| {
                let into = output[row * outputs + index * GROUP..][..GROUP].as_chunks_mut::<BLOCK>().0;
                for panel in 0..PANELS {
                    // ONNX Runtime's order of operations, so that all kernels give the same bits.
                    let scaled =
                        _mm512_mul_ps(_mm512_cvtepi32_ps(_mm512_sub_epi32(sums[panel], offsets[panel])), scales[panel]);
                    let product = _mm512_mul_ps(scaled, _mm512_set1_ps(row_scales[row]));
                    // SAFETY: a vector is 16 floats.
                    into[panel] = unsafe { transmute::<__m512, [f32; BLOCK]>(_mm512_add_ps(product, biases[panel])) };
                }
            };
            if is_sparse {
                (start..end).for_each(|row| store(row, group.sparse(sparse.row(row - start), row - start)));
                continue;
            }
            for (number, first) in (start..end).step_by(TILE_ROWS).enumerate() {
                let mut tile = [rows; TILE_ROWS];
                for (offset, row) in tile.iter_mut().enumerate() {
                    *row = &rows[(first + offset).min(end - 1) * inputs..][..inputs];
                }
                (first..end).zip(group.dense(tile, number)).for_each(|(row, sums)| store(row, sums));
            }
        }
    }
}
