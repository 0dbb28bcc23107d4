//! An attention bias by a key's distance from the query.

/// Hides a key, and stays finite in fp16 when an attention score is added.
pub const MASKED: f32 = -30_000.0;

pub struct PositionBias {
    pub heads: usize,
    /// Beyond this distance the bias no longer changes.
    pub reach: usize,
    /// `[head][key - query + reach]`
    pub values: Vec<f32>,
}

/// The index of a key's bias within one head's values.
pub fn bias_index(query: usize, key: usize, reach: usize) -> usize {
    (key + reach).saturating_sub(query).min(2 * reach)
}

impl PositionBias {
    /// Zero, but where it hides the keys that are `reach` or more away.
    pub fn flat(heads: usize, reach: usize, is_local: bool) -> Self {
        let value = |index: usize| if is_local && index.abs_diff(reach) == reach { MASKED } else { 0.0 };
        Self { heads, reach, values: Vec::from_iter((0..=2 * reach).map(value)).repeat(heads) }
    }

    /// Fills `into` with one head's bias for the keys from 0.
    #[inline(always)]
    pub fn write(&self, head: usize, query: usize, into: &mut [f32]) {
        let values = &self.values[head * (2 * self.reach + 1)..][..2 * self.reach + 1];
        let (far_before, rest) = into.split_at_mut(query.saturating_sub(self.reach).min(into.len()));
        let near = &values[self.reach.saturating_sub(query)..];
        let (within_reach, far_after) = rest.split_at_mut(near.len().min(rest.len()));
        far_before.fill(values[0]);
        within_reach.copy_from_slice(&near[..within_reach.len()]);
        far_after.fill(values[2 * self.reach]);
    }
}
