//! Splits rows into contiguous shares that take about equal work.

/// Row sizes are summed in blocks. At this many blocks, neighbours are merged in pairs, which bounds the memory.
const MOST_BLOCKS: usize = 1 << 18;
/// There may be thousands of inputs, each with its own blocks.
const MOST_BLOCKS_OF_INPUT: usize = 1 << 12;
/// The fixed cost of a row, as the equivalent bytes of text.
const ROW_BYTES: u64 = 16;

pub struct Shares {
    weights: Vec<u64>,
    most_blocks: usize,
    doublings: u32,
    pub rows: u64,
}

impl Default for Shares {
    fn default() -> Self {
        Self { weights: Vec::new(), most_blocks: MOST_BLOCKS, doublings: 0, rows: 0 }
    }
}

impl Shares {
    pub fn of_one_input() -> Self {
        Self { most_blocks: MOST_BLOCKS_OF_INPUT, ..Self::default() }
    }

    pub fn of_sizes(sizes: impl IntoIterator<Item = u64>) -> Self {
        let mut shares = Self::default();
        sizes.into_iter().for_each(|size| shares.add(size));
        shares
    }

    /// For each row, the mean size in its block.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        (0..).zip(&self.weights).flat_map(|(block, weight): (u64, _)| {
            let rows = (self.rows - (block << self.doublings)).min(1 << self.doublings);
            std::iter::repeat_n(weight / rows - ROW_BYTES, rows as usize)
        })
    }

    pub fn add(&mut self, text_bytes: u64) {
        if (self.rows >> self.doublings) as usize == self.most_blocks {
            self.weights = self.weights.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.doublings += 1;
        }
        let block = (self.rows >> self.doublings) as usize;
        self.weights.resize(block + 1, 0);
        self.weights[block] += text_bytes + ROW_BYTES;
        self.rows += 1;
    }

    /// The first row of each share. A block goes to the share in which its middle lies.
    pub fn starts(&self, count: u32) -> impl Iterator<Item = u64> {
        let total: u64 = self.weights.iter().sum();
        let mut block = 0;
        let mut before = 0;
        (0..count).map(move |share| {
            let target = (u128::from(total) * u128::from(share) / u128::from(count)) as u64;
            while let Some(weight) = self.weights.get(block).filter(|&weight| before + weight / 2 < target) {
                block += 1;
                before += weight;
            }
            self.rows.min((block as u64) << self.doublings)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(sizes: impl IntoIterator<Item = u64>, count: u32) -> Vec<u64> {
        Shares::of_sizes(sizes).starts(count).collect()
    }

    #[test]
    fn shares_are_equal_in_text_and_not_in_rows() {
        assert_eq!(starts([384, 84, 84, 84, 84], 2), [0, 1]);
        assert_eq!(starts([5], 3), [0, 0, 1]);
        assert_eq!(starts(std::iter::repeat_n(9, 1_200_000), 3), [0, 400_000, 800_000]);
    }
}
