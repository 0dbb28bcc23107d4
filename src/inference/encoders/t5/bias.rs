//! T5's learned attention bias, by a key's distance from the query.

use crate::base::error::Result;
use crate::inference::tensors::Checkpoint;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stack {
    Encoder,
    Decoder,
}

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
    pub fn read(checkpoint: &Checkpoint, stack: Stack) -> Result<Self> {
        let config = &checkpoint.config;
        let heads = config.num_heads;
        let reach = config.relative_attention_max_distance;
        let buckets = config.relative_attention_num_buckets;
        let name = if stack == Stack::Encoder { "encoder" } else { "decoder" };
        let name = format!("{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
        let learned = checkpoint.matrix(&name, buckets, heads)?.to_vec();
        let bucket_at = |index: usize| {
            let before = reach.saturating_sub(index);
            let after = index.saturating_sub(reach);
            match stack {
                Stack::Decoder => bucket(before, buckets, reach),
                Stack::Encoder if after > 0 => buckets / 2 + bucket(after, buckets / 2, reach),
                Stack::Encoder => bucket(before, buckets / 2, reach),
            }
        };
        let learned = &learned;
        let of_head = |head| (0..=2 * reach).map(move |index| learned[bucket_at(index) * heads + head]);
        Ok(Self { heads, reach, values: (0..heads).flat_map(of_head).collect() })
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

/// Half the buckets are exact, and the rest grow logarithmically. The order and precision of the
/// operations are PyTorch's, since some distances lie exactly on a boundary.
fn bucket(distance: usize, buckets: usize, reach: usize) -> usize {
    let exact = buckets / 2;
    if distance < exact {
        return distance;
    }
    let share = (distance as f32 / exact as f32).ln() / (reach as f64 / exact as f64).ln() as f32;
    (exact + (share * (buckets - exact) as f32) as usize).min(buckets - 1)
}
