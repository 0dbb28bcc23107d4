//! An encoder's operations as padded ONNX graphs, made of the operators that both CUDA and WebGPU have.
//!
//! In fp16, whatever can overflow stays in fp32: the residual stream, its normalisation, and every operand that is not
//! normalised, such as T5's hidden states and all that makes logits.

mod attention;
pub mod heads;

use std::collections::HashMap;

use half::f16;

use super::target::Target;
use crate::base::error::Result;
use crate::inference::graph::{Activation, Attention, Norm, Operations, PIECES, Residual, Shape};
use crate::inference::onnx::builder::{Attribute, Builder, Element};
use crate::inference::onnx::session::Graph;
use crate::inference::tensors::Matrix;
use crate::inference::weights::{stacked, stacked_biases, transposed};

pub const IS_PADDING: &str = "is_padding";
/// `[queries, keys]`. The index after the last real one masks a position.
pub const BIAS_INDEXES: &str = "bias_indexes";
/// `[rows, 1, 2]`: each row's index, and the position of the target that a step writes.
pub const WRITTEN_PLACES: &str = "written_places";
/// `[rows, slots]`: the query in each slot, or any query in an unused one.
pub const SLOT_QUERIES: &str = "slot_queries";
/// The slot of each query, counted through all rows.
pub const QUERY_SLOTS: &str = "query_slots";
/// A zero for each of a row's slots.
pub const SLOTS: &str = "slots";
/// With a bias, CUDA's attention is one kernel only if the numbers of queries and keys are multiples of this.
const ALIGNMENT: usize = 8;
/// The names of caches of keys and values begin with these.
const SOURCE: &str = "source";
const TARGET: &str = "target";

pub fn padded_length(pieces: usize) -> usize {
    pieces.next_multiple_of(ALIGNMENT)
}

/// The names of a layer's caches of keys and of values, which are `[rows, positions, inner]`.
fn cache_names(side: &str, layer: usize) -> [String; 2] {
    ["keys", "values"].map(|part| format!("{side}_{part}_{layer}"))
}

pub struct Built {
    pub graph: Graph,
    /// The caches that its first outputs are.
    pub caches: Vec<String>,
}

pub struct Operand(String, Element);

pub struct GpuGraph {
    graph: Builder,
    shape: Shape,
    /// The type of most matrix multiplications, and of the keys and values.
    working: Element,
    fuses_attention: bool,
    /// If not, its states are one flat list of queries.
    reads_pieces: bool,
    /// Each cache that it writes, with its value.
    caches: Vec<(String, String)>,
    shared: HashMap<String, String>,
}

impl GpuGraph {
    pub fn new(shape: Shape, target: Target) -> Self {
        Self {
            graph: Builder::default(),
            shape,
            working: if target.is_fp16 { Element::Half } else { Element::Float },
            fuses_attention: target.fuses_attention(),
            reads_pieces: false,
            caches: Vec::new(),
            shared: HashMap::new(),
        }
    }

    pub fn finish(self, name: &str) -> Result<Built> {
        let caches = self.caches.into_iter().map(|(name, _)| name).collect();
        Ok(Built { graph: Graph::new(self.graph.finish(name))?, caches })
    }

    /// A value that is made only the first time that this key is asked for.
    fn shared(&mut self, key: &str, make: impl FnOnce(&mut Self) -> String) -> String {
        if !self.shared.contains_key(key) {
            let value = make(self);
            self.shared.insert(key.into(), value);
        }
        self.shared[key].clone()
    }

    fn write_cache(&mut self, name: &str, value: &str, element: Element) {
        self.graph.output(value, element);
        self.caches.push((name.into(), value.into()));
    }

    fn constant(&mut self, shape: &[usize], values: Vec<f32>, element: Element) -> String {
        match element {
            Element::Half => self.graph.constant(shape, values.into_iter().map(f16::from_f32).collect()),
            _ => self.graph.constant(shape, values),
        }
    }

    fn cast(&mut self, Operand(value, from): Operand, to: Element) -> String {
        if from == to {
            return value;
        }
        self.graph.apply_with("Cast", &[&value], vec![Attribute::integer("to", to as usize)])
    }

    fn narrow(&mut self, value: String) -> Operand {
        Operand(self.cast(Operand(value, Element::Float), self.working), self.working)
    }

    /// The table's rows that the input `pieces` picks.
    fn look_up(&mut self, table: &Matrix, pieces: &str) -> String {
        let table =
            self.shared(&table.name, |it| it.constant(&[table.rows, table.columns], table.to_vec(), it.working));
        let rows = self.graph.gather(&table, pieces);
        self.cast(Operand(rows, self.working), Element::Float)
    }

    /// One matrix multiplication for all `layers`, whose outputs lie side by side, in the input's type.
    fn multiply(&mut self, Operand(input, element): &Operand, layers: &[Matrix]) -> String {
        let shape = [layers[0].columns, layers.len() * layers[0].rows];
        let weights = self.constant(&shape, transposed(&stacked(layers), shape[0]), *element);
        let product = self.graph.apply("MatMul", &[input, &weights]);
        let Some(biases) = stacked_biases(layers) else { return product };
        let biases = self.constant(&shape[1..], biases, *element);
        self.graph.apply("Add", &[&product, &biases])
    }
}

impl Operations for GpuGraph {
    type Operand = Operand;

    fn graph(&mut self) -> &mut Builder {
        &mut self.graph
    }

    fn embed(&mut self, table: &Matrix) -> String {
        self.reads_pieces = true;
        self.look_up(table, PIECES)
    }

    fn normalize(&mut self, stream: &mut Residual, norm: Norm) -> String {
        let Some(change) = stream.change.take() else { return norm.apply(&mut self.graph, stream) };
        let Norm { weights, biases, epsilon, replaces_states } = norm;
        let (normalized, sum) = self.graph.add_and_normalize([&stream.states, &change], weights, biases, epsilon);
        stream.states = if replaces_states { normalized.clone() } else { sum };
        normalized
    }

    fn normalized_operand(&mut self, stream: &mut Residual, norm: Norm) -> Operand {
        let normalized = self.normalize(stream, norm);
        self.narrow(normalized)
    }

    fn activated_operand(&mut self, value: String, activation: Activation) -> Operand {
        let activated = activation.apply(&mut self.graph, &value);
        // T5's hidden states overflow fp16. BERT's do not, since its stream is normalised in every layer.
        if activation == Activation::Relu { self.operand(activated) } else { self.narrow(activated) }
    }

    fn operand(&mut self, value: String) -> Operand {
        Operand(value, Element::Float)
    }

    fn linear(&mut self, input: &Operand, weights: Matrix) -> String {
        let product = self.multiply(input, &[weights]);
        self.cast(Operand(product, input.1), Element::Float)
    }

    fn attend(&mut self, input: &Operand, projections: &[Matrix], attention: Attention) -> Operand {
        let projected = Operand(self.multiply(input, projections), input.1);
        let projected = self.cast(projected, self.working);
        let attended = match attention {
            Attention::Source(bias, rotation) => self.source_attention(&projected, bias, rotation),
            Attention::Target(layer, bias) => self.target_attention(&projected, layer, bias),
            Attention::Cross(layer) => self.cross_attention(&projected, layer),
        };
        Operand(attended, self.working)
    }

    fn gather_operand(&mut self, Operand(values, element): Operand, places: &str) -> Operand {
        Operand(self.gather(&values, places), element)
    }
}
