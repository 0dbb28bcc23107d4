//! What `train` can be told, and what it chooses where it is not.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::json;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::values;
use crate::inference::device::Device;
use crate::inference::encoders::Encoder;
use crate::inference::model_files::DEFAULT_BASE;
use crate::inference::options::ModelOptions;
use crate::io::storage::Input;
use crate::method::sample::Kind;
use crate::method::spec::Storage;
use crate::stages::fit::{self, Base, Design, DevTable, Hyperparameters, TrainingDevice};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TrainingPrecision {
    Fp32,
    Bf16,
    /// bf16 where the processor has instructions for it, else fp32
    Auto,
}

impl TrainingPrecision {
    /// `None` leaves it to the trainer.
    pub fn is_bf16(self) -> Option<bool> {
        match self {
            Self::Fp32 => Some(false),
            Self::Bf16 => Some(true),
            Self::Auto => None,
        }
    }
}

#[derive(clap::Args)]
pub struct Options {
    /// Labelled data: whatever `convert` reads, or entity sets; or else folders of shards that `tokenize` wrote
    #[arg(value_name = "CORPUS", required = true)]
    pub input: Vec<Input>,
    /// The folder for the model
    #[arg(long, short, value_name = "MODEL")]
    pub output: PathBuf,
    /// The model to start from: `starter`, `names`, or a folder or Hugging Face name of a T5, an encoder such as BERT, or a tagger [default: starter, or names for a corpus that it cannot spell; with --decoder sequence google-t5/t5-small; for shards google-t5/t5-base]
    #[arg(long)]
    pub base: Option<String>,
    /// Labelled data that chooses the best epoch [default: a part of the corpus; for shards none, and the last epoch is kept]
    #[arg(long, value_name = "CORPUS")]
    pub dev: Option<Input>,
    #[command(flatten)]
    pub preparation: Preparation,
    #[command(flatten)]
    pub design: Design,
    /// With a corpus, print the scores as JSON
    #[arg(long)]
    pub json: bool,
    /// Passes over the data [default: by the corpus's size; for shards 5]
    #[arg(long, value_parser = values::count::<u32>())]
    pub epochs: Option<u32>,
    /// Stop after this many epochs with no better dev score [default: 4; for shards never]
    #[arg(long, value_parser = values::count::<u32>(), value_name = "N")]
    pub patience: Option<u32>,
    /// The peak of the linear schedule [default: by the base]
    #[arg(long, value_parser = values::positive, value_name = "RATE")]
    pub learning_rate: Option<f64>,
    /// Scale the rate of each of T5's tensors by the size of its weights, as is always done for a corpus
    #[arg(long)]
    pub scaled_rates: bool,
    /// Sentences per step, each with all its samples [default: by the corpus's size; for shards 16]
    #[arg(long, value_parser = values::count::<u32>(), value_name = "N")]
    pub batch_size: Option<u32>,
    /// Worth setting to 0.1 for runs of many epochs [default: 0.1; for shards 0]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    pub dropout: Option<f64>,
    /// Keep only this many of the base's decoder layers, for a smaller and faster model [default: all, or 1 for a new parallel decoder]
    #[arg(long, value_parser = values::count::<u32>(), value_name = "N")]
    pub decoder_layers: Option<u32>,
    /// Keep only this many of the encoder's layers, from the lowest, for a smaller and faster model [default: all]
    #[arg(long, value_parser = values::count::<u32>(), value_name = "N")]
    pub encoder_layers: Option<u32>,
    /// Leave this many of the encoder's lowest layers untrained, which is faster
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub frozen_layers: u32,
    /// The numbers that matrices are multiplied in; the weights are always kept in fp32 [default: auto; for shards fp32]
    #[arg(long)]
    pub precision: Option<TrainingPrecision>,
    /// How the weights are stored
    #[arg(long, default_value = "float")]
    pub storage: Storage,
    /// Decides the dev data, the augmentations, the order of batches, and dropout
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    pub seed: i64,
    /// Where to train: auto, cpu, cuda, cuda:N or mps
    #[arg(long, default_value = "auto")]
    pub device: TrainingDevice,
    /// [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::threads())]
    pub threads: Option<NonZeroUsize>,
    /// How often the state for resuming is saved
    #[arg(long, default_value_t = 120.0, value_parser = values::positive, value_name = "SECONDS")]
    pub checkpoint_seconds: f64,
    /// Discard an unfinished run instead of resuming it
    #[arg(long)]
    pub restart: bool,
}

#[derive(clap::Args)]
pub struct Preparation {
    /// The share of a corpus to hold out as dev data; 0 trains on all of it [default: 0.15, up to 2,000 sentences]
    #[arg(long, value_parser = values::probability, value_name = "P", conflicts_with = "dev")]
    pub dev_share: Option<f64>,
    /// The augmentations of a corpus [default: none]
    #[arg(long, value_delimiter = ',')]
    pub kinds: Option<Vec<Kind>>,
    /// With a corpus, let the model forget its base's labels, which is faster
    #[arg(long)]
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

    /// BERT and its kin learn sooner than T5, and at a rate that falls with their width.
    pub fn suited_to(mut self, base: &Base, context: &Context) -> Result<Self> {
        if !base.is_t5() {
            let width = Encoder::open(&base.files, context)?.shape().width.max(256) as f64;
            let settings = &mut self.hyperparameters;
            settings.learning_rate = (5.0 * (768.0 / width).powi(2)).round() / 1e5;
            settings.scaled_rates = false;
            if base.spec.is_none() && settings.patience.is_some() {
                settings.epochs = settings.epochs * 2 / 3;
            }
        }
        Ok(self)
    }
}

impl Options {
    pub(super) fn for_stage(&self, shards: Vec<PathBuf>, dev: Vec<DevTable>, defaults: Defaults) -> fit::Options {
        let default = defaults.hyperparameters;
        let Preparation { dev_share, kinds, no_rehearsal } = &self.preparation;
        let kinds = kinds.as_ref().map(|kinds| {
            Vec::from_iter(kinds.iter().filter(|&&it| it != Kind::Original).map(|it| it.name())).join(",")
        });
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
                encoder_layers: self.encoder_layers,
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
            bf16: self.precision.map_or(defaults.bf16, TrainingPrecision::is_bf16),
            storage: self.storage,
            device: self.device.clone(),
            threads: self.threads.map(usize::from),
            checkpoint_seconds: self.checkpoint_seconds,
            restart: self.restart,
        }
    }

    /// For asking `model` for `labels` on the way.
    pub(super) fn extractor(&self, model: &str, labels: Vec<String>) -> ModelOptions {
        ModelOptions {
            model: Some(model.to_owned()),
            device: if self.device.extracts_on_cpu() { Device::Cpu } else { Device::Auto },
            labels: Some(labels),
            threads: self.threads,
            ..ModelOptions::default()
        }
    }
}
