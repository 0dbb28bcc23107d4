//! The key-value cache of one sequence in one attention layer.

use super::vectorised;

/// Enough for most targets, which grow a piece or two at a time.
const FEWEST_POSITIONS: usize = 16;

/// One feature's key and value.
pub trait Cell: Copy + Default {
    fn new(key: f32, value: f32) -> Self;
    fn key(self) -> f32;
    fn value(self) -> f32;
}

impl Cell for [f32; 2] {
    #[inline(always)]
    fn new(key: f32, value: f32) -> Self {
        [key, value]
    }

    #[inline(always)]
    fn key(self) -> f32 {
        self[0]
    }

    #[inline(always)]
    fn value(self) -> f32 {
        self[1]
    }
}

/// Two bfloat16. The decoder is bound by memory bandwidth, and this halves its caches. The rounding error is
/// far below that of the int8 matrix multiplications.
impl Cell for u32 {
    #[inline(always)]
    fn new(key: f32, value: f32) -> Self {
        let rounded = |number: f32| number.to_bits().wrapping_add(0x8000) & 0xffff_0000;
        rounded(key) | rounded(value) >> 16
    }

    #[inline(always)]
    fn key(self) -> f32 {
        f32::from_bits(self & 0xffff_0000)
    }

    #[inline(always)]
    fn value(self) -> f32 {
        f32::from_bits(self << 16)
    }
}

#[derive(Clone)]
pub enum Cells {
    Exact(Vec<[f32; 2]>),
    Halved(Vec<u32>),
}

/// `[head][position][feature]`, so that one head's cells fit in the L1 cache.
#[derive(Clone)]
pub struct KeyValues {
    pub cells: Cells,
    pub layout: Layout,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub heads: usize,
    /// The size of one head's key, and of its value.
    pub width: usize,
    pub positions: usize,
    capacity: usize,
}

impl Layout {
    /// Where one head's cells are.
    pub fn of_head(self, head: usize) -> std::ops::Range<usize> {
        head * self.capacity * self.width..(head * self.capacity + self.positions) * self.width
    }

    #[inline(always)]
    fn append<C: Cell>(&mut self, cells: &mut Vec<C>, rows: &[f32], row_width: usize) {
        let positions = self.positions + rows.len() / row_width;
        let inner = self.heads * self.width;
        if positions > self.capacity {
            let old = *self;
            self.capacity = positions.max(2 * old.positions).max(FEWEST_POSITIONS);
            cells.resize(self.capacity * inner, C::default());
            (1..self.heads).rev().for_each(|head| cells.copy_within(old.of_head(head), self.of_head(head).start));
        }
        for row in rows.chunks_exact(row_width) {
            let (keys, values) = row[row_width - 2 * inner..].split_at(inner);
            for (head, (keys, values)) in keys.chunks_exact(self.width).zip(values.chunks_exact(self.width)).enumerate()
            {
                let free = cells[self.of_head(head).end..].iter_mut();
                free.zip(keys).zip(values).for_each(|((cell, &key), &value)| *cell = C::new(key, value));
            }
            self.positions += 1;
        }
    }
}

impl KeyValues {
    pub fn new(heads: usize, width: usize, is_exact: bool) -> Self {
        let cells = if is_exact { Cells::Exact(Vec::new()) } else { Cells::Halved(Vec::new()) };
        Self { cells, layout: Layout { heads, width, positions: 0, capacity: 0 } }
    }
}

vectorised! {
    /// Appends positions. Each of the `rows` ends with all heads' keys, and then all their values.
    pub fn remember(cache: &mut KeyValues, rows: &[f32], row_width: usize) {
        match &mut cache.cells {
            Cells::Exact(cells) => cache.layout.append(cells, rows, row_width),
            Cells::Halved(cells) => cache.layout.append(cells, rows, row_width),
        }
    }
}
