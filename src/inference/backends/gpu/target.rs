//! The device and precision that graphs are built for, and the rules for using that device.

use std::sync::{Mutex, PoisonError};

use ort::memory::{Allocator, MemoryInfo};
use ort::session::Session;
use ort::value::Tensor;

use super::api::{Api, MEMORY_REMEDY, is_out_of_memory};
use super::cuda_driver;
use crate::base::error::{Error, Result};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, session_builder};

#[derive(Clone, Copy)]
pub struct Target {
    /// With `None` the CPU runs the GPU's graphs, which is how they are checked without a GPU.
    pub api: Option<Api>,
    pub is_fp16: bool,
    pub runtime: &'static Runtime,
}

impl Target {
    /// The WebGPU plug-in's fused attention (0.4) is wrong from 32 queries on, at least on Mesa's software adapter.
    pub(super) fn fuses_attention(self) -> bool {
        self.api != Some(Api::WebGpu)
    }

    /// Sessions and their tensors are created, run and dropped only in here.
    ///
    /// The WebGPU plug-in records all sessions' commands in one place, with no lock, and crashes if two threads use it at
    /// once (<https://github.com/microsoft/onnxruntime/issues/32561>).
    pub(super) fn in_turn<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        static WEBGPU: Mutex<()> = Mutex::new(());
        if let Some(Api::Cuda(number)) = self.api {
            return cuda_driver::on_device(number, work);
        }
        let _turn = self.api.map(|_| WEBGPU.lock().unwrap_or_else(PoisonError::into_inner));
        work()
    }

    pub(super) fn session(self, graph: &Graph) -> Result<Session> {
        let builder = session_builder(self.runtime)?;
        let builder = if let Some(api) = self.api { api.add_to(builder, self.is_fp16, self.runtime)? } else { builder };
        graph.session(builder).map_err(|error| match is_out_of_memory(&error) {
            true => Error::invalid("GPU", "its memory does not hold the model", MEMORY_REMEDY),
            false => error,
        })
    }

    pub(super) fn memory(self) -> Result<MemoryInfo<'static>> {
        self.api.map_or_else(|| Ok(MemoryInfo::default()), |api| api.memory(self.runtime))
    }

    /// Makes sure that the session's arena has a free block of this size. Left to itself, CUDA's arena adds a block for
    /// each new shape, never joins them, and so only grows.
    pub(super) fn reserve(self, session: &Session, bytes: usize) -> Result<()> {
        if bytes > 0 && matches!(self.api, Some(Api::Cuda(_))) {
            Tensor::<u8>::new(&Allocator::new(session, self.memory()?)?, [bytes])?;
        }
        Ok(())
    }
}
