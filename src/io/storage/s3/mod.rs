//! Blocking access to `s3://` paths, which keeps retrying while the store is down.

mod bucket;
mod failures;

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, Read};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ExponentialBuilder};
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::multipart::MultipartStore;
use object_store::{Error as StoreError, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};

use super::blob::{Blob, ReadAt};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Fault, Result};
use bucket::Bucket;
use failures::{asks_for_retry, explain, has_object_already, is_absent, is_silence};

const BLOCK_BYTES: u64 = 2 << 20;
/// Parquet reads its columns concurrently, each from a different block, so many blocks are cached.
const CACHED_BLOCKS: usize = 32;
const UPLOAD_BYTES: u64 = 16 << 20;
const MOST_UPLOAD_PARTS: u64 = 10_000;
const PATIENCE_VARIABLE: &str = "GNER_PIPE_S3_PATIENCE";
const PATIENCE_SECONDS: u64 = 600;
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct Entry {
    pub path: PathBuf,
    pub size: u64,
    /// The ETag, or the modification time if the store gives none.
    pub tag: String,
}

/// An S3 object, or a key prefix that acts as a folder.
pub struct Location {
    bucket: Arc<Bucket>,
    key: object_store::path::Path,
    path: PathBuf,
    context: Context,
}

/// `separator` is what `Path::join` has put between the key's parts: `\` on Windows.
fn bucket_and_key(address: &str, separator: char) -> Option<(String, String)> {
    let rest = address.strip_prefix("s3://")?.replace(separator, "/");
    let (bucket, key) = rest.split_once('/').unwrap_or((&rest, ""));
    Some((bucket.to_owned(), key.to_owned()))
}

impl Location {
    /// `None` for a path that is not in S3.
    pub fn of(path: &Path, context: &Context) -> Result<Option<Self>> {
        // One client per bucket, shared by all calls so that connections are reused.
        static BUCKETS: Mutex<BTreeMap<String, Arc<Bucket>>> = Mutex::new(BTreeMap::new());
        let text = path.to_string_lossy();
        let Some((name, key)) = bucket_and_key(&text, MAIN_SEPARATOR) else { return Ok(None) };
        let key = object_store::path::Path::parse(key).ok().filter(|_| !name.is_empty());
        let key = key.ok_or_else(|| Error::invalid(&text, "not a usable address", "write s3://BUCKET/KEY"))?;
        let mut buckets = BUCKETS.lock().unwrap_or_else(PoisonError::into_inner);
        if !buckets.contains_key(&name) {
            buckets.insert(name.clone(), Arc::new(Bucket::connect(&name).map_err(|fault| fault.at(&text))?));
        }
        Ok(Some(Self { bucket: buckets[&name].clone(), key, path: path.to_owned(), context: context.clone() }))
    }

    /// Sends a request, and waits out an outage. An error that `is_expected`, such as "not found", gives `None`.
    ///
    /// object_store's own retries cover brief failures. They cannot be cancelled or announced, and give
    /// up when a restarting store denies access, so a longer wait is added here.
    fn send<T>(
        &self,
        is_expected: fn(&StoreError) -> bool,
        request: impl AsyncFn(&AmazonS3) -> Result<T, StoreError>,
    ) -> io::Result<Option<T>> {
        let Bucket { name, store, runtime, has_answered } = &*self.bucket;
        let Context { progress, cancellation, .. } = &self.context;
        let patience = std::env::var(PATIENCE_VARIABLE).ok().and_then(|seconds| seconds.parse().ok());
        let patience = patience.unwrap_or(PATIENCE_SECONDS);
        let first_failure = OnceCell::new();
        let waited = || first_failure.get_or_init(Instant::now).elapsed().as_secs();
        let is_waiting = Cell::new(false);
        let was_silent = Cell::new(false);
        let is_outage = |error: &StoreError| {
            was_silent.set(was_silent.get() || is_silence(error));
            asks_for_retry(error) || (has_answered.load(Relaxed) && was_silent.get())
        };
        let attempt = || match runtime.block_on(request(store)) {
            Err(error) if is_expected(&error) => Ok(None),
            reply => reply.map(Some),
        };
        let pauses = ExponentialBuilder::new().with_min_delay(SHORTEST_PAUSE).with_max_delay(LONGEST_PAUSE);
        let reply = attempt
            .retry(pauses.with_factor(1.25).without_max_times())
            .when(|error| is_outage(error) && waited() < patience && !cancellation.is_requested())
            .notify(|_, _| {
                if !is_waiting.replace(true) {
                    progress.warn(&format!("s3://{name} does not answer; trying again for up to {patience} s"));
                }
            })
            .call();
        match reply {
            Ok(reply) => {
                has_answered.store(true, Relaxed);
                if is_waiting.get() {
                    progress.note(&format!("s3://{name} answers again"));
                }
                Ok(reply)
            }
            Err(error) if is_outage(&error) => {
                let problem = format!("the store has not answered for {} s ({error})", waited());
                let remedy = format!("run again when it is back; {PATIENCE_VARIABLE} sets the seconds to wait");
                Err(io::Error::new(io::ErrorKind::HostUnreachable, Fault::new(problem, remedy).to_string()))
            }
            Err(error) => Err(explain(&error).into()),
        }
    }

    fn require<T>(&self, request: impl AsyncFn(&AmazonS3) -> Result<T, StoreError>) -> io::Result<T> {
        Ok(self.send(|_| false, request)?.expect("no error is expected"))
    }

    fn entry(&self, object: ObjectMeta) -> Entry {
        let tag = object.e_tag.map_or_else(|| object.last_modified.to_string(), |tag| tag.replace('"', ""));
        Entry { path: format!("s3://{}/{}", self.bucket.name, object.location).into(), size: object.size, tag }
    }

    fn head(&self) -> Result<Option<ObjectMeta>> {
        if self.key.is_root() {
            return Ok(None);
        }
        self.send(is_absent, async |store| store.head(&self.key).await).at(&self.path)
    }

    pub fn find(&self) -> Result<Option<Entry>> {
        Ok(self.head()?.map(|object| self.entry(object)))
    }

    /// Every object below this prefix, in no particular order.
    pub fn below(&self) -> Result<Vec<Entry>> {
        let listed = self.require(async |store| store.list(Some(&self.key)).try_collect::<Vec<_>>().await);
        Ok(listed.at(&self.path)?.into_iter().map(|object| self.entry(object)).collect())
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let listed = self.require(async |store| store.list_with_delimiter(Some(&self.key)).await);
        let listed = listed.at(&self.path)?;
        let keys = listed.objects.iter().map(|object| &object.location).chain(&listed.common_prefixes);
        // S3 consoles create a folder as an empty object with the folder's own name, which is left out here.
        Ok(keys.filter(|&key| *key != self.key).filter_map(|key| key.filename().map(str::to_owned)).collect())
    }

    pub fn open(self) -> Result<Option<Blob>> {
        let object = self.head()?;
        Ok(object.map(|ObjectMeta { size, e_tag, .. }| {
            Blob::new(Arc::new(Object { location: self, size, e_tag, blocks: Mutex::default() }), size)
        }))
    }

    /// `false` if the object exists and may not be replaced.
    pub fn put(&self, bytes: &[u8], replace: bool) -> Result<bool> {
        let bytes = Bytes::copy_from_slice(bytes);
        let mode = if replace { PutMode::Overwrite } else { PutMode::Create };
        let put = async |store: &AmazonS3| store.put_opts(&self.key, bytes.clone().into(), mode.clone().into()).await;
        Ok(self.send(has_object_already, put).at(&self.path)?.is_some())
    }

    pub fn upload(&self, local: &Path) -> Result<()> {
        let blob = File::open(local).and_then(Blob::of_file).at(local)?;
        if blob.size <= UPLOAD_BYTES {
            return self.put(&blob.bytes_at(0, blob.size).at(local)?, true).map(drop);
        }
        let step = UPLOAD_BYTES.max(blob.size.div_ceil(MOST_UPLOAD_PARTS));
        let id = self.require(async |store| store.create_multipart(&self.key).await).at(&self.path)?;
        let send_part = |(index, start): (usize, u64)| {
            let bytes = Bytes::from(blob.bytes_at(start, step).at(local)?);
            self.require(async |store| store.put_part(&self.key, &id, index, bytes.clone().into()).await).at(&self.path)
        };
        let parts: Result<Vec<_>> = (0..blob.size).step_by(step as usize).enumerate().map(send_part).collect();
        let completed = parts.and_then(|parts| {
            self.require(async |store| store.complete_multipart(&self.key, &id, parts.clone()).await).at(&self.path)
        });
        if completed.is_err() {
            let _ = self.bucket.runtime.block_on(self.bucket.store.abort_multipart(&self.key, &id));
        }
        completed.map(drop)
    }

    pub fn remove(&self) -> Result<()> {
        self.send(is_absent, async |store| store.delete(&self.key).await).map(drop).at(&self.path)
    }
}

struct Object {
    location: Location,
    size: u64,
    e_tag: Option<String>,
    /// Cached blocks with their offsets, least recently used first.
    blocks: Mutex<VecDeque<(u64, Bytes)>>,
}

impl ReadAt for Object {
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<usize> {
        let start = offset - offset % BLOCK_BYTES;
        let mut blocks = self.blocks.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = blocks.iter().position(|&(at, _)| at == start).and_then(|index| blocks.remove(index));
        let fetch = async |store: &AmazonS3| {
            let range = start..self.size.min(start + BLOCK_BYTES);
            let options = GetOptions::new().with_range(Some(range)).with_if_match(self.e_tag.clone());
            store.get_opts(&self.location.key, options).await?.bytes().await
        };
        let block = cached.map_or_else(|| self.location.require(fetch), |(_, block)| Ok(block))?;
        if blocks.len() == CACHED_BLOCKS {
            blocks.pop_front();
        }
        blocks.push_back((start, block.clone()));
        block.get((offset - start) as usize..).unwrap_or_default().read(into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_joined_with_slashes_on_windows_too() {
        let key = |address, separator| bucket_and_key(address, separator).unwrap().1;
        assert_eq!(key(r"s3://bucket\job\part-0.parquet", '\\'), "job/part-0.parquet");
        assert_eq!(key(r"s3://bucket/a\b", '/'), r"a\b");
    }
}
