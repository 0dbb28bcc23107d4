//! Decides whether a GPU can be used by running a small graph on it. A driver that is too old fails only then.

use super::api::{Api, Gpu};
use super::target::Target;
use super::{cuda, webgpu};
use crate::base::error::{Fault, Result};
use crate::inference::onnx::builder::{Builder, Element};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, floats};

fn try_out(api: Api, runtime: &'static Runtime) -> Result<()> {
    let target = Target { api: Some(api), is_fp16: false, runtime };
    let mut graph = Builder::default();
    let input = graph.input("input", Element::Float);
    let mut result = graph.apply("MatMul", &[&input, &input]);
    if target.fuses_attention() {
        result = graph.attend([&result, &input, &input], "", 1);
    }
    graph.output(&result, Element::Float);
    let graph = Graph::new(graph.finish("trial"))?;
    target.in_turn(|| {
        target.session(&graph)?.run(ort::inputs![floats(&[1, 8, 8], vec![1.0; 64])?])?;
        Ok(())
    })
}

/// The GPU, or what is missing and how to get it.
pub fn find(api: Api, runtime: &'static Runtime) -> Result<Gpu, Fault> {
    let (gpu, remedy) = match api {
        Api::Cuda(number) => (Gpu { api, name: cuda::find(number, runtime)?.name, is_software: false }, cuda::INSTALL),
        Api::WebGpu => {
            let adapter = webgpu::find(runtime)?;
            (Gpu { api, name: adapter.name, is_software: adapter.is_software }, webgpu::DRIVER)
        }
    };
    let failed = |error| Fault::new(format!("{} does not run on {} ({error})", api.name(), gpu.name), remedy);
    try_out(api, runtime).map_err(failed)?;
    Ok(gpu)
}
