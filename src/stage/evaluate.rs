//! Scores predictions against gold entity sets, joined on `id`.

use std::collections::HashMap;
use std::path::Path;

use arrow::array::Array;

use crate::error::{Error, Result, quoted};
use crate::mention::EntitySet;
use crate::progress::Progress;
use crate::score::Scores;
use crate::table::entity_sets::{self, SeenIds};
use crate::table::read::{Stream, Table, row_place};

/// One table of the join. Only rows whose partner has not come yet are held, so tables in the same
/// order take little memory.
struct Side {
    table: Table,
    batches: Stream<Vec<EntitySet>>,
    ids: SeenIds,
    waiting: HashMap<String, EntitySet>,
    rows_read: u64,
}

impl Side {
    fn open(path: &Path) -> Result<Self> {
        let table = entity_sets::open(path)?;
        Ok(Self {
            batches: entity_sets::read(&table),
            table,
            ids: SeenIds::default(),
            waiting: HashMap::new(),
            rows_read: 0,
        })
    }

    /// Reads a batch, and returns each row that has met its partner; `None` at the table's end.
    fn join_next(&mut self, other: &mut Side) -> Result<Option<Vec<(EntitySet, EntitySet)>>> {
        let Some(rows) = self.batches.next().transpose()? else { return Ok(None) };
        self.rows_read += rows.len() as u64;
        let mut pairs = Vec::new();
        for row in rows {
            self.ids.require_new(&row.id, &self.table.path)?;
            match other.waiting.remove(&row.id) {
                Some(partner) if partner.text != row.text => return Err(differing_text(&row, self, &partner, other)),
                Some(partner) => pairs.push((row, partner)),
                None => drop(self.waiting.insert(row.id.clone(), row)),
            }
        }
        Ok(Some(pairs))
    }

    fn require_matched(&self, other: &Side) -> Result<()> {
        let Some(id) = self.waiting.keys().min() else { return Ok(()) };
        let problem = format!(
            "it lacks {} row(s) of {}, such as id {}",
            self.waiting.len(),
            self.table.path.display(),
            quoted(id)
        );
        Err(Error::invalid(
            other.table.path.display(),
            problem,
            "run `extract` on the gold table itself, so that both have the same ids",
        ))
    }
}

fn differing_text(row: &EntitySet, side: &Side, partner: &EntitySet, other: &Side) -> Error {
    let same = row.text.chars().zip(partner.text.chars()).take_while(|(ours, theirs)| ours == theirs).count();
    let rest = |text: &str| quoted(&text.chars().skip(same).take(30).collect::<String>());
    let problem = format!(
        "from character {same} its text is {}, but {} has {}",
        rest(&row.text),
        other.table.path.display(),
        rest(&partner.text)
    );
    Error::invalid(row_place(&side.table.path, &row.id), problem, "run `extract` on the gold table itself")
}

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
    let (mut predicted, mut gold) = (Side::open(predictions)?, Side::open(gold)?);
    let mut scores = Scores::default();
    progress.begin("evaluate", "rows", 0, Some(gold.table.rows));
    let (mut gold_ended, mut predicted_ended) = (false, false);
    while !(gold_ended && predicted_ended) {
        let before = scores.rows;
        if predicted_ended || (!gold_ended && gold.rows_read <= predicted.rows_read) {
            let pairs = gold.join_next(&mut predicted)?;
            gold_ended = pairs.is_none();
            pairs.iter().flatten().for_each(|(gold, predicted)| scores.add_row(&gold.entities, &predicted.entities));
        } else {
            let pairs = predicted.join_next(&mut gold)?;
            predicted_ended = pairs.is_none();
            pairs.iter().flatten().for_each(|(predicted, gold)| scores.add_row(&gold.entities, &predicted.entities));
        }
        progress.advance(scores.rows - before);
    }
    gold.require_matched(&predicted)?;
    predicted.require_matched(&gold)?;
    warn_of_errors(&predicted.table, progress)?;
    Ok(scores)
}
