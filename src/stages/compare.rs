//! Compares two runs on the same rows, with gold or without.

use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::eval::comparison::Comparison;
use crate::formats::corpus;
use crate::io::storage::Input;
use crate::io::storage::overwrite::refuse_replacing_input;
use crate::io::table::differences::{CHANGES, DifferenceWriter};
use crate::io::table::entity_sets;
use crate::io::table::join::{join, join_runs};
use crate::ner::mention::EntitySet;

#[derive(clap::Args)]
pub struct Options {
    /// The entity sets of one run
    pub before: Input,
    /// Those of another run on the same rows
    pub after: Input,
    /// Also score both, and test the difference
    #[arg(long, value_name = "TABLE")]
    pub gold: Option<Input>,
    /// Compare these labels alone
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub labels: Option<Vec<String>>,
    /// Write each change as a row of this table
    #[arg(long, short = 'o', value_name = "OUT")]
    pub changes: Option<PathBuf>,
    /// Decides the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
}

pub fn run(options: &Options, context: &Context) -> Result<Comparison> {
    let inputs: Vec<_> = [&options.before, &options.after].into_iter().chain(&options.gold).collect();
    let tables: Vec<_> = inputs.iter().map(|input| corpus::open(input, context)).collect::<Result<_>>()?;
    let tables: Vec<_> = tables.iter().collect();
    if options.gold.is_some() {
        tables.iter().copied().try_for_each(entity_sets::check_annotated)?;
    }
    let filter = entity_sets::label_filter(options.labels.as_deref(), &tables)?;
    let create = |output: &PathBuf| {
        refuse_replacing_input(output, inputs, context)?;
        DifferenceWriter::create(output, CHANGES, context)
    };
    let mut changes = options.changes.as_ref().map(create).transpose()?;
    let mut comparison = Comparison::default();
    context.progress.begin("compare", "rows", 0, Some(tables[0].rows));
    let sink = |rows: &[EntitySet]| {
        let rows = filter.apply(rows);
        let pairs = comparison.add_row(&rows[0], &rows[1], rows.get(2));
        context.progress.advance(1);
        changes.iter_mut().try_for_each(|changes| changes.add(&rows[0], &pairs, rows.get(2)))
    };
    if options.gold.is_some() { join(&tables, context, sink) } else { join_runs(&tables, context, sink) }?;
    changes.map(DifferenceWriter::finish).transpose()?;
    Ok(comparison)
}
