use std::path::Path;

use serde::Deserialize;

use super::{Pairs, Script, Subject, cases};
use crate::inference::batch::Backend;
use crate::inference::heads::Network;
use crate::inference::heads::tagger::TaggerRunner;
use crate::method::passage::Source;
use crate::method::vocabulary::Piece;

const FAMILIES: &[&str] = &["bert", "distilbert", "roberta", "xlm-roberta", "camembert", "electra", "modernbert"];
const SUBJECT: Subject = Subject { script: "tiny_taggers.py", variants: FAMILIES, play };

#[derive(Deserialize)]
struct Case {
    source: Vec<Piece>,
    words: Vec<[usize; 2]>,
    logits: Vec<f32>,
}

fn script(Case { source, words, logits }: Case) -> Script<()> {
    let words = words.into_iter().map(|[start, end]| start..end).collect();
    Script { source: Source { pieces: source, words, labels: Vec::new() }, steps: vec![((), logits)] }
}

fn play(folder: &Path, _: &Network, backend: &dyn Backend, joining: usize) -> Pairs {
    super::play(TaggerRunner::new(backend.batch().unwrap()), cases(folder).into_iter().map(script).collect(), joining)
}

#[test]
#[ignore = "needs Python with transformers; scripts/test runs it"]
fn logits_equal_those_of_transformers_for_every_family() {
    SUBJECT.check_on_cpu();
}

#[test]
#[ignore = "needs a WebGPU adapter; see docs/architecture.md"]
fn webgpu_logits_equal_those_of_transformers_for_every_family() {
    SUBJECT.check_on_webgpu();
}
