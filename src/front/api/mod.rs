//! The public Rust API.

mod annotation;
mod error;
mod warnings;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;

use crate::base::context::Context;
use crate::base::error::Error as Failure;
use crate::base::limits::{LARGEST_SIZE, size_text};
pub use crate::inference::device::{Device, Precision};
pub use crate::inference::options::ModelOptions;
use crate::inference::scheduler::Document;
use crate::io::storage::memory::Batches;
pub use crate::stages::extract::ExtractorOptions;
use crate::stages::extract::{Annotator, in_memory};
pub use annotation::{Annotation, Entity, Span};
pub use error::{Error, ErrorKind};
use warnings::Warnings;

/// A model, loaded once, that finds the mentions in texts. Threads may share it.
pub struct Extractor {
    annotator: Annotator,
    options: ExtractorOptions,
    context: Context,
    warnings: Arc<Warnings>,
}

impl Extractor {
    /// Loads the model, and ONNX Runtime if this process has not done so yet. With `no_model`, it needs neither.
    pub fn new(options: &ExtractorOptions) -> Result<Self, Error> {
        if let Some(score) = options.min_score.filter(|score| !(0.0..1.0).contains(score)) {
            return Err(Error(Failure::invalid(
                "min_score",
                format!("it is {score}"),
                "give a number from 0 to below 1",
            )));
        }
        let warnings = Arc::new(Warnings::default());
        let mut context = Context::new(warnings.clone()).or_offline(options.offline);
        let bytes = options.max_document_size.unwrap_or(context.limits.document_bytes);
        if !(1..=LARGEST_SIZE).contains(&bytes) {
            let remedy = format!("give a size from 1 byte to {}", size_text(LARGEST_SIZE));
            return Err(Error(Failure::invalid("max_document_size", format!("it is {bytes}"), remedy)));
        }
        context.limits.document_bytes = bytes;
        let annotator = Annotator::load(options, &context).map_err(Error)?;
        Ok(Self { annotator, options: options.clone(), context, warnings })
    }

    /// The warnings that the command would have printed, from loading and extracting, since this was last called. Only
    /// the latest thousand are kept.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The labels that its mentions may have, sorted.
    pub fn labels(&self) -> &[String] {
        &self.annotator.labels
    }

    /// An annotation for each text, in order. Many texts at once are far faster than one by one.
    pub fn extract_texts(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Annotation>, Error> {
        let documents = texts.iter().map(|text| {
            let refusal = self.context.limits.check_document(text.as_ref().len() as u64).err();
            let text = if refusal.is_none() { text.as_ref() } else { "" };
            Ok(vec![((text, refusal), Document::of_text(text))])
        });
        let mut annotations: Vec<Annotation> = Vec::with_capacity(texts.len());
        let sink = |finished: Option<_>| {
            annotations.extend(finished.map(|((text, refusal), found)| Annotation::new(text, found, refusal)));
            Ok(())
        };
        self.annotator.run_groups(documents, sink, &self.context).map_err(Error)?;
        let failed = (1..).zip(&annotations).find_map(|(number, it)| Some((number, it.error.as_ref()?)));
        match failed.filter(|_| self.options.strict) {
            Some((number, error)) => {
                Err(Error(Failure::invalid(format!("text {number}"), error, "or turn `strict` off")))
            }
            None => Ok(annotations),
        }
    }

    /// The entity sets that `gner-pipe extract` writes for these rows, with their other columns
    /// passed through. A row with no id gets `table#N`, where N counts from 1 in this batch.
    pub fn extract(&self, documents: &RecordBatch) -> Result<RecordBatch, Error> {
        let table = Batches { schema: documents.schema(), batches: [documents.clone()].into() };
        let Batches { schema, batches } =
            in_memory(&self.annotator, table, &self.options, 0, &self.context).map_err(Error)?;
        concat_batches(&schema, batches.iter()).map_err(|error| Error(error.into()))
    }
}
