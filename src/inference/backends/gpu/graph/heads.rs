//! The heads' operations as padded ONNX graphs.

use super::{Built, GpuGraph, QUERY_SLOTS, SLOT_QUERIES, SOURCE, TARGET, cache_names};
use crate::base::error::Result;
use crate::inference::graph::{CHOICE_PIECES, CHOICE_ROWS, HeadOperations, Kept, Operations, Residual};
use crate::inference::onnx::builder::Element;
use crate::inference::tensors::Matrix;
use crate::inference::weights::transposed;

/// `[rows, labels, pieces]`: the weights that give the mean of each label's pieces.
pub const LABEL_WEIGHTS: &str = "label_weights";
/// `[queries, n]`: the words that a query reads, counted through all rows' padded words.
pub const PART_WORDS: &str = "part_words";
/// `[queries, QUERY_PARTS, n]`: each part as a weighted sum of those words.
pub const PART_WEIGHTS: &str = "part_weights";
/// A zero for each position that the target's caches have room for.
pub const TARGET_ROOM: &str = "target_room";
pub const KEPT_ROWS: &str = "kept_rows";
/// `[kept rows, room]`: where each position of the target's new caches comes from, counted through all old rows.
pub const KEPT_PLACES: &str = "kept_places";

impl GpuGraph {
    /// The graph that keeps some rows of these caches, and can give the target's more room. `None` without a target.
    pub fn selector(mut self, caches: &[String]) -> Result<Option<Built>> {
        if !caches.iter().any(|name| name.starts_with(TARGET)) {
            return Ok(None);
        }
        for name in caches {
            self.graph.input(name, self.working);
            let kept = match name.starts_with(TARGET) {
                true => self.gather(name, KEPT_PLACES),
                false => self.graph.gather(name, KEPT_ROWS),
            };
            self.write_cache(name, &kept, self.working);
        }
        self.finish("selector").map(Some)
    }
}

impl HeadOperations for GpuGraph {
    fn keep_source(&mut self, encoded: &str, projections: &[Vec<Matrix>]) {
        let encoded = self.narrow(encoded.into());
        for (layer, both) in projections.iter().enumerate() {
            for (name, projection) in cache_names(SOURCE, layer).iter().zip(both.chunks(1)) {
                let projected = self.multiply(&encoded, projection);
                self.write_cache(name, &projected, self.working);
            }
        }
    }

    fn keep(&mut self, kind: Kept, vectors: &str) {
        self.write_cache(kind.name(), vectors, Element::Float);
    }

    fn label_vectors(&mut self, pieces: &str, epsilon: f32) -> String {
        let weights = self.graph.input(LABEL_WEIGHTS, Element::Float);
        let means = self.graph.apply("MatMul", &[&weights, pieces]);
        self.graph.rms_normalize(&means, vec![1.0; self.shape.width], epsilon)
    }

    fn score(&mut self, vectors: &str, weights: Vec<f32>) -> String {
        let width = self.shape.width;
        let weights = self.graph.constant(&[width, weights.len() / width], transposed(&weights, width));
        self.graph.apply("MatMul", &[vectors, &weights])
    }

    fn query_parts(&mut self) -> String {
        let words = Kept::Words.read(&mut self.graph);
        let words = self.gather(&words, PART_WORDS);
        let weights = self.graph.input(PART_WEIGHTS, Element::Float);
        let parts = self.graph.apply("MatMul", &[&weights, &words]);
        self.graph.reshape(&parts, &[0, -1])
    }

    fn compare(&mut self, queries: &str, kind: Kept) -> String {
        let vectors = kind.read(&mut self.graph);
        let queries = self.graph.gather(queries, SLOT_QUERIES);
        let columns = self.transpose(&vectors, &[0, 2, 1]);
        let products = self.graph.apply("MatMul", &[&queries, &columns]);
        self.gather(&products, QUERY_SLOTS)
    }

    fn begin_target(&mut self) {
        for (name, source) in self.caches.clone() {
            let Some(rest) = name.strip_prefix(SOURCE) else { continue };
            // Positions that are not written yet are masked, so any finite values will do.
            let target = self.graph.gather_along(1, &source, TARGET_ROOM);
            self.write_cache(&format!("{TARGET}{rest}"), &target, self.working);
        }
    }

    /// A step reads only one.
    fn keep_last_pieces(&mut self, _: &mut Residual) {}

    fn score_choices(&mut self, states: &str, table: &Matrix, scale: f32) -> String {
        let states = self.gather(states, CHOICE_ROWS);
        let weights = self.look_up(table, CHOICE_PIECES);
        let products = self.graph.apply("Mul", &[&states, &weights]);
        self.score(&products, vec![scale; self.shape.width])
    }
}
