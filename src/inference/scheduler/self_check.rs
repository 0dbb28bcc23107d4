//! Compares a GPU with the CPU on a few sentences, before it annotates anything.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use super::document::{self, Document, Windowing};
use crate::base::error::{Error, Result};
use crate::inference::backends::cpu::Runner;
use crate::inference::backends::gpu::Lockstep;
use crate::inference::device::Precision;
use crate::inference::model::{Model, Network};
use crate::method::codec::Codec;
use crate::method::decoding::Decoding;
use crate::method::parallel::decode::ParallelDecoding;
use crate::method::sequence::decode::{Prefix, SequenceDecoding};

/// Of several lengths, so that some are padded and some finish early.
const SENTENCES: [&str; 4] = [
    "It rained.",
    "Ada Lovelace met Charles Babbage in London in 1833.",
    "Aspirin eased the pain in her neck, but IL-2 gene expression in T cells fell.",
    "The Bank of Peru, which has offices in Lima, Cusco and New York, lent $5 million to the World Health Organization.",
];
const MOST_DECISIONS: usize = 16;
/// A logit may be off by this, and by a fifth of it for each unit of the step's largest logit.
const FP32_TOLERANCE: f32 = 0.01;
const FP16_TOLERANCE: f32 = 0.2;

/// The logits of a window's first decisions.
type Transcript = VecDeque<Vec<f32>>;

fn windows<'a, D: Windowing<'a>>(codec: &'a Codec) -> Vec<D> {
    let of_sentence = |text: &str| {
        let mut rows = [Document { text: text.to_owned(), sentences: None, bytes: 0, prefix: Prefix::None }];
        let placed = document::place_rows(codec, &mut rows);
        D::windows(codec, document::sentences(&rows, &placed)).next()
    };
    SENTENCES.into_iter().filter_map(of_sentence).collect()
}

fn transcribe<D: Decoding>(
    runner: &mut impl Runner<Source = D::Source, Question = D::Question>,
    mut window: D,
) -> Result<Transcript> {
    let mut transcript = Transcript::new();
    runner.admit(&[window.source()])?;
    while !window.is_finished() && transcript.len() < MOST_DECISIONS {
        let logits = runner.step(&[window.question()])?.remove(0);
        window.choose(&logits);
        transcript.push_back(logits);
    }
    runner.retain(&[false]);
    Ok(transcript)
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
    mut cpu: impl Runner<Source = D::Source, Question = D::Question>,
    gpu: &Mutex<impl Lockstep<Source = D::Source, Question = D::Question>>,
    tolerance: f32,
) -> Result<Option<(f32, f32)>> {
    let transcripts = windows::<D>(codec).into_iter().map(|window| transcribe(&mut cpu, window));
    let mut rows: Vec<(D, Transcript)> =
        windows(codec).into_iter().zip(transcripts.collect::<Result<Vec<_>>>()?).collect();
    let mut gpu = gpu.lock().unwrap_or_else(PoisonError::into_inner);
    gpu.start(&Vec::from_iter(rows.iter().map(|(window, _)| window.source())))?;
    loop {
        let unfinished = Vec::from_iter((0..rows.len()).filter(|&row| !rows[row].1.is_empty()));
        if unfinished.is_empty() {
            return Ok(None);
        } else if unfinished.len() < rows.len() {
            gpu.keep(&unfinished)?;
            rows.retain(|(_, transcript)| !transcript.is_empty());
        }
        let answers = gpu.step(&Vec::from_iter(rows.iter().map(|(window, _)| Some(window.question()))))?;
        for ((window, transcript), found) in rows.iter_mut().zip(answers) {
            let Some(found) = found else { continue };
            let expected = transcript.pop_front().unwrap_or_default();
            if let Some(pair) = mismatch(&found, &expected, tolerance) {
                return Ok(Some(pair));
            }
            window.choose(&expected);
        }
    }
}

/// `reference` is the model's network on the CPU.
pub fn run(Model { codec, network, placement, .. }: &Model, reference: &Network) -> Result<()> {
    let tolerance = if placement.precision == Precision::Fp16 { FP16_TOLERANCE } else { FP32_TOLERANCE };
    let wrong = match (reference, network) {
        (Network::CpuSequence(cpu), Network::GpuSequence(gpu)) => {
            first_mismatch::<SequenceDecoding>(codec, cpu.runner()?, gpu, tolerance)?
        }
        (Network::CpuParallel(cpu), Network::GpuParallel(gpu)) => {
            first_mismatch::<ParallelDecoding>(codec, cpu.runner()?, gpu, tolerance)?
        }
        _ => unreachable!("only a model on a GPU has a reference, and it has the same decoder"),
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
