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

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
pub const INSTALL: &str = "run `gner-pipe install-cuda`, which gets the build that suits your driver";

pub struct Card {
    pub name: String,
    pub memory_bytes: u64,
    /// The newest major version of CUDA that its driver can run.
    pub newest_cuda: u32,
}

/// Asks the driver about a GPU, by its number among those that CUDA shows.
pub fn card(number: u32) -> Result<Card, Fault> {
    let no_driver = |_| Fault::new(format!("there is no NVIDIA driver ({DRIVER})"), "install one for CUDA 12 or 13");
    let check = |status: c_int| match status {
        0 => Ok(()),
        _ => Err(Fault::new(
            format!("the NVIDIA driver shows no GPU {number} (CUDA error {status})"),
            "check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
        )),
    };
    let mut device = 0;
    let mut name = [0; 256];
    let mut memory = 0;
    let mut version = 0;
    // SAFETY: these are the signatures of CUDA's driver interface, and the library stays loaded.
    unsafe {
        let driver = ManuallyDrop::new(Library::new(DRIVER).map_err(no_driver)?);
        let start = driver.get::<unsafe extern "C" fn(c_uint) -> c_int>("cuInit");
        check(start.map_err(no_driver)?(0))?;
        let get_device = driver.get::<unsafe extern "C" fn(&mut c_int, c_uint) -> c_int>("cuDeviceGet");
        check(get_device.map_err(no_driver)?(&mut device, number))?;
        let get_name = driver.get::<unsafe extern "C" fn(*mut u8, c_int, c_int) -> c_int>("cuDeviceGetName");
        check(get_name.map_err(no_driver)?(name.as_mut_ptr(), 255, device))?;
        let get_memory = driver.get::<unsafe extern "C" fn(&mut usize, c_int) -> c_int>("cuDeviceTotalMem_v2");
        check(get_memory.map_err(no_driver)?(&mut memory, device))?;
        let get_version = driver.get::<unsafe extern "C" fn(&mut c_uint) -> c_int>("cuDriverGetVersion");
        check(get_version.map_err(no_driver)?(&mut version))?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    Ok(Card { name, memory_bytes: memory as u64, newest_cuda: version / 1000 })
}

/// `libcublas.so.` for `libcublas.so.13`, and `cublas64_` for `cublas64_13.dll`.
fn without_version(file: &str) -> &str {
    file.trim_end_matches(".dll").trim_end_matches(|c: char| c.is_ascii_digit())
}

/// pip puts NVIDIA's libraries where the system does not look. Every version there is loaded, since the runtime may
/// be built for CUDA 12 or 13. One that is missing there may still be installed system-wide.
fn preload(packages: &Path) {
    let files: Vec<_> = WalkDir::new(packages.join("nvidia")).into_iter().flatten().collect();
    for name in CUDA_DYLIBS.iter().chain(CUDNN_DYLIBS) {
        for file in
            files.iter().filter(|it| without_version(&it.file_name().to_string_lossy()) == without_version(name))
        {
            let _ = ort::util::preload_dylib(file.path());
        }
    }
}

/// A GPU for which ONNX Runtime has a provider.
pub fn find(number: u32, runtime: &Runtime) -> Result<Card, Fault> {
    let card = card(number)?;
    if !runtime.library.with_file_name(format!("{DLL_PREFIX}onnxruntime_providers_cuda{DLL_SUFFIX}")).is_file() {
        return Err(Fault::new(format!("{} needs the CUDA build of ONNX Runtime", card.name), INSTALL));
    }
    // The library is in onnxruntime/capi, below the folder of packages.
    runtime.library.ancestors().nth(3).map(preload);
    Ok(card)
}

/// What an fp16 graph keeps in fp32 needs only fp32's range, which TF32 has.
pub fn add_to(builder: SessionBuilder, number: u32, is_fp16: bool) -> Result<SessionBuilder> {
    let provider = CUDA::default().with_device_id(number as i32).with_tf32(is_fp16);
    // By default an arena doubles when it grows, which would leave no memory for the other sessions.
    let provider = provider.with_arena_extend_strategy(ArenaExtendStrategy::SameAsRequested);
    Ok(builder.with_execution_providers([provider.build().error_on_failure()])?)
}

pub fn memory(number: u32) -> Result<MemoryInfo<'static>> {
    Ok(MemoryInfo::new(AllocationDevice::CUDA, number as i32, AllocatorType::Device, MemoryType::Default)?)
}
