//! Scores predictions against gold entity sets, joined on `id`.

use std::path::Path;

use arrow::array::Array;

use crate::error::Result;
use crate::progress::Progress;
use crate::score::Scores;
use crate::table::entity_sets;
use crate::table::join::join;
use crate::table::read::Table;

fn warn_of_errors(predictions: &Table, progress: &dyn Progress) -> Result<()> {
    if !predictions.has("error") {
        return Ok(());
    }
    let mut failed = 0;
    for batch in predictions.batches(|name| name == "error") {
        failed += batch?.columns().iter().map(|errors| errors.len() - errors.logical_null_count()).sum::<usize>();
    }
    if failed > 0 {
        progress.warn(&format!("predicted rows that have an `error`, and are scored as they are: {failed}"));
    }
    Ok(())
}

pub fn run(predictions: &Path, gold: &Path, progress: &dyn Progress) -> Result<Scores> {
    let (predicted, gold) = (entity_sets::open(predictions)?, entity_sets::open(gold)?);
    let mut scores = Scores::default();
    progress.begin("evaluate", "rows", 0, Some(gold.rows));
    join(&[&gold, &predicted], |rows| {
        scores.add_row(&rows[0].entities, &rows[1].entities);
        progress.advance(1);
        Ok(())
    })?;
    warn_of_errors(&predicted, progress)?;
    Ok(scores)
}
