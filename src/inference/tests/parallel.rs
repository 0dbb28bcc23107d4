use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::{Pairs, Subject, open};
use crate::inference::backends::cpu::{self, Runner};
use crate::inference::backends::gpu::{self, Lockstep};
use crate::inference::heads::parallel::HeadLayout;
use crate::method::parallel::decode::Question;
use crate::method::parallel::grammar::Branch;
use crate::method::passage::{Passage, Source};
use crate::method::spec::Spec;
use crate::method::vocabulary::Piece;

const SUBJECT: Subject =
    Subject { script: "tiny_parallel.py", variants: ["fixed", "prompt", "overflowing"], on_cpu, on_gpu };

#[derive(Deserialize)]
struct Case {
    source: Vec<Piece>,
    words: Vec<[usize; 2]>,
    labels: Vec<[usize; 2]>,
    sentence_ends: Vec<usize>,
    starts: Vec<f32>,
    branches: Vec<BranchCase>,
}

#[derive(Deserialize)]
struct BranchCase {
    words: Vec<usize>,
    logits: Vec<f32>,
}

/// A window, and the questions that are left, each with PyTorch's logits.
struct Script {
    source: Source,
    steps: Vec<(Question, Vec<f32>)>,
}

impl Script {
    /// Asks for the starts, and then for the branches of each length.
    fn new(mut case: Case, spec: &Spec) -> Self {
        let passage = Passage { sentence_ends: case.sentence_ends, ..Passage::default() };
        let mut steps = vec![(Question::Starts, case.starts)];
        case.branches.sort_by_key(|branch| branch.words.len());
        for step in case.branches.chunk_by(|left, right| left.words.len() == right.words.len()) {
            let branches = step.iter().map(|branch| Branch::new(branch.words.clone(), &passage, spec.structure));
            let logits = step.iter().flat_map(|branch| branch.logits.iter().copied());
            steps.push((Question::Branches(branches.collect()), logits.collect()));
        }
        let ranges = |pairs: Vec<[usize; 2]>| pairs.into_iter().map(|[start, end]| Range { start, end }).collect();
        Self { source: Source { pieces: case.source, words: ranges(case.words), labels: ranges(case.labels) }, steps }
    }

    fn question(&self) -> Option<&Question> {
        self.steps.first().map(|(question, _)| question)
    }

    fn answer(&mut self, logits: Vec<f32>, pairs: &mut Pairs) {
        let (_, expected) = self.steps.remove(0);
        assert_eq!(logits.len(), expected.len());
        pairs.extend(logits.into_iter().zip(expected));
    }

    fn is_unfinished(&self) -> bool {
        !self.steps.is_empty()
    }
}

fn scripts(folder: &Path, cases: Vec<Case>) -> (HeadLayout, Vec<Script>) {
    let spec = Spec::from_json(&std::fs::read(folder.join("gner.json")).unwrap()).unwrap();
    (HeadLayout::of(&spec).unwrap(), cases.into_iter().map(|case| Script::new(case, &spec)).collect())
}

fn sources(scripts: &[Script]) -> Vec<Source> {
    scripts.iter().map(|script| script.source.clone()).collect()
}

/// Decodes as `extract` does: windows join at different steps, and leave when they are done.
fn on_cpu(folder: &Path, setup: cpu::Setup) -> Pairs {
    let (checkpoint, cases) = open(folder);
    let (layout, mut waiting) = scripts(folder, cases);
    let network = cpu::ParallelNetwork::new(checkpoint, layout, setup).unwrap();
    let mut runner = network.runner().unwrap();
    let mut active = Vec::new();
    let mut pairs = Pairs::new();
    while !(waiting.is_empty() && active.is_empty()) {
        let joining = waiting.split_off(waiting.len().saturating_sub(2));
        if !joining.is_empty() {
            runner.admit(&sources(&joining)).unwrap();
            active.extend(joining);
        }
        let logits = runner.step(&active.iter().filter_map(Script::question).collect::<Vec<_>>()).unwrap();
        active.iter_mut().zip(logits).for_each(|(script, logits)| script.answer(logits, &mut pairs));
        runner.retain(&active.iter().map(Script::is_unfinished).collect::<Vec<_>>());
        active.retain(Script::is_unfinished);
    }
    pairs
}

/// A finished window stays in the batch for one more step.
fn on_gpu(folder: &Path, engine: gpu::Engine) -> Pairs {
    let (checkpoint, cases) = open(folder);
    let (layout, mut scripts) = scripts(folder, cases);
    let mut network = gpu::ParallelNetwork::new(&checkpoint, layout, engine).unwrap();
    network.start(&sources(&scripts)).unwrap();
    let mut pairs = Pairs::new();
    while scripts.iter().any(Script::is_unfinished) {
        let logits = network.step(&scripts.iter().map(Script::question).collect::<Vec<_>>()).unwrap();
        network.keep(&(0..scripts.len()).filter(|&row| scripts[row].is_unfinished()).collect::<Vec<_>>()).unwrap();
        scripts.retain(Script::is_unfinished);
        for (script, logits) in scripts.iter_mut().zip(logits.into_iter().flatten()) {
            script.answer(logits, &mut pairs);
        }
    }
    pairs
}

#[test]
#[ignore = "needs Python with transformers; scripts/test runs it"]
fn logits_equal_those_of_the_trainer_with_fixed_labels_and_with_a_prompt() {
    SUBJECT.check_on_cpu();
}

#[test]
#[ignore = "needs a WebGPU adapter; see docs/architecture.md"]
fn webgpu_logits_equal_those_of_the_trainer_and_fp16_does_not_overflow() {
    SUBJECT.check_on_webgpu();
}
