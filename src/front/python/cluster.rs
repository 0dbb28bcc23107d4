//! The two ends of a job on a cluster. Their messages are JSON, which the Ray job carries between them.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::{Args, CommandFactory, Parser};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::keywords::parse_arguments;
use super::stages::refuse_after_fork;
use super::supervise::supervised;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::front::cli::flags::Everywhere;
use crate::inference::device::Device;
use crate::stages::extract::Options;
use crate::stages::extract::cluster::{self, Assignment, Briefing};
use crate::stages::extract::job::Summary;
use crate::workflows::redact::{self, DocumentRedactor};

/// What a worker did with one assignment.
#[derive(Serialize, Deserialize)]
struct Receipt {
    share: usize,
    summary: Summary,
}

fn encode(message: &impl Serialize) -> Result<String> {
    serde_json::to_string(message).map_err(|error| Error::engine("the cluster", error))
}

fn decode<T: DeserializeOwned>(message: &str) -> Result<T> {
    serde_json::from_str(message).map_err(|error| {
        let problem = format!("another node's message cannot be read ({error})");
        Error::invalid("the cluster", problem, "install the same gner-pipe on all nodes")
    })
}

fn locked<T>(state: &Mutex<T>) -> MutexGuard<'_, T> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each step has a context of its own.
fn step<T: Send>(py: Python, flags: &Everywhere, work: impl FnOnce(&Context) -> Result<T> + Send) -> PyResult<T> {
    supervised(py, flags, |commands| work(&commands.context)).map(|(result, _)| result)
}

#[derive(Parser)]
struct JobFlags<T: Args> {
    #[command(flatten)]
    options: T,
    #[command(flatten)]
    everywhere: Everywhere,
}

/// The options of `extract`, or with `redacts` those that `redact` runs it with.
fn job_flags(py: Python, arguments: Vec<OsString>, redacts: bool) -> PyResult<JobFlags<Options>> {
    if !redacts {
        return parse_arguments(JobFlags::<Options>::command(), arguments);
    }
    let JobFlags { options, everywhere } = parse_arguments(JobFlags::<redact::Options>::command(), arguments)?;
    let options = step(py, &everywhere, |context| redact::as_job(&options, context))?;
    Ok(JobFlags { options, everywhere })
}

fn worker(briefing: Briefing, context: &Context) -> Result<cluster::Worker> {
    let (extractor, settings) = (briefing.extractor.clone(), briefing.rewriting.as_ref());
    let redactor = settings.map(|settings| DocumentRedactor::of_briefing(settings, extractor, context)).transpose()?;
    cluster::Worker::new(briefing, redactor.map(|it| Box::new(it) as _), context)
}

#[pyclass(frozen, module = "gner_pipe._native")]
pub struct Coordinator {
    coordinator: Mutex<cluster::Coordinator>,
    everywhere: Everywhere,
}

#[pymethods]
impl Coordinator {
    /// `arguments` are those of `extract`, or with `redacts` of `redact`. The others describe an actor.
    #[new]
    #[pyo3(signature = (arguments, has_gpu, threads, redacts = false))]
    fn new(
        py: Python,
        arguments: Vec<OsString>,
        has_gpu: bool,
        threads: NonZeroUsize,
        redacts: bool,
    ) -> PyResult<Self> {
        refuse_after_fork()?;
        let JobFlags { mut options, everywhere } = job_flags(py, arguments, redacts)?;
        if options.extractor.device == Device::Auto {
            options.extractor.device = if has_gpu { Device::Cuda } else { Device::Cpu };
        }
        let coordinator = step(py, &everywhere, |context| cluster::Coordinator::new(options, threads, context))?;
        Ok(Self { coordinator: coordinator.into(), everywhere })
    }

    #[getter]
    fn would_replace(&self) -> bool {
        locked(&self.coordinator).would_replace()
    }

    /// The briefing for every worker and the assignments, or `None` if the job is finished.
    fn begin_round(&self, py: Python, most_rows: NonZeroU64) -> PyResult<Option<(String, Vec<String>)>> {
        step(py, &self.everywhere, |context| {
            let Some((briefing, assignments)) = locked(&self.coordinator).begin_round(most_rows.get(), context)? else {
                return Ok(None);
            };
            let assignments = assignments.iter().map(encode).collect::<Result<_>>()?;
            Ok(Some((encode(&briefing)?, assignments)))
        })
    }

    fn finish_round(&self, py: Python, receipts: Vec<String>) -> PyResult<()> {
        step(py, &self.everywhere, |context| {
            let done = receipts.iter().map(|text| decode(text).map(|Receipt { share, summary }| (share, summary)));
            locked(&self.coordinator).finish_round(&done.collect::<Result<Vec<_>>>()?, context)
        })
    }
}

#[pyclass(frozen, module = "gner_pipe._native")]
pub struct Worker(Mutex<cluster::Worker>);

#[pymethods]
impl Worker {
    #[new]
    fn new(py: Python, briefing: &str) -> PyResult<Self> {
        let worker = step(py, &Everywhere::default(), |context| worker(decode(briefing)?, context))?;
        Ok(Self(worker.into()))
    }

    /// Returns the receipt that `finish_round` needs.
    fn write(&self, py: Python, assignment: &str) -> PyResult<String> {
        step(py, &Everywhere::default(), |context| {
            let assignment: Assignment = decode(assignment)?;
            let summary = locked(&self.0).write(&assignment, context)?;
            encode(&Receipt { share: assignment.share, summary })
        })
    }
}
