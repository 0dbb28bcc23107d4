//! Reports which devices and dependencies are available, and how to get the missing ones. It downloads nothing.

use crate::base::context::Context;
use crate::base::error::{Fault, Result};
use crate::inference::backends::gpu::{Api, find};
use crate::inference::device::{Device, Placement, Precision};
use crate::inference::model_files::{ModelFiles, NAMES, STARTER};
use crate::inference::onnx::runtime::{self, Runtime};
use crate::inference::onnx::wheels::PINNED_VERSION;
use crate::io::python_environment::TrainingPython;
use crate::io::storage::cache_folder;

pub struct Finding {
    pub subject: &'static str,
    /// What was found, or what is missing and how to get it.
    pub outcome: Result<String, String>,
}

fn processor() -> String {
    #[cfg(target_arch = "x86_64")]
    let features = [
        (", AVX2", is_x86_feature_detected!("avx2")),
        (", AVX-512", is_x86_feature_detected!("avx512f")),
        (", VNNI", [is_x86_feature_detected!("avx512vnni"), is_x86_feature_detected!("avxvnni")].contains(&true)),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let features: [(&str, bool); 0] = [];
    let features: String = features.into_iter().filter_map(|(name, present)| present.then_some(name)).collect();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores, {}{features}", std::env::consts::ARCH)
}

fn gpu(api: Api, runtime: Option<&'static Runtime>) -> Result<String, String> {
    let runtime = runtime.ok_or("it needs ONNX Runtime first")?;
    let gpu = find(api, runtime).map_err(|Fault { problem, remedy }| format!("{problem}; {remedy}"))?;
    Ok(gpu.name + if gpu.is_software { ", a software adapter, which auto never picks" } else { "" })
}

fn onnx_runtime(loaded: &Result<&Runtime>, offline: bool) -> Result<String, String> {
    match loaded {
        Ok(runtime) => Ok(format!("{}, telemetry off", runtime.library.display())),
        Err(_) if !offline && runtime::chosen_library().is_none() => Err(format!(
            "not found; the first `extract` fetches version {} with pip, or run `pip install onnxruntime`",
            PINNED_VERSION
        )),
        Err(error) => Err(error.to_string()),
    }
}

fn built_in(name: &str, reach: &str, context: &Context) -> Result<String> {
    let spec = ModelFiles::locate(name)?.trained_spec(context)?;
    let defaults = Vec::from_iter(spec.default_labels().map(String::as_str)).join(", ");
    Ok(format!("built in, for {defaults} {reach}"))
}

pub fn run(context: &Context) -> Vec<Finding> {
    let offline = context.offline;
    let finding =
        |subject, outcome: Result<String>| Finding { subject, outcome: outcome.map_err(|error| error.to_string()) };
    let python =
        TrainingPython::find().map(|python| format!("{} with {}", python.interpreter.display(), python.versions));
    let loaded = runtime::load(&context.clone().or_offline(true));
    let runtime = loaded.as_ref().ok().copied();
    let automatic =
        runtime.map(|runtime| Placement::choose(Device::Auto, Precision::Auto, runtime, &*context.progress));
    vec![
        finding("gner-pipe", Ok(env!("CARGO_PKG_VERSION").into())),
        Finding { subject: "ONNX Runtime", outcome: onnx_runtime(&loaded, offline) },
        finding("device cpu", Ok(processor())),
        Finding { subject: "device cuda", outcome: gpu(Api::Cuda(0), runtime) },
        Finding { subject: "device webgpu", outcome: gpu(Api::WebGpu, runtime) },
        finding("device auto", automatic.map_or(Ok("cpu in int8".into()), |chosen| Ok(chosen?.to_string()))),
        finding("names model", built_in(NAMES, "in many languages", context)),
        finding("starter model", built_in(STARTER, "and the labels that you name, in English", context)),
        finding("Python (training)", python),
        finding("cache", cache_folder().map(|folder| folder.display().to_string())),
        finding("downloads", Ok(if offline { "forbidden" } else { "allowed (--offline forbids them)" }.into())),
    ]
}
