//! A trained model, loaded onto its device.

use std::sync::Mutex;

use super::backends::cpu::{self, Arithmetic, Kernel};
use super::backends::gpu;
use super::device::{Device, Placement, Precision};
use super::heads::parallel::HeadLayout;
use super::model_files::{ModelFiles, SPEC, TOKENIZER};
use super::onnx::runtime;
use super::tensors::Checkpoint;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::cache_folder;
use crate::method::codec::Codec;
use crate::method::spec::Spec;

/// In source pieces, for each thread.
const CPU_BATCH_PIECES: usize = 2048;
/// For a GPU whose memory is not known.
const GPU_BATCH_PIECES: usize = 16_384;
const SKIP_CHECK_VARIABLE: &str = "GNER_PIPE_SKIP_GPU_CHECK";

/// A network on a GPU holds its batch's caches, so only one thread at a time may use it.
pub enum Network {
    CpuSequence(cpu::SequenceNetwork),
    CpuParallel(cpu::ParallelNetwork),
    GpuSequence(Mutex<gpu::TakingTurns<gpu::SequenceNetwork>>),
    GpuParallel(Mutex<gpu::TakingTurns<gpu::ParallelNetwork>>),
}

impl Network {
    fn on_cpu(checkpoint: Checkpoint, heads: Option<HeadLayout>, setup: cpu::Setup) -> Result<Self> {
        Ok(match heads {
            None => Self::CpuSequence(cpu::SequenceNetwork::new(checkpoint, setup)?),
            Some(heads) => Self::CpuParallel(cpu::ParallelNetwork::new(checkpoint, heads, setup)?),
        })
    }

    fn on_gpu(checkpoint: &Checkpoint, heads: Option<HeadLayout>, engine: gpu::Engine) -> Result<Self> {
        Ok(match heads {
            None => Self::GpuSequence(gpu::SequenceNetwork::new(checkpoint, engine)?.into()),
            Some(heads) => Self::GpuParallel(gpu::ParallelNetwork::new(checkpoint, heads, engine)?.into()),
        })
    }
}

/// A trained model, ready to run.
pub struct Model {
    pub codec: Codec,
    pub network: Network,
    /// With a GPU, the same network on the CPU, until the two have been compared.
    pub reference: Option<Network>,
    pub placement: Placement,
    /// The batch size that suits the device.
    pub batch_pieces: usize,
    /// A hash of the files' content, so a copy of the model has the same one.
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
    pub fn load(name: &str, device: Device, gpu_number: u32, precision: Precision, context: &Context) -> Result<Self> {
        let files = ModelFiles::locate(name)?.frozen(context)?;
        let spec = files.trained_spec(context)?;
        let heads = HeadLayout::of(&spec);
        let checkpoint = Checkpoint::open(&files, context)?;
        let embeddings = checkpoint.config.vocab_size;
        let start = || -> Result<_> {
            let fingerprint = files.fingerprint(context)?;
            let runtime = runtime::load(context)?;
            let placement = Placement::choose(device, gpu_number, precision, runtime, &*context.progress)?;
            let (network, reference, batch_pieces) = if let Some(gpu) = &placement.gpu {
                let engine =
                    gpu::Engine { api: Some(gpu.api), is_fp16: placement.precision == Precision::Fp16, runtime };
                let network = Network::on_gpu(&checkpoint, heads, engine)?;
                let footprint = gpu::Footprint::new(&checkpoint.config, engine);
                let batch_pieces = gpu.memory_bytes.map_or(GPU_BATCH_PIECES, |bytes| footprint.batch_pieces(bytes));
                let exact = cpu::Setup { arithmetic: Arithmetic::Fp32, runtime, cache: None };
                let is_checked = std::env::var_os(SKIP_CHECK_VARIABLE).is_none_or(|value| value != "1");
                (network, is_checked.then(|| Network::on_cpu(checkpoint, heads, exact)).transpose()?, batch_pieces)
            } else {
                let is_int8 = placement.precision == Precision::Int8;
                let arithmetic = if is_int8 { Arithmetic::Int8(Kernel::fastest()) } else { Arithmetic::Fp32 };
                let folder = cache_folder().ok().map(|folder| folder.join("graphs"));
                let cache = folder.as_deref().map(|folder| (folder, fingerprint.as_str()));
                (Network::on_cpu(checkpoint, heads, cpu::Setup { arithmetic, runtime, cache })?, None, CPU_BATCH_PIECES)
            };
            Ok(move |codec| Self { codec, network, reference, placement, batch_pieces, fingerprint })
        };
        let (with_codec, codec) = rayon::join(start, || read_codec(&files, spec, embeddings, context));
        let codec = codec?;
        Ok(with_codec?(codec))
    }
}
