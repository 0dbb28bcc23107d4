//! Attention over padded rows.

use super::{
    ALIGNMENT, BIAS_INDEXES, GpuGraph, IS_PADDING, QUERY_SLOTS, SLOT_QUERIES, SLOTS, SOURCE, TARGET, WRITTEN_PLACES,
    cache_names, padded_length,
};
use crate::inference::graph::Operations;
use crate::inference::graph::bias::{MASKED, PositionBias};
use crate::inference::graph::rotation::Rotation;
use crate::inference::onnx::builder::{Attribute, Element, MICROSOFT_DOMAIN};

/// The cache that masks each source's padding.
const MASK: &str = "mask";

impl GpuGraph {
    pub(super) fn source_attention(
        &mut self,
        projected: &str,
        bias: &PositionBias,
        rotation: Option<Rotation>,
    ) -> String {
        let mask = self.shared(MASK, |it| {
            let masks = it.constant(&[2], vec![0.0, MASKED], it.working);
            let mask = it.graph.gather(&masks, IS_PADDING);
            it.write_cache(MASK, &mask, it.working);
            mask
        });
        let bias = self.shared(&format!("bias {:?}", bias.values), |it| {
            let bias = it.position_bias(bias);
            it.graph.apply("Add", &[&bias, &mask])
        });
        let [queries, keys, values] = self.thirds(projected);
        let [queries, keys] =
            [queries, keys].map(|it| rotation.map_or(it.clone(), |rotation| self.rotate(&it, rotation)));
        self.attend_padded([&queries, &keys, &values], &bias)
    }

    fn rotate(&mut self, features: &str, rotation: Rotation) -> String {
        let rotation = Rotation { positions: padded_length(rotation.positions), ..rotation };
        let width = self.shape.head_width;
        let [cosines, sines] = [0, 1].map(|which| {
            self.shared(&format!("rotation {} {which}", rotation.base), |it| {
                it.constant(&[rotation.positions, width / 2], rotation.tables(width)[which].clone(), it.working)
            })
        });
        let first_position = self.shared("first position", |it| it.graph.integers(&[0]));
        let inputs = [features, &first_position, &cosines, &sines];
        let [turned] = self.graph.node(MICROSOFT_DOMAIN, "RotaryEmbedding", &inputs, Vec::new());
        turned
    }

    /// The target's caches have room for more positions than have been read, and a step writes into them in place.
    pub(super) fn target_attention(&mut self, projected: &str, layer: usize, bias: &PositionBias) -> String {
        let bias = self.shared("bias", |it| {
            let bias = it.position_bias(bias);
            it.aligned(&bias, 2, ALIGNMENT)
        });
        let [query, key, value] = self.thirds(projected);
        let [keys, values] = cache_names(TARGET, layer);
        let places = self.graph.input(WRITTEN_PLACES, Element::Int64);
        let written = [(keys, key), (values, value)].map(|(cache, position)| {
            self.graph.input(&cache, self.working);
            let written = self.graph.apply("ScatterND", &[&cache, &places, &position]);
            self.write_cache(&cache, &written, self.working);
            written
        });
        self.attend_one(&query, written, &bias)
    }

    /// A flat list of queries is laid out in `[rows, slots]` only here, so the dense layers see no padding and no cache is
    /// copied.
    pub(super) fn cross_attention(&mut self, queries: &str, layer: usize) -> String {
        let [keys, values] = cache_names(SOURCE, layer).map(|name| self.graph.input(&name, self.working));
        self.graph.input(MASK, self.working);
        if self.reads_pieces {
            let mask = self.shared(MASK, |it| it.aligned(MASK, 2, ALIGNMENT));
            return self.attend_one(queries, [keys, values], &mask);
        }
        let mask = self.shared(MASK, |it| it.graph.gather_along(2, MASK, SLOTS));
        let queries = self.graph.gather(queries, SLOT_QUERIES);
        let attended = self.attend_padded([&queries, &keys, &values], &mask);
        self.gather(&attended, QUERY_SLOTS)
    }

    fn thirds(&mut self, projected: &str) -> [String; 3] {
        let thirds = vec![Attribute::integer("axis", 2), Attribute::integer("num_outputs", 3)];
        self.graph.node("", "Split", &[projected], thirds)
    }

    /// `[1, heads, queries, keys]`, with one head if all are alike.
    fn position_bias(&mut self, PositionBias { heads, reach, values }: &PositionBias) -> String {
        let of_heads = || values.chunks(2 * reach + 1);
        let heads = if of_heads().all(|head| values.starts_with(head)) { 1 } else { *heads };
        let values = of_heads().take(heads).flat_map(|head| head.iter().copied().chain([MASKED])).collect();
        let table = self.constant(&[1, heads, 2 * reach + 2], values, self.working);
        self.graph.gather_along(2, &table, BIAS_INDEXES)
    }

    pub(super) fn transpose(&mut self, value: &str, order: &[i64]) -> String {
        self.graph.apply_with("Transpose", &[value], vec![Attribute::integers("perm", order)])
    }

    /// From `[rows, positions, inner]` to `[rows, positions, heads, width]`, with those axes in `order`.
    fn split_heads(&mut self, value: &str, order: [i64; 4]) -> String {
        let split = self.graph.reshape(value, &[0, 0, self.shape.attention_heads as i64, -1]);
        self.transpose(&split, &order)
    }

    /// `bias` is `[rows or 1, heads or 1, queries, keys]`.
    fn attend_padded(&mut self, [queries, keys, values]: [&str; 3], bias: &str) -> String {
        if self.fuses_attention {
            return self.graph.attend([queries, keys, values], bias, self.shape.attention_heads);
        }
        let queries = self.split_heads(queries, [0, 2, 1, 3]);
        let keys = self.split_heads(keys, [0, 2, 3, 1]);
        let values = self.split_heads(values, [0, 2, 1, 3]);
        let scores = self.graph.apply("MatMul", &[&queries, &keys]);
        let scores = self.graph.apply("Add", &[&scores, bias]);
        let weights = self.graph.apply("Softmax", &[&scores]);
        let attended = self.graph.apply("MatMul", &[&weights, &values]);
        let by_position = self.transpose(&attended, &[0, 2, 1, 3]);
        self.graph.reshape(&by_position, &[0, 0, -1])
    }

    /// Repeats the first item along `axis` `count` times, if attention is fused.
    fn aligned(&mut self, value: &str, axis: usize, count: usize) -> String {
        if !self.fuses_attention {
            return value.to_owned();
        }
        let first = self.graph.integers(&vec![0; count]);
        self.graph.apply_with("Gather", &[value, &first], vec![Attribute::integer("axis", axis)])
    }

    /// For one query a row. The fused kernel works on a whole tile of queries anyway, so copies cost it nothing.
    fn attend_one(&mut self, query: &str, [keys, values]: [String; 2], bias: &str) -> String {
        let copies = self.aligned(query, 1, ALIGNMENT);
        let attended = self.attend_padded([&copies, &keys, &values], bias);
        self.aligned(&attended, 1, 1)
    }
}
