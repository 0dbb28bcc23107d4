use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use super::*;
use crate::model::{ModelFiles, runtime};
use crate::python::TrainingPython;
use crate::testing::Silent;

#[derive(Deserialize)]
struct Case {
    source: Vec<Piece>,
    target: Vec<Piece>,
    logits: Vec<Vec<f32>>,
}

/// Decodes as `extract` does: rows join at different steps, read uneven runs of pieces, and leave
/// when done. Returns the root mean square error over that of the logits, and the largest error.
fn errors(folder: &Path, cases: &[Case], precision: Precision) -> (f32, f32) {
    let checkpoint = Checkpoint::open(&ModelFiles::Folder(folder.into()), &Silent).unwrap();
    let vocabulary: Vec<Piece> = (0..checkpoint.config.vocab_size as Piece).collect();
    let network = Network::new(checkpoint, precision, runtime::load(false, &Silent).unwrap()).unwrap();
    let mut runner = network.runner().unwrap();
    let (mut waiting, mut active) = (cases.chunks(2), Vec::<(&Case, usize)>::new());
    let mut pairs: Vec<(f32, f32)> = Vec::new();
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
    assert!(pairs.len() > 4000 && pairs.iter().all(|(ours, _)| ours.is_finite()));
    let squares = |value: fn(&(f32, f32)) -> f32| pairs.iter().map(|pair| value(pair).powi(2)).sum::<f32>();
    let largest = pairs.iter().map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f32::max);
    ((squares(|(ours, theirs)| ours - theirs) / squares(|pair| pair.1)).sqrt(), largest)
}

#[test]
#[ignore = "needs Python with transformers; scripts/test runs it"]
fn logits_equal_those_of_transformers_for_t5_and_flan_t5() {
    let scratch = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/tests/tiny.py");
    assert!(
        Command::new(TrainingPython::find().unwrap().interpreter)
            .arg(script)
            .arg(scratch.path())
            .status()
            .unwrap()
            .success()
    );
    for variant in ["v1.0", "flan"] {
        let folder = scratch.path().join(variant);
        let cases: Vec<Case> = serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap();
        let (_, largest) = errors(&folder, &cases, Precision::Fp32);
        assert!(largest < 1e-4, "{variant} in fp32 is off by {largest}");
        let (relative, _) = errors(&folder, &cases, Precision::Int8);
        assert!(relative < 0.06, "{variant} in int8 has a relative error of {relative}");
    }
}
