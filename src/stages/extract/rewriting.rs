//! Jobs whose rows are rewritten before they are saved, so that what was found never reaches their folder as it is.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use serde_json::{Map, Value};

use super::annotate::annotate;
use super::annotator::Annotator;
use super::extractor_options::ExtractorOptions;
use super::job::{PartWriter, Summary};
use super::sink::{Destination, RowSink};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::{Documents, TEXT_COLUMN};
use crate::inference::scheduler::Pace;
use crate::io::table::columns::{list_lengths, string_at};

pub trait Rewriter: Send + Sync {
    /// Its options by flag, which a job records beside those of `extract`.
    fn settings(&self) -> Map<String, Value>;

    /// What a cluster's worker needs so as to make the same one.
    #[cfg(feature = "python")]
    fn briefing(&self) -> Map<String, Value>;

    /// Gives as many rows, with the same columns. `rows` are whole documents, and start at `position` in the job.
    /// `documents` has for each row the position of its document's first.
    fn rewrite(&self, rows: RecordBatch, position: u64, documents: &[u64], context: &Context) -> Result<RecordBatch>;
}

pub struct RewrittenParts<'a> {
    pub rewriter: &'a dyn Rewriter,
    pub options: &'a ExtractorOptions,
    pub writer: &'a mut PartWriter,
    /// With `None`, the caller saves the part when it is complete.
    pub pace: Option<Pace>,
    pub context: &'a Context,
}

/// Rows that wait for the rest of their document.
struct Held {
    batches: Vec<RecordBatch>,
    /// The position of the first.
    position: u64,
    /// For each row, the position of its document's first.
    documents: Vec<u64>,
    last_doc_id: Option<String>,
}

impl Held {
    /// `first_text` names the first text column, if there are several.
    fn push(&mut self, batch: &RecordBatch, first_text: Option<&String>) {
        let cell = |name, row| string_at(batch.column_by_name(name)?, row).filter(|it| !it.is_empty());
        for row in 0..batch.num_rows() {
            let doc_id = cell("doc_id", row);
            let text_column = first_text.and_then(|first| Some((first, cell(TEXT_COLUMN, row)?)));
            let is_later_text = text_column.is_some_and(|(first, name)| !name.trim().eq_ignore_ascii_case(first));
            let goes_on = is_later_text || doc_id.is_some() && doc_id == self.last_doc_id.as_deref();
            let position = self.position + self.documents.len() as u64;
            self.documents.push(self.documents.last().copied().filter(|_| goes_on).unwrap_or(position));
            self.last_doc_id = doc_id.map(str::to_owned);
        }
        self.batches.push(batch.clone());
    }
}

pub(super) fn summary_of(rows: &RecordBatch) -> Summary {
    let items = |name| rows.column_by_name(name).map_or(0, |lists| list_lengths(lists).sum::<usize>() as u64);
    let mut summary = Summary {
        rows: rows.num_rows() as u64,
        sentences: items("sentences"),
        mentions: items("entities"),
        ..Summary::default()
    };
    let errors = rows.column_by_name("error").map_or(0, |errors| errors.len() - errors.null_count());
    if errors > 0 {
        summary.count_errors("text removed", errors as u64);
    }
    summary
}

impl RewrittenParts<'_> {
    /// Rewrites the held rows before `end`, and writes those of them that are `wanted`.
    fn release(&mut self, held: &mut Held, end: u64, wanted: &Range<u64>) -> Result<()> {
        let (start, count) = (held.position, (end - held.position) as usize);
        if count == 0 {
            return Ok(());
        }
        let rows = concat_batches(&self.writer.schema, &held.batches)?;
        (held.batches, held.position) = (vec![rows.slice(count, rows.num_rows() - count)], end);
        let in_job = |position: u64| self.writer.target.first_row + position;
        let documents = Vec::from_iter(held.documents.drain(..count).map(in_job));
        let rows = self.rewriter.rewrite(rows.slice(0, count), in_job(start), &documents, self.context)?;
        let kept = wanted.start.max(start)..wanted.end.min(end);
        if !kept.is_empty() {
            let rows = rows.slice((kept.start - start) as usize, (kept.end - kept.start) as usize);
            let rows = RecordBatch::try_new(self.writer.schema.clone(), rows.columns().to_vec())?;
            self.writer.write(kept.start, &rows, &summary_of(&rows))?;
        }
        if self.pace.is_some_and(|pace| self.writer.unsaved_time() >= pace.interval()) {
            self.writer.save()?;
        }
        Ok(())
    }

    fn write_range(&mut self, annotator: &Annotator, documents: &Documents, wanted: &Range<u64>) -> Result<()> {
        let Self { options, context, .. } = *self;
        let whole = documents.with_whole_documents(wanted)?;
        let first_text = options.text_columns.first().filter(|_| options.text_columns.len() > 1);
        let mut held = Held { batches: Vec::new(), position: whole.start, documents: Vec::new(), last_doc_id: None };
        let schema = self.writer.schema.clone();
        let mut take = |batch: &RecordBatch| {
            held.push(batch, first_text);
            let last_document = held.documents.last().copied().unwrap_or(held.position);
            self.release(&mut held, last_document, wanted)
        };
        let sink = RowSink::new(Destination::Printed(&mut take), schema, options.strict);
        annotate(annotator, documents, std::slice::from_ref(&whole), sink, context)?;
        self.release(&mut held, whole.end, wanted)
    }

    pub fn write(mut self, annotator: &Annotator, documents: &Documents, rows: &[Range<u64>]) -> Result<()> {
        let outcome = rows.iter().try_for_each(|wanted| self.write_range(annotator, documents, wanted));
        // Whatever stopped the work, the documents that are finished are saved first.
        outcome.and(self.pace.map_or(Ok(()), |_| self.writer.save()))
    }
}
