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

#[derive(clap::Args)]
pub struct Options {
    /// Entity sets that `extract` wrote
    #[arg(value_name = "PREDICTIONS")]
    pub input: Input,
    /// Entity sets or a corpus, with the same ids and texts
    #[arg(long, value_name = "TABLE")]
    pub gold: Input,
    /// The training data, to score mentions that it lacks apart
    #[arg(long, value_name = "TABLE")]
    pub train: Option<Input>,
    /// Score these labels alone
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub labels: Option<Vec<String>>,
    /// Write each error as a row of this table
    #[arg(long, short = 'o', value_name = "OUT")]
    pub errors: Option<PathBuf>,
    /// Decides the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
}

pub fn run(options: &Options, context: &Context) -> Result<Analysis> {
    let predicted = corpus::open(&options.input, context)?;
    let gold = corpus::open(&options.gold, context)?;
    [&predicted, &gold].into_iter().try_for_each(entity_sets::check_annotated)?;
    let filter = entity_sets::label_filter(options.labels.as_deref(), &[&gold, &predicted])?;
    let inputs: Vec<_> = [&options.input, &options.gold].into_iter().chain(&options.train).collect();
    let create = |output: &PathBuf| {
        refuse_replacing_input(output, inputs, context)?;
        DifferenceWriter::create(output, ERRORS, context)
    };
    let mut errors = options.errors.as_ref().map(create).transpose()?;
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
