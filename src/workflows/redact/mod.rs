//! Documents or entity sets → the same texts, with their personal data replaced.

mod ids;
mod labels;
mod options;
mod rewriter;

use std::sync::Arc;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::corpus::{self, Content};
use crate::io::table::entity_sets;
use crate::io::table::read::Table;
use crate::stages::extract;
use crate::stages::redact::{self, Summary};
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
    // Text may merely look like a corpus, and would then lose none of its names.
    let table = corpus::open(&inputs[0], context)?;
    if !options.only_found && entity_sets::labels(&table)?.is_empty() {
        return Ok(None);
    }
    context
        .progress
        .note("the input is a corpus, so its mentions are replaced and no model runs; --from reads it as documents");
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
    let redactor = Arc::new(DocumentRedactor::new(reading.extractor.clone(), has_labels, options.replacement));
    reading.rewriter = Some(redactor.clone());
    Ok((reading, redactor))
}

/// The options of the job that a cluster runs.
#[cfg(feature = "python")]
pub fn as_job(options: &Options, context: &Context) -> Result<extract::Options> {
    if annotated_input(options, context)?.is_some() {
        let problem = "it has its mentions already, so no model would run";
        return Err(Error::invalid(options.reading.input[0].place().display(), problem, "use `gner-pipe redact`"));
    }
    for_documents(options, context).map(|(reading, _)| reading)
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    let output = options.output()?;
    if let Some(table) = annotated_input(options, context)? {
        output.refuse_replacing(&options.reading.input, context)?;
        return redact::run(&table, &options.for_table(), output, None, context);
    }
    let (reading, redactor) = for_documents(options, context)?;
    if reading.check_output(context)?.is_some() {
        let extract::job::Summary { rows, mentions, errors, .. } = extract::run(&reading, &mut |_| Ok(()), context)?;
        return Ok(Summary { rows, replaced: mentions, withheld: errors }.reported(context));
    }
    // Through a table, in which a document's rows are found wherever they lie.
    let found = extract::into_temporary_table(&reading, context)?;
    let names_in_ids = |ids: &[&str]| redactor.names_in_ids(ids, context);
    redact::run(&found, &redactor.settings_for(&found), output, Some(&names_in_ids), context)
}
