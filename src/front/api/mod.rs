//! The public Rust API. Other crates rely on everything here, so it may only grow.

mod annotation;
mod error;
mod options;
mod warnings;

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;

use crate::base::context::Context;
use crate::formats::documents::Columns;
pub use crate::inference::device::{Device, Precision};
use crate::inference::scheduler::Document;
use crate::io::storage::memory::Batches;
use crate::method::sequence::decode::Prefix;
use crate::stages::extract::{Annotator, InMemory, in_memory};
pub use annotation::{Annotation, Entity, Span};
pub use error::{Error, ErrorKind};
pub use options::ExtractorOptions;
use warnings::Warnings;

/// A model, loaded once, that finds the mentions in texts. Threads may share it.
pub struct Extractor {
    engine: Annotator,
    columns: Columns,
    context: Context,
    warnings: Arc<Warnings>,
}

impl Extractor {
    /// Loads the model, and ONNX Runtime if this process has not done so yet. With `no_model`, it needs neither.
    pub fn new(options: &ExtractorOptions) -> Result<Self, Error> {
        let texts = options.text_column.iter().chain(&options.text_columns).cloned();
        let columns = Columns::new(texts, options.id_column.clone(), None);
        let settings = options.settings().map_err(Error)?;
        let warnings = Arc::new(Warnings::default());
        let context = Context { progress: warnings.clone(), ..options.context().map_err(Error)? };
        let engine = Annotator::load(&settings, &options.rules(), &context).map_err(Error)?;
        Ok(Self { engine, columns, context, warnings })
    }

    /// The warnings that the command would have printed, from loading and extracting, since this was last called. Only
    /// the latest thousand are kept.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The labels that its mentions may have, sorted.
    pub fn labels(&self) -> &[String] {
        &self.engine.labels
    }

    /// An annotation for each text, in order. Many texts at once are far faster than one by one.
    pub fn extract_texts(&self, texts: &[impl AsRef<str> + Sync]) -> Result<Vec<Annotation>, Error> {
        let documents = texts.iter().map(|text| {
            let refusal = self.context.limits.check_document(text.as_ref().len() as u64).err();
            let text = if refusal.is_none() { text.as_ref() } else { "" };
            let document = Document { text: text.to_owned(), sentences: None, bytes: 0, prefix: Prefix::None };
            Ok(vec![((text, refusal), document)])
        });
        let mut annotations = Vec::with_capacity(texts.len());
        let sink = |finished: Option<_>| {
            annotations.extend(finished.map(|((text, refusal), found)| Annotation::new(text, found, refusal)));
            Ok(())
        };
        self.engine.run_groups(documents, sink, &self.context).map_err(Error)?;
        Ok(annotations)
    }

    /// The entity sets that `gner-pipe extract` writes for these rows, with their other columns
    /// passed through. A row with no id gets `table#N`, where N counts from 1 in this batch.
    pub fn extract(&self, documents: &RecordBatch) -> Result<RecordBatch, Error> {
        let table = Batches { schema: documents.schema(), batches: [documents.clone()].into() };
        let how = InMemory { columns: self.columns.clone(), strict: false, rows_before: 0 };
        let Batches { schema, batches } = in_memory(&self.engine, table, &how, &self.context).map_err(Error)?;
        concat_batches(&schema, batches.iter()).map_err(|error| Error(error.into()))
    }
}
