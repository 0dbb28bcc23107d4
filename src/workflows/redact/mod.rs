//! Documents or entity sets → the same texts, with their personal data replaced.

mod ids;
mod labels;
mod options;
mod rewriter;
mod searching;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::corpus::{self, Content};
use crate::io::storage::{Input, store};
use crate::io::table::entity_sets::{self, known_labels};
use crate::io::table::read::Table;
use crate::stages::extract::job::Share;
use crate::stages::extract::{self, Annotator, ExtractorOptions, LiveRun, Print};
use crate::stages::redact::{self, NamesInIds, Settings, Summary, Targets};
pub use options::Options;
pub use rewriter::DocumentRedactor;

/// The input as entity sets, unless it is documents.
fn annotated_input(options: &Options, context: &Context) -> Result<Option<Table>> {
    let inputs = &options.reading.input;
    let contents: Vec<Content> = inputs.iter().map(|it| corpus::content_of(it, context)).collect::<Result<_>>()?;
    let flag = options.flag_for_documents();
    if let Some(index) = contents.iter().position(|content| *content == Content::EntitySets) {
        let place = inputs[index].place().display();
        if inputs.len() > 1 {
            let remedy = "give it alone, or several such files as their folder or a pattern in quotes";
            return Err(Error::invalid(place, "this is a table of entity sets among other inputs", remedy));
        }
        if let Some(flag) = flag {
            let problem = format!("it is for documents, and {place} has its mentions already");
            return Err(Error::invalid(flag, problem, "leave it out, or give the documents"));
        }
        return corpus::open(&inputs[0], context).map(Some);
    }
    if contents != [Content::Corpus] || flag.is_some() {
        return Ok(None);
    }
    // Text may merely look like a corpus.
    let table = corpus::open(&inputs[0], context)?;
    if !options.only_found && entity_sets::labels(&table)?.is_empty() {
        return Ok(None);
    }
    context.progress.note("the input is read as a corpus, with its mentions; --from reads it as documents");
    Ok(Some(table))
}

/// The options with which `extract` finds what to replace in documents, and what then replaces it.
fn for_documents(options: &Options, context: &Context) -> Result<(extract::Options, Arc<DocumentRedactor>)> {
    if options.only_found {
        let remedy = "leave the flag out, or give a table that `extract` wrote";
        return Err(Error::invalid("--only-found", "the input is documents, which have no mentions yet", remedy));
    }
    let mut reading = options.reading.clone();
    let has_labels = reading.extractor.labels.is_some();
    labels::check(&mut reading.extractor, context)?;
    reading.extractor.keep_columns.get_or_insert_default();
    reading.extractor.for_redaction = true;
    let redactor = Arc::new(DocumentRedactor::new(reading.extractor.clone(), has_labels, options, context)?);
    reading.rewriter = Some(redactor.clone());
    Ok((reading, redactor))
}

/// The options of the job that a cluster runs.
#[cfg(feature = "python")]
pub fn as_job(options: &Options, context: &Context) -> Result<extract::Options> {
    options.check()?;
    if annotated_input(options, context)?.is_some() {
        let problem = "it has mentions of its own, which a job would not replace";
        return Err(Error::invalid(options.reading.input[0].place().display(), problem, "use `gner-pipe redact`"));
    }
    for_documents(options, context).map(|(reading, _)| reading)
}

fn write(
    table: &Table,
    settings: &Settings,
    names_in_ids: Option<NamesInIds>,
    options: &Options,
    print: &mut Print,
    context: &Context,
) -> Result<Summary> {
    let schema = redact::output_schema(table, settings, &context.without_progress())?;
    let Some(output) = &options.reading.output else {
        // So that CSV has its header even with no rows.
        print(&RecordBatch::new_empty(schema))?;
        return redact::run(table, settings, print, names_in_ids, context);
    };
    let mut writer = output.create(schema, context)?;
    let summary = redact::run(table, settings, &mut |rows| writer.write(rows), names_in_ids, context)?;
    writer.finish().map(|()| summary)
}

fn of_table(table: &Table, options: &Options, print: &mut Print, context: &Context) -> Result<Summary> {
    let settings = options.for_table(context)?;
    let schema = redact::output_schema(table, &settings, context)?;
    let targets = Targets::new(known_labels(table)?, &settings)?;
    options.reading.output.iter().try_for_each(|output| output.refuse_replacing(&options.reading.input, context))?;
    if !settings.has_models || targets.for_models.is_empty() {
        return write(table, &settings, None, options, print, context);
    }
    let mut extractor = ExtractorOptions { for_redaction: true, ..options.reading.extractor.clone() };
    extractor.labels = Some(targets.for_models);
    let annotator = Annotator::load(&extractor, context)?;
    let kept = Vec::from_iter(schema.fields().iter().map(|field| field.name().clone()));
    let searched = searching::searched(table, &kept, &targets.filter, &annotator, context)?;
    let names_in_ids = |ids: &[&str]| ids::names_in(ids, || Ok(&annotator), context);
    write(&searched, &settings, Some(&names_in_ids), options, print, context)
}

/// `None` unless the input is a pipe whose rows can be redacted one by one.
fn of_live_pipe(options: &Options, print: &mut Print, context: &Context) -> Result<Option<Summary>> {
    let is_pipe = matches!(&options.reading.input[..], [input] if store::is_pipe(input.place()));
    if !is_pipe || options.only_found || options.reading.output.is_some() {
        return Ok(None);
    }
    let (reading, _) = for_documents(options, context)?;
    let Some(live) = LiveRun::open(&reading, context)? else { return Ok(None) };
    let content = live.excerpts.sample().map(|file| corpus::content_of(&Input::Memory(file), context)).transpose()?;
    if content.is_some_and(|content| content != Content::Documents) {
        return live.excerpts.read_whole().map(|()| None);
    }
    if live.excerpts.has_doc_ids {
        context.progress.note("the rows of a `doc_id` share their names, so the pipe is read to its end first");
        return live.excerpts.read_whole().map(|()| None);
    }
    let mut by_label = BTreeMap::new();
    let mut count_and_print = |rows: &RecordBatch| {
        for mention in entity_sets::decode(rows, Path::new("-"), 0)?.into_iter().flat_map(|row| row.entities) {
            *by_label.entry(mention.label).or_default() += 1;
        }
        print(rows)
    };
    let extract::job::Summary { rows, mentions, errors, .. } = live.run(&mut count_and_print, context)?;
    Ok(Some(Summary { rows, replaced: mentions, by_label, withheld: errors }))
}

fn of_documents(options: &Options, print: &mut Print, context: &Context) -> Result<Summary> {
    let (reading, redactor) = for_documents(options, context)?;
    if let Some(folder) = reading.check_output(context)? {
        let extract::job::Summary { rows, mentions, errors, .. } = extract::run(&reading, &mut |_| Ok(()), context)?;
        let whole = (reading.share == Share::WHOLE).then(|| Table::open(&folder.into(), &context.without_progress()));
        let by_label = whole.map(|table| entity_sets::label_counts(&table?)).transpose()?.unwrap_or_default();
        return Ok(Summary { rows, replaced: mentions, by_label, withheld: errors });
    }
    // Through a table, in which a document's rows are found wherever they lie.
    let found = extract::into_temporary_table(&reading, context)?;
    let names_in_ids = |ids: &[&str]| redactor.names_in_ids(ids, context);
    write(&found, &redactor.settings_for(&found), Some(&names_in_ids), options, print, context)
}

/// `print` gets the rows if there is no output.
pub fn run(options: &Options, print: &mut Print, context: &Context) -> Result<Summary> {
    options.check()?;
    let summary = match of_live_pipe(options, print, context)? {
        Some(summary) => summary,
        None => match annotated_input(options, context)? {
            Some(table) => of_table(&table, options, print, context)?,
            None => of_documents(options, print, context)?,
        },
    };
    Ok(summary.reported(context))
}
