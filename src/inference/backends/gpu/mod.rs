//! The backend for GPUs. A batch's windows start together. Weights and caches stay on the device: a step sends what the
//! decoder reads, and gets back the logits.

mod api;
mod batch;
mod cuda;
pub mod cuda_driver;
mod find;
mod footprint;
mod graph;
mod sessions;
mod target;
mod vulkan;
mod webgpu;

use std::sync::{Mutex, PoisonError};

use crate::base::error::Result;
use crate::inference::batch::{Backend, Batch};
use crate::inference::graph::Description;
pub use api::{Api, Gpu, MEMORY_REMEDY, is_out_of_memory};
use batch::GpuBatch;
pub use find::find;
use footprint::Footprint;
pub use footprint::row_pieces;
use graph::GpuGraph;
use sessions::Sessions;
pub use target::Target;

/// For a GPU whose memory is not known.
const USUAL_BATCH_PIECES: usize = 16_384;

pub struct GpuBackend {
    sessions: Mutex<Sessions>,
    api: Option<Api>,
    footprint: Footprint,
    bias_reach: usize,
}

impl GpuBackend {
    pub fn new(model: &impl Description, target: Target) -> Result<Self> {
        let shape = model.shape();
        let [mut encoder, mut decoder, selector] = [(); 3].map(|()| GpuGraph::new(shape, target));
        model.encoder(&mut encoder)?;
        let encoder = encoder.finish("encoder")?;
        let selector = selector.selector(&encoder.caches)?;
        let decoder = model.takes_steps().then(|| model.decoder(&mut decoder).and_then(|()| decoder.finish("decoder")));
        let graphs = [encoder].into_iter().chain(decoder.transpose()?).chain(selector).collect();
        Ok(Self {
            sessions: Mutex::new(Sessions::new(graphs, target)?),
            api: target.api,
            footprint: Footprint::new(shape, target.is_fp16),
            bias_reach: shape.bias_reach,
        })
    }

    /// The batch size that suits the memory that is free now.
    pub fn batch_pieces(&self) -> Result<usize> {
        let Some(Api::Cuda(number)) = self.api else { return Ok(USUAL_BATCH_PIECES) };
        Ok(self.footprint.batch_pieces(cuda_driver::free_bytes(number)?))
    }
}

impl Backend for GpuBackend {
    fn batch(&self) -> Result<Box<dyn Batch + '_>> {
        let sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Box::new(GpuBatch::new(sessions, self.footprint, self.bias_reach)))
    }
}
