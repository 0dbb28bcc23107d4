//! Plans the next round of a job from `extract`'s options, for a single process or a cluster.

use std::path::Path;

use arrow::datatypes::SchemaRef;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::job::{self, Action, InputRecord, Plan, Request, Summary};
use super::options::Options;
use super::sink::output_schema;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::documents::{DocumentFile, Documents};
use crate::io::storage::store::real_path;
use crate::io::storage::{InputFile, Origin};
use crate::io::table::write::check_fits_parquet;

/// Without `.gz` or `.zst`, since compressing a file does not make it another input.
fn plain_path(file: &InputFile) -> String {
    let path = real_path(&file.path).as_ref().unwrap_or(&file.path).display().to_string();
    path.strip_suffix(&file.name[file.plain_name().len()..]).unwrap_or(&path).to_owned()
}

/// Reads every local input once, to hash its content.
pub fn request(
    options: &Options,
    folder: &Path,
    files: &[DocumentFile],
    settings: Map<String, Value>,
    context: &Context,
) -> Result<Request> {
    let record = |input: &DocumentFile| InputRecord {
        name: input.file.plain_name().to_owned(),
        content: input.fingerprint(context),
        path: plain_path(&input.file),
        shown_name: None,
        was_passed_over: input.is_unreadable()
            || input.format.is_rich() && input.file.origin == Origin::InFolder
            || input.file.name.split('/').any(|name| name.starts_with('_')),
    };
    // The job's record lies beside its parts, and a file is often named after a person.
    let hide_names = |record: InputRecord| if options.rewriter.is_some() { record.hashed() } else { record };
    let inputs = files.par_iter().map(record).map(hide_names).collect();
    // An interrupted hash would make its input look changed, so the run stops here.
    context.cancellation.check()?;
    Ok(Request {
        folder: folder.to_owned(),
        settings,
        inputs,
        shares: Some(options.share.count),
        overwrite: options.overwrite,
        append: options.append,
        context: context.clone(),
    })
}

pub enum Next {
    /// The job is finished, with this summary.
    Nothing(Summary),
    Round(Box<PlannedRound>),
}

/// A round whose inputs have been checked. Nothing is written before `begin`.
pub struct PlannedRound {
    pub plan: Plan,
    pub documents: Documents,
    pub schema: SchemaRef,
}

pub fn next(request: &Request, options: &Options, files: &[DocumentFile], labels: &[String]) -> Result<Next> {
    let context = &request.context;
    let plan = job::plan(request)?;
    if plan.action == Action::Nothing {
        context.progress.note("the job is finished, and no input is new");
        return Ok(Next::Nothing(plan.conclude(request)?.unwrap_or_default()));
    }
    let selected: Vec<DocumentFile> = plan.selected.iter().map(|&place| files[place].clone()).collect();
    let documents = options.open(&selected, plan.schema(request)?.as_deref(), context)?;
    if options.rewriter.is_some() && plan.action != Action::Resume {
        documents.check_documents_are_together("sort them by doc_id, or give -o the name of one file")?;
    }
    let schema = output_schema(&documents, labels);
    if plan.action == Action::Append {
        context.progress.note(&format!("appending {} new input(s)", selected.len()));
    }
    check_fits_parquet(&schema, &request.folder)?;
    Ok(Next::Round(Box::new(PlannedRound { plan, documents, schema })))
}

impl PlannedRound {
    pub fn begin(&mut self, request: &Request) -> Result<()> {
        self.plan.widen_parts(request, &self.schema)?;
        if self.plan.action != Action::Resume {
            self.plan.record(request, self.documents.boundaries(request.shares.unwrap_or(1))?)?;
        }
        let recorded = self.plan.round().rows();
        if self.documents.rows != recorded {
            let problem = format!("they now give {} rows, but gave {recorded}", self.documents.rows);
            return Err(Error::invalid("the inputs", problem, "finish the job with the release that began it"));
        }
        Ok(())
    }
}

pub fn note_saved_rows(saved: u64, rows: u64, context: &Context) {
    if saved == rows && rows > 0 {
        context.progress.note(&format!("all {rows} rows are saved already"));
    } else if saved > 0 {
        context.progress.note(&format!("resuming after {saved} of {rows} rows"));
    }
}
