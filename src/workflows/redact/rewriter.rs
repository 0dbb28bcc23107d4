//! Redacts what `extract` finds in documents, before a job saves it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::OnceLock;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::ids;
use super::options::Options;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::TEXT_COLUMN;
use crate::inference::device::{Device, Precision};
use crate::io::storage::memory::Batches;
use crate::io::storage::{Input, InputFile};
use crate::io::table::read::Table;
use crate::io::table::schema::passed_fields;
use crate::ner::mention::Mention;
use crate::ner::redaction::{Key, Replacement};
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
    #[serde(rename = "a --key-file", default, skip_serializing_if = "Option::is_none")]
    key_fingerprint: Option<String>,
}

/// Under this name, workers are told where the key is. The job does not record that.
#[cfg(feature = "python")]
const KEY_FILE: &str = "key file";

pub struct DocumentRedactor {
    choices: Choices,
    key: Option<Key>,
    #[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only a cluster reads the key again"))]
    key_file: Option<PathBuf>,
    extractor: ExtractorOptions,
    /// A second one, on the CPU, since ids are read while the first is at work.
    reader_of_ids: OnceLock<Annotator>,
}

impl DocumentRedactor {
    fn with_key(
        mut extractor: ExtractorOptions,
        choices: Choices,
        key: Option<Key>,
        key_file: Option<PathBuf>,
    ) -> Self {
        (extractor.device, extractor.precision) = (Device::Cpu, Precision::Auto);
        (extractor.threads, extractor.batch_tokens) = (Some(NonZeroUsize::MIN), None);
        Self { choices, key, key_file, extractor, reader_of_ids: OnceLock::new() }
    }

    pub fn new(extractor: ExtractorOptions, has_labels: bool, options: &Options, context: &Context) -> Result<Self> {
        let key = options.key(context)?;
        let key_fingerprint = key.as_ref().map(|key| format!("with fingerprint {}", key.fingerprint()));
        let choices = Choices { replacement: options.replacement, has_labels, key_fingerprint };
        let absolute = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
        Ok(Self::with_key(extractor, choices, key, options.key_file.as_ref().map(absolute)))
    }

    /// For a cluster's worker, from what `briefing` gave on another machine.
    #[cfg(feature = "python")]
    pub fn of_briefing(briefing: &Map<String, Value>, extractor: ExtractorOptions, context: &Context) -> Result<Self> {
        use crate::base::error::Error;
        let choices = Choices::deserialize(briefing).map_err(|error| Error::engine("the cluster", error))?;
        let key_file = briefing.get(KEY_FILE).and_then(Value::as_str).map(PathBuf::from);
        let key = key_file.as_ref().map(|path| super::options::read_key(path, context)).transpose()?;
        if choices.key_fingerprint != key.as_ref().map(|key| format!("with fingerprint {}", key.fingerprint())) {
            return Err(Error::invalid(
                "--key-file",
                "a worker has another key by this name",
                "give all nodes the same",
            ));
        }
        Ok(Self::with_key(extractor, choices, key, key_file))
    }

    /// `found` has only the columns that the user has named, and the labels that are to be replaced.
    pub fn settings_for(&self, found: &Table) -> Settings {
        let passed = passed_fields(&found.schema).into_iter().map(|field| field.name().clone());
        let is_named = |name: &String| name != TEXT_COLUMN || self.extractor.text_columns.len() < 2;
        Settings {
            labels: found.asked_labels.clone().filter(|_| self.choices.has_labels),
            only_found: false,
            has_models: false,
            key: self.key.clone(),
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

    #[cfg(feature = "python")]
    fn briefing(&self) -> Map<String, Value> {
        let key_file = self.key_file.as_ref().map(|path| (KEY_FILE.to_owned(), json!(path.to_string_lossy())));
        self.settings().into_iter().chain(key_file).collect()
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
