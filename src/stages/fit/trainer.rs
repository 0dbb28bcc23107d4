//! Runs the Python trainer, and reports its events.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::Value;

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::python_environment::TrainingPython;
use crate::io::storage::atomic;

#[derive(Deserialize)]
pub struct Summary {
    /// The folder of the best epoch, until it is published.
    pub model: PathBuf,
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

pub fn run_trainer(python: &TrainingPython, folder: &Path, request: &Value, context: &Context) -> Result<Summary> {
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
