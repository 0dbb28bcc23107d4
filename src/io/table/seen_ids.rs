//! A set of ids that needs little memory. Hashes of recent ids stay in memory; older ones move to sorted temporary
//! files, behind a Bloom filter.

use std::collections::HashSet;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use xxhash_rust::xxh3::xxh3_128;

use super::read::row_place;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::blob::{Blob, temporary_place};

const RECENT_IDS: usize = 100_000;
/// The Bloom filter's size. Up to about ten million ids, it avoids a disk read for nearly every new one.
const FILTER_BITS: usize = 1 << 26;
const BLOCK_IDS: usize = 256;
const ID_BYTES: usize = 16;

/// Sorted hashes in a temporary file. `firsts` has the first hash of each block, as an index.
struct Run {
    content: Blob,
    firsts: Vec<u128>,
}

impl Run {
    fn write(sorted: impl Iterator<Item = io::Result<u128>>) -> io::Result<Self> {
        let mut file = BufWriter::new(tempfile::tempfile()?);
        let mut firsts = Vec::new();
        for (index, hash) in sorted.enumerate() {
            let hash = hash?;
            if index.is_multiple_of(BLOCK_IDS) {
                firsts.push(hash);
            }
            file.write_all(&hash.to_be_bytes())?;
        }
        Ok(Self { content: Blob::of_file(file.into_inner()?)?, firsts })
    }

    fn hashes(self) -> impl Iterator<Item = io::Result<u128>> {
        let count = self.content.size / ID_BYTES as u64;
        let mut reader = BufReader::new(self.content);
        (0..count).map(move |_| {
            let mut bytes = [0; ID_BYTES];
            reader.read_exact(&mut bytes).map(|()| u128::from_be_bytes(bytes))
        })
    }

    fn merged(self, other: Run) -> io::Result<Self> {
        let mut ours = self.hashes().peekable();
        let mut theirs = other.hashes().peekable();
        Self::write(std::iter::from_fn(|| match (ours.peek(), theirs.peek()) {
            (Some(Ok(a)), Some(Ok(b))) if b < a => theirs.next(),
            _ => ours.next().or_else(|| theirs.next()),
        }))
    }

    fn contains(&self, hash: u128) -> io::Result<bool> {
        let Some(block) = self.firsts.partition_point(|&first| first <= hash).checked_sub(1) else { return Ok(false) };
        let length = (BLOCK_IDS * ID_BYTES) as u64;
        let bytes = self.content.bytes_at(block as u64 * length, length)?;
        Ok(bytes.as_chunks().0.binary_search(&hash.to_be_bytes()).is_ok())
    }
}

#[derive(Default)]
pub struct SeenIds {
    recent: HashSet<u128>,
    /// Longest first.
    runs: Vec<Run>,
    /// A Bloom filter of the runs.
    filter: Vec<u64>,
}

/// A hash's word in the filter, and its three bits there. Keeping them in one word makes a lookup cost one cache
/// miss.
fn filter_bits(hash: u128) -> (usize, u64) {
    let mask = [64, 70, 76].iter().fold(0, |mask, shift| mask | 1 << ((hash >> shift) & 63));
    (hash as usize % (FILTER_BITS / 64), mask)
}

impl SeenIds {
    fn spill(&mut self) -> io::Result<()> {
        let mut sorted: Vec<u128> = self.recent.drain().collect();
        sorted.sort_unstable();
        self.filter.resize(FILTER_BITS / 64, 0);
        sorted.iter().map(|&hash| filter_bits(hash)).for_each(|(word, mask)| self.filter[word] |= mask);
        let mut run = Run::write(sorted.into_iter().map(Ok))?;
        while let Some(last) = self.runs.pop_if(|last| last.content.size <= run.content.size) {
            run = last.merged(run)?;
        }
        self.runs.push(run);
        Ok(())
    }

    fn has_hash(&self, hash: u128) -> io::Result<bool> {
        let (word, mask) = filter_bits(hash);
        if self.filter.get(word).is_some_and(|bits| bits & mask == mask) {
            for run in &self.runs {
                if run.contains(hash)? {
                    return Ok(true);
                }
            }
        }
        Ok(self.recent.contains(&hash))
    }

    fn insert_hash(&mut self, hash: u128) -> io::Result<bool> {
        if self.recent.len() == RECENT_IDS {
            self.spill()?;
        }
        Ok(!self.has_hash(hash)? && self.recent.insert(hash))
    }

    pub fn contains(&self, id: &str) -> Result<bool> {
        self.has_hash(xxh3_128(id.as_bytes())).or_else(|error| Err(error).at(&temporary_place()))
    }

    /// Whether `id` is new.
    pub fn insert(&mut self, id: &str) -> Result<bool> {
        self.insert_hash(xxh3_128(id.as_bytes())).or_else(|error| Err(error).at(&temporary_place()))
    }

    pub fn require_new(&mut self, id: &str, path: &Path) -> Result<()> {
        if self.insert(id)? {
            return Ok(());
        }
        Err(Error::invalid(row_place(path, id), "this id is repeated", "give each row its own id"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_remembered_after_they_have_moved_to_disk() {
        let mut seen = SeenIds::default();
        let count = 3 * RECENT_IDS + 7;
        assert!((0..count).all(|id| seen.insert(&id.to_string()).unwrap()));
        assert_eq!((seen.runs.len(), seen.recent.len()), (2, 7));
        assert!((0..count).rev().step_by(37).all(|id| !seen.insert(&id.to_string()).unwrap()));
    }
}
