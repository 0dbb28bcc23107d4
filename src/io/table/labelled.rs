//! Tables that are fit to learn from.

use super::entity_sets::count_errors;
use super::read::Table;
use crate::base::error::{Error, Result};

/// Refuses the rows that `extract` failed on, from which a model would learn that their mentions are none.
pub fn require_labelled(table: Table) -> Result<Table> {
    // Without `confidence`, a column named `error` is the user's own.
    let failed = if table.has("confidence") { count_errors(&table)? } else { 0 };
    if failed > 0 {
        let problem = format!("rows that have an `error`, and so may lack their mentions: {failed}");
        return Err(Error::invalid(table.path.display(), problem, "leave them out with `sql`: WHERE error IS NULL"));
    }
    Ok(table)
}
