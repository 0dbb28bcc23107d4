//! Tables that a host program holds in memory. Each has a path, so every stage takes it as a file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::writer::StreamWriter;

#[derive(Debug, Clone)]
pub struct Batches {
    pub schema: SchemaRef,
    pub batches: Arc<[RecordBatch]>,
}

impl Batches {
    /// Of the rows themselves, whatever they are a slice of.
    pub fn bytes(&self) -> u64 {
        let columns = self.batches.iter().flat_map(RecordBatch::columns);
        columns.flat_map(|column| column.to_data().get_slice_memory_size()).sum::<usize>() as u64
    }

    /// A copy, for the few readers that need a file's bytes.
    pub fn to_arrow_stream(&self) -> Result<Vec<u8>, ArrowError> {
        let mut writer = StreamWriter::try_new(Vec::new(), &self.schema)?;
        self.batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.into_inner()
    }
}

/// A table's name, and its rows unless it is an output that is not written yet.
type Entry = (String, Option<Batches>);

fn held() -> MutexGuard<'static, BTreeMap<PathBuf, Entry>> {
    static HELD: Mutex<BTreeMap<PathBuf, Entry>> = Mutex::new(BTreeMap::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_held(path: &Path) -> bool {
    held().contains_key(path)
}

pub fn get(path: &Path) -> Option<Batches> {
    held().get(path)?.1.clone()
}

/// Ids are made from it. Unlike the path, it does not depend on what other threads hold.
pub fn name(path: &Path) -> Option<String> {
    Some(held().get(path)?.0.clone())
}

pub fn fill(path: &Path, table: Batches) {
    held().entry(path.to_owned()).and_modify(|(_, rows)| *rows = Some(table));
}

/// A path that stands for a table as long as this lives.
#[cfg(feature = "python")]
pub struct Held(pub PathBuf);

#[cfg(feature = "python")]
impl Held {
    /// `name` is what messages call it.
    pub fn new(name: &str, table: Option<Batches>) -> Self {
        let mut held = held();
        let numbered = (2..).map(|number| format!("<{name} {number}>"));
        let mut paths = [format!("<{name}>")].into_iter().chain(numbered).map(PathBuf::from);
        let path = paths.find(|path| !held.contains_key(path)).expect("numbers do not run out");
        held.insert(path.clone(), (name.to_owned(), table));
        Self(path)
    }
}

#[cfg(feature = "python")]
impl Drop for Held {
    fn drop(&mut self) {
        // Freeing a table may wait for the host's own lock, so ours is released first.
        let table = held().remove(&self.0);
        drop(table);
    }
}
