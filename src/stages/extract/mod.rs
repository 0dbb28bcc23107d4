//! Documents → entity sets.

mod annotate;
pub mod job;
mod output;

use std::path::{Path, PathBuf};

use arrow::datatypes::SchemaRef;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use crate::base::cancellation;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::base::progress::{Progress, Tally};
use crate::formats::documents::{self, Columns, Documents, Format, Input};
use crate::inference::scheduler::{Extractor, Pace, Settings};
use crate::io::storage::atomic::{real_path, refuse_replacing_input};
use crate::io::storage::{InputFile, store};
use crate::io::table::schema;
use crate::io::table::write::{TableWriter, is_single_file, warn_if_named_like_a_file};
use annotate::annotate;
pub use annotate::{InMemory, in_memory};
use job::{Action, InputRecord, Job, Request, Shard, Summary};
use output::{Destination, Output, Print};

/// From this much input on, an output that cannot be resumed is worth a word.
const LONG_RUN_BYTES: u64 = 20 << 20;

pub struct Options {
    pub inputs: Vec<PathBuf>,
    pub texts: Vec<String>,
    /// In place of what names and content say.
    pub format: Option<Format>,
    /// `None` has the rows printed.
    pub output: Option<PathBuf>,
    pub extractor: Settings,
    pub columns: Columns,
    pub shard: Shard,
    pub strict: bool,
    pub overwrite: bool,
    pub append: bool,
}

/// Compressing a file makes it no other input.
fn plain_path(file: &InputFile) -> String {
    let path = real_path(&file.path).as_ref().unwrap_or(&file.path).display().to_string();
    path.strip_suffix(&file.name[file.plain_name().len()..]).unwrap_or(&path).to_owned()
}

struct Run<'a> {
    options: &'a Options,
    extractor: Extractor,
    progress: &'a dyn Progress,
}

impl Run<'_> {
    fn open(&self, inputs: &[Input], earlier: Option<SchemaRef>) -> Result<(Documents, SchemaRef)> {
        let mut notes = Tally::default();
        let ours = schema::predictions([]).fields().len();
        let fixed = earlier.map(|schema| schema.fields().iter().skip(ours).map(|field| (**field).clone()).collect());
        let documents = Documents::open(inputs, &self.options.columns, fixed, &mut notes)?;
        notes.report(self.progress);
        let schema = schema::predictions(documents.passed.iter().cloned());
        Ok((documents, schema))
    }

    fn at_once(&self, inputs: &[Input], print: &mut Print) -> Result<Summary> {
        let Options { output, shard, strict, .. } = self.options;
        let (documents, schema) = self.open(inputs, None)?;
        let mut writer = output.as_deref().map(|output| TableWriter::create(output, schema.clone())).transpose()?;
        if inputs.iter().map(|input| input.file.size).sum::<u64>() > LONG_RUN_BYTES {
            self.progress.note("if this run is interrupted it starts again; with -o FOLDER it would resume");
        }
        let boundaries = documents.boundaries(shard.count)?;
        let rows = boundaries[shard.index as usize]..boundaries[shard.index as usize + 1];
        self.progress.begin("extract", "rows", 0, Some(rows.end - rows.start));
        let destination = writer.as_mut().map_or(Destination::Printed(print), Destination::Table);
        let summary =
            annotate(&self.extractor, &documents, &[rows], Output::new(destination, schema, *strict), self.progress)?;
        writer.map(TableWriter::finish).transpose()?;
        Ok(summary)
    }

    /// The options that change a job's rows.
    fn settings(&self) -> Map<String, Value> {
        let Options { columns, format, .. } = self.options;
        let model = &self.extractor.model;
        let limits = Limits::current();
        let settings = [
            ("--model", json!(format!("with fingerprint {}", model.fingerprint))),
            ("--precision", json!(model.placement.precision.name())),
            ("--min-score", json!(model.codec.spec.min_score)),
            ("--from", json!(format.as_ref().map(|format| format!("{format:?}").to_lowercase()))),
            ("--text-column", json!(columns.text)),
            ("--id-column", json!(columns.id)),
            ("--keep-columns", json!(columns.keep)),
            ("--max-document-size", json!(limits.document_bytes)),
            ("--max-line-size", json!(limits.line_bytes)),
            ("--max-nesting", json!(limits.nesting)),
        ];
        settings.into_iter().map(|(flag, value)| (flag.to_owned(), value)).collect()
    }

    fn as_job(&self, inputs: &[Input], folder: &Path, pace: Pace) -> Result<Summary> {
        let record = |input: &Input| InputRecord {
            name: input.file.plain_name().to_owned(),
            content: input.fingerprint(),
            path: plain_path(&input.file),
        };
        let &Options { shard, overwrite, append, .. } = self.options;
        let settings = self.settings();
        let records = inputs.par_iter().map(record).collect();
        // An input whose reading was interrupted must not pass for a changed one.
        cancellation::check()?;
        let request = Request { folder: folder.to_owned(), settings, inputs: records, shard, overwrite, append };
        loop {
            let plan = request.plan()?;
            if plan.action == Action::Nothing {
                self.progress.note("the job is finished, and no input is new");
                return Ok(plan.conclude(folder)?.unwrap_or_default());
            }
            let selected: Vec<Input> = plan.selected.iter().map(|&place| inputs[place].clone()).collect();
            let has_more = plan.has_more;
            let (documents, schema) = self.open(&selected, plan.schema(folder)?)?;
            if plan.action == Action::Append {
                self.progress.note(&format!("appending {} new input(s)", selected.len()));
            }
            let mut job = Job::open(&request, plan, schema.clone(), || documents.boundaries(shard.count))?;
            let whole = self.work_on(&mut job, &documents, schema, pace).inspect_err(|_| {
                let saved = job.saved.rows;
                let rows = job.rows.end - job.rows.start;
                self.progress.warn(&format!("{saved} of {rows} rows are saved; the same command goes on from there"));
            })?;
            match whole {
                _ if has_more && shard == Shard::WHOLE => continue,
                _ if has_more => {
                    self.progress.warn("other inputs wait for these; run every shard again once all are done")
                }
                Some(whole) if shard == Shard::WHOLE => return Ok(whole),
                Some(whole) => self.progress.note(&format!("all shards are done, with {} rows", whole.rows)),
                None => self.progress.note("this shard is done; _SUCCESS appears when the others are"),
            }
            return Ok(job.saved);
        }
    }

    fn work_on(&self, job: &mut Job, documents: &Documents, schema: SchemaRef, pace: Pace) -> Result<Option<Summary>> {
        if documents.rows != job.total_rows() {
            let problem = format!("they now give {} rows, but gave {}", documents.rows, job.total_rows());
            return Err(Error::invalid("the inputs", problem, "finish the job with the release that began it"));
        }
        let saved = job.saved.rows;
        let rows = job.rows.end - job.rows.start;
        let missing = job.missing.clone();
        if saved == rows && rows > 0 {
            self.progress.note(&format!("all {rows} rows are saved already"));
        } else if saved > 0 {
            self.progress.note(&format!("resuming after {saved} of {rows} rows"));
        }
        self.progress.begin("extract", "rows", saved, Some(rows));
        let _saves_first = cancellation::defer();
        let output = Output::new(Destination::Job(job, pace), schema, self.options.strict);
        annotate(&self.extractor, documents, &missing, output, self.progress)?;
        job.finish()
    }
}

/// The folder, if the output is one.
fn check_output(options: &Options) -> Result<Option<&Path>> {
    let output = options.output.as_deref();
    output.map(|output| refuse_replacing_input(output, &options.inputs)).transpose()?;
    let folder = output.filter(|output| !is_single_file(output));
    let is_shared_file = options.shard != Shard::WHOLE && output.is_some_and(|it| !store::is_standard(it));
    match folder {
        Some(folder) => job::check_folder(folder).map(|_| warn_if_named_like_a_file(folder))?,
        None if options.append || is_shared_file => {
            let flag = if options.append { "--append" } else { "--shard" };
            return Err(Error::invalid(flag, "the output is not a folder", "give -o a name without an extension"));
        }
        None => {}
    }
    Ok(folder)
}

pub fn run(options: &Options, print: &mut Print, progress: &dyn Progress) -> Result<Summary> {
    let mut notes = Tally::default();
    let Options { inputs, format, output, columns, .. } = options;
    progress.begin("prepare", "rows", 0, None);
    let folder = check_output(options)?;
    let mut found = Vec::from_iter(Input::given(&options.texts));
    found.extend(documents::find(inputs, format.as_ref(), output.as_deref(), columns, &mut notes)?);
    notes.report(progress);

    let mut extractor = Extractor::load(&options.extractor, progress)?;
    let pace = folder.map(|_| Pace::starting_now());
    extractor.pace = pace;
    let run = Run { options, extractor, progress };
    let summary = match folder.zip(pace) {
        Some((folder, pace)) => run.as_job(&found, folder, pace)?,
        None => run.at_once(&found, print)?,
    };
    if options.strict && summary.errors > 0 {
        let problem = format!("an earlier run kept {} row(s) with an error", summary.errors);
        return Err(Error::invalid("--strict", problem, "find them with `sql`: WHERE error IS NOT NULL"));
    }
    Ok(summary)
}
