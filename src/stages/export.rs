//! Entity sets → other tools' formats.

use std::io::Write;
use std::path::{Path, PathBuf};

use arrow::array::{Array, BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::formats::corpus::{self, UniqueIds};
use crate::formats::export::{BratFolder, Counts, Format, TextWriter, Writer};
use crate::formats::import::has_reviews;
use crate::io::storage::overwrite::{is_sheet_of_mentions, may_hold_corrections, refuse_replacing_only_input};
use crate::io::storage::{Input, InputFile, atomic, store};
use crate::io::table::entity_sets::COLUMNS_WITH_WORDS;
use crate::io::table::kept::{self, KeptColumns};
use crate::io::table::read::{Table, row_place};
use crate::ner::mention::EntitySet;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum ExportFormat {
    /// CoNLL with IOB2 tags
    Conll,
    /// CoNLL with BIOES tags
    Bioes,
    /// A folder of .txt and .ann files
    Brat,
    /// JSON Lines with "spans", as Prodigy has them
    Jsonl,
    /// JSON Lines for Doc.from_json
    Spacy,
    /// JSON Lines with "label"
    Doccano,
    /// Tasks with predictions
    LabelStudio,
    /// JSON with the tokens of each mention
    W2ner,
    /// A row for each mention
    Csv,
}

#[derive(clap::Args)]
pub struct Options {
    /// Entity sets, or a corpus
    #[arg(value_name = "TABLE")]
    pub input: Input,
    /// The format
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub to: ExportFormat,
    /// A file, or for brat a folder
    #[arg(long, short, default_value = "-")]
    pub output: PathBuf,
    /// Simplify and count what the format cannot hold, instead of refusing it
    #[arg(long)]
    pub flatten: bool,
    /// In CoNLL, keep ids and spacing in comments, which not every reader takes
    #[arg(long)]
    pub comments: bool,
    /// In CSV, give a sentence without mentions a row too, so that missed ones can be added
    #[arg(long)]
    pub all_sentences: bool,
    /// In CSV and JSON, write these columns of the table too
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub keep_columns: Vec<String>,
    /// Replace a spreadsheet, a CoNLL file, a brat folder or reviewed tasks, and any corrections in them
    #[arg(long)]
    pub overwrite: bool,
}

impl Options {
    fn format(&self) -> Format {
        let &Self { to, comments, all_sentences, .. } = self;
        match to {
            ExportFormat::Conll => Format::Conll { bioes: false, comments },
            ExportFormat::Bioes => Format::Conll { bioes: true, comments },
            ExportFormat::Brat => Format::Brat,
            ExportFormat::Jsonl => Format::Spans,
            ExportFormat::Spacy => Format::Spacy,
            ExportFormat::Doccano => Format::Doccano,
            ExportFormat::LabelStudio => Format::LabelStudio,
            ExportFormat::W2ner => Format::W2ner,
            ExportFormat::Csv => Format::Csv { all_sentences },
        }
    }
}

#[derive(Default)]
pub struct Summary {
    pub rows: u64,
    pub mentions: u64,
}

/// Leaves out the rows that `extract` could not process, which would seem to have no mentions, and takes their column
/// of errors, the last, off `others`.
fn without_failures(rows: &mut Vec<EntitySet>, others: &RecordBatch, notes: &mut Tally) -> Result<RecordBatch> {
    let mut others = others.clone();
    let errors = others.remove_column(others.num_columns() - 1).logical_nulls();
    let mut is_kept = Vec::new();
    rows.retain(|row| {
        let has_failed = !row.text.is_empty() && errors.as_ref().is_none_or(|errors| errors.is_valid(is_kept.len()));
        if has_failed {
            notes.count(
                "rows left out because `extract` had an error in them (--keep-columns error keeps them)",
                &row.id,
            );
        }
        is_kept.push(!has_failed);
        !has_failed
    });
    Ok(filter_record_batch(&others, &BooleanArray::from(is_kept))?)
}

fn write(table: &Table, options: &Options, writer: &mut dyn Writer, context: &Context) -> Result<Summary> {
    let mut counts = Counts::default();
    let mut summary = Summary::default();
    context.progress.begin("export", "rows", 0, Some(table.rows));
    let mut names = options.keep_columns.clone();
    let hides_errors = table.has("error") && table.has("confidence") && !names.iter().any(|name| name == "error");
    names.extend(hides_errors.then(|| "error".to_owned()));
    let mut ids = UniqueIds::default();
    for batch in KeptColumns::new(table, &names, options.format().own_names())?.read(table, &COLUMNS_WITH_WORDS) {
        let (mut rows, mut others) = batch?;
        context.progress.advance(rows.len() as u64);
        if hides_errors {
            others = without_failures(&mut rows, &others, &mut counts.warnings)?;
        }
        for row in &mut rows {
            // In a spreadsheet, only the id tells which document a sentence is from.
            if matches!(options.format(), Format::Csv { .. }) {
                ids.make_unique(&mut row.id, &mut counts.warnings)?;
            }
            let fitted = options.format().capacity().fit(row, options.flatten.then_some(&mut counts.warnings));
            fitted.map_err(|fault| fault.at(row_place(&table.path, &row.id)))?;
            summary.mentions += row.entities.len() as u64;
        }
        writer.write(&rows, &others, &mut counts)?;
        summary.rows += rows.len() as u64;
    }
    writer.finish()?;
    counts.news.tell(&*context.progress);
    counts.warnings.report(&*context.progress);
    Ok(summary)
}

/// Whether the output is a file that people have worked in, or may have.
fn may_be_corrected(options: &Options, context: &Context) -> bool {
    let output = &options.output;
    let is_edited_in_place = matches!(options.format(), Format::Csv { .. } | Format::Conll { .. });
    let is_filled =
        !store::is_pipe(output) && store::open(output, context).is_ok_and(|blob| blob.size > 0) && !output.is_dir();
    is_filled
        && (is_edited_in_place || is_sheet_of_mentions(output, context) || has_reviews(&InputFile::at(output), context))
}

pub fn run(options: &Options, stdout: &mut dyn Write, context: &Context) -> Result<Summary> {
    let table = corpus::open(&options.input, context)?;
    let output = &options.output;
    refuse_replacing_only_input(output, [&options.input], context)?;
    if !options.keep_columns.is_empty() && matches!(options.format(), Format::Brat | Format::Conll { .. }) {
        return Err(Error::invalid("--keep-columns", "this format has no place for them", "export as CSV or JSON"));
    }
    kept::check_names(&options.keep_columns, &[&table])?;
    let kept = KeptColumns::new(&table, &options.keep_columns, options.format().own_names())?;
    let as_text = |out: &mut dyn Write, place| {
        write(&table, options, &mut TextWriter::new(options.format(), &kept.schema, out, place)?, context)
    };
    match (options.format(), store::is_standard(output)) {
        (Format::Brat, true) => Err(Error::invalid("--to brat", "it is a folder of files", "name one with -o")),
        (Format::Brat, false) => {
            write(&table, options, &mut BratFolder::create(output, options.overwrite, context)?, context)
        }
        (_, true) => as_text(stdout, Path::new("standard output")),
        (format, false) if !options.overwrite && may_be_corrected(options, context) => {
            // Running the same command again loses nothing.
            if matches!(format, Format::Conll { .. }) {
                let mut again = Vec::new();
                let summary = as_text(&mut again, output)?;
                if store::read(output, context)? == Some(again) {
                    return Ok(summary);
                }
            }
            Err(may_hold_corrections(output, "give -o another name, or add --overwrite"))
        }
        (_, false) => atomic::write_with(output, context, |file| as_text(file, output)),
    }
}
