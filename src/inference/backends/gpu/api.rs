//! The interfaces through which ONNX Runtime reaches a GPU.

use ort::logging::LogLevel;
use ort::memory::MemoryInfo;
use ort::session::builder::SessionBuilder;

use super::{cuda, cuda_driver, vulkan, webgpu};
use crate::base::error::{Error, Result};
use crate::inference::onnx::runtime::Runtime;

pub const MEMORY_REMEDY: &str = "free some, or use --device cpu";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    /// With the GPU's number.
    Cuda(u32),
    WebGpu,
}

/// A GPU that ONNX Runtime can use.
#[derive(Debug, Clone)]
pub struct Gpu {
    pub api: Api,
    pub name: String,
    /// It runs on the CPU, far more slowly than the CPU's own path.
    pub is_software: bool,
}

impl Api {
    /// As `--device` takes it.
    pub fn name(self) -> String {
        match self {
            Api::Cuda(0) => "cuda".into(),
            Api::Cuda(number) => format!("cuda:{number}"),
            Api::WebGpu => "webgpu".into(),
        }
    }

    /// False only if there is surely no such GPU. It is quicker than `find`.
    pub fn may_have_hardware(self) -> bool {
        match self {
            Api::Cuda(number) => cuda_driver::card(number).is_ok(),
            Api::WebGpu => vulkan::adapters().is_none_or(|adapters| adapters.iter().any(|it| !it.is_software)),
        }
    }

    pub(super) fn add_to(self, builder: SessionBuilder, is_fp16: bool, runtime: &Runtime) -> Result<SessionBuilder> {
        let builder = match self {
            Api::Cuda(number) => cuda::add_to(builder, number, is_fp16)?,
            Api::WebGpu => webgpu::add_to(builder, runtime)?,
        };
        // An operator that the device lacks must be an error, not a slow detour through the CPU.
        let builder = builder.with_disable_cpu_fallback()?;
        // Errors are returned anyway, and logging them would alarm users when we recover from a lack of memory.
        Ok(builder.with_log_level(LogLevel::Fatal)?)
    }

    pub(super) fn memory(self, runtime: &Runtime) -> Result<MemoryInfo<'static>> {
        match self {
            Api::Cuda(number) => cuda::memory(number),
            Api::WebGpu => webgpu::memory(runtime),
        }
    }
}

/// ONNX Runtime has no error code for it, so this matches the messages of its allocator, CUDA and Dawn.
pub fn is_out_of_memory(error: &Error) -> bool {
    const SIGNS: [&str; 8] = [
        "out of memory",
        "out_of_device_memory",
        "failed to allocate",
        "alloc_failed",
        "is smaller than requested bytes",
        "exceeds the max buffer size",
        "maximum storage buffer binding size",
        "[invalid buffer",
    ];
    matches!(error, Error::Engine { message, .. } if SIGNS.iter().any(|sign| message.to_lowercase().contains(sign)))
}
