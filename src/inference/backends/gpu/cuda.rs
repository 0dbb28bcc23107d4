//! What ONNX Runtime needs to use an NVIDIA GPU.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;

use ort::ep::cuda::{AttentionBackend, CUDA_DYLIBS, CUDNN_DYLIBS};
use ort::ep::{ArenaExtendStrategy, CUDA};
use ort::memory::{AllocationDevice, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use walkdir::WalkDir;

use super::cuda_driver::{Card, card};
use crate::base::error::{Fault, Result};
use crate::inference::onnx::runtime::Runtime;

pub const INSTALL: &str = "run `gner-pipe install-cuda`, which gets the build that suits your card and driver";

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
    // From sm 90 on it would prefer cuDNN, which builds and keeps a plan for each shape. Ours change with every batch.
    let provider = provider.with_attention_backend(AttentionBackend::EFFICIENT_ATTENTION | AttentionBackend::MATH);
    Ok(builder.with_execution_providers([provider.build().error_on_failure()])?)
}

pub fn memory(number: u32) -> Result<MemoryInfo<'static>> {
    Ok(MemoryInfo::new(AllocationDevice::CUDA, number as i32, AllocatorType::Device, MemoryType::Default)?)
}
