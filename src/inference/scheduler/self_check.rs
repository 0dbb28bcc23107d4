//! Compares a GPU with the CPU on a few sentences, before it annotates anything.

use super::document::{self, Document, Windowing};
use crate::base::error::{Error, Result};
use crate::inference::batch::{Backend, keep_only};
use crate::inference::device::Precision;
use crate::inference::heads::parallel::runner::ParallelRunner;
use crate::inference::heads::sequence::SequenceRunner;
use crate::inference::heads::tagger::TaggerRunner;
use crate::inference::heads::{Head, Runner};
use crate::inference::model::Model;
use crate::method::codec::Codec;
use crate::method::parallel::decode::ParallelDecoding;
use crate::method::sequence::decode::{Prefix, SequenceDecoding};
use crate::method::tagger::decode::TaggerDecoding;

/// Of several lengths, so that some are padded and some finish early.
const SENTENCES: [&str; 4] = [
    "It rained.",
    "Ada Lovelace met Charles Babbage in London in 1833.",
    "Aspirin eased the pain in her neck, but IL-2 gene expression in T cells fell.",
    "The Bank of Peru, which has offices in Lima, Cusco and New York, lent $5 million to the World Health Organization.",
];
const MOST_STEPS: usize = 32;
/// A logit may be off by this, and by a fifth of it for each unit of the step's largest logit.
const FP32_TOLERANCE: f32 = 0.01;
const FP16_TOLERANCE: f32 = 0.2;

fn windows<'a, D: Windowing<'a>>(codec: &'a Codec) -> Vec<D> {
    let of_sentence = |text: &str| {
        let mut rows = [Document { text: text.to_owned(), sentences: None, bytes: 0, prefix: Prefix::None }];
        let placed = document::place_rows(codec, &mut rows);
        D::windows(codec, document::sentences(&rows, &placed)).next()
    };
    SENTENCES.into_iter().filter_map(of_sentence).collect()
}

/// A logit that is not finite on the CPU is the model's fault, and each row reports it.
fn mismatch(found: &[f32], expected: &[f32], tolerance: f32) -> Option<(f32, f32)> {
    let size = expected.iter().fold(0.0, |largest: f32, logit| largest.max(logit.abs()));
    let is_close = |&(found, expected): &(f32, f32)| (found - expected).abs() <= tolerance * (1.0 + size / 5.0);
    found.iter().copied().zip(expected.iter().copied()).find(|pair| pair.1.is_finite() && !is_close(pair))
}

/// The GPU's first wrong logit, and the CPU's. The CPU's logits make all choices, so that a near tie cannot part the two.
fn first_mismatch<'a, D: Windowing<'a>>(
    codec: &'a Codec,
    [mut cpu, mut gpu]: [impl Runner<Question = D::Question>; 2],
    tolerance: f32,
) -> Result<Option<(f32, f32)>> {
    let mut windows = windows::<D>(codec);
    let sources = Vec::from_iter(windows.iter().map(D::source));
    cpu.admit(&sources)?;
    gpu.admit(&sources)?;
    for _ in 0..MOST_STEPS {
        let mut questions = Vec::from_iter(windows.iter().map(|window| Some(window.question())));
        let found = gpu.step(&questions)?;
        // The CPU answers a question in one step, so it waits for the GPU's last.
        questions
            .iter_mut()
            .zip(&found)
            .filter(|(_, found)| found.is_none())
            .for_each(|(question, _)| *question = None);
        let expected = cpu.step(&questions)?;
        for (window, answers) in windows.iter_mut().zip(found.into_iter().zip(expected)) {
            let (Some(found), Some(expected)) = answers else { continue };
            if let Some(pair) = mismatch(&found, &expected, tolerance) {
                return Ok(Some(pair));
            }
            window.choose(&expected);
        }
        let unfinished = Vec::from_iter((0..windows.len()).filter(|&index| !windows[index].is_finished()));
        if unfinished.is_empty() {
            break;
        }
        keep_only(&mut windows, &unfinished);
        cpu.keep(&unfinished)?;
        gpu.keep(&unfinished)?;
    }
    Ok(None)
}

/// `reference` has the model's graphs on the CPU.
pub fn run(Model { codec, head, backend, placement, .. }: &Model, reference: &dyn Backend) -> Result<()> {
    let tolerance = if placement.precision == Precision::Fp16 { FP16_TOLERANCE } else { FP32_TOLERANCE };
    let batches = [reference.batch()?, backend.batch()?];
    let wrong = match head {
        Head::Sequence => first_mismatch::<SequenceDecoding>(codec, batches.map(SequenceRunner::new), tolerance)?,
        Head::Parallel(head) => {
            first_mismatch::<ParallelDecoding>(codec, batches.map(|it| ParallelRunner::new(head, it)), tolerance)?
        }
        Head::Tagger(_) => first_mismatch::<TaggerDecoding>(codec, batches.map(TaggerRunner::new), tolerance)?,
    };
    let Some((found, expected)) = wrong else { return Ok(()) };
    let problem =
        format!("it computes wrong results: a test sentence got the logit {found:.2}, and {expected:.2} on the CPU");
    Err(Error::invalid(placement, problem, "try another precision or a newer driver, or use --device cpu"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_passes_and_a_wrong_or_missing_number_does_not() {
        let mismatch = |found: &[f32], expected: &[f32]| mismatch(found, expected, FP16_TOLERANCE);
        assert_eq!(mismatch(&[-20.4, 0.3], &[-20.0, 0.0]), None);
        assert_eq!(mismatch(&[-2.0, 1.0], &[-2.0, 0.0]), Some((1.0, 0.0)));
        assert!(mismatch(&[f32::NAN], &[0.0]).is_some() && mismatch(&[f32::NAN], &[f32::NAN]).is_none());
    }
}
