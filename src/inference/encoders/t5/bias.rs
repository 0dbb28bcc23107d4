//! T5's learned attention bias, which has a value for each bucket of distances.

use super::config::Config;
use crate::base::error::Result;
use crate::inference::graph::bias::PositionBias;
use crate::inference::tensors::Tensors;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stack {
    Encoder,
    Decoder,
}

pub fn read(config: &Config, tensors: &Tensors, stack: Stack) -> Result<PositionBias> {
    let heads = config.num_heads;
    let reach = config.relative_attention_max_distance;
    let buckets = config.relative_attention_num_buckets;
    let name = if stack == Stack::Encoder { "encoder" } else { "decoder" };
    let name = format!("{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
    let learned = tensors.matrix(&name, buckets, heads)?.to_vec();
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
    Ok(PositionBias { heads, reach, values: (0..heads).flat_map(of_head).collect() })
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
