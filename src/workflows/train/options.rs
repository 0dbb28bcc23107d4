//! What `train` can be told, and what it chooses where it is not.

use std::path::PathBuf;

use serde_json::json;

use crate::inference::device::{Device, Precision};
use crate::inference::model_files::DEFAULT_BASE;
use crate::inference::scheduler;
use crate::io::storage::Input;
use crate::method::sample::Kind;
use crate::method::spec::Storage;
use crate::stages::fit::{self, Design, DevTable, Hyperparameters, TrainingDevice};

/// `None` leaves a setting to `Defaults`.
pub struct Options {
    /// Corpora, or folders of shards. There is at least one.
    pub inputs: Vec<Input>,
    pub output: PathBuf,
    pub base: Option<String>,
    pub dev: Option<Input>,
    pub design: Design,
    pub preparation: Preparation,
    pub epochs: Option<u32>,
    pub patience: Option<u32>,
    pub learning_rate: Option<f64>,
    pub batch_size: Option<u32>,
    pub dropout: Option<f64>,
    pub scaled_rates: bool,
    pub decoder_layers: Option<u32>,
    pub frozen_layers: u32,
    pub seed: i64,
    /// `Some(None)` leaves it to the processor.
    pub bf16: Option<Option<bool>>,
    pub storage: Storage,
    pub device: TrainingDevice,
    pub threads: Option<usize>,
    pub checkpoint_seconds: f64,
    pub restart: bool,
}

/// How a corpus becomes shards.
pub struct Preparation {
    pub dev_share: Option<f64>,
    /// The augmentations.
    pub kinds: Option<Vec<Kind>>,
    pub no_rehearsal: bool,
}

pub struct Defaults {
    pub base: String,
    pub hyperparameters: Hyperparameters,
    pub bf16: Option<bool>,
}

impl Defaults {
    pub fn for_shards() -> Self {
        Self { base: DEFAULT_BASE.to_owned(), hyperparameters: Hyperparameters::DEFAULT, bf16: Some(false) }
    }

    /// A base that has never learned to find mentions needs longer. One that has gains little from more epochs, and
    /// forgets its own labels.
    pub fn for_corpus(base: &str, is_base_trained: bool, samples: u64, dev_mentions: u64) -> Self {
        let passes = (80.0 / (samples as f64).sqrt()).round().clamp(3.0, 8.0) as u32;
        let hyperparameters = Hyperparameters {
            epochs: if is_base_trained { passes } else { 3 * passes },
            patience: Some(4),
            // About one standard error of an F1 near 0.8.
            dev_noise: (dev_mentions > 0).then(|| 0.4 / (dev_mentions as f64).sqrt()),
            learning_rate: 5e-4,
            batch_size: match samples {
                ..1000 => 8,
                1000..10_000 => 16,
                _ => 32,
            },
            dropout: 0.1,
            scaled_rates: true,
            ..Hyperparameters::DEFAULT
        };
        Self { base: base.to_owned(), hyperparameters, bf16: None }
    }
}

impl Options {
    pub(super) fn for_stage(&self, shards: Vec<PathBuf>, dev: Vec<DevTable>, defaults: Defaults) -> fit::Options {
        let default = defaults.hyperparameters;
        let Preparation { dev_share, kinds, no_rehearsal } = &self.preparation;
        let kinds = kinds.as_ref().map(|kinds| Vec::from_iter(kinds.iter().map(|kind| kind.name())).join(","));
        fit::Options {
            shards,
            output: self.output.clone(),
            base: self.base.clone().unwrap_or(defaults.base),
            design: self.design.clone(),
            hyperparameters: Hyperparameters {
                epochs: self.epochs.unwrap_or(default.epochs),
                patience: self.patience.or(default.patience).filter(|_| !dev.is_empty()),
                dev_noise: default.dev_noise,
                learning_rate: self.learning_rate.unwrap_or(default.learning_rate),
                batch_size: self.batch_size.unwrap_or(default.batch_size),
                dropout: self.dropout.unwrap_or(default.dropout),
                decoder_layers: self.decoder_layers,
                frozen_layers: Some(self.frozen_layers).filter(|&layers| layers > 0),
                seed: self.seed,
                scaled_rates: self.scaled_rates || default.scaled_rates,
            },
            dev,
            preparation: json!({
                "dev_share": dev_share,
                "kinds": kinds.filter(|kinds| !kinds.is_empty()),
                "no_rehearsal": no_rehearsal.then_some(true),
            }),
            bf16: self.bf16.unwrap_or(defaults.bf16),
            storage: self.storage,
            device: self.device.clone(),
            threads: self.threads,
            checkpoint_seconds: self.checkpoint_seconds,
            restart: self.restart,
        }
    }

    /// For asking `model` for `labels` on the way.
    pub(super) fn extractor(&self, model: &str, labels: Vec<String>) -> scheduler::Settings {
        scheduler::Settings {
            model: model.to_owned(),
            device: if self.device.extracts_on_cpu() { Device::Cpu } else { Device::Auto },
            gpu_number: 0,
            precision: Precision::Auto,
            min_score: None,
            labels: Some(labels),
            nested: false,
            threads: self.threads,
            batch_pieces: None,
        }
    }
}
