//! An encoder's operations as ONNX nodes for the CPU, in fp32 or int8.
//!
//! Every tensor is `[positions, width]`, with the batch's sequences end to end and no padding. Only attention needs their
//! boundaries, and it is our own operator.

pub mod heads;

use super::kernels::product::{self, Kernel};
use super::operators::attention::Form;
use super::operators::quantized::{NORMALIZER, PRODUCT, Quantizer};
use super::operators::vectors::{LOOK_UP, table_attributes};
use crate::inference::graph::{Attention, Norm, Operations, PIECES, Residual, Shape};
use crate::inference::onnx::builder::{Attribute, Builder, Element, MICROSOFT_DOMAIN, OWN_DOMAIN};
use crate::inference::tensors::Matrix;
use crate::inference::weights::{stacked, stacked_int8, transposed};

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
    },
}

pub struct CpuGraph {
    pub graph: Builder,
    shape: Shape,
    arithmetic: Arithmetic,
    cross_attention: Form,
}

impl CpuGraph {
    pub fn new(shape: Shape, arithmetic: Arithmetic) -> Self {
        Self { graph: Builder::default(), shape, arithmetic, cross_attention: Form::Cross }
    }

    /// One of our operators with one output. It takes `values`, and then these inputs of integers.
    fn own(&mut self, operator: &str, values: &[&str], inputs: &[&str], attributes: Vec<Attribute>) -> String {
        inputs.iter().for_each(|input| drop(self.graph.input(input, Element::Int32)));
        let [output] = self.graph.node(OWN_DOMAIN, operator, &[values, inputs].concat(), attributes);
        output
    }

    fn quantized(&mut self, value: &str, quantizer: Quantizer, kernel: Kernel) -> Operand {
        let [values, scales] = self.graph.node(OWN_DOMAIN, quantizer.name(), &[value], Vec::new());
        Operand::Bytes { values, scales, zero: quantizer.zero(), kernel }
    }

    /// One matrix multiplication for all `layers`, whose outputs lie side by side.
    fn multiply(&mut self, input: &Operand, layers: &[Matrix]) -> String {
        let shape @ [inputs, outputs] = [layers[0].columns, layers.len() * layers[0].rows];
        let (values, scales, zero, kernel) = match input {
            Operand::Float(input) => {
                let weight = self.graph.constant(&shape, transposed(&stacked(layers), inputs));
                return self.graph.apply("MatMul", &[input, &weight]);
            }
            Operand::Bytes { values, scales, zero, kernel } => (values, scales, *zero, kernel),
        };
        let (bytes, weight_scales) = match stacked_int8(layers) {
            Some(stored) if product::is_within_budget(&stored.0, inputs) => stored,
            _ => product::quantize(&stacked(layers), inputs),
        };
        let (domain, operator, weight, zero) = match kernel.for_shape(inputs, outputs) {
            Kernel::Own => {
                let offsets = self.graph.constant(&[outputs], product::offsets(&bytes, inputs, zero));
                (OWN_DOMAIN, PRODUCT, product::pack(&bytes, inputs), offsets)
            }
            Kernel::Runtime => {
                let zero = self.graph.constant(&[1], vec![zero]);
                (MICROSOFT_DOMAIN, "MatMulIntegerToFloat", transposed(&bytes, inputs), zero)
            }
        };
        let weight = self.graph.constant(&shape, weight);
        let weight_scales = self.graph.constant(&[outputs], weight_scales);
        let inputs = [values, &weight, scales, &weight_scales, &zero].map(String::as_str);
        let [product] = self.graph.node(domain, operator, &inputs, Vec::new());
        product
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

    fn normalize(&mut self, stream: &mut Residual, Norm { weights, epsilon }: Norm) -> String {
        let states = stream.settled(&mut self.graph);
        self.graph.rms_normalize(&states, weights, epsilon)
    }

    fn normalized_operand(&mut self, stream: &mut Residual, norm: Norm) -> Operand {
        let (Arithmetic::Int8(kernel), Some(change)) = (self.arithmetic, &stream.change) else {
            let normalized = self.normalize(stream, norm);
            return self.operand(normalized);
        };
        let weights = self.graph.constant(&[norm.weights.len()], norm.weights);
        let epsilon = vec![Attribute::float("epsilon", norm.epsilon)];
        let [sum, values, scales] =
            self.graph.node(OWN_DOMAIN, NORMALIZER, &[&stream.states, change, &weights], epsilon);
        *stream = Residual::new(sum);
        Operand::Bytes { values, scales, zero: Quantizer::Signed.zero(), kernel }
    }

    fn rectified_operand(&mut self, value: String) -> Operand {
        match self.arithmetic {
            Arithmetic::Fp32 => Operand::Float(self.graph.apply("Relu", &[&value])),
            Arithmetic::Int8(kernel) => self.quantized(&value, Quantizer::Rectified, kernel),
        }
    }

    fn operand(&mut self, value: String) -> Operand {
        match self.arithmetic {
            Arithmetic::Fp32 => Operand::Float(value),
            Arithmetic::Int8(kernel) => self.quantized(&value, Quantizer::Signed, kernel),
        }
    }

    fn linear(&mut self, input: &Operand, weights: Matrix) -> String {
        self.multiply(input, &[weights])
    }

    fn attend(&mut self, input: &Operand, projections: &[Matrix], attention: Attention) -> Operand {
        let (form, layer, bias) = match attention {
            Attention::Source(bias) => (Form::Source, 0, Some(bias)),
            Attention::Target(layer, bias) => (Form::Target, layer, Some(bias)),
            Attention::Cross(layer) => (self.cross_attention, layer, None),
        };
        let projected = self.multiply(input, projections);
        let attended = self.own(form.name(), &[&projected], &[], Form::attributes(layer, bias));
        self.operand(attended)
    }
}
