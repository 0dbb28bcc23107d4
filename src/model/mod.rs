//! Models: where they are, what they hold, and running them.

mod checkpoint;
mod files;
mod graph;
mod hub;
mod kernels;
mod onnx;
mod operators;
mod runner;
pub mod runtime;

pub use checkpoint::Checkpoint;
pub use files::{DEFAULT_BASE, FILES, ModelFiles, SPEC, STARTER};
pub use graph::Precision;
pub use runner::{Network, Runner};

use crate::error::{Error, Result};
use crate::progress::Progress;
use crate::source::Codec;

/// A trained model, ready to run.
pub struct Model {
    pub codec: Codec,
    pub network: Network,
}

impl Model {
    pub fn load(name: &str, precision: Precision, offline: bool, progress: &dyn Progress) -> Result<Self> {
        let files = ModelFiles::locate(name, offline)?;
        let spec = files.spec(progress)?.ok_or_else(|| {
            let remedy =
                "give a folder that `train` wrote, or copy the shards' _gner.json beside your checkpoint as gner.json";
            Error::invalid(name, "not a gner-pipe model: it has no gner.json", remedy)
        })?;
        let checkpoint = Checkpoint::open(&files, progress)?;
        let vocabulary = files.vocabulary(progress)?;
        let rows = checkpoint.config.vocab_size;
        if vocabulary.fingerprint() != spec.vocabulary || vocabulary.size() > rows {
            let problem =
                format!("its {} pieces are not those of gner.json and the {rows} embeddings", vocabulary.size());
            return Err(Error::invalid(
                files.place(files::TOKENIZER),
                problem,
                "use the tokenizer that made the shards",
            ));
        }
        let codec = Codec::new(spec, vocabulary).map_err(|fault| fault.at(files.place(SPEC)))?;
        Ok(Self { codec, network: Network::new(checkpoint, precision, runtime::load(offline, progress)?)? })
    }
}
