//! The options of `extract`, and the input files and output folder that they resolve to.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::Schema;
use serde::Serialize;

use super::extractor_options::ExtractorOptions;
use super::job::{self, Share, Summary};
use super::rewriting::Rewriter;
use super::text_format::TextFormat;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::formats::documents::{self, DocumentFile, Documents, Format, ReadOptions};
use crate::io::storage::markers::JOB;
use crate::io::storage::{Input, store};
use crate::io::syntax::options::TextOptions;
use crate::io::table::output::Output;
use crate::io::table::schema;
use crate::io::table::write::{is_binary_file, is_folder};

#[derive(Clone, Default, Serialize, clap::Args)]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    /// Tables, text, web pages, mail, Word files, PDFs or WARC: files, folders, quoted patterns, s3:// URLs, or - for a pipe
    #[arg(required_unless_present = "text")]
    #[serde(skip)]
    pub input: Vec<Input>,
    /// A folder for parts, which resumes; a .parquet, .arrow, .jsonl, .csv or .tsv file; or - for Arrow [default: print JSON Lines]
    #[arg(long, short)]
    #[serde(skip)]
    pub output: Option<Output>,
    /// Print this format, or write it to the -o file whatever its name; such a run does not resume
    #[arg(long, value_name = "FORMAT", conflicts_with = "append")]
    #[serde(skip)]
    pub to: Option<TextFormat>,
    /// A document to annotate; may be repeated
    #[arg(long, allow_hyphen_values = true)]
    #[serde(skip)]
    pub text: Vec<String>,
    /// The format of every input, if not the one that its name or content implies
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub from: Option<Format>,
    /// Do share I of N, counting from 0; all shares are written to one folder
    #[arg(long = "shard", value_name = "I/N", default_value = "0/1")]
    #[serde(skip)]
    pub share: Share,
    #[command(flatten)]
    #[serde(flatten)]
    pub extractor: ExtractorOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub text_files: TextOptions,
    /// Replace the job in the output folder, unless it is this very job and unfinished
    #[arg(long)]
    pub overwrite: bool,
    /// Add the inputs that are new to the job in the output folder
    #[arg(long, conflicts_with = "overwrite")]
    pub append: bool,
    /// For a command that must not give out the rows as they are. They then go to a job, or to a temporary table.
    #[arg(skip)]
    #[serde(skip)]
    pub rewriter: Option<Arc<dyn Rewriter>>,
}

impl Options {
    pub(super) fn reading(&self) -> ReadOptions {
        ReadOptions {
            format: self.from.clone(),
            text: self.text_files.clone(),
            columns: self.extractor.columns(),
            threads: self.extractor.threads.map(usize::from),
        }
    }

    pub(super) fn output_path(&self) -> Option<&Path> {
        self.output.as_ref().and_then(Output::path)
    }

    /// Returns the output's path if it is a folder, which makes the run a resumable job.
    pub fn check_output(&self, context: &Context) -> Result<Option<&Path>> {
        let terms = self.extractor.term_lists();
        let read = || self.input.iter().chain(&terms);
        self.output.iter().try_for_each(|output| output.refuse_replacing(read(), context))?;
        let is_table =
            |output: &Output| output.path().is_none_or(|path| is_binary_file(path) && !store::is_standard(path));
        if self.to.is_some() && self.output.as_ref().is_some_and(is_table) {
            return Err(Error::invalid("--to", "the output is a table", "give -o a name such as found.jsonl"));
        }
        if let Some(path) = self.output_path().filter(|path| self.to.is_none() && !store::is_standard(path)) {
            // A job that has begun goes on, whatever the name of its folder.
            if store::exists(&path.join(JOB), context)? || is_folder(path)? {
                return job::check_folder(path, context).map(|_| Some(path));
            }
        }
        let is_printed = self.output.is_none() || self.output_path().is_some_and(store::is_standard);
        let is_printed = is_printed && self.rewriter.is_none();
        if self.append || (self.share != Share::WHOLE && !is_printed) {
            let flag = if self.append { "--append" } else { "--shard" };
            return Err(Error::invalid(flag, "the output is not a folder", "give -o a name without an extension"));
        }
        Ok(None)
    }

    pub(super) fn find_files(&self, context: &Context) -> Result<Vec<DocumentFile>> {
        let mut notes = Tally::default();
        let mut files = Vec::from_iter(DocumentFile::given(&self.text));
        files.extend(documents::find(&self.input, &self.reading(), self.output_path(), &mut notes, context)?);
        let mut seen = HashSet::new();
        files.retain(|input| {
            let is_stored = !input.file.stamp.is_empty();
            let is_first =
                store::real_path(&input.file.path).filter(|_| is_stored).is_none_or(|path| seen.insert(path));
            if !is_first {
                notes.count("files that were named twice, and are read once", input.file.path.display());
            }
            is_first
        });
        notes.tell(&*context.progress);
        Ok(files)
    }

    /// When appending, `earlier` is the schema of the existing rows.
    pub(super) fn open(
        &self,
        files: &[DocumentFile],
        earlier: Option<&Schema>,
        context: &Context,
    ) -> Result<Documents> {
        let mut notes = Tally::default();
        let documents =
            Documents::open(files, &self.reading(), earlier.map(schema::passed_fields), &mut notes, context)?;
        notes.report(&*context.progress);
        self.note_left_out(&documents, context);
        Ok(documents)
    }

    pub(super) fn note_left_out(&self, documents: &Documents, context: &Context) {
        let left_out = Vec::from_iter(documents.left_out()).join(", ");
        if self.rewriter.is_some() && !left_out.is_empty() {
            let note = format!("columns left out, since they are not redacted: {left_out} (see --keep-columns)");
            context.progress.note(&note);
        }
    }

    pub(super) fn check_strict(&self, summary: &Summary) -> Result<()> {
        if self.extractor.strict && summary.errors > 0 {
            let problem = format!("an earlier run kept {} row(s) with an error", summary.errors);
            return Err(Error::invalid("--strict", problem, "find them with `sql`: WHERE error IS NOT NULL"));
        }
        Ok(())
    }
}
