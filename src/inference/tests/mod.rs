//! Our graphs against PyTorch, on tiny random checkpoints.

mod parallel;
mod sequence;
mod tagger;

use std::path::Path;
use std::process::Command;

use serde::de::DeserializeOwned;

use super::backends::cpu::{Arithmetic, CpuBackend, Kernel};
use super::backends::gpu::{self, Api, GpuBackend, Target};
use super::batch::{Backend, keep_only};
use super::encoders::Encoder;
use super::heads::{Network, Runner};
use crate::base::context::Context;
use crate::inference::model_files::architecture::Family;
use crate::inference::model_files::{ModelFiles, SPEC};
use crate::inference::onnx::runtime;
use crate::io::python_environment::TrainingPython;
use crate::method::passage::Source;
use crate::method::spec::Spec;

/// Each of our logits beside PyTorch's.
type Pairs = Vec<(f32, f32)>;

/// A window, and the questions that are left, each with PyTorch's logits.
struct Script<Q> {
    source: Source,
    steps: Vec<(Q, Vec<f32>)>,
}

/// One head's checkpoints.
struct Subject {
    /// In `python/tests`. It writes a folder for each variant.
    script: &'static str,
    variants: &'static [&'static str],
    /// Plays a folder's cases, of which this many join at a step.
    play: fn(&Path, &Network, &dyn Backend, usize) -> Pairs,
}

fn cases<Case: DeserializeOwned>(folder: &Path) -> Vec<Case> {
    serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap()
}

fn spec(folder: &Path) -> Spec {
    let files = ModelFiles::Folder(folder.into());
    let is_plain_t5 = files.family(&Context::silent()).unwrap() == Family::T5 && !folder.join(SPEC).exists();
    if is_plain_t5 { Spec::new(String::new()) } else { files.trained_spec(&Context::silent()).unwrap() }
}

fn network(folder: &Path) -> Network {
    Network::new(Encoder::open(&ModelFiles::Folder(folder.into()), &Context::silent()).unwrap(), &spec(folder)).unwrap()
}

/// Decodes as `extract` does. A finished window stays in the batch for one more step.
fn play<Q>(mut runner: impl Runner<Question = Q>, mut waiting: Vec<Script<Q>>, joining: usize) -> Pairs {
    let mut active: Vec<Script<Q>> = Vec::new();
    let mut pairs = Pairs::new();
    while waiting.iter().chain(&active).any(|script| !script.steps.is_empty()) {
        let joining = waiting.split_off(waiting.len().saturating_sub(joining));
        if !joining.is_empty() {
            runner.admit(&Vec::from_iter(joining.iter().map(|script| script.source.clone()))).unwrap();
            active.extend(joining);
        }
        let answers = runner.step(&Vec::from_iter(active.iter().map(|it| Some(&it.steps.first()?.0)))).unwrap();
        let unfinished = Vec::from_iter((0..active.len()).filter(|&index| !active[index].steps.is_empty()));
        for (script, logits) in active.iter_mut().zip(answers) {
            let Some(logits) = logits else { continue };
            let (_, expected) = script.steps.remove(0);
            assert_eq!(logits.len(), expected.len());
            pairs.extend(logits.into_iter().zip(expected));
        }
        if unfinished.len() < active.len() {
            runner.keep(&unfinished).unwrap();
            keep_only(&mut active, &unfinished);
        }
    }
    pairs
}

/// The root mean square error relative to that of the logits, and the largest error.
fn errors(pairs: &Pairs) -> (f32, f32) {
    assert!(pairs.len() > 200 && pairs.iter().all(|(ours, _)| ours.is_finite()));
    let squares = |value: fn(&(f32, f32)) -> f32| pairs.iter().map(|pair| value(pair).powi(2)).sum::<f32>();
    let largest = pairs.iter().map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
    ((squares(|(ours, theirs)| ours - theirs) / squares(|pair| pair.1)).sqrt(), largest)
}

impl Subject {
    fn on_cpu(&self, folder: &Path, arithmetic: Arithmetic) -> Pairs {
        let (network, runtime) = (network(folder), runtime::load(&Context::silent()).unwrap());
        (self.play)(folder, &network, &CpuBackend::new(&network, arithmetic, runtime, None).unwrap(), 2)
    }

    fn on_gpu(&self, folder: &Path, api: Option<Api>, is_fp16: bool) -> Pairs {
        let (network, runtime) = (network(folder), runtime::load(&Context::silent()).unwrap());
        api.map(|api| gpu::find(api, runtime).unwrap());
        (self.play)(folder, &network, &GpuBackend::new(&network, Target { api, is_fp16, runtime }).unwrap(), usize::MAX)
    }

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
            let on_cpu = |arithmetic| self.on_cpu(folder, arithmetic);
            let gpu_graph = self.on_gpu(folder, None, false);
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
            let (_, largest) = errors(&self.on_gpu(folder, Some(Api::WebGpu), false));
            assert!(largest < 1e-3, "{variant} in fp32 is off by {largest}");
            let (relative, _) = errors(&self.on_gpu(folder, Some(Api::WebGpu), true));
            assert!((1e-5..0.01).contains(&relative), "{variant} in fp16 has a relative error of {relative}");
        });
    }
}
