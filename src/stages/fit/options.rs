//! What `train` can be told.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;
use serde_json::Value;

use crate::method::spec::{Decoder, Storage};

pub const DEFAULT_CHECKPOINT_SECONDS: f64 = 120.0;

/// The trainer's options that change the result, and so must stay the same for a run to resume.
#[derive(Serialize)]
pub struct Hyperparameters {
    pub epochs: u32,
    /// How many epochs with no better dev score end the run.
    pub patience: Option<u32>,
    /// A later epoch is kept in place of the best one if its dev F1 is within this, as it may be by chance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dev_noise: Option<f64>,
    pub learning_rate: f64,
    pub batch_size: u32,
    pub dropout: f64,
    pub decoder_layers: Option<u32>,
    /// How many of the encoder's lowest layers keep the base's weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frozen_layers: Option<u32>,
    pub seed: i64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scaled_rates: bool,
}

impl Hyperparameters {
    pub const DEFAULT: Self = Self {
        epochs: 5,
        patience: None,
        dev_noise: None,
        learning_rate: 3e-4,
        batch_size: 16,
        dropout: 0.0,
        decoder_layers: None,
        frozen_layers: None,
        seed: 0,
        scaled_rates: false,
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LabelMode {
    Fixed,
    /// The source names the wanted labels.
    RunTime,
}

/// The kind of model to make. `None` follows the base.
#[derive(Clone, Default)]
pub struct Design {
    pub decoder: Option<Decoder>,
    pub label_mode: Option<LabelMode>,
    /// A label, with ways to say it between commas.
    pub wordings: Vec<(String, String)>,
    pub taxonomy: Option<PathBuf>,
    /// Has a model that learns nested mentions give them only when it is asked to.
    pub flat_by_default: bool,
    /// The share of windows that are asked for only a few of their labels.
    pub few_labels: Option<f64>,
    /// The labels that `extract` asks for unless it is told others. Empty means all.
    pub default_labels: Vec<String>,
    /// How many of the last folders only rehearse the base's labels, and so add none to the defaults.
    pub rehearsed_folders: usize,
    /// Keeps each sentence in a window of its own.
    pub no_context: bool,
    pub min_score: Option<f64>,
    pub max_source_pieces: Option<usize>,
}

/// As PyTorch names it, or `auto`.
#[derive(Clone, Serialize)]
pub struct TrainingDevice(String);

impl FromStr for TrainingDevice {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.strip_prefix("cuda:").and_then(|number| number.parse::<u8>().ok()) {
            Some(number) => Ok(Self(format!("cuda:{number}"))),
            None if ["auto", "cpu", "cuda", "mps"].contains(&name) => Ok(Self(name.to_owned())),
            None => Err("choose among auto, cpu, cuda, cuda:N and mps"),
        }
    }
}

impl TrainingDevice {
    /// The extractor's `auto` takes the first GPU, which whoever names another device has kept for other work.
    pub fn extracts_on_cpu(&self) -> bool {
        !["auto", "cuda", "cuda:0", "mps"].contains(&self.0.as_str())
    }
}

/// Entity sets in local files, on which each epoch is scored.
#[derive(Clone)]
pub struct DevTable {
    pub path: PathBuf,
    /// Those that it was labelled for.
    pub labels: BTreeSet<String>,
}

pub struct Options {
    /// At least one folder.
    pub shards: Vec<PathBuf>,
    pub output: PathBuf,
    pub base: String,
    pub dev: Vec<DevTable>,
    /// The flags that made the shards from a corpus, by which to explain why they have changed.
    pub preparation: Value,
    pub design: Design,
    pub hyperparameters: Hyperparameters,
    /// `None` leaves it to the processor. No part of `Hyperparameters`, since a run may resume on another machine.
    pub bf16: Option<bool>,
    pub storage: Storage,
    pub device: TrainingDevice,
    pub threads: Option<usize>,
    pub checkpoint_seconds: f64,
    pub restart: bool,
}
