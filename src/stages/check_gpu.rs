//! Compares a GPU's mentions and speed with the CPU's, on built-in text.

use std::time::Instant;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::values;
use crate::inference::device::DeviceParser;
use crate::inference::device::{Device, Precision};
use crate::inference::model_files::STARTER;
use crate::inference::options::ModelOptions;
use crate::inference::scheduler::{Document, Scheduler};
use crate::method::sequence::decode::Prefix;
use crate::ner::text::Span;

const SENTENCES: &str = include_str!("../../models/starter/rehearsal.txt");
const SENTENCES_PER_DOCUMENT: usize = 4;
/// The CPU reads only these first documents.
const COMPARED_DOCUMENTS: usize = 250;
const SMALL_BATCH_PIECES: usize = 512;
/// Rounding moves a few scores across the threshold.
const ALLOWED_SHARES: [(Precision, f64); 2] = [(Precision::Fp32, 0.005), (Precision::Fp16, 0.03)];

#[derive(clap::Args)]
pub struct Options {
    /// A folder that `train` wrote, a Hugging Face name, or the built-in `names` or `starter`
    #[arg(long, short, default_value = STARTER)]
    pub model: String,
    /// The GPU to check; cuda:N names one of several
    #[arg(long, default_value = "auto", value_parser = DeviceParser)]
    pub device: Device,
    /// How many documents of four sentences the GPU is timed on
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = values::count::<usize>())]
    pub documents: usize,
}

pub struct Measurement {
    pub placement: String,
    pub sentences_per_second: f64,
    /// The shares of documents whose mentions differ from the CPU's in fp32, and from its own in small batches.
    pub from_cpu: f64,
    pub by_batch: Option<f64>,
    pub has_passed: bool,
}

/// A document's labels and spans.
type Mentions = Vec<(String, Vec<Span>)>;

fn mentions(scheduler: &Scheduler, documents: usize, context: &Context) -> Result<Vec<Mentions>> {
    let sentences = Vec::from_iter(SENTENCES.lines());
    let mut random = fastrand::Rng::with_seed(0);
    let document = |_| {
        let text = [(); SENTENCES_PER_DOCUMENT].map(|()| sentences[random.usize(..sentences.len())]).join("\n\n");
        Ok(((), Document { bytes: text.len(), text, sentences: None, prefix: Prefix::None }))
    };
    let mut found = Vec::new();
    context.progress.begin("check", "documents", 0, Some(documents as u64));
    scheduler.run(
        (0..documents).map(document),
        |finished| {
            if let Some(((), annotation)) = finished {
                found.push(annotation.found.mentions.into_iter().map(|it| (it.label, it.spans)).collect());
                context.progress.advance(1);
            }
            context.cancellation.check()
        },
        context,
    )?;
    Ok(found)
}

fn differing_share(ours: &[Mentions], theirs: &[Mentions]) -> f64 {
    let differing = ours.iter().zip(theirs).filter(|(ours, theirs)| ours != theirs).count();
    differing as f64 / ours.len().min(theirs.len()) as f64
}

fn timed(
    scheduler: &Scheduler,
    documents: usize,
    reference: &[Mentions],
    context: &Context,
) -> Result<(Measurement, Vec<Mentions>)> {
    let started = Instant::now();
    let found = mentions(scheduler, documents, context)?;
    let measurement = Measurement {
        placement: scheduler.model.placement.to_string(),
        sentences_per_second: (documents * SENTENCES_PER_DOCUMENT) as f64 / started.elapsed().as_secs_f64(),
        from_cpu: differing_share(&found, reference),
        by_batch: None,
        has_passed: true,
    };
    Ok((measurement, found))
}

/// The CPU's int8 comes first.
pub fn run(options: &Options, context: &Context) -> Result<Vec<Measurement>> {
    let load = |device, precision| -> Result<Scheduler> {
        let mut scheduler = Scheduler::load(
            &ModelOptions { device, precision, model: Some(options.model.clone()), ..ModelOptions::default() },
            context,
        )?;
        scheduler.reuses_windows = false;
        Ok(scheduler)
    };
    if load(options.device, Precision::Fp32)?.model.placement.gpu.is_none() {
        return Err(Error::invalid("check-gpu", "no GPU is in use", "`gner-pipe doctor` says what each device needs"));
    }
    let compared = options.documents.min(COMPARED_DOCUMENTS);
    let reference = mentions(&load(Device::Cpu, Precision::Fp32)?, compared, context)?;
    let mut measurements = vec![timed(&load(Device::Cpu, Precision::Int8)?, compared, &reference, context)?.0];
    for (precision, allowed) in ALLOWED_SHARES {
        let mut scheduler = load(options.device, precision)?;
        let (measurement, found) = timed(&scheduler, options.documents, &reference, context)?;
        scheduler.batch_pieces = SMALL_BATCH_PIECES;
        let by_batch = differing_share(&mentions(&scheduler, compared, context)?, &found);
        let has_passed = measurement.from_cpu.max(by_batch) <= allowed;
        measurements.push(Measurement { by_batch: Some(by_batch), has_passed, ..measurement });
    }
    Ok(measurements)
}

pub fn verdict(measurements: &[Measurement]) -> Result<()> {
    let Some(failed) = measurements.iter().find(|it| !it.has_passed) else { return Ok(()) };
    Err(Error::invalid(&failed.placement, "too many documents get other mentions", "use another precision or device"))
}
