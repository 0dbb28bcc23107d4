//! The encoder's self-attention as two tiled matrix multiplications, which is about twice as fast as one query at a time.

use super::attention::exponentiate;
use super::vectorised;
use crate::inference::graph::bias::PositionBias;

/// A tile's sums fill 12 of AVX2's 16 registers.
const TILE_ROWS: usize = 6;
const TILE_COLUMNS: usize = 16;

/// One row of a panel, which is `TILE_COLUMNS` columns of a matrix.
type Line = [f32; TILE_COLUMNS];
type Tile = [Line; TILE_ROWS];

vectorised! {
    /// `rows` has each position's queries, keys and values side by side, and `output` gets all heads' results.
    pub fn attend_to_all(rows: &[f32], row_width: usize, bias: &PositionBias, output: &mut [f32]) {
        let positions = rows.len() / row_width;
        let inner = row_width / 3;
        let width = inner / bias.heads;
        let padded = positions.next_multiple_of(TILE_COLUMNS);
        let mut keys = vec![Line::default(); padded / TILE_COLUMNS * width];
        let mut values = vec![Line::default(); width.div_ceil(TILE_COLUMNS) * positions];
        let mut weights = vec![0.0; TILE_ROWS * padded];
        for head in 0..bias.heads {
            let features =
                |position: usize, part: usize| &rows[position * row_width + part * inner + head * width..][..width];
            for position in 0..positions {
                let key_panel = &mut keys[position / TILE_COLUMNS * width..][..width];
                for (line, &feature) in key_panel.iter_mut().zip(features(position, 1)) {
                    line[position % TILE_COLUMNS] = feature;
                }
                let (lines, rest) = features(position, 2).as_chunks();
                lines.iter().enumerate().for_each(|(panel, &line)| values[panel * positions + position] = line);
                if !rest.is_empty() {
                    values[lines.len() * positions + position][..rest.len()].copy_from_slice(rest);
                }
            }
            for first in (0..positions).step_by(TILE_ROWS) {
                // The last tile repeats the last query, and stores its result again.
                let queries: [usize; TILE_ROWS] = std::array::from_fn(|row| (first + row).min(positions - 1));
                for (scores, &query) in weights.chunks_mut(padded).zip(&queries) {
                    bias.write(head, query, &mut scores[..positions]);
                    scores[positions..].fill(f32::MIN);
                }
                add_scores(queries.map(|query| features(query, 0)), &keys, &mut weights);
                let sums: [f32; TILE_ROWS] =
                    std::array::from_fn(|row| exponentiate(&mut weights[row * padded..][..padded]));
                let weights = std::array::from_fn(|row| &weights[row * padded..][..positions]);
                for (panel, column) in values.chunks(positions).zip((0..width).step_by(TILE_COLUMNS)) {
                    for ((totals, query), sum) in multiply(weights, panel).iter().zip(queries).zip(sums) {
                        let means = &mut output[query * inner + head * width..][column..width];
                        let factor = sum.recip();
                        match means.first_chunk_mut() {
                            Some(line) => *line = totals.map(|total| total * factor),
                            None => means.iter_mut().zip(totals).for_each(|(mean, total)| *mean = total * factor),
                        }
                    }
                }
            }
        }
    }
}

vectorised! {
    /// The same rows, with their queries and keys turned by the tables of a `Rotation`.
    pub fn rotate(rows: &[f32], row_width: usize, head_width: usize, tables: &[Vec<f32>; 2]) -> Vec<f32> {
        let mut turned = rows.to_vec();
        let [cosines, sines] = tables.each_ref().map(|table| table.chunks_exact(head_width / 2));
        for (row, (cosines, sines)) in turned.chunks_exact_mut(row_width).zip(cosines.zip(sines)) {
            for head in row[..row_width / 3 * 2].chunks_exact_mut(head_width) {
                let (firsts, seconds) = head.split_at_mut(head_width / 2);
                for ((first, second), (cosine, sine)) in firsts.iter_mut().zip(seconds).zip(cosines.iter().zip(sines)) {
                    (*first, *second) = (*first * cosine - *second * sine, *second * cosine + *first * sine);
                }
            }
        }
        turned
    }
}

/// `scores` has a row for each query.
#[inline(always)]
fn add_scores(queries: [&[f32]; TILE_ROWS], keys: &[Line], scores: &mut [f32]) {
    let lines = scores.as_chunks_mut::<TILE_COLUMNS>().0;
    let panels = lines.len() / TILE_ROWS;
    for (index, panel) in keys.chunks(queries[0].len()).enumerate() {
        for (row, products) in multiply(queries, panel).iter().enumerate() {
            lines[row * panels + index].iter_mut().zip(products).for_each(|(score, product)| *score += product);
        }
    }
}

vectorised! {
    /// Each of the `rows` has a number for each line of the `panel`.
    fn multiply(rows: [&[f32]; TILE_ROWS], panel: &[Line]) -> Tile {
        let mut sums = Tile::default();
        // With the lengths known to be equal, the loop has no bounds checks.
        let mut rows = rows;
        rows.iter_mut().for_each(|row| *row = &row[..panel.len()]);
        for (index, &line) in panel.iter().enumerate() {
            for row in 0..TILE_ROWS {
                let factor = rows[row][index];
                for column in 0..TILE_COLUMNS {
                    sums[row][column] = factor.mul_add(line[column], sums[row][column]);
                }
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inference::backends::cpu::kernels::attention::{Queries, Scratch, attend};
    use crate::inference::backends::cpu::kernels::key_values::{KeyValues, remember};

    #[test]
    fn it_agrees_with_the_plain_kernel_whether_or_not_the_sizes_fill_the_tiles() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut numbers = |count: usize| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
        for (positions, width) in [(1, 3), (7, 20), (48, 64), (61, 64)] {
            let bias = PositionBias { heads: 2, reach: 9, values: numbers(2 * 19) };
            let row_width = 3 * 2 * width;
            let rows = numbers(positions * row_width);
            let mut tiled = vec![0.0; rows.len() / 3];
            attend_to_all(&rows, row_width, &bias, &mut tiled);

            let mut cache = KeyValues::new(2, width, true);
            remember(&mut cache, &rows, row_width);
            let mut plain = vec![0.0; tiled.len()];
            let queries = Queries { rows: &rows, row_width, bias: Some(&bias), is_causal: false };
            attend(&queries, &cache, &mut Scratch::default(), &mut plain);
            assert!(tiled.iter().zip(plain).all(|(tiled, plain)| (tiled - plain).abs() < 1e-5), "{positions}, {width}");
        }
    }
}
