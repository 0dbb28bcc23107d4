//! The heads' operations as ONNX nodes for the CPU.

use super::CpuGraph;
use crate::inference::backends::cpu::operators::attention::Form;
use crate::inference::backends::cpu::operators::vectors::{
    CHOICE_PRODUCTS, MEANS, PRODUCTS, WINDOW_PRODUCTS, table_attributes,
};
use crate::inference::batch::QUERY_PARTS;
use crate::inference::graph::{CHOICE_PIECES, CHOICE_ROWS, HeadOperations, Kept, Operations, Residual};
use crate::inference::onnx::builder::{Attribute, Element};
use crate::inference::tensors::Matrix;

pub const LAST_POSITIONS: &str = "last_positions";
/// The vectors that each mean is of, and where each mean's begin among them.
pub const MEMBERS: &str = "members";
pub const MEMBER_BOUNDARIES: &str = "member_boundaries";

/// The input with the start and the end of each query's vectors.
pub fn extents_name(kind: Kept) -> String {
    format!("{}_extents", kind.name())
}

impl HeadOperations for CpuGraph {
    fn keep_source(&mut self, encoded: &str, projections: &[Vec<Matrix>]) {
        let encoded = self.operand(encoded.into());
        for layer in projections {
            let keys_and_values = self.multiply(&encoded, layer);
            self.graph.output(&keys_and_values, Element::Float);
        }
    }

    fn keep(&mut self, kind: Kept, vectors: &str) {
        self.graph.output_as(kind.name(), vectors);
    }

    fn label_vectors(&mut self, pieces: &str, epsilon: f32) -> String {
        self.own(MEANS, &[pieces], &[MEMBERS, MEMBER_BOUNDARIES], vec![Attribute::float("epsilon", epsilon)])
    }

    fn score(&mut self, vectors: &str, weights: Vec<f32>) -> String {
        let weights = self.graph.constant(&[weights.len() / self.shape.width, self.shape.width], weights);
        self.own(PRODUCTS, &[vectors, &weights], &[], Vec::new())
    }

    fn query_parts(&mut self) -> String {
        let words = Kept::Words.read(&mut self.graph);
        let means = self.own(MEANS, &[&words], &[MEMBERS, MEMBER_BOUNDARIES], Vec::new());
        self.graph.reshape(&means, &[-1, (QUERY_PARTS * self.shape.width) as i64])
    }

    fn compare(&mut self, queries: &str, kind: Kept) -> String {
        let vectors = kind.read(&mut self.graph);
        self.own(WINDOW_PRODUCTS, &[queries, &vectors], &[&extents_name(kind)], Vec::new())
    }

    /// The attention operator makes room as it goes.
    fn begin_target(&mut self) {}

    fn keep_last_pieces(&mut self, stream: &mut Residual) {
        let states = stream.settled(&mut self.graph);
        *stream = Residual::new(self.graph.gather(&states, LAST_POSITIONS));
        self.cross_attention = Form::CrossOfLast;
    }

    fn score_choices(&mut self, states: &str, table: &Matrix, scale: f32) -> String {
        let mut attributes = table_attributes(table);
        attributes.push(Attribute::float("scale", scale));
        self.own(CHOICE_PRODUCTS, &[states], &[CHOICE_ROWS, CHOICE_PIECES], attributes)
    }
}
