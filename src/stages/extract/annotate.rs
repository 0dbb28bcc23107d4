//! Rows of documents through the extractor, and on to their output.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;

use super::job::Summary;
use super::sink::{Destination, RowSink};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::{Columns, DocumentBatch, Documents};
use crate::inference::scheduler::{Document, Extractor};
use crate::io::storage::InputFile;
use crate::io::storage::memory::Batches;
use crate::io::table::columns::string_at;
use crate::io::table::part::Part;
use crate::io::table::schema;
use crate::method::sequence::decode::Prefix;

type Tagged = Result<(Arc<DocumentBatch>, Document)>;

/// A document for each row, tagged with its batch. A row that has an error gets an empty one.
fn documents_of(batch: Result<DocumentBatch>) -> Box<dyn Iterator<Item = Tagged> + Send> {
    let batch = match batch {
        Ok(batch) => Arc::new(batch),
        Err(error) => return Box::new([Err(error)].into_iter()),
    };
    let sizes = batch.passed.iter().chain([&batch.texts]).map(|column| column.to_data().get_slice_memory_size());
    let bytes = sizes.flatten().sum::<usize>() / batch.errors.len().max(1);
    Box::new((0..batch.errors.len()).map(move |row| {
        let (text, sentences) = match (&batch.errors[row], string_at(&batch.texts, row)) {
            (None, Some(text)) => (text.to_owned(), batch.sentences[row].clone()),
            _ => (String::new(), None),
        };
        Ok((batch.clone(), Document { text, sentences, bytes, prefix: Prefix::None }))
    }))
}

/// Whatever stops the work, the rows that are finished are saved first.
pub fn annotate(
    extractor: &Extractor,
    documents: &Documents,
    rows: &[Range<u64>],
    mut output: RowSink,
    context: &Context,
) -> Result<Summary> {
    let sink = |finished| {
        // First, so that no row is saved with an error that the interrupt itself gave it.
        context.cancellation.check()?;
        if let Some((batch, annotation)) = finished {
            output.push(batch, annotation)?;
            context.progress.advance(1);
        }
        output.save_if_due()
    };
    let outcome = extractor.run(documents.read(rows).flat_map(documents_of), sink, context);
    let saved = output.save();
    output.notes.report(&*context.progress);
    context.cancellation.check().and(outcome).and(saved).map(|()| output.summary)
}

/// How to read a table that a host program holds.
pub struct InMemory {
    pub columns: Columns,
    pub strict: bool,
    /// A row with no id gets `table#N`, where N counts on from `rows_before`.
    pub rows_before: u64,
}

/// The texts, and the columns that pass through, share their memory with `table`.
pub fn in_memory(extractor: &Extractor, table: Batches, how: &InMemory, context: &Context) -> Result<Batches> {
    let part = Part::open(&InputFile::in_memory("table", table), context)?;
    let documents = Documents::of_part(part, how.rows_before, &how.columns, context)?;
    let schema = schema::predictions(documents.passed.iter().cloned());
    let mut batches = Vec::<RecordBatch>::new();
    context.progress.begin("extract", "rows", 0, Some(documents.rows));
    let output = RowSink::new(Destination::Kept(&mut batches), schema.clone(), how.strict);
    let all = 0..documents.rows;
    annotate(extractor, &documents, &[all], output, context)?;
    Ok(Batches { schema, batches: batches.into() })
}
