//! The CPU's backend: one set of graphs for a model, and a batch for each worker thread.

mod balance;
mod batch;
mod graph;
mod graph_cache;
pub mod kernels;
mod operators;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ort::session::Session;

use crate::base::error::Result;
use crate::inference::batch::{Backend, Batch};
use crate::inference::graph::{Description, Shape};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, session_builder};
use crate::inference::tensors::Tensors;
use balance::{Balance, sample_sources};
use batch::{CpuBatch, run_encoder};
pub use graph::Arithmetic;
use graph::{Balancing, CpuGraph};
use graph_cache::Graphs;
pub use kernels::product::Kernel;
use operators::attention::SharedCaches;

pub struct CpuBackend {
    /// Kept between batches, since creating a session takes longer than decoding a sentence. Declared first, so that they
    /// are dropped before their weights.
    idle: Mutex<Vec<Sessions>>,
    encoder: Graph,
    decoder: Option<Graph>,
    tensors: Tensors,
    shape: Shape,
    arithmetic: Arithmetic,
    runtime: &'static Runtime,
}

struct Sessions {
    encoder: Session,
    decoder: Option<Session>,
    caches: SharedCaches,
}

fn session(graph: &Graph, caches: &SharedCaches, tensors: &Tensors, runtime: &Runtime) -> Result<Session> {
    graph.shared_session(session_builder(runtime)?.with_operators(operators::all(caches, tensors)?)?)
}

/// Runs the encoder once, with no balances.
fn measure_balances(model: &impl Description, arithmetic: Arithmetic, runtime: &Runtime) -> Result<Vec<Balance>> {
    let shape = model.shape();
    if arithmetic == Arithmetic::Fp32 || !shape.has_layer_norms {
        return Ok(Vec::new());
    }
    let mut graph = CpuGraph::new(shape, arithmetic, Balancing::Measured(Vec::new()));
    model.encoder(&mut graph)?;
    let CpuGraph { graph, balancing: Balancing::Measured(names), .. } = graph else { return Ok(Vec::new()) };
    let (graph, caches) = (Graph::new(graph.finish("encoder"))?, SharedCaches::default());
    let mut encoder = session(&graph, &caches, model.tensors(), runtime)?;
    let outputs = run_encoder(&mut encoder, &caches, &sample_sources(shape.embeddings, shape.longest_source))?;
    names.iter().map(|name| Ok(Balance::of(outputs[name.as_str()].try_extract_tensor()?.1, shape.width))).collect()
}

impl CpuBackend {
    /// `cache` is a folder for quantized graphs, and a key that stands for this model.
    pub fn new(
        model: &impl Description,
        arithmetic: Arithmetic,
        runtime: &'static Runtime,
        cache: Option<(&Path, &str)>,
    ) -> Result<Self> {
        let shape = model.shape();
        let build = || {
            let graph = |balances: Vec<_>| CpuGraph::new(shape, arithmetic, Balancing::Applied(balances.into_iter()));
            let [mut encoder, mut decoder] = [measure_balances(model, arithmetic, runtime)?, Vec::new()].map(graph);
            model.encoder(&mut encoder)?;
            let decoder =
                model.takes_steps().then(|| model.decoder(&mut decoder).map(|()| decoder.graph.finish("decoder")));
            Ok(Graphs { encoder: encoder.graph.finish("encoder"), decoder: decoder.transpose()? })
        };
        let graphs = match (arithmetic, cache) {
            (Arithmetic::Int8(kernel), Some((folder, key))) => {
                graph_cache::read_or_build(folder, &format!("{key}-{kernel:?}").to_lowercase(), build)?
            }
            _ => build()?,
        };
        let (encoder, decoder) = (Graph::new(graphs.encoder)?, graphs.decoder.map(Graph::new).transpose()?);
        Ok(Self {
            idle: Mutex::default(),
            encoder,
            decoder,
            tensors: model.tensors().clone(),
            shape,
            arithmetic,
            runtime,
        })
    }

    fn new_sessions(&self) -> Result<Sessions> {
        let caches = SharedCaches::default();
        let session = |graph: &Graph| session(graph, &caches, &self.tensors, self.runtime);
        Ok(Sessions {
            encoder: session(&self.encoder)?,
            decoder: self.decoder.as_ref().map(session).transpose()?,
            caches,
        })
    }

    fn give_back(&self, sessions: Sessions) {
        sessions.caches.lock().windows.clear();
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(sessions);
    }
}

impl Backend for CpuBackend {
    fn batch(&self) -> Result<Box<dyn Batch + '_>> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Ok(Box::new(CpuBatch::new(self, idle.map_or_else(|| self.new_sessions(), Ok)?)))
    }
}
