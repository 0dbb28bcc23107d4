//! Redacts what `extract` finds in documents, before a job saves it.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::ids;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::TEXT_COLUMN;
use crate::inference::device::{Device, Precision};
use crate::io::storage::memory::Batches;
use crate::io::storage::{Input, InputFile};
use crate::io::table::read::Table;
use crate::io::table::schema::passed_fields;
use crate::ner::mention::Mention;
use crate::ner::redaction::Replacement;
use crate::stages::extract::{Annotator, ExtractorOptions, Rewriter};
use crate::stages::redact::{self, Settings};

/// What a job records of it.
#[derive(Serialize, Deserialize)]
struct Choices {
    #[serde(rename = "--with")]
    replacement: Replacement,
    /// Whether only the labels that were looked for are replaced, without the usual patterns.
    #[serde(rename = "a choice of --labels")]
    has_labels: bool,
}

pub struct DocumentRedactor {
    choices: Choices,
    extractor: ExtractorOptions,
    /// A second one, on the CPU, since ids are read while the first is at work.
    reader_of_ids: OnceLock<Annotator>,
}

impl DocumentRedactor {
    pub fn new(mut extractor: ExtractorOptions, has_labels: bool, replacement: Replacement) -> Self {
        (extractor.device, extractor.precision) = (Device::Cpu, Precision::Auto);
        (extractor.threads, extractor.batch_tokens) = (Some(NonZeroUsize::MIN), None);
        Self { choices: Choices { replacement, has_labels }, extractor, reader_of_ids: OnceLock::new() }
    }

    /// For a cluster's worker, from what `settings` gave on another machine.
    #[cfg(feature = "python")]
    pub fn of_settings(settings: &Map<String, Value>, extractor: ExtractorOptions) -> serde_json::Result<Self> {
        let Choices { replacement, has_labels } = Choices::deserialize(settings)?;
        Ok(Self::new(extractor, has_labels, replacement))
    }

    /// `found` has only the columns that the user has named, and the labels that are to be replaced.
    pub fn settings_for(&self, found: &Table) -> Settings {
        let passed = passed_fields(&found.schema).into_iter().map(|field| field.name().clone());
        let is_named = |name: &String| name != TEXT_COLUMN || self.extractor.text_columns.len() < 2;
        Settings {
            labels: found.asked_labels.clone().filter(|_| self.choices.has_labels),
            only_found: false,
            replacement: self.choices.replacement,
            keep_columns: passed.filter(is_named).collect(),
        }
    }

    pub fn names_in_ids(&self, ids: &[&str], context: &Context) -> Result<Vec<Vec<Mention>>> {
        let annotator = || match self.reader_of_ids.get() {
            Some(annotator) => Ok(annotator),
            None => Annotator::load(&self.extractor, &context.without_progress())
                .map(|annotator| self.reader_of_ids.get_or_init(|| annotator)),
        };
        ids::names_in(ids, annotator, context)
    }
}

impl Rewriter for DocumentRedactor {
    fn settings(&self) -> Map<String, Value> {
        json!(self.choices).as_object().cloned().unwrap_or_default()
    }

    fn rewrite(&self, rows: RecordBatch, position: u64, documents: &[u64], context: &Context) -> Result<RecordBatch> {
        // An interrupt must not stop the rows that are finished from being saved.
        let context = &Context { cancellation: Default::default(), ..context.without_progress() };
        let rows = Batches { schema: rows.schema(), batches: [rows].into() };
        let found = Table::open(&Input::Memory(InputFile::in_memory("rows", rows)), context)?;
        let names_in_ids = |ids: &[&str]| self.names_in_ids(ids, context);
        redact::whole_documents(&found, &self.settings_for(&found), position, documents, &names_in_ids, context)
    }
}
