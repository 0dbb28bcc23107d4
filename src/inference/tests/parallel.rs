use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::{Pairs, Script, Subject, cases, spec};
use crate::inference::batch::Backend;
use crate::inference::heads::parallel::runner::ParallelRunner;
use crate::inference::heads::{Head, Network};
use crate::method::parallel::decode::Question;
use crate::method::parallel::grammar::Branch;
use crate::method::passage::{Passage, Source};
use crate::method::spec::Spec;
use crate::method::vocabulary::Piece;

const SUBJECT: Subject = Subject {
    script: "tiny_parallel.py",
    variants: &["fixed", "prompt", "overflowing", "electra", "roberta", "modernbert"],
    play,
};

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

/// Asks for the starts, and then for the branches of each length.
fn script(mut case: Case, spec: &Spec) -> Script<Question> {
    let passage = Passage { sentence_ends: case.sentence_ends, ..Passage::default() };
    let mut steps = vec![(Question::Starts, case.starts)];
    case.branches.sort_by_key(|branch| branch.words.len());
    for step in case.branches.chunk_by(|left, right| left.words.len() == right.words.len()) {
        let branches = step.iter().map(|branch| Branch::new(branch.words.clone(), &passage, spec.structure));
        let logits = step.iter().flat_map(|branch| branch.logits.iter().copied());
        steps.push((Question::Branches(branches.collect()), logits.collect()));
    }
    let ranges = |pairs: Vec<[usize; 2]>| pairs.into_iter().map(|[start, end]| Range { start, end }).collect();
    Script { source: Source { pieces: case.source, words: ranges(case.words), labels: ranges(case.labels) }, steps }
}

fn play(folder: &Path, network: &Network, backend: &dyn Backend, joining: usize) -> Pairs {
    let Head::Parallel(head) = &network.head else { panic!("the folder has no parallel model") };
    let scripts = cases(folder).into_iter().map(|case| script(case, &spec(folder))).collect();
    super::play(ParallelRunner::new(head, backend.batch().unwrap()), scripts, joining)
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
