use std::path::Path;

use serde::Deserialize;

use super::{Pairs, Subject, open};
use crate::inference::backends::cpu::{self, Runner};
use crate::inference::backends::gpu::{self, Lockstep};
use crate::method::sequence::decode::Question;
use crate::method::vocabulary::Piece;

const SUBJECT: Subject = Subject { script: "tiny.py", variants: ["v1.0", "flan", "overflowing"], on_cpu, on_gpu };

#[derive(Deserialize)]
struct Case {
    source: Vec<Piece>,
    target: Vec<Piece>,
    logits: Vec<Vec<f32>>,
    /// How many pieces of the target the decoder has read.
    #[serde(skip)]
    read: usize,
}

impl Case {
    /// Feeds one to three pieces, and asks about the whole vocabulary.
    fn question(&self) -> Question {
        let unread = self.target[self.read..].iter().copied().take(1 + self.read % 3).collect();
        Question { unread, choices: (0..self.logits[0].len() as Piece).collect() }
    }

    fn answer(&mut self, logits: Vec<f32>, pairs: &mut Pairs) {
        self.read += self.question().unread.len();
        assert_eq!(logits.len(), self.logits[0].len());
        pairs.extend(logits.into_iter().zip(self.logits[self.read - 1].iter().copied()));
    }

    fn is_unfinished(&self) -> bool {
        self.read < self.target.len()
    }
}

fn sources(cases: &[Case]) -> Vec<Vec<Piece>> {
    cases.iter().map(|case| case.source.clone()).collect()
}

/// Decodes as `extract` does: windows join at different steps, and leave when they are done.
fn on_cpu(folder: &Path, setup: cpu::Setup) -> Pairs {
    let (checkpoint, mut waiting) = open::<Case>(folder);
    let network = cpu::SequenceNetwork::new(checkpoint, setup).unwrap();
    let mut runner = network.runner().unwrap();
    let mut active = Vec::new();
    let mut pairs = Pairs::new();
    while !(waiting.is_empty() && active.is_empty()) {
        let joining = waiting.split_off(waiting.len().saturating_sub(2));
        if !joining.is_empty() {
            runner.admit(&sources(&joining)).unwrap();
            active.extend(joining);
        }
        let questions: Vec<Question> = active.iter().map(Case::question).collect();
        let logits = runner.step(&Vec::from_iter(&questions)).unwrap();
        active.iter_mut().zip(logits).for_each(|(case, logits)| case.answer(logits, &mut pairs));
        runner.retain(&active.iter().map(Case::is_unfinished).collect::<Vec<_>>());
        active.retain(Case::is_unfinished);
    }
    pairs
}

fn on_gpu(folder: &Path, engine: gpu::Engine) -> Pairs {
    let (checkpoint, mut cases) = open::<Case>(folder);
    let mut network = gpu::SequenceNetwork::new(&checkpoint, engine).unwrap();
    network.start(&sources(&cases)).unwrap();
    let mut pairs = Pairs::new();
    loop {
        let questions: Vec<Question> = cases.iter().map(Case::question).collect();
        let logits = network.step(&questions.iter().map(Some).collect::<Vec<_>>()).unwrap();
        for (case, logits) in cases.iter_mut().zip(logits) {
            logits.into_iter().for_each(|logits| case.answer(logits, &mut pairs));
        }
        let unfinished: Vec<usize> = (0..cases.len()).filter(|&row| cases[row].is_unfinished()).collect();
        if unfinished.is_empty() {
            return pairs;
        } else if unfinished.len() < cases.len() {
            network.keep(&unfinished).unwrap();
            cases.retain(Case::is_unfinished);
        }
    }
}

#[test]
#[ignore = "needs Python with transformers; scripts/test runs it"]
fn logits_equal_those_of_transformers_for_t5_and_flan_t5() {
    SUBJECT.check_on_cpu();
}

#[test]
#[ignore = "needs a WebGPU adapter; see docs/architecture.md"]
fn webgpu_logits_equal_those_of_transformers_and_fp16_does_not_overflow() {
    SUBJECT.check_on_webgpu();
}
