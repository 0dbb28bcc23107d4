//! A trained model, loaded onto its device.

use super::backends::cpu::{Arithmetic, CpuBackend, Kernel};
use super::backends::gpu::{GpuBackend, Target};
use super::batch::Backend;
use super::device::{Device, Placement, Precision};
use super::encoders::Encoder;
use super::graph::Shape;
use super::heads::{Head, Network};
use super::model_files::{ModelFiles, SPEC, TOKENIZER};
use super::onnx::runtime;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::cache_folder;
use crate::method::codec::Codec;
use crate::method::spec::{HeadSpec, Spec};

/// In source pieces, for each thread.
const CPU_BATCH_PIECES: usize = 2048;
const SHORTEST_TAGGER_WINDOW: usize = 8;
const SKIP_CHECK_VARIABLE: &str = "GNER_PIPE_SKIP_GPU_CHECK";

/// A trained model, ready to run.
pub struct Model {
    pub codec: Codec,
    pub(super) head: Head,
    pub(super) backend: Box<dyn Backend>,
    /// With a GPU, the same graphs on the CPU, until the two have been compared.
    pub(super) reference: Option<CpuBackend>,
    pub placement: Placement,
    /// The batch size that suits the device.
    pub batch_pieces: usize,
    /// A hash of the files' content, so a copy of the model has the same one.
    pub fingerprint: String,
}

fn read_codec(files: &ModelFiles, spec: Spec, embeddings: usize, context: &Context) -> Result<Codec> {
    let vocabulary = files.vocabulary(context)?;
    if matches!(spec.head, HeadSpec::Tagger(_)) {
        if vocabulary.size() > embeddings {
            let problem = format!("its tokenizer has {} pieces, but its weights {embeddings}", vocabulary.size());
            return Err(Error::invalid(files.name(), problem, "use the tokenizer that the model was trained with"));
        }
        return Codec::new(spec, vocabulary).map_err(|fault| fault.at(files.name()));
    }
    if vocabulary.fingerprint() != spec.vocabulary || vocabulary.size() > embeddings {
        let problem =
            format!("its {} pieces are not those of gner.json and the {embeddings} embeddings", vocabulary.size());
        return Err(Error::invalid(files.place(TOKENIZER), problem, "use the tokenizer that made the shards"));
    }
    Codec::new(spec, vocabulary).map_err(|fault| fault.at(files.place(SPEC)))
}

impl Model {
    pub fn load(name: &str, device: Device, precision: Precision, context: &Context) -> Result<Self> {
        let files = ModelFiles::locate(name)?.frozen(context)?;
        let mut spec = files.trained_spec(context)?;
        let network = Network::new(Encoder::open(&files, context)?, &spec)?;
        let Shape { embeddings, longest_source: positions, .. } = network.encoder.shape();
        if matches!(spec.head, HeadSpec::Tagger(_)) {
            let window = &mut spec.limits.max_source_pieces;
            *window = (*window).min(positions - 1).max(SHORTEST_TAGGER_WINDOW);
        }
        spec.check_fits(positions).map_err(|fault| fault.at(files.name()))?;
        let start = || -> Result<_> {
            let fingerprint = files.fingerprint(context)?;
            let runtime = runtime::load(context)?;
            let placement = Placement::choose(device, precision, runtime, &*context.progress)?;
            let (backend, reference, batch_pieces): (Box<dyn Backend>, _, _) = if let Some(gpu) = &placement.gpu {
                let target = Target { api: Some(gpu.api), is_fp16: placement.precision == Precision::Fp16, runtime };
                let backend = GpuBackend::new(&network, target)?;
                let batch_pieces = backend.batch_pieces()?;
                let is_checked = std::env::var_os(SKIP_CHECK_VARIABLE).is_none_or(|value| value != "1");
                let reference = is_checked.then(|| CpuBackend::new(&network, Arithmetic::Fp32, runtime, None));
                (Box::new(backend), reference.transpose()?, batch_pieces)
            } else {
                let is_int8 = placement.precision == Precision::Int8;
                let arithmetic = if is_int8 { Arithmetic::Int8(Kernel::fastest()) } else { Arithmetic::Fp32 };
                let folder = cache_folder().ok().map(|folder| folder.join("graphs"));
                let cache = folder.as_deref().map(|folder| (folder, fingerprint.as_str()));
                (Box::new(CpuBackend::new(&network, arithmetic, runtime, cache)?), None, CPU_BATCH_PIECES)
            };
            Ok(move |codec| Self {
                codec,
                head: network.head,
                backend,
                reference,
                placement,
                batch_pieces,
                fingerprint,
            })
        };
        let (with_codec, codec) = rayon::join(start, || read_codec(&files, spec, embeddings, context));
        let codec = codec?;
        Ok(with_codec?(codec))
    }
}
