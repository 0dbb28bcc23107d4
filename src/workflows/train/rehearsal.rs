//! Keeps a model from forgetting its base's labels: the base labels some text, which is then trained on too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::dataset::{self, Dataset};
use super::options::Options;
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::io::table::{entity_sets, shards};
use crate::method::prompt::plain_words;
use crate::method::spec::{Spec, Structure};
use crate::method::vocabulary::Vocabulary;
use crate::ner::mention::EntitySet;
use crate::ner::text::Span;
use crate::stages::tokenize;
use crate::workflows::annotate::annotate_table;

/// A sentence on each line, and a blank line between documents.
const TEXT: &str = include_str!("../../../models/starter/rehearsal.txt");
const NAMES: [&str; 3] = ["PER", "LOC", "ORG"];
const OTHER_LABELS: [&str; 10] =
    ["person", "company", "country", "city", "date", "amount of money", "product", "job title", "disease", "drug"];
/// Some of the corpus is rehearsed too, or the model could tell the labels apart by their kind of text.
const OWN_SENTENCES: usize = 30;
/// The rehearsal is read once for this many sentences of the corpus.
const SENTENCES_PER_REPEAT: u64 = 2000;

fn built_in_rows(every: usize) -> Vec<EntitySet> {
    let lines: Vec<&str> = TEXT.lines().collect();
    let documents = lines.split(|line| line.is_empty()).enumerate().step_by(every);
    let rows = documents.flat_map(|(document, lines)| {
        lines.iter().enumerate().map(move |(number, &line)| EntitySet {
            id: format!("rehearsal-{document}-{number}"),
            doc_id: Some(format!("rehearsal-{document}")),
            text: line.to_owned(),
            sentences: Some(vec![Span::new(0, line.chars().count() as u32)]),
            ..EntitySet::default()
        })
    });
    rows.collect()
}

/// The base would miss the mentions in text that it cannot spell, and so teach that there are none.
fn own_rows(training: &Dataset, vocabulary: &Vocabulary, context: &Context) -> Result<Vec<EntitySet>> {
    let table = entity_sets::open(&(&training.path).into(), context)?;
    let rows = entity_sets::read(&table).next().transpose()?.unwrap_or_default();
    let sentences: Vec<EntitySet> =
        rows.iter().flat_map(EntitySet::sentence_rows).filter(|row| vocabulary.can_spell(&row.text)).collect();
    let spacing = sentences.len().div_ceil(OWN_SENTENCES).max(1);
    // As one document, they share windows and so cost less.
    let joined = |row| EntitySet { doc_id: Some("rehearsal".into()), ..row };
    Ok(sentences.into_iter().step_by(spacing).map(joined).collect())
}

pub struct Rehearsal<'a> {
    pub options: &'a Options,
    /// The base's `gner.json`.
    pub base: &'a Spec,
    pub vocabulary: &'a Vocabulary,
    pub training: &'a Dataset,
    /// How the corpus was tokenized.
    pub tokenizing: &'a tokenize::Options,
    pub structure: Structure,
}

impl Rehearsal<'_> {
    /// `None` if the base finds nothing.
    fn shards(
        &self,
        rows: &[EntitySet],
        labels: Vec<String>,
        name: &Path,
        context: &Context,
    ) -> Result<Option<PathBuf>> {
        if labels.is_empty() {
            return Ok(None);
        }
        let unlabelled = dataset::write(rows, &name.with_extension("text.parquet"), context)?;
        let labelled = name.with_extension("parquet");
        let extractor = self.options.extractor(&self.tokenizing.tokenizer, labels);
        if annotate_table(&unlabelled.path, extractor, &labelled, context)?.mentions == 0 {
            return Ok(None);
        }
        let tokenizing =
            tokenize::Options { input: labelled.into(), output: name.to_owned(), ..self.tokenizing.clone() };
        // A nested model is asked for all its labels in the nested way, so that is how it must remember them.
        let spec = tokenize::run(&tokenizing, context)?.spec;
        let spec = Spec { structure: spec.structure.max(self.structure), ..spec };
        let path = name.join(shards::SPEC_FILE);
        std::fs::write(&path, serde_json::json!(spec).to_string()).at(&path)?;
        Ok(Some(name.to_owned()))
    }

    /// Folders of shards to train on beside the corpus. Where the corpus has a label, its meaning there is the one kept.
    pub fn folders(&self, scratch: &Path, context: &Context) -> Result<Vec<PathBuf>> {
        let own = &self.training.size.labels;
        let own_words: BTreeSet<String> = own.keys().map(|label| plain_words(label)).collect();
        let defaults: BTreeSet<&str> = self.base.default_labels().map(String::as_str).collect();
        let default_words: BTreeSet<String> = defaults.iter().map(|label| plain_words(label)).collect();
        let names = NAMES.into_iter().filter(|name| !default_words.contains(&plain_words(name)));
        let known = defaults.into_iter().chain(names).filter(|&label| !own.contains_key(label));
        let others = OTHER_LABELS.into_iter().filter(|&words| words == "person" || !own_words.contains(words));

        let rows = [built_in_rows(1), own_rows(self.training, self.vocabulary, context)?].concat();
        let folders = [
            self.shards(&rows, known.map(str::to_owned).collect(), &scratch.join("rehearsed-defaults"), context)?,
            self.shards(
                &built_in_rows(2),
                others.map(str::to_owned).collect(),
                &scratch.join("rehearsed-others"),
                context,
            )?,
        ];
        let repeats = self.training.size.sentences.div_ceil(SENTENCES_PER_REPEAT);
        Ok((0..repeats).flat_map(|_| folders.iter().flatten().cloned()).collect())
    }
}
