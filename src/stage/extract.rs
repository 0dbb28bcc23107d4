//! Documents → entity sets.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::documents::{Columns, DocumentBatch, Documents};
use crate::error::{AtPath, Error, Result, quoted};
use crate::extractor::{Annotation, Document, Extractor};
use crate::files::atomic::refuse_replacing_input;
use crate::model::{Device, Model, Precision};
use crate::progress::{Progress, Tally};
use crate::table::columns::{entity_lists, floats, span_lists, string_at, strings};
use crate::table::print::json_lines;
use crate::table::schema;
use crate::table::write::{TableWriter, is_finished_folder};

pub struct Options {
    pub inputs: Vec<PathBuf>,
    pub texts: Vec<String>,
    /// `None` prints JSON Lines.
    pub output: Option<PathBuf>,
    pub model: String,
    pub device: Device,
    /// `None` for the device's own.
    pub precision: Option<Precision>,
    /// In place of the model's own.
    pub min_score: Option<f64>,
    pub threads: usize,
    pub batch_pieces: Option<usize>,
    pub columns: Columns,
    pub strict: bool,
    pub overwrite: bool,
    pub offline: bool,
}

#[derive(Debug, Default)]
pub struct Summary {
    pub rows: u64,
    pub sentences: u64,
    pub mentions: u64,
    pub errors: u64,
}

/// A document for each row, tagged with its batch. A row that has an error gets an empty one.
fn documents_of(
    batch: Result<DocumentBatch>,
) -> Box<dyn Iterator<Item = Result<(Arc<DocumentBatch>, Document)>> + Send> {
    let batch = match batch {
        Ok(batch) => Arc::new(batch),
        Err(error) => return Box::new([Err(error)].into_iter()),
    };
    Box::new((0..batch.errors.len()).map(move |row| {
        let document = match (&batch.errors[row], string_at(&batch.texts, row)) {
            (None, Some(text)) => Document { text: text.to_owned(), sentences: batch.sentences[row].clone() },
            _ => Document { text: String::new(), sentences: None },
        };
        Ok((batch.clone(), document))
    }))
}

fn error_of<'a>(batch: &'a DocumentBatch, row: usize, annotation: &Annotation) -> Option<&'a str> {
    batch.errors[row].as_deref().or(annotation.found.error)
}

fn encode(schema: &SchemaRef, batch: &DocumentBatch, annotations: &[Annotation]) -> Result<RecordBatch> {
    let rows = annotations.iter().enumerate();
    let ours = [
        batch.ids.clone(),
        batch.doc_ids.clone(),
        batch.texts.clone(),
        span_lists(batch.words.iter().map(Option::as_deref)),
        span_lists(
            rows.clone().map(|(row, annotation)| batch.errors[row].is_none().then_some(&annotation.sentences[..])),
        ),
        entity_lists(rows.clone().map(|(row, annotation)| {
            (string_at(&batch.texts, row).unwrap_or_default(), &annotation.found.mentions[..])
        })),
        strings(rows.map(|(row, annotation)| error_of(batch, row, annotation))),
        floats(annotations.iter().map(|annotation| annotation.found.confidence)),
    ];
    Ok(RecordBatch::try_new(schema.clone(), ours.into_iter().chain(batch.passed.iter().cloned()).collect())?)
}

fn create_writer(output: &Path, options: &Options, schema: &SchemaRef) -> Result<TableWriter> {
    refuse_replacing_input(output, &options.inputs)?;
    if is_finished_folder(output) && !options.overwrite {
        return Err(Error::invalid(
            output.display(),
            "the folder holds a finished table",
            "add --overwrite to replace it",
        ));
    }
    TableWriter::create(output, schema.clone())
}

pub fn run(options: &Options, stdout: &mut dyn Write, progress: &dyn Progress) -> Result<Summary> {
    let mut notes = Tally::default();
    progress.begin("prepare", "rows", 0, None);
    let documents =
        Documents::open(&options.inputs, &options.texts, options.output.as_deref(), &options.columns, &mut notes)?;
    let schema = schema::predictions(documents.passed);
    let mut writer = options.output.as_deref().map(|output| create_writer(output, options, &schema)).transpose()?;
    let mut model = Model::load(&options.model, options.device, options.precision, options.offline, progress)?;
    progress.note(&format!("running on {}", model.placement));
    model.codec.spec.min_score = options.min_score.unwrap_or(model.codec.spec.min_score);
    let extractor = Extractor { model, threads: options.threads, batch_pieces: options.batch_pieces };
    std::mem::take(&mut notes).report(progress);

    let (mut summary, mut annotations) = (Summary::default(), Vec::new());
    progress.begin("extract", "rows", 0, Some(documents.rows));
    extractor.run(
        documents.batches.flat_map(documents_of),
        |batch, annotation| {
            let row = annotations.len();
            if let Some(error) = error_of(&batch, row, &annotation) {
                let id = quoted(string_at(&batch.ids, row).unwrap_or_default());
                if options.strict {
                    return Err(Error::invalid(
                        format!("row with id {id}"),
                        error,
                        "without --strict, the row is kept with this error",
                    ));
                }
                summary.errors += 1;
                notes.count("rows kept with an error", format_args!("{id}: {error}"));
            }
            summary.rows += 1;
            summary.sentences += annotation.sentences.len() as u64;
            summary.mentions += annotation.found.mentions.len() as u64;
            progress.advance(1);
            annotations.push(annotation);
            if annotations.len() < batch.errors.len() {
                return Ok(());
            }
            let finished = encode(&schema, &batch, &std::mem::take(&mut annotations))?;
            match &mut writer {
                Some(writer) => writer.write(&finished),
                None => stdout.write_all(&json_lines(&finished)?).at(Path::new("standard output")),
            }
        },
        progress,
    )?;
    writer.map(TableWriter::finish).transpose()?;
    notes.report(progress);
    Ok(summary)
}
