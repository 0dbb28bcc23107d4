//! Cuts a job's missing rows into assignments, and finishes its folder once they are done.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::Path;

use super::messages::{Assignment, Briefing};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::formats::documents::DocumentFile;
use crate::inference::device::{Device, Precision};
use crate::inference::model_files::ModelFiles;
use crate::inference::options::ModelOptions;
use crate::io::storage::memory::Batches;
use crate::io::storage::{Origin, store};
use crate::stages::extract::annotator::Annotator;
use crate::stages::extract::fingerprint;
use crate::stages::extract::job::{Action, OpenShare, Request, Share, Summary};
use crate::stages::extract::options::Options;
use crate::stages::extract::rounds::{self, Next, PlannedRound};

pub struct Coordinator {
    options: Options,
    files: Vec<DocumentFile>,
    request: Request,
    fingerprint: String,
    labels: Vec<String>,
    /// `None` once the job is finished.
    round: Option<Box<PlannedRound>>,
    /// Kept open for the whole round, which holds their locks.
    shares: Vec<OpenShare>,
}

/// Picks the precision without probing the device, which the workers have but this machine may not.
fn precision_of(&ModelOptions { device, precision, .. }: &ModelOptions) -> Result<Precision> {
    let available = Precision::available(device.api());
    if precision == Precision::Auto {
        return Ok(available[0]);
    }
    if !available.contains(&precision) {
        let problem = format!("{} has none", device.api().map_or("cpu".into(), |api| api.name()));
        let remedy = format!("choose {}", available.map(Precision::name).join(" or "));
        return Err(Error::invalid(format!("--precision {}", precision.name()), problem, remedy));
    }
    Ok(precision)
}

/// Makes a path absolute, because workers have other working folders. It must be UTF-8, because it is sent as text.
fn for_workers(path: &Path) -> Result<std::path::PathBuf> {
    if store::is_pipe(path) {
        return Err(Error::invalid(path.display(), "workers cannot read a pipe", "give a file that all nodes see"));
    }
    let path = if store::is_remote(path) { path.to_owned() } else { std::path::absolute(path).at(path)? };
    if path.to_str().is_none() {
        return Err(Error::invalid(path.display(), "the path is not UTF-8", "rename it"));
    }
    Ok(path)
}

/// `starts` has the position of each file's first row, then the number of rows.
fn assign(files: &[DocumentFile], starts: &[u64], share: usize, rows: Range<u64>) -> Assignment {
    let first = starts.partition_point(|&start| start <= rows.start) - 1;
    let end = starts.partition_point(|&start| start < rows.end);
    let rows_before = starts[first];
    Assignment {
        share,
        files: files[first..end].to_vec(),
        rows_before,
        rows: rows.start - rows_before..rows.end - rows_before,
    }
}

impl Coordinator {
    /// Checks the options, inputs and model before any worker starts. It writes nothing.
    pub fn new(mut options: Options, threads: NonZeroUsize, context: &Context) -> Result<Self> {
        if options.share != Share::WHOLE || options.extractor.threads.is_some() || !options.text.is_empty() {
            let remedy = "give files, and size the job with --actors and --cpus-per-actor";
            return Err(Error::invalid("--shard, --threads or --text", "a cluster has no use for it", remedy));
        }
        options.extractor.threads = Some(threads);
        options.extractor.terms = options.extractor.terms.iter().map(|it| for_workers(it)).collect::<Result<_>>()?;
        if let Some(model) = &mut options.extractor.model
            && let ModelFiles::Folder(folder) = ModelFiles::locate(model)?
        {
            *model = for_workers(&folder)?.display().to_string();
        }
        let precision = precision_of(&options.extractor)?;
        let not_a_folder = || Error::invalid("-o", "the output is a folder", "give a name that is no file's");
        let folder = options.check_output(context)?.ok_or_else(not_a_folder)?;
        let files = options.find_files(context)?;
        for_workers(folder)?;
        for input in &files {
            for_workers(&input.file.path)?;
        }
        let mut on_cpu = options.extractor.clone();
        (on_cpu.device, on_cpu.precision) = (Device::Cpu, Precision::Auto);
        let annotator = Annotator::load(&on_cpu, context)?;
        let settings = fingerprint::settings(&options, &annotator, Some(precision), context);
        let request = Request { shares: None, ..rounds::request(&options, folder, &files, settings, context)? };
        let fingerprint = annotator.fingerprint();
        let labels = annotator.labels;
        let mut coordinator = Self { options, files, request, fingerprint, labels, round: None, shares: Vec::new() };
        coordinator.plan_round()?;
        Ok(coordinator)
    }

    fn plan_round(&mut self) -> Result<()> {
        match rounds::next(&self.request, &self.options, &self.files, &self.labels)? {
            Next::Nothing(summary) => self.options.check_strict(&summary)?,
            Next::Round(round) => self.round = Some(round),
        }
        Ok(())
    }

    /// Whether `begin_round` would replace another job in the folder.
    pub fn would_replace(&self) -> bool {
        self.round.as_ref().is_some_and(|round| round.plan.action == Action::Replace)
    }

    /// The work of the next round, or `None` if the job is finished.
    pub fn begin_round(&mut self, most_rows: u64, context: &Context) -> Result<Option<(Briefing, Vec<Assignment>)>> {
        self.request.context = context.clone();
        let Some(round) = &mut self.round else { return Ok(None) };
        round.begin(&self.request)?;
        let open = |index| OpenShare::open(&self.request, &round.plan, index, round.schema.clone());
        self.shares = (0..round.plan.round().shares()).map(open).collect::<Result<_>>()?;
        let saved = self.shares.iter().map(|share| share.writer.saved.rows).sum();
        rounds::note_saved_rows(saved, round.documents.rows, context);

        let mut files = Vec::new();
        let mut starts = vec![0];
        for (&place, rows) in round.plan.selected.iter().zip(&round.documents.rows_by_file) {
            let mut input = self.files[place].clone();
            input.file.path = for_workers(&input.file.path)?;
            // Not `Named`, so that an unreadable file gives a row with an error even if it is alone in its
            // assignment.
            input.file.origin = Origin::Matched;
            files.push(input);
            starts.push(starts[starts.len() - 1] + rows);
        }
        let mut assignments = Vec::new();
        for (index, share) in self.shares.iter().enumerate() {
            for missing in &share.missing {
                let cut = |start: u64| start..missing.end.min(start.saturating_add(most_rows));
                let runs = missing.clone().step_by(most_rows as usize).map(cut);
                assignments.extend(runs.map(|rows| assign(&files, &starts, index, rows)));
            }
        }
        let briefing = Briefing {
            target: round.plan.target(&for_workers(&self.request.folder)?),
            schema: Batches { schema: round.schema.clone(), batches: [].into() }.to_arrow_stream()?,
            extractor: self.options.extractor.clone(),
            fingerprint: self.fingerprint.clone(),
            reading: self.options.reading(),
            rewriting: self.options.rewriter.as_ref().map(|rewriter| rewriter.briefing()),
            limits: context.limits,
            offline: context.offline,
        };
        Ok(Some((briefing, assignments)))
    }

    /// `done` has the share and the summary of every assignment.
    pub fn finish_round(&mut self, done: &[(usize, Summary)], context: &Context) -> Result<()> {
        self.request.context = context.clone();
        let Some(round) = self.round.take() else { return Ok(()) };
        let folder = &self.request.folder;
        for (share, summary) in done {
            self.shares[*share].writer.saved.add(summary);
        }
        let listed = store::names(folder, context)?;
        for mut share in self.shares.drain(..) {
            share.remove_leftovers(&listed)?;
            share.finish()?;
        }
        if !round.plan.is_round_finished(&self.request)? {
            let problem = "parts that the workers wrote are not there";
            return Err(Error::invalid(folder.display(), problem, "give a folder that all nodes share"));
        }
        if round.plan.has_more {
            return self.plan_round();
        }
        self.options.check_strict(&round.plan.conclude(&self.request)?.unwrap_or_default())
    }
}
