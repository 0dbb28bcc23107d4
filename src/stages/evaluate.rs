//! Scores predictions against gold entity sets, joined on `id`.

use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::eval::analysis::Analysis;
use crate::formats::corpus;
use crate::io::storage::Input;
use crate::io::storage::overwrite::refuse_replacing_input;
use crate::io::table::differences::{DifferenceWriter, ERRORS};
use crate::io::table::entity_sets;
use crate::io::table::join::join;

pub struct Options {
    pub predictions: Input,
    pub gold: Input,
    /// Tells seen mentions from unseen ones.
    pub train: Option<Input>,
    /// Mentions with other labels are left out.
    pub labels: Option<Vec<String>>,
    /// For the table of errors.
    pub output: Option<PathBuf>,
}

pub fn run(options: &Options, context: &Context) -> Result<Analysis> {
    let predicted = corpus::open(&options.predictions, context)?;
    let gold = corpus::open(&options.gold, context)?;
    [&predicted, &gold].into_iter().try_for_each(entity_sets::check_annotated)?;
    let filter = entity_sets::label_filter(options.labels.as_deref(), &[&gold, &predicted])?;
    let inputs: Vec<_> = [&options.predictions, &options.gold].into_iter().chain(&options.train).collect();
    let create = |output: &PathBuf| {
        refuse_replacing_input(output, inputs, context)?;
        DifferenceWriter::create(output, ERRORS, context)
    };
    let mut errors = options.output.as_ref().map(create).transpose()?;
    let train = options.train.as_ref().map(|train| corpus::open(train, context)).transpose()?;
    let mut analysis = Analysis::new(train.as_ref().map(entity_sets::mention_texts).transpose()?);
    context.progress.begin("evaluate", "rows", 0, Some(gold.rows));
    join(&[&gold, &predicted], context, |rows| {
        let rows = filter.apply(rows);
        let pairs = analysis.add_row(&rows[0], &rows[1].entities);
        context.progress.advance(1);
        errors.iter_mut().try_for_each(|errors| errors.add(&rows[0], &pairs, None))
    })?;
    errors.map(DifferenceWriter::finish).transpose()?;
    if let failed @ 1.. = entity_sets::count_errors(&predicted)? {
        context.progress.note(&format!("rows with an `error`, which are scored on what the model found: {failed}"));
    }
    Ok(analysis)
}
