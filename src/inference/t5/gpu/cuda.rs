//! Finds an NVIDIA GPU, and what ONNX Runtime needs to use it.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CStr, c_int, c_uint};
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::Library;
use ort::ep::cuda::{CUDA_DYLIBS, CUDNN_DYLIBS};
use ort::ep::{ArenaExtendStrategy, CUDA};
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use walkdir::WalkDir;

use crate::base::error::{Fault, Result};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::session_builder;

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const INSTALL: &str = "in your Python environment, run `pip install \"onnxruntime-gpu[cuda,cudnn]\"`, and if \
    onnxruntime has replaced its files, `pip install --force-reinstall --no-deps onnxruntime-gpu`";

/// The name of the first GPU that the driver shows.
pub fn first_device() -> Result<String, Fault> {
    let no_driver = |_| Fault::new(format!("there is no NVIDIA driver ({DRIVER})"), "install one for CUDA 13");
    let mut name = [0; 256];
    // SAFETY: these are the signatures of CUDA's driver interface, and the library stays loaded.
    let status = unsafe {
        let driver = ManuallyDrop::new(Library::new(DRIVER).map_err(no_driver)?);
        let start = driver.get::<unsafe extern "C" fn(c_uint) -> c_int>("cuInit").map_err(no_driver)?;
        let get_name = driver.get::<unsafe extern "C" fn(*mut u8, c_int, c_int) -> c_int>("cuDeviceGetName");
        match start(0) {
            0 => get_name.map_err(no_driver)?(name.as_mut_ptr(), 255, 0),
            failure => failure,
        }
    };
    if status != 0 {
        let problem = format!("the NVIDIA driver shows no GPU (CUDA error {status})");
        return Err(Fault::new(problem, "check `nvidia-smi` and CUDA_VISIBLE_DEVICES"));
    }
    Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
}

/// pip puts NVIDIA's libraries where the system does not look. One that is missing there may still be
/// installed system-wide.
fn preload(packages: &Path) {
    let files: Vec<_> = WalkDir::new(packages.join("nvidia")).into_iter().flatten().collect();
    for name in CUDA_DYLIBS.iter().chain(CUDNN_DYLIBS) {
        if let Some(file) = files.iter().find(|file| file.file_name() == *name) {
            let _ = ort::util::preload_dylib(file.path());
        }
    }
}

/// The name of a GPU that ONNX Runtime can use.
pub fn find(runtime: &Runtime) -> Result<String, Fault> {
    let name = first_device()?;
    if !runtime.library.with_file_name(format!("{DLL_PREFIX}onnxruntime_providers_cuda{DLL_SUFFIX}")).is_file() {
        return Err(Fault::new(format!("{name} needs the CUDA build of ONNX Runtime"), INSTALL));
    }
    // The library is in onnxruntime/capi, below the folder of packages.
    runtime.library.ancestors().nth(3).map(preload);
    let trial = session_builder(runtime).and_then(add_to);
    trial.map_err(|error| Fault::new(format!("CUDA does not load for {name} ({error})"), INSTALL))?;
    Ok(name)
}

pub fn add_to(builder: SessionBuilder) -> Result<SessionBuilder> {
    // By default an arena doubles when it grows, which would leave no memory for the other sessions.
    // TF32 is off because it has only fp16's precision.
    let provider = CUDA::default().with_arena_extend_strategy(ArenaExtendStrategy::SameAsRequested).with_tf32(false);
    Ok(builder.with_execution_providers([provider.build().error_on_failure()])?)
}

pub fn memory() -> Result<MemoryInfo<'static>> {
    Ok(MemoryInfo::new(AllocationDevice::CUDA, 0, AllocatorType::Device, MemoryType::Default)?)
}
