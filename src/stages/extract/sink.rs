//! Joins annotations to their input rows, and sends the result to its destination.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::annotator::Annotated;
use super::job::{PartWriter, Summary};
use crate::base::error::{Error, Result, quoted};
use crate::base::progress::Tally;
use crate::formats::documents::{DocumentBatch, Documents};
use crate::inference::scheduler::Pace;
use crate::io::table::columns::{entity_lists, floats, span_lists, string_at, strings};
use crate::io::table::output::OutputWriter;
use crate::io::table::schema;
use crate::method::decoding::reason_of;

/// How long a finished row may wait for the rest of its batch before it is printed.
const PRINT_DELAY: Duration = Duration::from_millis(500);

pub type Print<'a> = dyn FnMut(&RecordBatch) -> Result<()> + 'a;

pub enum Destination<'a> {
    Printed(&'a mut Print<'a>),
    Table(&'a mut OutputWriter),
    Kept(&'a mut Vec<RecordBatch>),
    /// A job's parts, saved at the intervals that `Pace` sets and whenever the work stops.
    Parts(&'a mut PartWriter, Option<Pace>),
    /// One part, which the caller saves when it is complete, so that repeating the work gives the same part.
    #[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only a cluster repeats work"))]
    WholePart(&'a mut PartWriter),
}

pub struct RowSink<'a> {
    destination: Destination<'a>,
    schema: SchemaRef,
    strict: bool,
    /// The current input batch, and how many of its rows have been sent to the destination.
    batch: Option<(Arc<DocumentBatch>, usize)>,
    /// The annotations of its next rows, which have not been sent yet.
    annotations: Vec<Annotated>,
    last_sent: Instant,
    /// Counts the rows that have been sent.
    pub summary: Summary,
    pub notes: Tally,
}

pub fn output_schema(documents: &Documents, asked_labels: &[String]) -> SchemaRef {
    schema::with_asked_labels(schema::predictions(documents.passed.iter().cloned()), asked_labels)
}

/// A row's error, and the reason under which it is counted.
fn error_of<'a>(batch: &'a DocumentBatch, row: usize, annotation: &Annotated) -> Option<(&'a str, &'static str)> {
    let decoding = |error| (error, reason_of(error));
    batch.errors[row].as_ref().map(|error| (&*error.message, error.reason)).or(annotation.found.error.map(decoding))
}

fn encode(schema: &SchemaRef, batch: &DocumentBatch, first: usize, annotations: &[Annotated]) -> Result<RecordBatch> {
    let rows = (first..).zip(annotations);
    let slice = |column: &arrow::array::ArrayRef| column.slice(first, annotations.len());
    let text = |row| string_at(&batch.texts, row).unwrap_or_default();
    let ours = [
        slice(&batch.ids),
        slice(&batch.doc_ids),
        slice(&batch.texts),
        span_lists(rows.clone().map(|(row, _)| batch.words[row].as_deref())),
        span_lists(rows.clone().map(|(row, it)| it.sentences.as_deref().filter(|_| batch.errors[row].is_none()))),
        entity_lists(rows.clone().map(|(row, annotation)| (text(row), &annotation.found.mentions[..]))),
        strings(rows.map(|(row, annotation)| error_of(batch, row, annotation).map(|(message, _)| message))),
        floats(annotations.iter().map(|annotation| annotation.found.confidence)),
    ];
    Ok(RecordBatch::try_new(schema.clone(), ours.into_iter().chain(batch.passed.iter().map(slice)).collect())?)
}

impl<'a> RowSink<'a> {
    pub fn new(destination: Destination<'a>, schema: SchemaRef, strict: bool) -> Self {
        let summary = Summary::default();
        let notes = Tally::default();
        let last_sent = Instant::now();
        Self { destination, schema, strict, batch: None, annotations: Vec::new(), last_sent, summary, notes }
    }

    /// Takes the annotation of the next row.
    pub fn push(&mut self, batch: Arc<DocumentBatch>, annotation: Annotated, for_redaction: bool) -> Result<()> {
        let (batch, sent) = self.batch.get_or_insert_with(|| {
            self.notes.add(batch.notes.clone());
            (batch, 0)
        });
        let row = *sent + self.annotations.len();
        if let Some((message, reason)) = error_of(batch, row, &annotation) {
            let id = quoted(string_at(&batch.ids, row).unwrap_or_default());
            if self.strict {
                let remedy = "without --strict, the row is kept with this error";
                return Err(Error::invalid(format!("row with id {id}"), message, remedy));
            }
            // A message may quote the record, which must not reach a redaction's log.
            let cause = if for_redaction { reason } else { message };
            self.notes.count("rows kept with an error", format_args!("{id}: {cause}"));
        }
        self.annotations.push(annotation);
        if row + 1 == batch.errors.len() {
            self.send()?;
            self.batch = None;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let annotations = std::mem::take(&mut self.annotations);
        let Some((batch, sent)) = self.batch.as_mut().filter(|_| !annotations.is_empty()) else { return Ok(()) };
        let first = std::mem::replace(sent, *sent + annotations.len());
        let mut summary = Summary { rows: annotations.len() as u64, ..Summary::default() };
        for (row, annotation) in (first..).zip(&annotations) {
            summary.sentences += annotation.sentences.as_ref().map_or(0, Vec::len) as u64;
            summary.mentions += annotation.found.mentions.len() as u64;
            if let Some((_, reason)) = error_of(batch, row, annotation) {
                summary.count_errors(reason, 1);
            }
        }
        let rows = encode(&self.schema, batch, first, &annotations)?;
        match &mut self.destination {
            Destination::Printed(print) => print(&rows)?,
            Destination::Table(writer) => writer.write(&rows)?,
            Destination::Kept(batches) => batches.push(rows),
            Destination::Parts(writer, _) | Destination::WholePart(writer) => {
                writer.write(batch.position + first as u64, &rows, &summary)?
            }
        }
        self.summary.add(&summary);
        self.last_sent = Instant::now();
        Ok(())
    }

    pub fn save_if_due(&mut self) -> Result<()> {
        let is_due = match &self.destination {
            Destination::Printed(_) => self.last_sent.elapsed() >= PRINT_DELAY,
            Destination::Table(_) | Destination::Kept(_) | Destination::WholePart(_) => false,
            Destination::Parts(writer, pace) => pace.is_some_and(|pace| writer.unsaved_time() >= pace.interval()),
        };
        if is_due { self.save() } else { Ok(()) }
    }

    pub fn save(&mut self) -> Result<()> {
        self.send()?;
        if let Destination::Parts(writer, _) = &mut self.destination { writer.save() } else { Ok(()) }
    }
}
