//! What a caller may choose about an extractor.

use std::num::NonZeroUsize;

use crate::base::error::{Error, Result};
use crate::inference::device;
use crate::inference::model_files::STARTER;
use crate::inference::scheduler::Settings;
use crate::inference::t5::gpu::Api;

/// Where the model runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// A real GPU if one is usable, else the CPU.
    #[default]
    Auto,
    /// The processor.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// Any GPU, through Vulkan, Metal or Direct3D.
    WebGpu,
}

/// The arithmetic of the matrix products.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// int8 on the CPU, fp16 on CUDA, fp32 on WebGPU.
    #[default]
    Auto,
    /// On any device.
    Fp32,
    /// On a GPU only.
    Fp16,
    /// On the CPU only.
    Int8,
}

/// The flags of `gner-pipe extract`. Start from `default()`, and set the fields that you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExtractorOptions {
    /// A folder that `train` wrote, or a Hugging Face name. By default, the built-in model.
    pub model: Option<String>,
    /// Where the model runs.
    pub device: Device,
    /// The arithmetic of the matrix products.
    pub precision: Precision,
    /// Leaves out mentions with a lower score, from 0 to below 1. By default, the model's own.
    pub min_score: Option<f64>,
    /// For each call. By default, all cores.
    pub threads: Option<NonZeroUsize>,
    /// The source pieces that a thread or GPU decodes at once.
    pub batch_tokens: Option<NonZeroUsize>,
    /// By default, the column called `text`, `content`, `body` or the like.
    pub text_column: Option<String>,
    /// By default, the column called `id`.
    pub id_column: Option<String>,
    /// Forbids all downloads, as `GNER_PIPE_OFFLINE=1` does too.
    pub offline: bool,
}

impl ExtractorOptions {
    pub(super) fn settings(&self) -> Result<Settings> {
        if let Some(score) = self.min_score.filter(|score| !(0.0..1.0).contains(score)) {
            return Err(Error::invalid("min_score", format!("it is {score}"), "give a number from 0 to below 1"));
        }
        Ok(Settings {
            model: self.model.clone().unwrap_or(STARTER.into()),
            device: match self.device {
                Device::Auto => device::Device::Auto,
                Device::Cpu => device::Device::Cpu,
                Device::Cuda => device::Device::Gpu(Api::Cuda),
                Device::WebGpu => device::Device::Gpu(Api::WebGpu),
            },
            precision: match self.precision {
                Precision::Auto => None,
                Precision::Fp32 => Some(device::Precision::Fp32),
                Precision::Fp16 => Some(device::Precision::Fp16),
                Precision::Int8 => Some(device::Precision::Int8),
            },
            min_score: self.min_score,
            threads: self.threads.map(usize::from),
            batch_pieces: self.batch_tokens.map(usize::from),
            offline: self.offline || is_offline_by_environment(),
        })
    }
}

/// With the words for "no" that the command line takes.
fn is_offline_by_environment() -> bool {
    let value = std::env::var("GNER_PIPE_OFFLINE").unwrap_or_default().to_lowercase();
    !["", "0", "n", "no", "f", "false", "off"].contains(&value.as_str())
}
