//! The corpora as training data and dev data, each part with the labels that it was labelled for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::dataset::{self, Dataset};
use super::options::Options;
use super::scratch::Scratch;
use super::split::{self, Corpus, Flattery};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::corpus;
use crate::io::storage::Input;
use crate::io::table::labelled::require_labelled;
use crate::io::table::read::Table;
use crate::io::table::{entity_sets, samples};
use crate::stages::fit::DevTable;

pub struct Data {
    /// One for each set of labels.
    pub training_parts: Vec<Dataset>,
    pub dev_parts: Vec<DevTable>,
    /// All the parts together.
    pub training: Dataset,
    pub dev: Option<Dataset>,
    pub flattery: Option<Flattery>,
    /// For other files that are made from all of the data.
    pub folder: PathBuf,
}

/// Returns its labels too.
fn open(input: &Input, context: &Context) -> Result<(Table, BTreeSet<String>)> {
    let table = corpus::open_table(input, context)?;
    if samples::is_samples(&table) {
        let remedy = "give the corpus itself, with --kinds; or `tokenize` this table, and give its shards";
        return Err(Error::invalid(table.path.display(), "this is a table of samples", remedy));
    }
    let table = require_labelled(entity_sets::require(table)?)?;
    let labels = entity_sets::labels(&table)?;
    if labels.is_empty() {
        let remedy = "give annotated data; if it was labelled and has none, join it to the rest with `convert`";
        return Err(Error::invalid(input.place().display(), "no row has a mention", remedy));
    }
    Ok((table, labels))
}

fn names<'a>(inputs: impl Iterator<Item = &'a Input>) -> String {
    Vec::from_iter(inputs.map(|input| input.place().display().to_string())).join(", ")
}

/// An input with no mention of a label may never have been labelled for it, so it is kept apart from those with some.
fn by_labels(inputs: &[Input], scratch: &Scratch, context: &Context) -> Result<Vec<Corpus>> {
    let mut groups: Vec<(_, Vec<_>)> = Vec::new();
    for input in inputs {
        let (table, labels) = open(input, context)?;
        match groups.iter_mut().find(|(own, _)| *own == labels) {
            Some((_, members)) => members.push((input, table)),
            None => groups.push((labels, vec![(input, table)])),
        }
    }
    let corpus = |(labels, members): (_, Vec<_>)| {
        let (inputs, tables): (Vec<_>, _) = members.into_iter().unzip();
        Ok(Corpus { tables, labels, folder: scratch.folder_for(names(inputs.into_iter()))? })
    };
    groups.into_iter().map(corpus).collect()
}

impl Data {
    pub fn new(options: &Options, scratch: &Scratch, context: &Context) -> Result<Self> {
        let corpora = by_labels(&options.input, scratch, context)?;
        let share = if options.dev.is_some() { Some(0.0) } else { options.preparation.dev_share };
        let (sides, mut flattery) = split::split(&corpora, share, options.seed as u64, context)?;
        let (mut training_parts, held_out): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
        training_parts.retain(|part| part.size.mentions() > 0);
        let folder = scratch.folder_for(names(options.input.iter()))?;
        let training = dataset::join(training_parts.iter().map(|it| &it.path), &folder.join("all.parquet"), context)?;

        let held_out = held_out.into_iter().zip(&corpora).filter(|(part, _)| part.size.sentences > 0);
        let as_dev = |(part, corpus): (Dataset, &Corpus)| DevTable { path: part.path, labels: corpus.labels.clone() };
        let mut dev_parts: Vec<_> = held_out.map(as_dev).collect();
        if let Some(input) = &options.dev {
            let (table, mut labels) = open(input, context)?;
            labels.retain(|label| training.size.labels.contains_key(label));
            if labels.is_empty() {
                let remedy = "give --dev data with the corpus's labels, or rename its own with `convert`";
                return Err(Error::invalid(input.place().display(), "it has none of the corpus's labels", remedy));
            }
            let path = scratch.folder_for(input.place().display())?.join("dev.parquet");
            flattery = split::write_given_dev(table, &corpora, &path, context)?;
            dev_parts.push(DevTable { path, labels });
        }
        let dev = dataset::join(dev_parts.iter().map(|it| &it.path), &folder.join("dev.parquet"), context)?;
        let dev = Some(dev).filter(|_| !dev_parts.is_empty());
        Ok(Self { training_parts, dev_parts, training, dev, flattery, folder })
    }
}
