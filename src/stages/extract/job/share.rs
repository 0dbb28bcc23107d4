//! Work on one share of a round: locking it, finding the rows that are missing, and finishing it.

use std::fs::{File, TryLockError};
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::names;
use super::parts::{PartWriter, stored_summary, taken};
use super::plan::{Action, Plan};
use super::request::Request;
use super::round::{Round, json, read_json};
use super::summary::Summary;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::markers::SUCCESS;
use crate::io::storage::store;

/// Returns `None` in S3, which has no locks. Locks only prevent wasted work; the output is correct without them.
fn lock(path: &Path, shared: bool) -> Result<Option<File>> {
    if store::is_remote(path) {
        return Ok(None);
    }
    let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
    match if shared { file.try_lock_shared() } else { file.try_lock() } {
        Err(TryLockError::WouldBlock) => Err(taken(path.parent().unwrap_or(path))),
        _ => Ok(Some(file)),
    }
}

impl Plan {
    /// Writes the record of a new round. Processes that start together write the same one.
    pub fn record(&mut self, Request { folder, context, .. }: &Request, boundaries: Vec<u64>) -> Result<()> {
        self.rounds[self.number].boundaries = boundaries;
        let round = self.round();
        let path = folder.join(names::round(&round.id, self.number));
        if !store::is_remote(folder) {
            std::fs::create_dir_all(folder).at(folder)?;
        }
        if self.action == Action::Replace {
            // Fails if the old job is still running, which its locks show.
            for name in store::names(folder, context)? {
                if name.ends_with(".lock") && names::is_replaced(&round.id, &name) {
                    lock(&folder.join(name), true)?;
                }
            }
            return store::put(&path, &json(round), context);
        }
        let contents = |round: &Round| round.inputs.iter().map(|it| it.content.clone()).collect::<Vec<_>>();
        let is_same = |found: Round| {
            found.id == round.id && found.boundaries == round.boundaries && contents(&found) == contents(round)
        };
        if store::create(&path, &json(round), context)? || read_json(&path, context)?.is_some_and(is_same) {
            return Ok(());
        }
        Err(Error::invalid(folder.display(), "another job has just begun here", "give -o another name"))
    }
}

/// Rows are counted from the round's first.
pub struct OpenShare {
    pub rows: Range<u64>,
    /// The rows that were not yet saved when the share was opened.
    pub missing: Vec<Range<u64>>,
    pub writer: PartWriter,
    /// A table with no rows still has its columns, so the first share of an empty round writes a part.
    needs_empty_part: bool,
    summary_path: PathBuf,
    lock_path: PathBuf,
    _lock: Option<File>,
    context: Context,
}

impl OpenShare {
    /// The plan's round must have been recorded.
    pub fn open(Request { folder, context, .. }: &Request, plan: &Plan, index: u32, schema: SchemaRef) -> Result<Self> {
        let round = plan.round();
        let lock_path = folder.join(names::lock(&round.id, index));
        let mut share = Self {
            _lock: lock(&lock_path, false)?,
            rows: round.boundaries[index as usize]..round.boundaries[index as usize + 1],
            missing: Vec::new(),
            writer: PartWriter::new(plan.target(folder), schema, context),
            needs_empty_part: round.rows() == 0 && index == 0,
            summary_path: folder.join(names::share_summary(&round.id, plan.number, index)),
            lock_path,
            context: context.clone(),
        };
        let listed = store::names(folder, context)?;
        share.find_saved_rows(&listed)?;
        share.writer.target.check_not_replaced(context)?;
        if !share.missing.is_empty() || !store::exists(&share.summary_path, context)? {
            let marks_of_completion = [folder.join(SUCCESS), folder.join(names::SUMMARY), share.summary_path.clone()];
            marks_of_completion.iter().try_for_each(|path| store::remove(path, context))?;
        }
        share.remove_leftovers(&listed)?;
        Ok(share)
    }

    /// The first row of a part, if the part belongs to this share.
    fn own_row(&self, name: &str) -> Option<u64> {
        let target = &self.writer.target;
        names::first_row(&target.id, name)?.checked_sub(target.first_row).filter(|row| self.rows.contains(row))
    }

    fn find_saved_rows(&mut self, listed: &[String]) -> Result<()> {
        let mut next = self.rows.start;
        for name in listed {
            let Some(first) = self.own_row(name) else { continue };
            self.context.cancellation.check()?;
            let path = self.writer.target.folder.join(name);
            let fits = |summary: &Summary| first >= next && first + summary.rows <= self.rows.end;
            let remedy = "delete it and run again, and its rows are made anew";
            let damaged = || Error::invalid(path.display(), "the part is damaged", remedy);
            let summary = stored_summary(&path, &self.context)?.filter(fits).ok_or_else(damaged)?;
            if next < first {
                self.missing.push(next..first);
            }
            next = first + summary.rows;
            self.writer.saved.add(&summary);
        }
        if next < self.rows.end {
            self.missing.push(next..self.rows.end);
        }
        Ok(())
    }

    /// Removes the files of a replaced job, and parts of this share that a kill left half written.
    pub fn remove_leftovers(&self, listed: &[String]) -> Result<()> {
        let target = &self.writer.target;
        let is_half_written = |name: &str| names::intended(name).and_then(|name| self.own_row(name)).is_some();
        let mut leftovers = listed.iter().filter(|name| names::is_replaced(&target.id, name) || is_half_written(name));
        leftovers.try_for_each(|name| store::remove(&target.folder.join(name), &self.context))
    }

    /// Call it once every missing row is written.
    pub fn finish(&mut self) -> Result<()> {
        if self.needs_empty_part && !store::exists(&self.writer.target.part(0), &self.context)? {
            self.writer.write(0, &RecordBatch::new_empty(self.writer.schema.clone()), &Summary::default())?;
        }
        self.writer.save()?;
        if !store::exists(&self.summary_path, &self.context)? {
            store::put(&self.summary_path, &json(&self.writer.saved), &self.context)?;
        }
        store::remove(&self.lock_path, &self.context)
    }
}
