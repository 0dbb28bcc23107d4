//! Scores predictions against gold entity sets, joined on `id`.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::eval::analysis::Analysis;
use crate::io::storage::atomic::refuse_replacing_input;
use crate::io::table::differences::{DifferenceWriter, ERRORS};
use crate::io::table::entity_sets;
use crate::io::table::join::join;

pub struct Options {
    pub predictions: PathBuf,
    pub gold: PathBuf,
    /// Tells seen mentions from unseen ones.
    pub train: Option<PathBuf>,
    /// For the table of errors.
    pub output: Option<PathBuf>,
}

pub fn run(options: &Options, progress: &dyn Progress) -> Result<Analysis> {
    let predicted = entity_sets::open(&options.predictions)?;
    let gold = entity_sets::open(&options.gold)?;
    let inputs: Vec<_> = [&options.predictions, &options.gold].into_iter().chain(&options.train).collect();
    let create = |output: &PathBuf| {
        refuse_replacing_input(output, &inputs).and_then(|()| DifferenceWriter::create(output, ERRORS))
    };
    let mut errors = options.output.as_ref().map(create).transpose()?;
    let mut analysis = Analysis::new(options.train.as_deref().map(entity_sets::mention_texts).transpose()?);
    progress.begin("evaluate", "rows", 0, Some(gold.rows));
    join(&[&gold, &predicted], |rows| {
        let pairs = analysis.add_row(&rows[0], &rows[1].entities);
        progress.advance(1);
        errors.iter_mut().try_for_each(|errors| errors.add(&rows[0], &pairs, None))
    })?;
    errors.map(DifferenceWriter::finish).transpose()?;
    if let failed @ 1.. = entity_sets::count_errors(&predicted)? {
        progress.warn(&format!("predicted rows that have an `error`, and are scored as they are: {failed}"));
    }
    Ok(analysis)
}
