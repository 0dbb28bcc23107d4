//! Lists a model's labels, with the scores that were measured for them.

use serde::{Deserialize, Serialize};

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::inference::model_files::STARTER;
use crate::inference::model_files::{LABEL_SCORES, ModelFiles};
use crate::method::spec::Structure;

#[derive(clap::Args)]
pub struct Options {
    /// A folder that `train` wrote, a Hugging Face name, or the built-in `names` or `starter`
    #[arg(long, short, default_value = STARTER)]
    pub model: String,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
}

/// An entry of `labels.json`.
#[derive(Serialize, Deserialize)]
pub struct LabelScore {
    pub label: String,
    pub f1: f64,
    /// How many gold mentions the score rests on.
    pub mentions: u64,
    /// The held-out data that it was measured on.
    pub data: String,
}

#[derive(Serialize)]
pub struct DefaultLabel {
    pub name: String,
    /// How the model is asked for it; `None` for a model of fixed labels.
    pub words: Option<String>,
}

#[derive(Serialize)]
pub struct Summary {
    pub takes_labels_at_run_time: bool,
    /// Whether it gives nested mentions, always or with `--nested`.
    pub finds_nested: bool,
    pub defaults: Vec<DefaultLabel>,
    pub measured: Vec<LabelScore>,
}

fn read_scores(files: &ModelFiles, context: &Context) -> Result<Vec<LabelScore>> {
    let Some(json) = files.find(LABEL_SCORES, context)? else { return Ok(Vec::new()) };
    let remedy = "give a list of objects with label, f1, mentions and data, or remove the file";
    serde_json::from_slice(&json).map_err(|error| Error::invalid(files.place(LABEL_SCORES), error.to_string(), remedy))
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    let files = ModelFiles::locate(&options.model)?;
    let spec = files.trained_spec(context)?;
    let words = |name: &String| spec.prompt().map(|prompt| prompt.labels[name].clone());
    let defaults = spec.default_labels().map(|name| DefaultLabel { name: name.clone(), words: words(name) });
    Ok(Summary {
        takes_labels_at_run_time: spec.prompt().is_some(),
        finds_nested: spec.structure > Structure::Flat || spec.nested_marker().is_some(),
        defaults: defaults.collect(),
        measured: read_scores(&files, context)?,
    })
}
