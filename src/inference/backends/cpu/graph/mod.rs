//! An encoder's operations as ONNX nodes for the CPU, in fp32 or int8.
//!
//! Every tensor is `[positions, width]`, with the batch's sequences end to end and no padding. Only attention needs their
//! boundaries, and it is our own operator.

pub mod heads;

use super::balance::Balance;
use super::kernels::product::{self, Kernel};
use super::kernels::rows::spread;
use super::operators::attention::Form;
use super::operators::quantized::{NORMALIZER, Normalizer, PRODUCT, Quantizer};
use super::operators::vectors::{LOOK_UP, table_attributes};
use crate::inference::graph::{Activation, Attention, Norm, Operations, PIECES, Residual, Shape};
use crate::inference::onnx::builder::{Attribute, Builder, Element, MICROSOFT_DOMAIN, OWN_DOMAIN};
use crate::inference::tensors::Matrix;
use crate::inference::weights::{stacked, stacked_biases, stacked_int8, transposed};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Fp32,
    Int8(Kernel),
}

pub enum Operand {
    Float(String),
    /// Each row has its own scale, so that no sentence's result depends on its batch.
    Bytes {
        values: String,
        scales: String,
        zero: u8,
        kernel: Kernel,
        balance: Option<Balance>,
        is_spread: bool,
    },
}

/// What becomes of the LayerNorms whose results are quantized.
pub enum Balancing {
    /// These outputs of the graph are their results.
    Measured(Vec<String>),
    /// Each takes the next of these, if there is one.
    Applied(std::vec::IntoIter<Balance>),
}

pub struct CpuGraph {
    pub graph: Builder,
    pub balancing: Balancing,
    shape: Shape,
    arithmetic: Arithmetic,
    cross_attention: Form,
}

impl CpuGraph {
    pub fn new(shape: Shape, arithmetic: Arithmetic, balancing: Balancing) -> Self {
        Self { graph: Builder::default(), balancing, shape, arithmetic, cross_attention: Form::Cross }
    }

    /// One of our operators with one output. It takes `values`, and then these inputs of integers.
    fn own(&mut self, operator: &str, values: &[&str], inputs: &[&str], attributes: Vec<Attribute>) -> String {
        inputs.iter().for_each(|input| drop(self.graph.input(input, Element::Int32)));
        let [output] = self.graph.node(OWN_DOMAIN, operator, &[values, inputs].concat(), attributes);
        output
    }

    fn quantized(&mut self, value: &str, quantizer: Quantizer, kernel: Kernel) -> Operand {
        let [values, scales] = self.graph.node(OWN_DOMAIN, quantizer.name(), &[value], Vec::new());
        Operand::Bytes {
            values,
            scales,
            zero: quantizer.zero(),
            kernel,
            balance: None,
            is_spread: quantizer == Quantizer::Spread,
        }
    }

    fn with_biases(&mut self, product: String, biases: Option<Vec<f32>>) -> String {
        let Some(biases) = biases.map(|biases| self.graph.vector(biases)) else { return product };
        self.graph.apply("Add", &[&product, &biases])
    }

    /// One matrix multiplication for all `layers`, whose outputs lie side by side.
    fn multiply(&mut self, input: &Operand, layers: &[Matrix]) -> String {
        let shape @ [inputs, outputs] = [layers[0].columns, layers.len() * layers[0].rows];
        let mut biases = stacked_biases(layers);
        let (values, scales, zero, kernel, balance, is_spread) = match input {
            Operand::Float(input) => {
                let weight = self.graph.constant(&shape, transposed(&stacked(layers), inputs));
                let product = self.graph.apply("MatMul", &[input, &weight]);
                return self.with_biases(product, biases);
            }
            Operand::Bytes { values, scales, zero, kernel, balance, is_spread } => {
                (values, scales, *zero, kernel, balance, *is_spread)
            }
        };
        let (bytes, weight_scales) = match stacked_int8(layers) {
            Some(stored) if balance.is_none() && !is_spread && product::is_within_budget(&stored.0, inputs) => stored,
            _ => {
                let mut weights = stacked(layers);
                if let Some(balance) = balance {
                    balance.make_up(&mut weights, biases.get_or_insert_with(|| vec![0.0; outputs]));
                }
                if is_spread {
                    weights.chunks_mut(inputs).for_each(spread);
                }
                product::quantize(&weights, inputs)
            }
        };
        let weight_scales = self.graph.vector(weight_scales);
        if kernel.for_shape(inputs, outputs) == Kernel::Own {
            let weight = self.graph.constant(&shape, product::pack(&bytes, inputs));
            let offsets = self.graph.vector(product::offsets(&bytes, inputs, zero));
            let biases = self.graph.vector(biases.unwrap_or_else(|| vec![0.0; outputs]));
            return self.own(PRODUCT, &[values, &weight, scales, &weight_scales, &offsets, &biases], &[], Vec::new());
        }
        let weight = self.graph.constant(&shape, transposed(&bytes, inputs));
        let zero = self.graph.vector(vec![zero]);
        let inputs = [values, &weight, scales, &weight_scales, &zero].map(String::as_str);
        // Its own input for biases is added before the rows' scales are applied.
        let [product] = self.graph.node(MICROSOFT_DOMAIN, "MatMulIntegerToFloat", &inputs, Vec::new());
        self.with_biases(product, biases)
    }
}

impl Operations for CpuGraph {
    type Operand = Operand;

    fn graph(&mut self) -> &mut Builder {
        &mut self.graph
    }

    fn embed(&mut self, table: &Matrix) -> String {
        self.own(LOOK_UP, &[], &[PIECES], table_attributes(table))
    }

    fn normalize(&mut self, stream: &mut Residual, norm: Norm) -> String {
        norm.apply(&mut self.graph, stream)
    }

    fn normalized_operand(&mut self, stream: &mut Residual, norm: Norm) -> Operand {
        let (Arithmetic::Int8(kernel), Some(change)) = (self.arithmetic, stream.change.clone()) else {
            let normalized = self.normalize(stream, norm);
            return self.operand(normalized);
        };
        let balance = match &mut self.balancing {
            _ if norm.biases.is_none() => None,
            Balancing::Applied(balances) => balances.next(),
            Balancing::Measured(outputs) => {
                let normalized = norm.apply(&mut self.graph, stream);
                self.graph.output(&normalized, Element::Float);
                outputs.push(normalized.clone());
                return self.operand(normalized);
            }
        };
        let is_spread = self.shape.has_spikes;
        let attributes = Normalizer::attributes(&norm, balance.as_ref(), is_spread);
        let biases = self.graph.vector(norm.biases.unwrap_or_else(|| vec![0.0; norm.weights.len()]));
        let weights = self.graph.vector(norm.weights);
        let [states, values, scales] =
            self.graph.node(OWN_DOMAIN, NORMALIZER, &[&stream.states, &change, &weights, &biases], attributes);
        *stream = Residual::new(states);
        Operand::Bytes { values, scales, zero: Quantizer::Signed.zero(), kernel, balance, is_spread }
    }

    fn activated_operand(&mut self, value: String, activation: Activation) -> Operand {
        match (self.arithmetic, activation) {
            (Arithmetic::Fp32, _) => Operand::Float(activation.apply(&mut self.graph, &value)),
            (Arithmetic::Int8(kernel), Activation::Relu) => self.quantized(&value, Quantizer::Rectified, kernel),
            // The two forms of GELU differ by a tenth of the finest step.
            (Arithmetic::Int8(kernel), _) => self.quantized(&value, Quantizer::Gelu, kernel),
        }
    }

    fn operand(&mut self, value: String) -> Operand {
        match self.arithmetic {
            Arithmetic::Fp32 => Operand::Float(value),
            Arithmetic::Int8(kernel) if self.shape.has_spikes => self.quantized(&value, Quantizer::Spread, kernel),
            Arithmetic::Int8(kernel) => self.quantized(&value, Quantizer::Signed, kernel),
        }
    }

    fn linear(&mut self, input: &Operand, weights: Matrix) -> String {
        self.multiply(input, &[weights])
    }

    fn attend(&mut self, input: &Operand, projections: &[Matrix], attention: Attention) -> Operand {
        let (form, layer, bias) = match attention {
            Attention::Source(bias, _) => (Form::Source, 0, Some(bias)),
            Attention::Target(layer, bias) => (Form::Target, layer, Some(bias)),
            Attention::Cross(layer) => (self.cross_attention, layer, None),
        };
        let projected = self.multiply(input, projections);
        let mut attributes = Form::attributes(layer, bias);
        if let Attention::Source(_, Some(rotation)) = attention {
            attributes.extend(Form::rotation_attributes(rotation, self.shape.head_width));
        }
        let attended = self.own(form.name(), &[&projected], &[], attributes);
        self.operand(attended)
    }

    fn gather_operand(&mut self, operand: Operand, places: &str) -> Operand {
        match operand {
            Operand::Float(values) => Operand::Float(self.gather(&values, places)),
            Operand::Bytes { values, scales, zero, kernel, balance, is_spread } => {
                let [values, scales] = [values, scales].map(|rows| self.graph.gather(&rows, places));
                Operand::Bytes { values, scales, zero, kernel, balance, is_spread }
            }
        }
    }
}
