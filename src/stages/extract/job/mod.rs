//! A folder that is filled part by part, by one process or by shards that never meet.
//!
//! The parts are the only record of progress. Each is named for its first row and is created only
//! if that name is free, so two processes on one shard cannot both add the same rows.

mod names;
mod plan;
mod summary;

use std::fs::{File, TryLockError};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::{JOB, SUCCESS, SUCCESS_TEXT, store};
use crate::io::table::part::Part;
use crate::io::table::write::{ParquetWriter, check_fits_parquet};
use plan::Round;
pub use plan::{Action, InputRecord, Plan, Request, check_folder};
pub use summary::Summary;

const SUMMARY_KEY: &str = "gner_pipe.summary";
/// A part is built in memory.
const MOST_PART_BYTES: usize = 64 << 20;
/// How much of `_job.json` holds its id.
const ID_BYTES: u64 = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let damaged = |error| Error::invalid(path.display(), format!("it is damaged ({error})"), "add --overwrite");
    store::read(path)?.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
}

fn json(value: &impl Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(value).expect("records are plain data") + "\n").into_bytes()
}

/// `None` where there are no locks. They only spare wasted work.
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

fn taken(folder: &Path) -> Error {
    let remedy = "let that one finish, and give each process a --shard of its own";
    Error::invalid(folder.display(), "another process is writing these rows", remedy)
}

impl Plan {
    fn round(&self) -> &Round {
        &self.rounds[self.number]
    }

    /// The columns that the parts have already, if there is more than one round.
    pub fn schema(&self, folder: &Path) -> Result<Option<SchemaRef>> {
        let listed = if self.rounds.len() > 1 { store::names(folder)? } else { Vec::new() };
        let first = listed.iter().find(|name| names::first_row(&self.round().id, name).is_some());
        Ok(first.map(|name| Part::open(&folder.join(name))).transpose()?.map(|part| part.schema))
    }

    /// Marks the folder as finished if every shard is, and then gives the whole job's summary.
    pub fn conclude(&self, folder: &Path) -> Result<Option<Summary>> {
        let listed = store::names(folder)?;
        let id = &self.round().id;
        let mut total = Summary::default();
        for (number, round) in self.rounds.iter().enumerate() {
            let Some(summary) = round.finished(number, folder, &listed)? else { return Ok(None) };
            total.add(&summary);
        }
        // A shard of the next round may have begun.
        if !listed.iter().any(|name| name == SUCCESS || *name == names::round(id, self.rounds.len())) {
            store::put(&folder.join(names::SUMMARY), &json(&total))?;
            store::put(&folder.join(SUCCESS), SUCCESS_TEXT.as_bytes())?;
        }
        Ok(Some(total))
    }

    /// Writes down a new round. Shards that start together write the same.
    fn record(&mut self, folder: &Path, boundaries: Vec<u64>) -> Result<()> {
        let number = self.number;
        self.rounds[number].boundaries = boundaries;
        let (round, path) = (self.round(), folder.join(names::round(&self.round().id, number)));
        if !store::is_remote(folder) {
            std::fs::create_dir_all(folder).at(folder)?;
        }
        if self.action == Action::Replace {
            for name in store::names(folder)?.iter().filter(|name| name.ends_with(".lock")) {
                names::is_replaced(&round.id, name).then(|| lock(&folder.join(name), true)).transpose()?;
            }
            return store::put(&path, &json(round));
        }
        let is_same = |found: Round| {
            let contents = |round: &Round| round.inputs.iter().map(|it| it.content.clone()).collect::<Vec<_>>();
            (&found.id, &found.boundaries, contents(&found)) == (&round.id, &round.boundaries, contents(round))
        };
        if store::create(&path, &json(round))? || read_json(&path)?.is_some_and(is_same) {
            return Ok(());
        }
        Err(Error::invalid(folder.display(), "another job has just begun here", "give -o another name"))
    }
}

struct OpenPart {
    rows: Range<u64>,
    writer: ParquetWriter<Vec<u8>>,
    summary: Summary,
}

/// One shard of one round. Rows are counted from the round's first.
pub struct Job {
    folder: PathBuf,
    plan: Plan,
    shard: Shard,
    schema: SchemaRef,
    /// The shard's rows.
    pub rows: Range<u64>,
    /// Those that no part held at the start.
    pub missing: Vec<Range<u64>>,
    /// Of the shard's parts.
    pub saved: Summary,
    part: Option<OpenPart>,
    last_saved: Instant,
    _lock: Option<File>,
}

impl Job {
    /// `boundaries` is asked only by the first process of a round.
    pub fn open(
        request: &Request,
        mut plan: Plan,
        schema: SchemaRef,
        boundaries: impl FnOnce() -> Result<Vec<u64>>,
    ) -> Result<Self> {
        let folder = request.folder.clone();
        let shard = request.shard;
        check_fits_parquet(&schema, &folder)?;
        if plan.action != Action::Resume {
            plan.record(&folder, boundaries()?)?;
        }
        let round = plan.round();
        let index = shard.index as usize;
        let mut job = Self {
            _lock: lock(&folder.join(names::lock(&round.id, shard.index)), false)?,
            rows: round.boundaries[index]..round.boundaries[index + 1],
            missing: Vec::new(),
            saved: Summary::default(),
            part: None,
            last_saved: Instant::now(),
            folder,
            plan,
            shard,
            schema,
        };
        job.survey()?;
        Ok(job)
    }

    /// The rows of all the round's inputs, when it began.
    pub fn total_rows(&self) -> u64 {
        self.plan.round().rows()
    }

    fn summary_path(&self) -> PathBuf {
        self.folder.join(names::shard_summary(&self.plan.round().id, self.plan.number, self.shard.index))
    }

    /// Finds what is saved, and clears away what a killed or replaced job left.
    fn survey(&mut self) -> Result<()> {
        let listed = store::names(&self.folder)?;
        let Round { id, first_row, .. } = self.plan.round();
        let own_row =
            |name: &str| names::first_row(id, name)?.checked_sub(*first_row).filter(|it| self.rows.contains(it));
        let mut next = self.rows.start;
        for (first, path) in listed.iter().filter_map(|name| Some((own_row(name)?, self.folder.join(name)))) {
            let summary = match Part::open(&path) {
                Err(Error::Invalid { .. }) => None,
                part => part?.schema.metadata().get(SUMMARY_KEY).and_then(|text| serde_json::from_str(text).ok()),
            };
            let fits = |summary: &Summary| first >= next && first + summary.rows <= self.rows.end;
            let remedy = "delete it and run again, and its rows are made anew";
            let summary =
                summary.filter(fits).ok_or_else(|| Error::invalid(path.display(), "the part is damaged", remedy))?;
            self.missing.extend((next < first).then_some(next..first));
            next = first + summary.rows;
            self.saved.add(&summary);
        }
        self.missing.extend((next < self.rows.end).then_some(next..self.rows.end));

        let is_stale =
            |name: &&String| names::is_replaced(id, name) || names::intended(name).and_then(own_row).is_some();
        self.check_not_replaced()?;
        if !self.missing.is_empty() || !store::exists(&self.summary_path())? {
            let markers = [self.folder.join(SUCCESS), self.folder.join(names::SUMMARY), self.summary_path()];
            markers.iter().try_for_each(|path| store::remove(path))?;
        }
        listed.iter().filter(is_stale).try_for_each(|name| store::remove(&self.folder.join(name)))
    }

    pub fn unsaved_time(&self) -> Duration {
        self.last_saved.elapsed()
    }

    pub fn write(&mut self, first: u64, batch: &RecordBatch, summary: &Summary) -> Result<()> {
        if self.part.as_ref().is_some_and(|it| it.rows.end != first || it.writer.bytes_written() >= MOST_PART_BYTES) {
            self.save()?;
        }
        let mut part = match self.part.take() {
            Some(part) => part,
            None => {
                let writer = ParquetWriter::new(Vec::new(), &self.schema).at(&self.folder)?;
                OpenPart { rows: first..first, writer, summary: Summary::default() }
            }
        };
        part.writer.write(batch).at(&self.folder)?;
        part.rows.end += batch.num_rows() as u64;
        part.summary.add(summary);
        self.part = Some(part);
        Ok(())
    }

    fn check_not_replaced(&self) -> Result<()> {
        let path = self.folder.join(JOB);
        let id = &self.plan.round().id;
        if String::from_utf8_lossy(&store::open(&path)?.bytes_at(0, ID_BYTES).at(&path)?).contains(id) {
            return Ok(());
        }
        Err(Error::invalid(self.folder.display(), "another job has replaced this one", "give each its own folder"))
    }

    pub fn save(&mut self) -> Result<()> {
        let Some(OpenPart { rows, mut writer, mut summary }) = self.part.take() else { return Ok(()) };
        summary.parts = 1;
        summary.seconds = std::mem::replace(&mut self.last_saved, Instant::now()).elapsed().as_secs_f64();
        writer.note(SUMMARY_KEY, serde_json::json!(summary).to_string());
        let round = self.plan.round();
        let path = self.folder.join(names::part(&round.id, round.first_row + rows.start));
        self.check_not_replaced()?;
        if !store::create(&path, &writer.finish().at(&path)?)? {
            return Err(taken(&self.folder));
        }
        self.saved.add(&summary);
        Ok(())
    }

    /// Call it once every missing row is written. Gives the whole job's summary if that is finished.
    pub fn finish(&mut self) -> Result<Option<Summary>> {
        // A table with no rows still has its columns.
        let round = self.plan.round();
        let first_part = self.folder.join(names::part(&round.id, round.first_row));
        if round.rows() == 0 && self.shard.index == 0 && !store::exists(&first_part)? {
            self.write(0, &RecordBatch::new_empty(self.schema.clone()), &Summary::default())?;
        }
        self.save()?;
        if !store::exists(&self.summary_path())? {
            store::put(&self.summary_path(), &json(&self.saved))?;
        }
        store::remove(&self.folder.join(names::lock(&self.plan.round().id, self.shard.index)))?;
        self.plan.conclude(&self.folder)
    }
}
