//! Joins tables of entity sets on `id`, in bounded memory.
//!
//! Rows stream through while all tables are in the same order. The rest is hash-joined, after being partitioned into
//! temporary files if it is large.

use std::collections::{HashMap, VecDeque};

use xxhash_rust::xxh3::xxh3_64;

use super::read::{Table, row_place};
use super::seen_ids::SeenIds;
use super::spill::Spill;
use super::stream::Stream;
use super::{entity_sets, schema};
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::ner::mention::EntitySet;

/// The target size of a partition in the table's own bytes. Its decoded rows take several times as much memory.
const PARTITION_BYTES: u64 = 4 << 20;
/// Limits open files: there is one for each partition of each table.
const MOST_PARTITIONS: u64 = 64;
const REMEDY: &str = "run `extract` on the gold table or input itself, so that all have the same ids and texts";

struct Side<'a> {
    table: &'a Table,
    batches: Stream<Vec<EntitySet>>,
    rows: VecDeque<EntitySet>,
}

impl<'a> Side<'a> {
    fn new(table: &'a Table) -> Self {
        Self { table, batches: entity_sets::read(table), rows: VecDeque::new() }
    }

    fn peek(&mut self) -> Result<Option<&EntitySet>> {
        while self.rows.is_empty()
            && let Some(rows) = self.batches.next()
        {
            self.rows = rows?.into();
        }
        Ok(self.rows.front())
    }

    fn rest(self) -> impl Iterator<Item = Result<Vec<EntitySet>>> {
        [Ok(self.rows.into())].into_iter().chain(self.batches)
    }

    /// Splits the remaining rows by a hash of their ids. Each `level` of recursion uses other bits of the hash, so
    /// that a partition can be split again.
    fn partitioned(self, count: u64, level: u32, context: &Context) -> Result<Vec<Table>> {
        let path = &self.table.path;
        let schema = schema::entity_sets([]);
        let mut spills: Vec<Spill> = (0..count).map(|_| Spill::new(&schema)).collect::<Result<_>>()?;
        for rows in self.rest() {
            let mut groups = vec![Vec::new(); spills.len()];
            for row in rows? {
                let hash = xxh3_64(row.id.as_bytes()).rotate_right(16 * level);
                groups[(hash % count) as usize].push(row);
            }
            for (spill, group) in spills.iter_mut().zip(groups).filter(|(_, group)| !group.is_empty()) {
                spill.write(&entity_sets::encode(&group)?)?;
            }
        }
        spills.into_iter().map(|spill| spill.into_table(path, context)).collect()
    }
}

struct Join<'a, F> {
    tables: &'a [&'a Table],
    sink: F,
    context: &'a Context,
    /// Detects repeated ids. `None` if they are allowed while the tables are in the same order.
    ids: Option<SeenIds>,
}

impl<F: FnMut(&[EntitySet]) -> Result<()>> Join<'_, F> {
    fn emit(&mut self, rows: &[EntitySet]) -> Result<()> {
        if let Some(ids) = &mut self.ids {
            ids.require_new(&rows[0].id, &self.tables[0].path)?;
        }
        let Some(side) = rows.iter().position(|row| row.text != rows[0].text) else { return (self.sink)(rows) };
        let ours = &rows[side].text;
        let theirs = &rows[0].text;
        let same = ours.chars().zip(theirs.chars()).take_while(|(ours, theirs)| ours == theirs).count();
        let rest = |text: &str| quoted(&text.chars().skip(same).take(30).collect::<String>());
        let other = self.tables[0].path.display();
        let problem = format!("from character {same} its text is {}, but {other} has {}", rest(ours), rest(theirs));
        Err(Error::invalid(row_place(&self.tables[side].path, &rows[0].id), problem, REMEDY))
    }

    /// Joins rows for as long as all tables have the same next id, which needs no buffering.
    fn in_step(&mut self, sides: &mut [Side]) -> Result<()> {
        let (first, others) = sides.split_first_mut().expect("there are tables");
        while let Some(row) = first.peek()? {
            for other in others.iter_mut() {
                if other.peek()?.is_none_or(|partner| partner.id != row.id) {
                    return Ok(());
                }
            }
            let rows = first.rows.pop_front().into_iter().chain(others.iter_mut().flat_map(|it| it.rows.pop_front()));
            self.emit(&rows.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    fn unmatched(&mut self, id: &str, having: usize, lacking: usize) -> Error {
        let having = self.tables[having];
        let lacking = self.tables[lacking];
        if let Some(Err(repeated)) = self.ids.as_mut().map(|ids| ids.require_new(id, &having.path)) {
            return repeated;
        }
        let id = quoted(id);
        let name = having.path.display();
        let problem = match having.rows.saturating_sub(lacking.rows) {
            0 => format!("it lacks rows of {name}, such as id {id}"),
            count => format!("it lacks {count} row(s) of {name}, such as id {id}"),
        };
        Error::invalid(lacking.path.display(), problem, REMEDY)
    }

    fn in_memory(&mut self, mut sides: Vec<Side>) -> Result<()> {
        let mut waiting = Vec::new();
        for side in sides.split_off(1) {
            let table = side.table;
            let mut rows = HashMap::new();
            for batch in side.rest() {
                if let Some(earlier) = batch?.into_iter().find_map(|row| rows.insert(row.id.clone(), row)) {
                    let place = row_place(&table.path, &earlier.id);
                    return Err(Error::invalid(place, "this id is repeated", "give each row its own id"));
                }
            }
            waiting.push(rows);
        }
        for batch in sides.remove(0).rest() {
            for row in batch? {
                let mut rows = vec![row];
                for (side, others) in (1..).zip(&mut waiting) {
                    rows.push(others.remove(&rows[0].id).ok_or_else(|| self.unmatched(&rows[0].id, 0, side))?);
                }
                self.emit(&rows)?;
            }
        }
        let left = (1..).zip(&waiting).find_map(|(side, rows)| Some((side, rows.keys().min()?)));
        left.map_or(Ok(()), |(side, id)| Err(self.unmatched(id, side, 0)))
    }

    fn run(&mut self, tables: &[&Table], level: u32) -> Result<()> {
        let mut sides: Vec<Side> = tables.iter().map(|table| Side::new(table)).collect();
        self.in_step(&mut sides)?;
        let bytes = tables.iter().map(|table| table.parts.iter().map(|part| part.bytes).sum::<u64>()).max();
        let count = bytes.unwrap_or(0).div_ceil(PARTITION_BYTES).min(MOST_PARTITIONS);
        // The recursion is limited, because a few huge rows or one repeated id would never split into small
        // partitions.
        if count <= 2 || level == 3 || sides.iter().all(|side| side.rows.is_empty()) {
            return self.in_memory(sides);
        }
        let split: Vec<_> =
            sides.into_iter().map(|side| side.partitioned(count, level, self.context)).collect::<Result<_>>()?;
        let partition = |index: usize| split.iter().map(|tables| &tables[index]).collect::<Vec<_>>();
        (0..count as usize).try_for_each(|index| self.run(&partition(index), level + 1))
    }
}

/// Gives `sink` the rows of each id, one from each table. Missing rows, repeated ids and differing
/// text are refused. The order is the tables' own if they share one, and arbitrary if not.
pub fn join(tables: &[&Table], context: &Context, sink: impl FnMut(&[EntitySet]) -> Result<()>) -> Result<()> {
    Join { tables, sink, context, ids: Some(SeenIds::default()) }.run(tables, 0)
}

/// Like `join`, but allows repeated ids in tables that are in the same order, such as two runs on one input.
pub fn join_runs(tables: &[&Table], context: &Context, sink: impl FnMut(&[EntitySet]) -> Result<()>) -> Result<()> {
    Join { tables, sink, context, ids: None }.run(tables, 0)
}
