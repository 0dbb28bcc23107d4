use std::path::Path;

use serde::Deserialize;

use super::{Pairs, Script, Subject, cases};
use crate::inference::batch::Backend;
use crate::inference::heads::Network;
use crate::inference::heads::sequence::SequenceRunner;
use crate::method::passage::Source;
use crate::method::sequence::decode::Question;
use crate::method::vocabulary::Piece;

const SUBJECT: Subject = Subject { script: "tiny.py", variants: &["v1.0", "flan", "overflowing"], play };

#[derive(Deserialize)]
struct Case {
    source: Vec<Piece>,
    target: Vec<Piece>,
    logits: Vec<Vec<f32>>,
}

/// Feeds one to three pieces a step, and asks about the whole vocabulary.
fn script(Case { source, target, logits }: Case) -> Script<Question> {
    let mut steps = Vec::new();
    let mut read = 0;
    while read < target.len() {
        let unread = Vec::from_iter(target[read..].iter().copied().take(1 + steps.len() % 3));
        read += unread.len();
        steps.push((Question { unread, choices: (0..logits[0].len() as Piece).collect() }, logits[read - 1].clone()));
    }
    Script { source: Source { pieces: source, words: Vec::new(), labels: Vec::new() }, steps }
}

fn play(folder: &Path, _: &Network, backend: &dyn Backend, joining: usize) -> Pairs {
    super::play(SequenceRunner::new(backend.batch().unwrap()), cases(folder).into_iter().map(script).collect(), joining)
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
