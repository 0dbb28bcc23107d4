//! Corpus → entity sets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::base::progress::Tally;
use crate::formats::corpus::{self, Summary};
use crate::formats::import::ImportOptions;
use crate::io::storage::Input;
use crate::io::syntax;
use crate::io::table::output::Output;
use crate::io::table::schema;
use crate::ner::mention::EntitySet;

#[derive(clap::Args)]
// Only documents and tables have a choice of quoting.
#[command(mut_arg("no_quoting", |flag| flag.hide(true).conflicts_with("input")))]
pub struct Options {
    /// Corpus files, folders, quoted patterns or s3:// URLs, or - for a pipe
    #[arg(required = true)]
    pub input: Vec<Input>,
    /// A .parquet, .arrow, .jsonl or .csv file, a folder for parts, or - for Arrow
    #[arg(long, short)]
    pub output: Output,
    /// Keep only mentions with these labels
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub keep_labels: Vec<String>,
    /// Keep only rows whose id or doc_id is a line of this file
    #[arg(long, value_name = "FILE")]
    pub ids: Option<PathBuf>,
    #[command(flatten)]
    pub settings: ImportOptions,
}

/// Applies `--ids` and `--keep-labels`, and tracks which of their values matched nothing.
struct Selection<'a> {
    options: &'a Options,
    /// Each wanted id, and whether a row had it.
    ids: Option<BTreeMap<String, bool>>,
    labels_seen: BTreeSet<String>,
}

impl<'a> Selection<'a> {
    fn new(options: &'a Options, notes: &mut Tally, context: &Context) -> Result<Self> {
        let listed = options.ids.as_ref().map(|path| syntax::text::read(path, None, notes, context)).transpose()?;
        let ids = listed.map(|text| {
            text.split(['\n', '\r'])
                .map(str::trim)
                .filter(|id| !id.is_empty())
                .map(|id| (id.to_owned(), false))
                .collect()
        });
        Ok(Self { options, ids, labels_seen: BTreeSet::new() })
    }

    fn keep(&mut self, row: &mut EntitySet) -> bool {
        if let Some(ids) = &mut self.ids {
            let keys = [Some(&row.id), row.doc_id.as_ref()].into_iter().flatten();
            let mut is_listed = false;
            for key in keys {
                if let Some(found) = ids.get_mut(key) {
                    *found = true;
                    is_listed = true;
                }
            }
            if !is_listed {
                return false;
            }
        }
        if !self.options.keep_labels.is_empty() {
            self.labels_seen.extend(row.entities.iter().map(|mention| mention.label.clone()));
            row.entities.retain(|mention| self.options.keep_labels.contains(&mention.label));
        }
        true
    }

    fn check(&self, notes: &mut Tally) -> Result<()> {
        if let (Some(ids), Some(path)) = (&self.ids, &self.options.ids) {
            if !ids.values().any(|&found| found) {
                let problem = format!(
                    "no row has any of these ids, such as {}",
                    quoted(ids.keys().next().map_or("", String::as_str))
                );
                return Err(Error::invalid(
                    path.display(),
                    problem,
                    "list an id or doc_id on each line; for brat, the file's stem",
                ));
            }
            ids.iter().filter(|&(_, found)| !found).for_each(|(id, _)| notes.count("listed ids that no row has", id));
        }
        let wanted = &self.options.keep_labels;
        let absent: Vec<&String> = wanted.iter().filter(|&label| !self.labels_seen.contains(label)).collect();
        if absent.len() == wanted.len() && !self.labels_seen.is_empty() {
            let remedy = format!("choose from {}", Vec::from_iter(self.labels_seen.iter().cloned()).join(", "));
            return Err(Error::invalid(
                "--keep-labels",
                format!("no mention is labelled {}", wanted.join(" or ")),
                remedy,
            ));
        }
        let initial = |label: &str| label.chars().next().map(|c| c.to_lowercase().to_string());
        for dropped in self.labels_seen.iter().filter(|&label| !wanted.contains(label)) {
            if let Some(label) = absent.iter().find(|label| initial(label) == initial(dropped)) {
                let problem = format!("no mention is labelled {label}, and those labelled {dropped} would be dropped");
                return Err(Error::invalid("--keep-labels", problem, format!("correct {label}, or leave it out")));
            }
        }
        absent.into_iter().for_each(|label| notes.count("labels to keep that no mention has", label));
        Ok(())
    }
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    options.output.refuse_replacing(&options.input, context)?;
    let mut notes = Tally::default();
    let mut selection = Selection::new(options, &mut notes, context)?;
    let mut writer = options.output.create(schema::entity_sets([]), context)?;
    let keep = |row: &mut EntitySet| selection.keep(row);
    let summary = corpus::read(&options.input, &options.settings, keep, |it| writer.write(it), &mut notes, context)?;
    selection.check(&mut notes)?;
    writer.finish()?;
    notes.report(&*context.progress);
    Ok(summary)
}
