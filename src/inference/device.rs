//! Where a model runs, and in which precision.

use std::fmt;

use super::onnx::runtime::Runtime;
use super::t5::gpu::{Api, Gpu};
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Device {
    Auto,
    Cpu,
    Gpu(Api),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Fp32,
    Fp16,
    Int8,
}

#[derive(Debug, Clone)]
pub struct Placement {
    /// `None` is the CPU.
    pub gpu: Option<Gpu>,
    pub precision: Precision,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Precision::Fp32 => "fp32",
            Precision::Fp16 => "fp16",
            Precision::Int8 => "int8",
        }
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.gpu {
            Some(gpu) => write!(out, "{} ({}) in {}", gpu.api.name(), gpu.name, self.precision.name()),
            None => write!(out, "cpu in {}", self.precision.name()),
        }
    }
}

fn real_gpu(runtime: &Runtime, progress: &dyn Progress) -> Option<Gpu> {
    [Api::Cuda, Api::WebGpu].into_iter().filter(|api| api.may_have_hardware()).find_map(|api| match api.find(runtime) {
        Ok(gpu) => Some(gpu).filter(|gpu| !gpu.is_software),
        // Every laptop has something that WebGPU could use, but an idle NVIDIA card is worth a line.
        Err(fault) => {
            if api == Api::Cuda {
                progress.note(&fault.at("a GPU is not used").to_string());
            }
            None
        }
    })
}

impl Placement {
    /// With no `precision`, the device's own.
    pub fn choose(
        device: Device,
        precision: Option<Precision>,
        runtime: &Runtime,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let gpu = match (device, precision) {
            (Device::Gpu(api), Some(Precision::Int8)) => {
                let problem = format!("{} has no int8", api.name());
                return Err(Error::invalid("--precision int8", problem, "choose fp16 or fp32, or --device cpu"));
            }
            (Device::Gpu(api), _) => {
                Some(api.find(runtime).map_err(|fault| fault.at(format!("--device {}", api.name())))?)
            }
            (Device::Cpu, _) | (Device::Auto, Some(Precision::Int8)) => None,
            (Device::Auto, _) => real_gpu(runtime, progress),
        };
        let precision = match (gpu.as_ref().map(|gpu| gpu.api), precision) {
            (None, Some(Precision::Fp16)) => {
                let remedy = "choose int8 or fp32; `gner-pipe doctor` says what a GPU needs";
                return Err(Error::invalid(
                    "--precision fp16",
                    "the model would run on the CPU, which has none",
                    remedy,
                ));
            }
            (_, Some(chosen)) => chosen,
            (None, None) => Precision::Int8,
            (Some(Api::Cuda), None) => Precision::Fp16,
            // WebGPU also sums in fp16, and not every adapter has it.
            (Some(Api::WebGpu), None) => Precision::Fp32,
        };
        Ok(Self { gpu, precision })
    }
}
