//! Makes an ONNX Runtime operator of a function.

use std::sync::Arc;

use ort::operator::{BoxedKernel, ComputeContext, KernelContext, Operator, OperatorInput, OperatorOutput};
use ort::value::{TensorElementType, ValueRef, ValueRefMut};

type Types = &'static [TensorElementType];
type Create = dyn Fn(&KernelContext) -> ort::Result<BoxedKernel<'static>> + Send + Sync;

pub struct OwnOperator {
    name: &'static str,
    inputs: Types,
    outputs: Types,
    create: Box<Create>,
}

/// One run of a node.
pub struct Call<'a> {
    inputs: Vec<ValueRef<'a>>,
    context: &'a ComputeContext,
}

pub fn present<T>(value: Option<T>) -> ort::Result<T> {
    value.ok_or_else(|| ort::Error::new("a node of ours lacks an input, output or attribute"))
}

impl<'a> Call<'a> {
    pub fn input<T: ort::value::PrimitiveTensorElementType>(&self, index: usize) -> ort::Result<&[T]> {
        Ok(self.inputs[index].try_extract_tensor()?.1)
    }

    /// The rows and columns of an input.
    pub fn shape(&self, index: usize) -> [usize; 2] {
        let shape = self.inputs[index].shape();
        [shape[0] as usize, shape[1] as usize]
    }

    pub fn output(&self, index: usize, shape: [usize; 2]) -> ort::Result<ValueRefMut<'a>> {
        present(self.context.output(index, shape)?)
    }
}

impl OwnOperator {
    /// `prepare` reads a node's attributes, and `compute` gets its result at each run.
    pub fn new<Node: Send + 'static>(
        name: &'static str,
        [inputs, outputs]: [Types; 2],
        prepare: impl Fn(&KernelContext) -> ort::Result<Node> + Send + Sync + 'static,
        compute: impl Fn(&Node, &Call) -> ort::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let compute = Arc::new(compute);
        let create = move |attributes: &KernelContext| -> ort::Result<BoxedKernel<'static>> {
            let (node, compute) = (prepare(attributes)?, compute.clone());
            Ok(Box::new(move |context: &ComputeContext| {
                let inputs = (0..inputs.len()).map(|index| present(context.input(index)?));
                compute(&node, &Call { inputs: inputs.collect::<ort::Result<_>>()?, context })
            }))
        };
        Self { name, inputs, outputs, create: Box::new(create) }
    }
}

impl Operator for OwnOperator {
    type Kernel<'attr> = BoxedKernel<'attr>;

    fn name(&self) -> &str {
        self.name
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        self.inputs.iter().copied().map(OperatorInput::required)
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        self.outputs.iter().copied().map(OperatorOutput::required)
    }

    fn create_kernel<'attr>(&self, attributes: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        (self.create)(attributes)
    }
}
