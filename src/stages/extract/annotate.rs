//! Rows of documents through the annotator, and on to their output.

use std::ops::Range;

use arrow::array::RecordBatch;

use super::annotator::Annotator;
use super::extractor_options::ExtractorOptions;
use super::groups::groups;
use super::job::Summary;
use super::sink::{Destination, RowSink, output_schema};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::Documents;
use crate::io::storage::InputFile;
use crate::io::storage::memory::Batches;
use crate::io::table::part::Part;

/// Whatever stops the work, the rows that are finished are saved first.
pub fn annotate(
    annotator: &Annotator,
    documents: &Documents,
    rows: &[Range<u64>],
    mut output: RowSink,
    context: &Context,
) -> Result<Summary> {
    let sink = |finished| {
        // First, so that no row is saved with an error that the interrupt itself gave it.
        context.cancellation.check()?;
        if let Some((Some(batch), annotation)) = finished {
            output.push(batch, annotation, annotator.for_redaction)?;
            context.progress.advance(1);
        }
        output.save_if_due()
    };
    let outcome = annotator.run_groups(groups(documents, rows, annotator.has_context()), sink, context);
    let saved = output.save();
    output.notes.report(&*context.progress);
    context.cancellation.check().and(outcome).and(saved).map(|()| output.summary)
}

/// The texts, and the columns that pass through, share their memory with `table`. A row with no id gets
/// `table#N`, where N counts on from `rows_before`.
pub fn in_memory(
    annotator: &Annotator,
    table: Batches,
    options: &ExtractorOptions,
    rows_before: u64,
    context: &Context,
) -> Result<Batches> {
    let part = Part::open(&InputFile::in_memory("table", table), context)?;
    let documents = Documents::of_part(part, rows_before, &options.columns(), context)?;
    let schema = output_schema(&documents, &annotator.labels);
    let mut batches = Vec::<RecordBatch>::new();
    context.progress.begin("extract", "rows", 0, Some(documents.rows));
    let output = RowSink::new(Destination::Kept(&mut batches), schema.clone(), options.strict);
    let all = 0..documents.rows;
    annotate(annotator, &documents, &[all], output, context)?;
    Ok(Batches { schema, batches: batches.into() })
}
