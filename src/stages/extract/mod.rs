//! Documents → entity sets.

mod annotate;
mod annotator;
#[cfg(feature = "python")]
pub mod cluster;
mod extractor_options;
mod fingerprint;
mod groups;
pub mod job;
mod live;
mod models;
mod options;
mod pattern_labels;
mod rewriting;
mod rounds;
mod rules;
mod sink;
mod text_format;

use std::path::Path;

use arrow::array::RecordBatch;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::documents::DocumentFile;
use crate::inference::scheduler::Pace;
use crate::io::storage::store;
use crate::io::table::text_file;
#[cfg(feature = "cli")]
use crate::io::table::{read::Table, spill::Spill};
use annotate::annotate;
pub use annotate::in_memory;
pub use annotator::{Annotated, Annotator};
pub use extractor_options::ExtractorOptions;
use job::{OpenShare, Share, Summary};
pub use live::LiveRun;
pub use options::Options;
pub use rewriting::Rewriter;
use rewriting::RewrittenParts;
use rounds::{Next, PlannedRound};
pub use sink::Print;
use sink::{Destination, RowSink, output_schema};
pub use text_format::TextFormat;

/// With more input than this, the user is told if the output cannot be resumed.
const LONG_RUN_BYTES: u64 = 20 << 20;

fn note_long_run(files: &[DocumentFile], context: &Context) {
    if files.iter().map(|input| input.file.size).sum::<u64>() > LONG_RUN_BYTES {
        context.progress.note("if this run is interrupted it starts again; with -o FOLDER it would resume");
    }
}

struct Run<'a> {
    options: &'a Options,
    files: Vec<DocumentFile>,
    annotator: Annotator,
    /// Set if finished rows are saved as they come.
    pace: Option<Pace>,
    context: &'a Context,
}

impl Run<'_> {
    /// Runs without checkpoints, for a single file, a table in memory or printed rows.
    fn at_once(&self, print: &mut Print) -> Result<Summary> {
        let Self { options, files, annotator, context, .. } = self;
        let documents = options.open(files, None, context)?;
        let schema = output_schema(&documents, &annotator.labels);
        if options.to.is_some() {
            // So that CSV has its header even with no rows.
            print(&RecordBatch::new_empty(schema.clone()))?;
        }
        let table = options.output.as_ref().filter(|_| options.to.is_none());
        let mut writer = table.map(|output| output.create(schema.clone(), context)).transpose()?;
        note_long_run(files, context);
        let boundaries = documents.boundaries(options.share.count)?;
        let index = options.share.index as usize;
        let rows = boundaries[index]..boundaries[index + 1];
        context.progress.begin("extract", "rows", 0, Some(rows.end - rows.start));
        let destination = writer.as_mut().map_or(Destination::Printed(print), Destination::Table);
        let sink = RowSink::new(destination, schema, options.extractor.strict);
        let summary = annotate(annotator, &documents, &[rows], sink, context)?;
        writer.map(|writer| writer.finish()).transpose()?;
        Ok(summary)
    }

    fn as_job(&self, folder: &Path) -> Result<Summary> {
        let Self { options, files, annotator, context, .. } = self;
        let settings = fingerprint::settings(options, annotator, None, context);
        let request = rounds::request(options, folder, files, settings, context)?;
        let is_alone = options.share == Share::WHOLE;
        loop {
            let mut round = match rounds::next(&request, options, files, &annotator.labels)? {
                Next::Nothing(summary) => return Ok(summary),
                Next::Round(round) => round,
            };
            round.begin(&request)?;
            let mut share = OpenShare::open(&request, &round.plan, options.share.index, round.schema.clone())?;
            self.work_on(&mut share, &round).inspect_err(|_| {
                let saved = share.writer.saved.rows;
                let rows = share.rows.end - share.rows.start;
                context
                    .progress
                    .warn(&format!("{saved} of {rows} rows are saved; the same command goes on from there"));
            })?;
            if round.plan.has_more && is_alone {
                continue;
            }
            if round.plan.has_more {
                let problem = "this share is done, but other inputs wait until all shares are";
                return Err(Error::invalid(folder.display(), problem, "then run every share again"));
            }
            match round.plan.conclude(&request)? {
                Some(whole) if is_alone => return Ok(whole),
                Some(whole) => context.progress.note(&format!("all shares are done, with {} rows", whole.rows)),
                None => context.progress.note("this share is done; _SUCCESS appears when the others are"),
            }
            return Ok(share.writer.saved);
        }
    }

    fn work_on(&self, share: &mut OpenShare, round: &PlannedRound) -> Result<()> {
        let saved = share.writer.saved.rows;
        let rows = share.rows.end - share.rows.start;
        rounds::note_saved_rows(saved, rows, self.context);
        self.context.progress.begin("extract", "rows", saved, Some(rows));
        let _saves_first = self.context.cancellation.defer();
        if let Some(rewriter) = self.options.rewriter.as_deref() {
            let (options, writer) = (&self.options.extractor, &mut share.writer);
            let parts = RewrittenParts { rewriter, options, writer, pace: self.pace, context: self.context };
            return parts.write(&self.annotator, &round.documents, &share.missing).and_then(|()| share.finish());
        }
        let destination = Destination::Parts(&mut share.writer, self.pace);
        let sink = RowSink::new(destination, round.schema.clone(), self.options.extractor.strict);
        annotate(&self.annotator, &round.documents, &share.missing, sink, self.context)?;
        share.finish()
    }
}

/// Writes nothing to the output, but checks that it can be written. The table's file has no name, so even a killed
/// run leaves none of its rows behind.
#[cfg(feature = "cli")]
pub fn into_temporary_table(options: &Options, context: &Context) -> Result<Table> {
    context.progress.begin("prepare", "rows", 0, None);
    let files = options.find_files(context)?;
    let annotator = Annotator::load(&options.extractor, context)?;
    let documents = options.open(&files, None, context)?;
    let schema = output_schema(&documents, &annotator.labels);
    let file = options.output.as_ref().filter(|output| output.path().is_some_and(|path| !store::is_standard(path)));
    file.map(|output| output.create(schema.clone(), context)).transpose()?;
    note_long_run(&files, context);
    context.progress.begin("extract", "rows", 0, Some(documents.rows));
    let mut spill = Spill::new(&schema)?;
    let mut keep = |rows: &RecordBatch| spill.write(rows);
    let sink = RowSink::new(Destination::Printed(&mut keep), schema, options.extractor.strict);
    annotate(&annotator, &documents, std::slice::from_ref(&(0..documents.rows)), sink, context)?;
    spill.into_table(Path::new("the documents"), context)
}

pub fn run(options: &Options, print: &mut Print, context: &Context) -> Result<Summary> {
    context.progress.begin("prepare", "rows", 0, None);
    let folder = options.check_output(context)?;
    if let Some(live) = LiveRun::open(options, context)? {
        return live.run(print, context);
    }
    let files = options.find_files(context)?;
    let mut annotator = Annotator::load(&options.extractor, context)?;
    let pace = folder.map(|_| Pace::starting_now());
    annotator.models.set_pace(pace);
    let run = Run { options, files, annotator, pace, context };
    let chosen_text = options.to.zip(options.output_path().filter(|path| !store::is_standard(path)));
    let summary = match (folder, chosen_text) {
        (Some(folder), _) => run.as_job(folder)?,
        (None, _) if options.rewriter.is_some() => {
            return Err(Error::invalid("-o", "it is no longer a folder", "run again"));
        }
        (None, Some((format, path))) => {
            text_file::write_with(path, context, |file| run.at_once(&mut format.printer(file, path)))?
        }
        (None, None) => run.at_once(print)?,
    };
    options.check_strict(&summary)?;
    Ok(summary)
}
