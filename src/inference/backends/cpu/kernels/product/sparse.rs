//! Rows in sparse form: the groups of four inputs that are not all zero, with their indexes. After ReLU
//! there are few.

#[derive(Default)]
pub struct Sparse {
    fours: Vec<(u32, i32)>,
    starts: Vec<usize>,
}

impl Sparse {
    /// Returns the density: the share of groups that are not all zero.
    pub fn fill(&mut self, rows: &[u8], inputs: usize) -> f32 {
        self.fours.resize(rows.len() / 4, (0, 0));
        self.starts = vec![0];
        let mut count = 0;
        for row in rows.chunks_exact(inputs) {
            for (place, &four) in (0..).zip(row.as_chunks().0) {
                self.fours[count] = (place, i32::from_ne_bytes(four));
                count += usize::from(four != [0; 4]);
            }
            self.starts.push(count);
        }
        count as f32 / self.fours.len() as f32
    }

    pub fn row(&self, row: usize) -> &[(u32, i32)] {
        &self.fours[self.starts[row]..self.starts[row + 1]]
    }
}
