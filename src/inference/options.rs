//! Which model runs, what it is asked for, and where it runs.

use std::num::NonZeroUsize;

use clap::builder::TypedValueParser;
use serde::{Deserialize, Serialize};

use super::device::{Device, DeviceParser, Precision};
use super::model_files::{NAME_LABELS, STARTER};
use crate::base::values;

/// The options of every command that runs a model.
#[derive(Debug, Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(rename_all = "kebab-case")]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct ModelOptions {
    /// A folder that `train` wrote, a Hugging Face token classifier by name or folder, or the built-in `names` or `starter` [default: starter, and names for PER, LOC and ORG outside English]
    #[arg(long, short)]
    pub model: Option<String>,
    /// What to find, in plain words or as NAME=plain words; with a model of fixed labels, some of those [default: the model's own, which `gner-pipe labels` lists]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub labels: Option<Vec<String>>,
    /// Give the mentions inside others too, such as England in Bank of England
    #[arg(long)]
    pub nested: bool,
    /// Leave out mentions with a lower score; 0 keeps all [default: the model's own]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    pub min_score: Option<f64>,
    /// Where the model runs; cuda:N names one of several GPUs
    #[arg(long, default_value = "auto", value_parser = DeviceParser)]
    pub device: Device,
    /// The number format of the matrix multiplications
    #[arg(long, default_value = "auto")]
    pub precision: Precision,
    /// How many threads work at once [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::threads())]
    pub threads: Option<NonZeroUsize>,
    /// The subword tokens that a thread or GPU decodes at once [default: 2048; on a GPU, what its memory holds]
    #[arg(long, value_name = "N", value_parser = values::count::<usize>().try_map(NonZeroUsize::try_from))]
    pub batch_tokens: Option<NonZeroUsize>,
}

impl ModelOptions {
    pub(crate) fn model_name(&self) -> &str {
        self.model.as_deref().unwrap_or(STARTER)
    }

    /// Whether either built-in model could do what is asked.
    pub(crate) fn goes_by_language(&self) -> bool {
        let wants_names = self.labels.iter().flatten().all(|label| NAME_LABELS.contains(&label.trim()));
        self.model.is_none() && wants_names && !self.nested
    }
}
