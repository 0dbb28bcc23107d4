//! Where a model runs, and in which precision.

use std::ffi::OsStr;
use std::fmt;

use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use clap::{Arg, Command, ValueEnum};
use serde::{Deserialize, Serialize};

use super::backends::gpu::{Api, Gpu, find};
use super::onnx::runtime::Runtime;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;

/// Where the model runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[value(rename_all = "lower")]
#[non_exhaustive]
pub enum Device {
    /// A real GPU if one is usable, else the CPU.
    #[default]
    Auto,
    /// The processor.
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
    /// One of several NVIDIA GPUs, counting from 0.
    #[value(skip)]
    CudaNumber(u32),
    /// Any GPU, through Vulkan, Metal or Direct3D.
    WebGpu,
}

/// The number format of the matrix multiplications.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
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

#[derive(Debug, Clone)]
pub struct Placement {
    /// `None` is the CPU.
    pub gpu: Option<Gpu>,
    /// Never `Auto`.
    pub precision: Precision,
}

/// Takes `cuda:N` too.
#[derive(Clone)]
pub struct DeviceParser;

impl TypedValueParser for DeviceParser {
    type Value = Device;

    fn parse_ref(&self, command: &Command, flag: Option<&Arg>, value: &OsStr) -> Result<Self::Value, clap::Error> {
        match value.to_str().and_then(|text| text.strip_prefix("cuda:")?.parse::<u16>().ok()) {
            Some(number) => Ok(Device::CudaNumber(number.into())),
            None => EnumValueParser::new().parse_ref(command, flag, value),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Device::value_variants().iter().filter_map(Device::to_possible_value)))
    }
}

impl Device {
    /// `None` unless it names a kind of GPU.
    pub(crate) fn api(self) -> Option<Api> {
        match self {
            Device::Auto | Device::Cpu => None,
            Device::Cuda => Some(Api::Cuda(0)),
            Device::CudaNumber(number) => Some(Api::Cuda(number)),
            Device::WebGpu => Some(Api::WebGpu),
        }
    }
}

impl Precision {
    /// Those that a kind of GPU has, or with `None` the CPU. The first is its default.
    pub(crate) fn available(api: Option<Api>) -> [Precision; 2] {
        match api {
            None => [Precision::Int8, Precision::Fp32],
            Some(Api::Cuda(_)) => [Precision::Fp16, Precision::Fp32],
            // WebGPU also sums in fp16, and not every adapter has it.
            Some(Api::WebGpu) => [Precision::Fp32, Precision::Fp16],
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Precision::Auto => "auto",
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

fn real_gpu(runtime: &'static Runtime, progress: &dyn Progress) -> Option<Gpu> {
    let mut apis = [Api::Cuda(0), Api::WebGpu].into_iter().filter(|api| api.may_have_hardware());
    apis.find_map(|api| match find(api, runtime) {
        Ok(gpu) => Some(gpu).filter(|gpu| !gpu.is_software),
        // Only an unused NVIDIA card is reported, since almost every laptop has a GPU that WebGPU could use.
        Err(fault) => {
            if api != Api::WebGpu {
                progress.note(&fault.at("a GPU is not used").to_string());
            }
            None
        }
    })
}

impl Placement {
    pub fn choose(
        device: Device,
        precision: Precision,
        runtime: &'static Runtime,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let gpu = match (device.api(), precision) {
            (Some(api), Precision::Int8) => {
                let problem = format!("{} has no int8", api.name());
                return Err(Error::invalid("--precision int8", problem, "choose fp16 or fp32, or --device cpu"));
            }
            (Some(api), _) => Some(find(api, runtime).map_err(|fault| fault.at(format!("--device {}", api.name())))?),
            (None, _) if device == Device::Cpu || precision == Precision::Int8 => None,
            (None, _) => real_gpu(runtime, progress),
        };
        let precision = match (gpu.as_ref().map(|gpu| gpu.api), precision) {
            (None, Precision::Fp16) => {
                let remedy = "choose int8 or fp32; `gner-pipe doctor` says what a GPU needs";
                return Err(Error::invalid(
                    "--precision fp16",
                    "the model would run on the CPU, which has none",
                    remedy,
                ));
            }
            (api, Precision::Auto) => Precision::available(api)[0],
            (_, chosen) => chosen,
        };
        Ok(Self { gpu, precision })
    }
}
