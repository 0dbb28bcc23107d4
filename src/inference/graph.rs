//! The residual stream of a graph that is being built.

use crate::inference::onnx::builder::Builder;

/// A layer's change waits for the next normalisation, whose kernel adds it too.
pub struct Residual {
    pub states: String,
    pub change: Option<String>,
}

impl Residual {
    pub fn new(states: String) -> Self {
        Self { states, change: None }
    }

    /// The states, with the last change added.
    pub fn settled(&mut self, graph: &mut Builder) -> String {
        if let Some(change) = self.change.take() {
            self.states = graph.apply("Add", &[&self.states, &change], Vec::new());
        }
        self.states.clone()
    }
}
