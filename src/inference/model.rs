//! A trained model, loaded onto its device.

use std::sync::Mutex;

use super::device::{Device, Placement, Precision};
use super::model_files::{ModelFiles, SPEC, TOKENIZER};
use super::onnx::runtime;
use super::t5::checkpoint::Checkpoint;
use super::t5::cpu::{self, Arithmetic, Kernel};
use super::t5::gpu;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::cache_folder;
use crate::method::codec::Codec;
use crate::method::spec::Spec;

pub enum Network {
    Cpu(cpu::Network),
    /// It holds the batch's caches, so one thread drives it.
    Gpu(Mutex<gpu::Network>),
}

/// A trained model, ready to run.
pub struct Model {
    pub codec: Codec,
    pub network: Network,
    pub placement: Placement,
    /// Of the files' content, so that it is the same for a copy.
    pub fingerprint: String,
}

fn read_codec(files: &ModelFiles, spec: Spec, embeddings: usize, context: &Context) -> Result<Codec> {
    let vocabulary = files.vocabulary(context)?;
    if vocabulary.fingerprint() != spec.vocabulary || vocabulary.size() > embeddings {
        let problem =
            format!("its {} pieces are not those of gner.json and the {embeddings} embeddings", vocabulary.size());
        return Err(Error::invalid(files.place(TOKENIZER), problem, "use the tokenizer that made the shards"));
    }
    Codec::new(spec, vocabulary).map_err(|fault| fault.at(files.place(SPEC)))
}

impl Model {
    pub fn load(name: &str, device: Device, precision: Precision, context: &Context) -> Result<Self> {
        let files = ModelFiles::locate(name)?;
        let spec = files.spec(context)?.ok_or_else(|| {
            let remedy =
                "give a folder that `train` wrote, or copy the shards' _gner.json beside your checkpoint as gner.json";
            Error::invalid(name, "not a gner-pipe model: it has no gner.json", remedy)
        })?;
        if spec.parallel.is_some() {
            return Err(Error::invalid(name, "this release cannot run the parallel decoder", "upgrade gner-pipe"));
        }
        let checkpoint = Checkpoint::open(&files, context)?;
        let embeddings = checkpoint.config.vocab_size;
        // A download has a progress bar, so it must not run beside other work.
        files.read(TOKENIZER, context)?;
        let start = || -> Result<_> {
            let fingerprint = files.fingerprint(context)?;
            let runtime = runtime::load(context)?;
            let placement = Placement::choose(device, precision, runtime, &*context.progress)?;
            let network = if let Some(gpu) = &placement.gpu {
                let half = placement.precision == Precision::Fp16;
                Network::Gpu(Mutex::new(gpu::Network::new(&checkpoint, Some(gpu.api), half, runtime)?))
            } else {
                let is_int8 = placement.precision == Precision::Int8;
                let arithmetic = if is_int8 { Arithmetic::Int8(Kernel::fastest()) } else { Arithmetic::Fp32 };
                let folder = cache_folder().ok().map(|folder| folder.join("graphs"));
                let cache = folder.as_deref().map(|folder| (folder, fingerprint.as_str()));
                Network::Cpu(cpu::Network::new(checkpoint, arithmetic, runtime, cache)?)
            };
            Ok((network, placement, fingerprint))
        };
        let (started, codec) = rayon::join(start, || read_codec(&files, spec, embeddings, context));
        let codec = codec?;
        let (network, placement, fingerprint) = started?;
        Ok(Self { codec, network, placement, fingerprint })
    }
}
