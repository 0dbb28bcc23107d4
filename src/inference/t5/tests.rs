//! Our graphs against transformers, on tiny random checkpoints.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use super::checkpoint::Checkpoint;
use super::cpu::{self, Arithmetic, Kernel};
use super::gpu::{self, Api, Lockstep};
use crate::base::context::Context;
use crate::inference::model_files::ModelFiles;
use crate::inference::onnx::runtime;
use crate::io::python_environment::TrainingPython;
use crate::method::vocabulary::Piece;

#[derive(Deserialize)]
struct Case {
    source: Vec<Piece>,
    target: Vec<Piece>,
    logits: Vec<Vec<f32>>,
}

/// Each of our logits beside transformers'.
type Pairs = Vec<(f32, f32)>;

fn open(folder: &Path) -> (Checkpoint, Vec<Piece>, Vec<Case>) {
    let checkpoint = Checkpoint::open(&ModelFiles::Folder(folder.into()), &Context::silent()).unwrap();
    let vocabulary = (0..checkpoint.config.vocab_size as Piece).collect();
    (checkpoint, vocabulary, serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap())
}

/// Decodes as `extract` does: rows join at different steps, read uneven runs of pieces, and leave
/// when done.
fn on_cpu(folder: &Path, arithmetic: Arithmetic) -> Pairs {
    let (checkpoint, vocabulary, cases) = open(folder);
    let network = cpu::Network::new(checkpoint, arithmetic, runtime::load(&Context::silent()).unwrap(), None).unwrap();
    let mut runner = network.runner().unwrap();
    let mut waiting = cases.chunks(2);
    let mut active = Vec::<(&Case, usize)>::new();
    let mut pairs = Pairs::new();
    loop {
        if let Some(joining) = waiting.next() {
            runner.admit(&joining.iter().map(|case| &case.source[..]).collect::<Vec<_>>()).unwrap();
            active.extend(joining.iter().map(|case| (case, 0)));
        }
        if active.is_empty() {
            break;
        }
        let unread: Vec<&[Piece]> =
            active.iter().map(|&(case, read)| case.target[read..].chunks(1 + read % 3).next().unwrap()).collect();
        let logits = runner.step(&unread, &vec![&vocabulary[..]; active.len()]).unwrap();
        for (((case, read), unread), logits) in active.iter_mut().zip(unread).zip(logits) {
            *read += unread.len();
            pairs.extend(logits.into_iter().zip(case.logits[*read - 1].iter().copied()));
        }
        runner.retain(active.iter().map(|(case, read)| *read < case.target.len()));
        active.retain(|(case, read)| *read < case.target.len());
    }
    pairs
}

fn in_lockstep(folder: &Path, api: Option<Api>, half: bool) -> Pairs {
    let (checkpoint, vocabulary, mut cases) = open(folder);
    let runtime = runtime::load(&Context::silent()).unwrap();
    api.map(|api| api.find(runtime).unwrap());
    let mut network = gpu::Network::new(&checkpoint, api, half, runtime).unwrap();
    network.start(&cases.iter().map(|case| case.source.clone()).collect::<Vec<_>>()).unwrap();
    let mut pairs = Pairs::new();
    for step in 0.. {
        let pieces: Vec<Piece> = cases.iter().map(|case| case.target[step]).collect();
        let choices: Vec<_> = (0..cases.len()).flat_map(|row| vocabulary.iter().map(move |&it| (row, it))).collect();
        let expected = cases.iter().flat_map(|case| case.logits[step].iter().copied());
        pairs.extend(network.step(&pieces, &choices).unwrap().into_iter().zip(expected));
        let unfinished: Vec<usize> = (0..cases.len()).filter(|&row| step + 1 < cases[row].target.len()).collect();
        if unfinished.is_empty() {
            break;
        } else if unfinished.len() < cases.len() {
            network.keep(&unfinished).unwrap();
            cases.retain(|case| step + 1 < case.target.len());
        }
    }
    pairs
}

/// The root mean square error over that of the logits, and the largest error.
fn errors(pairs: &Pairs) -> (f32, f32) {
    assert!(pairs.len() > 4000 && pairs.iter().all(|(ours, _)| ours.is_finite()));
    let squares = |value: fn(&(f32, f32)) -> f32| pairs.iter().map(|pair| value(pair).powi(2)).sum::<f32>();
    let largest = pairs.iter().map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
    ((squares(|(ours, theirs)| ours - theirs) / squares(|pair| pair.1)).sqrt(), largest)
}

fn for_each_variant(check: impl Fn(&str, &Path)) {
    let scratch = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/tests/tiny.py");
    let python = TrainingPython::find().unwrap().interpreter;
    assert!(Command::new(python).arg(script).arg(scratch.path()).status().unwrap().success());
    for variant in ["v1.0", "flan", "overflowing"] {
        check(variant, &scratch.path().join(variant));
    }
}

#[test]
#[ignore = "needs Python with transformers; scripts/test runs it"]
fn logits_equal_those_of_transformers_for_t5_and_flan_t5() {
    for_each_variant(|variant, folder| {
        for (graph, pairs) in [("CPU", on_cpu(folder, Arithmetic::Fp32)), ("GPU", in_lockstep(folder, None, false))] {
            let (_, largest) = errors(&pairs);
            assert!(largest < 1e-4, "{variant} in the {graph}'s fp32 graph is off by {largest}");
        }
        let int8: Vec<Pairs> = Kernel::available().iter().map(|&it| on_cpu(folder, Arithmetic::Int8(it))).collect();
        assert!(int8.iter().all(|pairs| *pairs == int8[0]), "{variant} in int8 depends on the kernel");
        let (relative, _) = errors(&int8[0]);
        assert!(relative < 0.06, "{variant} in int8 has a relative error of {relative}");
    });
}

/// ONNX Runtime's CPU computes fp16 graphs in fp32, so only an adapter shows rounding and overflow.
#[test]
#[ignore = "needs a WebGPU adapter; see docs/architecture.md"]
fn webgpu_logits_equal_those_of_transformers_and_fp16_does_not_overflow() {
    for_each_variant(|variant, folder| {
        let (_, largest) = errors(&in_lockstep(folder, Some(Api::WebGpu), false));
        assert!(largest < 1e-3, "{variant} in fp32 is off by {largest}");
        let (relative, _) = errors(&in_lockstep(folder, Some(Api::WebGpu), true));
        assert!((1e-5..0.01).contains(&relative), "{variant} in fp16 has a relative error of {relative}");
    });
}
