//! Rotary position embeddings, which turn each pair of a query's or key's features by an angle that grows with its place.

#[derive(Clone, Copy)]
pub struct Rotation {
    pub base: f32,
    /// The most that a source has.
    pub positions: usize,
}

impl Rotation {
    /// The cosines and the sines, each `[positions][head_width / 2]`. The angles are rounded as PyTorch's are.
    pub fn tables(self, head_width: usize) -> [Vec<f32>; 2] {
        let rate = |pair: usize| self.base.powf((2 * pair) as f32 / head_width as f32).recip();
        let rates = Vec::from_iter((0..head_width / 2).map(rate));
        let angles = || (0..self.positions).flat_map(|position| rates.iter().map(move |rate| position as f32 * rate));
        [angles().map(f32::cos).collect(), angles().map(f32::sin).collect()]
    }
}
