//! Shards → model: checks everything, then runs the Python trainer and publishes its best epoch.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::inference::model_files::{self, ModelFiles};
use crate::inference::onnx::runtime;
use crate::inference::t5::checkpoint::Checkpoint;
use crate::io::python_environment::{TrainingPython, own_command};
use crate::io::storage::Input;
use crate::io::storage::InputFile;
use crate::io::storage::atomic::{self, Draft};
use crate::io::storage::overwrite::{check_replaceable, refuse_replacing_input};
use crate::io::storage::{content_hash, store};
use crate::io::table::seen_ids::SeenIds;
use crate::io::table::{entity_sets, shards};
use crate::method::spec::{Spec, Storage};

/// The options that change the result, and so must stay the same for a run to resume.
#[derive(Serialize)]
pub struct Settings {
    pub epochs: u32,
    pub learning_rate: f64,
    pub batch_size: u32,
    pub dropout: f64,
    pub decoder_layers: Option<u32>,
    pub seed: i64,
}

impl Settings {
    pub const DEFAULT: Self =
        Self { epochs: 5, learning_rate: 3e-4, batch_size: 16, dropout: 0.0, decoder_layers: None, seed: 0 };
}

pub const DEFAULT_CHECKPOINT_SECONDS: f64 = 120.0;

pub struct Options {
    pub shards: PathBuf,
    pub output: PathBuf,
    pub base: String,
    pub dev: Option<PathBuf>,
    pub settings: Settings,
    /// `None` leaves it to the processor. No part of `Settings`, since a run may resume on another machine.
    pub bf16: Option<bool>,
    pub storage: Storage,
    pub min_score: f64,
    pub max_source_pieces: Option<usize>,
    pub threads: Option<usize>,
    pub checkpoint_seconds: f64,
    pub restart: bool,
}

#[derive(Deserialize)]
pub struct Summary {
    model: PathBuf,
    pub epoch: usize,
    /// One for each epoch, if there was a dev table.
    pub dev_f1: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Start { device: String, precision: String, total: u64, done: u64 },
    Step { samples: u64, epoch: u32, loss: f64 },
    Epoch { epoch: u32, dev_f1: f64 },
    Done(Summary),
    Error { message: String },
}

/// Returns the markers' pieces.
fn check_base(options: &Options, base: &ModelFiles, spec: &Spec, context: &Context) -> Result<Vec<u32>> {
    let refuse = |problem: String| {
        let remedy = format!("make the shards again with `tokenize --tokenizer {}`", options.base);
        Error::invalid(options.shards.display(), problem, remedy)
    };
    let vocabulary = base.vocabulary(context)?;
    if vocabulary.fingerprint() != spec.vocabulary {
        return Err(refuse(format!("the shards' tokenizer differs from that of {}", options.base)));
    }
    if let Some(known) = base.spec(context)? {
        if let Some((label, marker)) =
            known.labels.iter().find(|&(label, marker)| spec.labels.get(label) != Some(marker))
        {
            let ours = spec.labels.get(label).map_or("no marker", String::as_str);
            return Err(refuse(format!("label {label} has {ours} in the shards, but {marker} in {}", options.base)));
        }
        if (&known.markers, &known.words) != (&spec.markers, &spec.words) {
            return Err(refuse(format!("the shards' markers or word rule differ from those of {}", options.base)));
        }
    }
    spec.marker_names().map(|name| vocabulary.piece(name).map_err(|fault| fault.at(&options.base))).collect()
}

/// Finds now what would otherwise fail only after the first epoch. Returns the table's hash.
fn check_dev(dev: &Path, context: &Context) -> Result<String> {
    let table = entity_sets::open(&dev.into(), context)?;
    let mut ids = SeenIds::default();
    entity_sets::read(&table).try_for_each(|rows| rows?.iter().try_for_each(|row| ids.require_new(&row.id, dev)))?;
    content_hash(table.files(), context)
}

/// `MODEL.training`: the state of an unfinished run, locked by the process that continues it.
struct Workplace {
    folder: PathBuf,
    _lock: File,
}

impl Workplace {
    fn open(options: &Options, run: &Value, context: &Context) -> Result<Self> {
        let mut folder = std::path::absolute(&options.output).at(&options.output)?.components().collect::<PathBuf>();
        folder.as_mut_os_string().push(".training");
        let record = folder.join("run.json");
        let state = folder.join("state.pt");
        if !record.exists() {
            check_replaceable(&folder, |name| name == "lock" || name.starts_with("_gner-pipe-"), context)?;
        }
        fs::create_dir_all(&folder).at(&folder)?;
        let lock = File::create(folder.join("lock")).at(&folder)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::invalid(
                folder.display(),
                "another process is training this model",
                "wait for it, or give -o another name",
            ));
        }
        if state.exists() && options.restart {
            fs::remove_file(&state).at(&state)?;
        } else if state.exists() {
            let earlier: Value = serde_json::from_slice(&fs::read(&record).at(&record)?).unwrap_or_default();
            if let Some((key, now)) = run.as_object().into_iter().flatten().find(|&(key, now)| &earlier[key] != now) {
                let problem = format!("an unfinished run had {key} {}, not {now}", earlier[key]);
                return Err(Error::invalid(
                    folder.display(),
                    problem,
                    "repeat its command to resume, or add --restart",
                ));
            }
        }
        atomic::write(&record, run.to_string().as_bytes(), context)?;
        Ok(Self { folder, _lock: lock })
    }
}

fn with_settings(mut object: Value, settings: &Settings) -> Value {
    if let (Value::Object(object), Value::Object(settings)) = (&mut object, json!(settings)) {
        object.extend(settings);
    }
    object
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    let mut paths = [&options.output].into_iter().chain(&options.dev);
    if let Some(path) = paths.find(|path| store::is_remote(path) || store::is_pipe(path)) {
        return Err(Error::invalid(path.display(), "training reads and writes local files only", "give a local path"));
    }
    let (table, mut spec) = shards::open(&options.shards, context)?;
    spec.storage = options.storage;
    spec.min_score = options.min_score;
    spec.limits.max_source_pieces = options.max_source_pieces.unwrap_or(spec.limits.max_source_pieces);
    if table.rows == 0 {
        return Err(Error::invalid(
            options.shards.display(),
            "the shards have no rows",
            "tokenize a table that has sentences",
        ));
    }
    refuse_replacing_input(&options.output, &[Input::from(&options.shards), Input::from(&options.base)], context)?;
    let is_ours = options.output.join(model_files::SPEC).is_file();
    check_replaceable(&options.output, |name| is_ours && model_files::FILES.contains(&name), context)?;
    let dev_hash = options.dev.as_deref().map(|dev| check_dev(dev, context)).transpose()?;
    let base = ModelFiles::locate(&options.base)?;
    let marker_ids = check_base(options, &base, &spec, context)?;
    let python = TrainingPython::find()?;
    if options.dev.is_some() {
        runtime::load(context)?;
    }
    Checkpoint::open(&base, context)?;

    let run = json!({
        "shards": content_hash(table.files().chain([&InputFile::at(&options.shards.join(shards::SPEC_FILE))]), context)?,
        "base": base.signature(context),
        "dev": dev_hash,
        "storage": options.storage,
        "min_score": options.min_score,
        "max_source_pieces": options.max_source_pieces,
    });
    let workplace = Workplace::open(options, &with_settings(run, &options.settings), context)?;
    let text = |path: &Path| std::path::absolute(path).at(path).map(|path| path.to_string_lossy().into_owned());
    let request = json!({
        "parts": table.files().map(|part| text(&part.path)).collect::<Result<Vec<_>>>()?,
        "base": text(&base.as_folder(&workplace.folder.join("base"), context)?)?,
        "work": text(&workplace.folder)?,
        "spec": spec,
        "marker_ids": marker_ids,
        "dev": options.dev.as_deref().map(text).transpose()?,
        "command": own_command()?,
        "bf16": options.bf16,
        "threads": options.threads,
        "checkpoint_seconds": options.checkpoint_seconds,
    });
    let summary = run_trainer(&python, &workplace.folder, &with_settings(request, &options.settings), context)?;

    // Copied, so that a kill between here and the clean-up leaves a run that can still finish.
    let draft = Draft::new(&options.output, context)?;
    fs::create_dir(draft.path()).at(&options.output)?;
    for name in model_files::FILES {
        let copy = draft.path().join(name);
        fs::copy(summary.model.join(name), &copy)
            .and_then(|_| File::options().write(true).open(&copy)?.sync_all())
            .at(&options.output)?;
    }
    draft.publish()?;
    fs::remove_file(workplace.folder.join("state.pt"))
        .and_then(|()| fs::remove_dir_all(&workplace.folder))
        .at(&workplace.folder)?;
    Ok(summary)
}

fn run_trainer(python: &TrainingPython, folder: &Path, request: &Value, context: &Context) -> Result<Summary> {
    let request_path = folder.join("request.json");
    atomic::write(&request_path, request.to_string().as_bytes(), context)?;
    let mut command = python.trainer(&folder.join("code"), context)?;
    let mut child =
        command.arg(&request_path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().at(&python.interpreter)?;
    // The trainer exits when this closes, which `wait` would do too early.
    let lifeline = child.stdin.take();
    let mut outcome = None;
    let mut mean_loss = None;
    for line in BufReader::new(child.stdout.take().expect("stdout is piped")).lines() {
        let line = line.at(&python.interpreter)?;
        if context.cancellation.is_requested() {
            drop(lifeline);
            return child.wait().at(&python.interpreter).and(Err(Error::Interrupted));
        }
        match serde_json::from_str(&line) {
            Ok(Event::Start { device, precision, total, done }) => {
                let resumed =
                    if done > 0 { format!(", resuming after {done} of {total} samples") } else { String::new() };
                context.progress.note(&format!("training on {device} in {precision}{resumed}"));
                context.progress.begin("train", "samples", done, Some(total));
            }
            Ok(Event::Step { samples, epoch, loss }) => {
                let mean = mean_loss.insert(mean_loss.map_or(loss, |mean: f64| 0.95 * mean + 0.05 * loss));
                context.progress.status(&format!("epoch {epoch}, loss {mean:.4}"));
                context.progress.advance(samples);
            }
            Ok(Event::Epoch { epoch, dev_f1 }) => {
                context.progress.note(&format!("epoch {epoch}: dev F1 {:.2}", 100.0 * dev_f1))
            }
            Ok(Event::Done(summary)) => outcome = Some(Ok(summary)),
            Ok(Event::Error { message }) => outcome = Some(Err(Error::engine("training", message))),
            Err(_) => context.progress.note(&line),
        }
    }
    let status = child.wait().at(&python.interpreter)?;
    outcome.unwrap_or_else(|| {
        Err(Error::invalid("training", format!("the trainer stopped ({status})"), "run the same command to resume"))
    })
}
