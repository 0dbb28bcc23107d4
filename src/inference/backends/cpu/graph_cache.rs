//! Quantized graphs, kept on disk so that a model is built once. The cache is optional: an
//! entry that cannot be read is built again, and one that cannot be written is not kept.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::SystemTime;

use bytes::Bytes;
use memmap2::Mmap;
use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::inference::onnx::builder::Compiled;
use crate::io::storage::atomic;

const KEPT_ENTRIES: usize = 4;
const EXTENSION: &str = "graphs";
/// A hash of the code that builds graphs. It is part of each key, so an entry that another version wrote is never used.
const SOURCES: &str = env!("GNER_PIPE_INFERENCE_SOURCES");

#[derive(Message, PartialEq)]
pub struct Graphs {
    #[prost(message, required, tag = 1)]
    pub encoder: Compiled,
    #[prost(message, optional, tag = 2)]
    pub decoder: Option<Compiled>,
}

/// An entry is its checksum, then the message.
fn read(path: &Path) -> Option<Graphs> {
    let file = File::open(path).ok()?;
    // SAFETY: entries are replaced by renaming, never in place.
    let bytes = Bytes::from_owner(unsafe { Mmap::map(&file) }.ok()?);
    let (checksum, message) = bytes.split_first_chunk()?;
    let _ = file.set_modified(SystemTime::now());
    (xxh3_64(message).to_le_bytes() == *checksum).then(|| Graphs::decode(bytes.slice_ref(message)).ok())?
}

fn write(path: &Path, graphs: &Graphs) -> Result<()> {
    let message = graphs.encode_to_vec();
    atomic::write_with(path, &Context::silent(), |file| {
        file.write_all(&xxh3_64(&message).to_le_bytes()).and_then(|()| file.write_all(&message)).at(path)
    })
}

fn remove_least_used(folder: &Path) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).collect();
    entries.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
    entries.iter().rev().skip(KEPT_ENTRIES).for_each(|path| drop(fs::remove_file(path)));
}

pub fn read_or_build(folder: &Path, key: &str, build: impl FnOnce() -> Result<Graphs>) -> Result<Graphs> {
    let path = folder.join(format!("{key}-{SOURCES}.{EXTENSION}"));
    if let Some(graphs) = read(&path) {
        return Ok(graphs);
    }
    let graphs = build()?;
    if write(&path, &graphs).is_ok() {
        remove_least_used(folder);
    }
    Ok(graphs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inference::onnx::builder::Builder;

    fn graphs(value: f32) -> Graphs {
        let mut builder = Builder::default();
        builder.constant(&[1], vec![value]);
        Graphs { encoder: builder.finish("encoder"), decoder: None }
    }

    #[test]
    fn an_entry_is_reused_unless_it_is_damaged_and_few_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let get = |key: &str, value| read_or_build(folder.path(), key, || Ok(graphs(value))).unwrap();
        let entries = || fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
        assert!(get("a", 1.0) == graphs(1.0) && get("a", 2.0) == graphs(1.0));

        let path = entries().next().unwrap();
        let mut bytes = fs::read(&path).unwrap();
        let weight = bytes.windows(4).position(|four| four == 1f32.to_le_bytes()).unwrap();
        bytes[weight] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert!(get("a", 3.0) == graphs(3.0));

        (0..9).for_each(|key| drop(get(&key.to_string(), 0.0)));
        assert_eq!(entries().count(), KEPT_ENTRIES);
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_done_without() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(read_or_build(file.path(), "a", || Ok(graphs(1.0))).unwrap() == graphs(1.0));
    }
}
