//! Finds ONNX Runtime's WebGPU plug-in, and an adapter for it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::sync::OnceLock;

use ort::device::Device;
use ort::memory::{DeviceType, MemoryInfo};
use ort::session::builder::SessionBuilder;

use super::vulkan::{self, Adapter};
use crate::base::error::{Fault, Result};
use crate::inference::onnx::runtime::Runtime;
use crate::io::python_environment;

const PROVIDER: &str = "WebGpuExecutionProvider";
const INSTALL: &str = "run `pip install onnxruntime-ep-webgpu` in your Python environment";
const ALLOW_SOFTWARE: &str = "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER";
pub const DRIVER: &str = "install your GPU's driver, and on Linux the Vulkan loader (libvulkan.so.1)";

/// Beside ONNX Runtime's library, or in the Python environment.
fn register(runtime: &Runtime) -> Result<(), Fault> {
    let name = format!("{DLL_PREFIX}onnxruntime_providers_webgpu{DLL_SUFFIX}");
    let library = Some(runtime.library.with_file_name(&name)).filter(|path| path.is_file());
    let library = library.or_else(|| Some(python_environment::package_folder("onnxruntime_ep_webgpu")?.join(&name)));
    let library = library.ok_or_else(|| Fault::new("ONNX Runtime's WebGPU plug-in is not installed", INSTALL))?;
    let registered = runtime.environment.register_ep_library("webgpu", &library);
    registered.map_err(|error| Fault::new(format!("{} does not load ({error})", library.display()), INSTALL))
}

fn device(runtime: &Runtime) -> Result<Device<'_>, Fault> {
    let mut devices = runtime.environment.devices();
    let found = devices.find(|device| device.ep().is_ok_and(|name| name == PROVIDER));
    found.ok_or_else(|| Fault::new("WebGPU finds no GPU", DRIVER))
}

pub fn find(runtime: &Runtime) -> Result<Adapter, Fault> {
    static REGISTERED: OnceLock<Result<(), Fault>> = OnceLock::new();
    REGISTERED.get_or_init(|| register(runtime)).clone()?;
    let Some(adapters) = vulkan::adapters() else {
        let hardware = device(runtime)?.hardware_device();
        let name = format!("{} GPU", hardware.vendor().unwrap_or("a"));
        return Ok(Adapter { name, is_software: hardware.ty() != DeviceType::GPU });
    };
    let best = adapters.into_iter().next().ok_or_else(|| Fault::new("Vulkan shows no GPU", DRIVER))?;
    if best.is_software && std::env::var_os(ALLOW_SOFTWARE).is_none_or(|value| value != "1") {
        let remedy = format!("{DRIVER}; {ALLOW_SOFTWARE}=1 allows this one, for tests");
        return Err(Fault::new(format!("Vulkan shows only a software adapter, {}", best.name), remedy));
    }
    device(runtime)?;
    Ok(best)
}

pub fn add_to(builder: SessionBuilder, runtime: &Runtime) -> Result<SessionBuilder> {
    Ok(builder.with_devices([device(runtime).map_err(|fault| fault.at("WebGPU"))?], None)?)
}

pub fn memory(runtime: &Runtime) -> Result<MemoryInfo<'static>> {
    Ok(device(runtime).map_err(|fault| fault.at("WebGPU"))?.memory_info(false).to_owned())
}
