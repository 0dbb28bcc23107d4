//! Attention over one unpadded sequence, a head at a time.
//!
//! Each step is a function of its own, since the compiler vectorises them only while they are small.

use super::key_values::{Cell, Cells, KeyValues, Layout};
use super::{LANES, Lanes, lanes, prefetch, vectorised};
use crate::inference::graph::bias::PositionBias;

/// The head width of most models. With the size known at compile time, a head's vector stays in registers.
const USUAL_WIDTH: usize = 64;

/// One head's keys and values, and the next head's, which are prefetched meanwhile.
#[derive(Clone, Copy)]
enum Head<'a> {
    Exact(&'a [[f32; 2]], &'a [[f32; 2]]),
    Halved(&'a [u32], &'a [u32]),
}

impl<'a> Head<'a> {
    fn of(cache: &'a KeyValues, head: usize, fetches_next: bool) -> Self {
        let own = cache.layout.of_head(head);
        let next = if fetches_next { cache.layout.of_head(head + 1) } else { 0..0 };
        match &cache.cells {
            Cells::Exact(cells) => Head::Exact(&cells[own], &cells[next]),
            Cells::Halved(cells) => Head::Halved(&cells[own], &cells[next]),
        }
    }
}

pub struct Queries<'a> {
    /// Each row starts with the query vectors of all heads.
    pub rows: &'a [f32],
    pub row_width: usize,
    /// Only for self-attention, where the queries are the last positions of the cache.
    pub bias: Option<&'a PositionBias>,
    /// Whether later positions are masked.
    pub is_causal: bool,
}

#[derive(Default)]
pub struct Scratch {
    /// For each position, the partial sums of its score, one for each SIMD lane.
    products: Vec<Lanes>,
    scores: Vec<f32>,
}

pub fn attend(queries: &Queries, cache: &KeyValues, Scratch { products, scores }: &mut Scratch, output: &mut [f32]) {
    let Layout { heads, width, positions, .. } = cache.layout;
    let first = positions.saturating_sub(queries.rows.len() / queries.row_width);
    for index in 0..heads {
        let rows = queries.rows.chunks_exact(queries.row_width).zip(output.chunks_exact_mut(heads * width));
        for (position, (row, output)) in (first..).zip(rows) {
            let head = Head::of(cache, index, position == first && index + 1 < heads);
            let seen = if queries.is_causal { position + 1 } else { positions };
            products.resize(seen, [0.0; LANES]);
            scores.resize(seen.next_multiple_of(LANES), 0.0);
            multiply_keys(&row[index * width..][..width], head, products);
            match queries.bias {
                Some(bias) => bias.write(index, position, scores),
                None => scores.fill(0.0),
            }
            scores[seen..].fill(f32::MIN);
            add_totals(products, scores);
            let sum = exponentiate(scores);
            weighted_mean(head, &scores[..seen], sum, &mut output[index * width..][..width]);
        }
    }
}

vectorised! {
    fn multiply_keys(features: &[f32], head: Head, products: &mut [Lanes]) {
        match (head, <[f32; USUAL_WIDTH]>::try_from(features)) {
            (Head::Halved(cells, next), Ok(features)) => multiply_cells(&features, cells, next, products),
            (Head::Exact(cells, next), Ok(features)) => multiply_cells(&features, cells, next, products),
            (Head::Halved(cells, next), _) => multiply_cells(features, cells, next, products),
            (Head::Exact(cells, next), _) => multiply_cells(features, cells, next, products),
        }
    }
}

#[inline(always)]
fn multiply_cells<C: Cell>(features: &[f32], cells: &[C], next: &[C], products: &mut [Lanes]) {
    let mut next = next.chunks_exact(features.len());
    for (cells, products) in cells.chunks_exact(features.len()).zip(products) {
        if let Some(next) = next.next() {
            next.chunks_exact(64 / size_of::<C>()).for_each(prefetch);
        }
        // Stops the compiler from vectorising across positions, which is far slower.
        std::hint::black_box(());
        let (features, more_features) = features.as_chunks::<LANES>();
        let (cells, more_cells) = cells.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for (features, cells) in features.iter().zip(cells) {
            sums = lanes(|lane| features[lane].mul_add(cells[lane].key(), sums[lane]));
        }
        *products = sums;
        more_features.iter().zip(more_cells).for_each(|(feature, cell)| products[0] += feature * cell.key());
    }
}

#[inline(always)]
fn total(sums: Lanes) -> f32 {
    ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]))
}

vectorised! {
    fn add_totals(products: &[Lanes], scores: &mut [f32]) {
        scores.iter_mut().zip(products).for_each(|(score, &sums)| *score += total(sums));
    }
}

vectorised! {
    /// Replaces each score with `exp(score - largest)`, and returns their sum: the softmax's denominator.
    pub fn exponentiate(scores: &mut [f32]) -> f32 {
        let larger = |left: f32, right: f32| if right > left { right } else { left };
        let blocks = scores.as_chunks::<LANES>().0.iter();
        let largest = blocks.fold([f32::MIN; LANES], |most, block| lanes(|lane| larger(most[lane], block[lane])));
        let largest = largest.into_iter().fold(f32::MIN, larger);
        // In one loop with the sum, this is not vectorised.
        scores.iter_mut().for_each(|score| *score = exp_of_negative(*score - largest));
        let blocks = scores.as_chunks::<LANES>().0.iter();
        total(blocks.fold([0.0; LANES], |sums, block| lanes(|lane| sums[lane] + block[lane])))
    }
}

/// Splits `value` into n·ln 2 + r, and returns 2ⁿ times a Taylor series of eʳ. Unlike `f32::exp` it
/// vectorises, and is the same on every system.
#[inline(always)]
fn exp_of_negative(value: f32) -> f32 {
    const ROUNDING: f32 = 12_582_912.0;
    const SERIES: [f32; 6] = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let shifted = value * std::f32::consts::LOG2_E + ROUNDING;
    let rest = value - (shifted - ROUNDING) * std::f32::consts::LN_2;
    let series = SERIES.iter().fold(1.0 / 720.0, |sum: f32, &term| sum.mul_add(rest, term));
    let power = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    // Such a small weight does not change the sum, and could become a denormal, which is slow.
    if value < -30.0 { 0.0 } else { series * power }
}

vectorised! {
    /// The `weights` add up to `sum`.
    fn weighted_mean(head: Head, weights: &[f32], sum: f32, output: &mut [f32]) {
        match head {
            Head::Halved(cells, _) => mean_of(cells, weights, sum, output),
            Head::Exact(cells, _) => mean_of(cells, weights, sum, output),
        }
    }
}

#[inline(always)]
fn mean_of<C: Cell>(cells: &[C], weights: &[f32], sum: f32, output: &mut [f32]) {
    let factor = sum.recip();
    if let Ok(output) = <&mut [f32; USUAL_WIDTH]>::try_from(&mut *output) {
        let mut sums = [0.0; USUAL_WIDTH];
        for (row, weight) in cells.as_chunks::<USUAL_WIDTH>().0.iter().zip(weights) {
            (0..USUAL_WIDTH).for_each(|index| sums[index] = weight.mul_add(row[index].value(), sums[index]));
        }
        output.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum * factor);
        return;
    }
    output.fill(0.0);
    for (row, weight) in cells.chunks_exact(output.len()).zip(weights) {
        output.iter_mut().zip(row).for_each(|(sum, cell)| *sum = weight.mul_add(cell.value(), *sum));
    }
    output.iter_mut().for_each(|sum| *sum *= factor);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inference::backends::cpu::kernels::key_values::remember;

    #[test]
    fn attention_is_a_softmax_weighted_mean_at_any_head_width_while_the_cache_grows() {
        for (width, (is_exact, tolerance)) in
            [3, 20, 64].into_iter().flat_map(|it| [(it, (true, 1e-4)), (it, (false, 4e-3))])
        {
            let mut cache = KeyValues::new(2, width, is_exact);
            let mut output = vec![0.0; 2 * width];
            // The first head's weights are 1 and 3, and the second's are equal.
            let rows = [0.0, 0.0, 4.0, 1.0, 3f32.ln() / width as f32, 0.0, 8.0, 3.0].map(|it| vec![it; width]).concat();
            (0..20).for_each(|_| remember(&mut cache, &rows, 4 * width));
            let queries = Queries { rows: &vec![1.0; 2 * width], row_width: 2 * width, bias: None, is_causal: false };
            attend(&queries, &cache, &mut Scratch::default(), &mut output);
            let expected = [7.0, 2.0].map(|it| vec![it; width]).concat();
            assert!(output.iter().zip(expected).all(|(value, it)| (value - it).abs() < tolerance), "{output:?}");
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
