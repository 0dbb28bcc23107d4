//! Our graphs against PyTorch, on tiny random checkpoints.

mod parallel;
mod sequence;

use std::path::Path;
use std::process::Command;

use serde::de::DeserializeOwned;

use super::backends::cpu::{self, Arithmetic, Kernel};
use super::backends::gpu::{self, Api};
use crate::base::context::Context;
use crate::inference::model_files::ModelFiles;
use crate::inference::onnx::runtime;
use crate::inference::tensors::Checkpoint;
use crate::io::python_environment::TrainingPython;

/// Each of our logits beside PyTorch's.
type Pairs = Vec<(f32, f32)>;

/// One decoder's checkpoints, and how to get their logits on each device.
struct Subject {
    /// In `python/tests`. It writes a folder for each variant.
    script: &'static str,
    variants: [&'static str; 3],
    on_cpu: fn(&Path, cpu::Setup) -> Pairs,
    on_gpu: fn(&Path, gpu::Engine) -> Pairs,
}

fn open<Case: DeserializeOwned>(folder: &Path) -> (Checkpoint, Vec<Case>) {
    let checkpoint = Checkpoint::open(&ModelFiles::Folder(folder.into()), &Context::silent()).unwrap();
    (checkpoint, serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap())
}

fn cpu_setup(arithmetic: Arithmetic) -> cpu::Setup<'static> {
    cpu::Setup { arithmetic, runtime: runtime::load(&Context::silent()).unwrap(), cache: None }
}

fn gpu_engine(api: Option<Api>, is_fp16: bool) -> gpu::Engine {
    let runtime = runtime::load(&Context::silent()).unwrap();
    api.map(|api| gpu::find(api, runtime).unwrap());
    gpu::Engine { api, is_fp16, runtime }
}

/// The root mean square error relative to that of the logits, and the largest error.
fn errors(pairs: &Pairs) -> (f32, f32) {
    assert!(pairs.len() > 200 && pairs.iter().all(|(ours, _)| ours.is_finite()));
    let squares = |value: fn(&(f32, f32)) -> f32| pairs.iter().map(|pair| value(pair).powi(2)).sum::<f32>();
    let largest = pairs.iter().map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
    ((squares(|(ours, theirs)| ours - theirs) / squares(|pair| pair.1)).sqrt(), largest)
}

impl Subject {
    fn for_each_variant(&self, check: impl Fn(&str, &Path)) {
        let scratch = tempfile::tempdir().unwrap();
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("python");
        let mut python = Command::new(TrainingPython::find().unwrap().interpreter);
        python.env("PYTHONPATH", &sources).arg(sources.join("tests").join(self.script)).arg(scratch.path());
        assert!(python.status().unwrap().success());
        for variant in self.variants {
            check(variant, &scratch.path().join(variant));
        }
    }

    fn check_on_cpu(&self) {
        self.for_each_variant(|variant, folder| {
            let on_cpu = |arithmetic| (self.on_cpu)(folder, cpu_setup(arithmetic));
            let gpu_graph = (self.on_gpu)(folder, gpu_engine(None, false));
            for (graph, pairs) in [("CPU", on_cpu(Arithmetic::Fp32)), ("GPU", gpu_graph)] {
                let (_, largest) = errors(&pairs);
                assert!(largest < 1e-4, "{variant} in the {graph}'s fp32 graph is off by {largest}");
            }
            let int8: Vec<Pairs> = Kernel::available().iter().map(|&it| on_cpu(Arithmetic::Int8(it))).collect();
            assert!(int8.iter().all(|pairs| *pairs == int8[0]), "{variant} in int8 depends on the kernel");
            let (relative, _) = errors(&int8[0]);
            assert!(relative < 0.07, "{variant} in int8 has a relative error of {relative}");
        });
    }

    /// ONNX Runtime's CPU computes fp16 graphs in fp32, so only an adapter shows rounding and overflow.
    fn check_on_webgpu(&self) {
        self.for_each_variant(|variant, folder| {
            let (_, largest) = errors(&(self.on_gpu)(folder, gpu_engine(Some(Api::WebGpu), false)));
            assert!(largest < 1e-3, "{variant} in fp32 is off by {largest}");
            let (relative, _) = errors(&(self.on_gpu)(folder, gpu_engine(Some(Api::WebGpu), true)));
            assert!((1e-5..0.01).contains(&relative), "{variant} in fp16 has a relative error of {relative}");
        });
    }
}
