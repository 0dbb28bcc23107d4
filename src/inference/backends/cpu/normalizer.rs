//! The operator between two layers: it adds, normalises and quantizes each row while that is in the cache.

use ort::operator::{BoxedKernel, ComputeContext, KernelContext, Operator, OperatorInput, OperatorOutput};
use ort::value::TensorElementType::{Float32, Uint8};

use super::kernels::{add_and_normalize, quantize_signed};
use crate::inference::onnx::session::present;

pub const NORMALIZER: &str = "AddNormalizeQuantize";

/// From states, their change and the norm's weights, to the new states, bytes and `[rows, 1]` scales.
pub struct Normalizer;

impl Operator for Normalizer {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        NORMALIZER
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [Float32; 3].map(OperatorInput::required)
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [Float32, Uint8, Float32].map(OperatorOutput::required)
    }

    fn create_kernel<'attr>(&self, node: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        let epsilon = present(node.get::<f32>("epsilon"))?;
        Ok(Box::new(move |context: &ComputeContext| {
            let states = present(context.input(0)?)?;
            let change = present(context.input(1)?)?;
            let weights = present(context.input(2)?)?;
            let (shape, states) = states.try_extract_tensor::<f32>()?;
            let change = change.try_extract_tensor::<f32>()?.1;
            let weights = weights.try_extract_tensor::<f32>()?.1;

            let mut sums = present(context.output(0, shape.to_vec())?)?;
            let mut bytes = present(context.output(1, shape.to_vec())?)?;
            let mut scales = present(context.output(2, vec![shape[0], 1])?)?;
            let sums = sums.try_extract_tensor_mut::<f32>()?.1;
            let bytes = bytes.try_extract_tensor_mut::<u8>()?.1;
            let mut normalized = vec![0.0; weights.len()];
            for (index, scale) in scales.try_extract_tensor_mut::<f32>()?.1.iter_mut().enumerate() {
                let row = || index * weights.len()..(index + 1) * weights.len();
                add_and_normalize(&states[row()], &change[row()], weights, epsilon, &mut sums[row()], &mut normalized);
                *scale = quantize_signed(&normalized, &mut bytes[row()]);
            }
            Ok(())
        }))
    }
}
