//! Decides whether a GPU can be used by running a small graph on it. A driver that is too old fails only then.

use super::api::{Api, Gpu};
use super::target::{Engine, floats};
use super::turns::TakingTurns;
use super::{cuda, webgpu};
use crate::base::error::{Fault, Result};
use crate::inference::onnx::builder::{Builder, Element};
use crate::inference::onnx::runtime::Runtime;

fn try_out(api: Api, runtime: &'static Runtime) -> Result<()> {
    let engine = Engine { api: Some(api), is_fp16: false, runtime };
    let mut graph = Builder::default();
    let input = graph.input("input", Element::Float);
    let mut result = graph.apply("MatMul", &[&input, &input], Vec::new());
    // On CUDA, only this needs cuDNN.
    if engine.dialect().fuses_attention {
        result = graph.attend([&result, &input, &input], "", 1);
    }
    graph.output(&result, Element::Float);
    let run = || {
        let mut session = engine.session(graph.finish("trial"))?;
        engine.run_and_fetch(&mut session, &[("input", floats(&[1, 8, 8], vec![1.0; 64])?)], &[]).map(drop)
    };
    TakingTurns::new(engine, run).map(drop)
}

/// The GPU, or what is missing and how to get it.
pub fn find(api: Api, runtime: &'static Runtime) -> Result<Gpu, Fault> {
    let (gpu, remedy) = match api {
        Api::Cuda(number) => {
            let cuda::Card { name, memory_bytes, .. } = cuda::find(number, runtime)?;
            (Gpu { api, name, memory_bytes: Some(memory_bytes), is_software: false }, cuda::INSTALL)
        }
        Api::WebGpu => {
            let adapter = webgpu::find(runtime)?;
            (Gpu { api, name: adapter.name, memory_bytes: None, is_software: adapter.is_software }, webgpu::DRIVER)
        }
    };
    let failed = |error| Fault::new(format!("{} does not run on {} ({error})", api.name(), gpu.name), remedy);
    try_out(api, runtime).map_err(failed)?;
    Ok(gpu)
}
