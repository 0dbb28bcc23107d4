//! Our ONNX Runtime operators.

pub mod attention;
mod operator;
pub mod quantized;
pub mod vectors;

use ort::operator::OperatorDomain;

use crate::inference::onnx::builder::OWN_DOMAIN;
use crate::inference::tensors::Tensors;

pub fn all(caches: &attention::SharedCaches, tensors: &Tensors) -> ort::Result<OperatorDomain> {
    let operators = attention::operators(caches).into_iter().chain(quantized::operators());
    operators.chain(vectors::operators(tensors)).try_fold(OperatorDomain::new(OWN_DOMAIN)?, OperatorDomain::add)
}
