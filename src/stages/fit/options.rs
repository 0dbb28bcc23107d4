//! What `train` can be told.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::str::FromStr;

use serde::Serialize;
use serde_json::Value;

use crate::base::values;
use crate::method::spec::window_length;
use crate::method::spec::{Decoder, Storage};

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoder_layers: Option<u32>,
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
        encoder_layers: None,
        frozen_layers: None,
        seed: 0,
        scaled_rates: false,
    };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum LabelMode {
    /// The model finds the labels that it was trained on
    Fixed,
    /// The model is told its labels in plain words; needs the parallel decoder
    RunTime,
}

#[derive(Clone, Default, clap::Args)]
pub struct Design {
    /// How the model finds mentions [default: the base's own; sequence for a plain T5, and parallel for any other encoder]
    #[arg(long)]
    pub decoder: Option<Decoder>,
    /// When the model's labels are chosen [default: as the base's, and fixed for a pretrained checkpoint]
    #[arg(long, value_name = "MODE")]
    pub label_mode: Option<LabelMode>,
    /// With run-time labels, the ways to say a label, of which `extract` uses the first; may be repeated
    #[arg(long = "wording", value_name = "LABEL=WORDS,…", value_parser = values::assignment)]
    pub wordings: Vec<(String, String)>,
    /// With run-time labels, a TOML file of each label's wordings and the broader label that includes it
    #[arg(long, value_name = "FILE")]
    pub taxonomy: Option<PathBuf>,
    /// With run-time labels and nested shards, have `extract` give flat mentions unless it is told --nested
    #[arg(long)]
    pub flat_by_default: bool,
    /// With run-time labels, the share of windows that are asked for only a few of their labels [default: 0]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    pub few_labels: Option<f64>,
    /// With run-time labels, those that `extract` asks for unless told others [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub default_labels: Vec<String>,
    /// Have the parallel decoder read each sentence alone, without its neighbours
    #[arg(long)]
    pub no_context: bool,
    /// Have `extract` leave out this model's mentions with a lower score [default: the best on dev; for shards 0, or 0.4 for the parallel decoder]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    pub min_score: Option<f64>,
    /// Have `extract` give this model windows of this length [default: the shards']
    #[arg(long, value_name = "N", value_parser = window_length())]
    pub max_source_pieces: Option<usize>,
    /// How many of the last folders only rehearse the base's labels, and so add none to the defaults.
    #[arg(skip)]
    pub rehearsed_folders: usize,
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

impl Design {
    /// The first flag that was given and is only for a model that takes its labels at run time.
    pub fn run_time_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--wording", !self.wordings.is_empty()),
            ("--taxonomy", self.taxonomy.is_some()),
            ("--default-labels", !self.default_labels.is_empty()),
            ("--few-labels", self.few_labels.is_some()),
            ("--flat-by-default", self.flat_by_default),
            ("--label-mode", self.label_mode == Some(LabelMode::RunTime)),
        ];
        flags.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }
}
