//! Atomic output: a file or folder appears complete, or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use super::compression;
use super::markers::{SUCCESS, UPLOADING};
use super::s3::Location;
use super::store::{self, extension};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};

/// The folders of unpublished drafts. It is global because the Ctrl-C handler, which deletes them, serves the whole
/// process.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes all drafts and exits. Ctrl-C ends the process without running the destructors that would delete them.
pub fn discard_drafts_and_exit(status: i32) -> ! {
    // The lock is held until the exit, so that no other thread publishes a half-deleted draft.
    let drafts = unfinished();
    for folder in drafts.iter() {
        let _ = fs::remove_dir_all(folder);
    }
    // `exit` would run ONNX Runtime's destructors while worker threads still use it.
    unsafe extern "C" {
        safe fn _exit(status: i32) -> !;
    }
    _exit(status)
}

/// A temporary file or folder beside its destination, which is deleted unless it is published. For a destination in
/// S3, it is in the system's temporary folder.
pub struct Draft {
    scratch: TempDir,
    destination: PathBuf,
    context: Context,
}

impl Draft {
    pub fn new(destination: &Path, context: &Context) -> Result<Self> {
        store::refuse_other_urls(destination)?;
        if let Some(location) = Location::of(destination, context)? {
            // Lists the destination now, so that a wrong address fails before the work is done.
            location.names()?;
            return Self::inside(&std::env::temp_dir(), destination.to_owned(), context);
        }
        // If the destination is a symbolic link, its target is replaced.
        let destination = destination.canonicalize().or_else(|_| std::path::absolute(destination)).at(destination)?;
        if destination.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            return Err(Error::invalid(destination.display(), "this is a pipe or device", "name a file"));
        }
        let parent = destination.parent().unwrap_or(&destination).to_owned();
        fs::create_dir_all(&parent).at(&parent)?;
        Self::inside(&parent, destination, context)
    }

    fn inside(parent: &Path, destination: PathBuf, context: &Context) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("_gner-pipe-").suffix(".tmp").tempdir_in(parent).at(parent)?;
        unfinished().push(scratch.path().to_owned());
        Ok(Self { scratch, destination, context: context.clone() })
    }

    /// Where to create the file or folder.
    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("_draft")
    }

    /// Moves the draft to its destination. A draft folder replaces an existing one, so the caller must first check
    /// that this is allowed.
    pub fn publish(self) -> Result<()> {
        if store::is_remote(&self.destination) {
            return upload(&self.path(), &self.destination, &self.context);
        }
        let _not_interrupted = unfinished();
        if self.path().is_dir() && self.destination.is_dir() {
            fs::rename(&self.destination, self.scratch.path().join("replaced")).at(&self.destination)?;
        }
        fs::rename(self.path(), &self.destination).at(&self.destination)
    }
}

fn upload(local: &Path, destination: &Path, context: &Context) -> Result<()> {
    if local.is_file() {
        return Location::of(destination, context)?.map_or(Ok(()), |location| location.upload(local));
    }
    // With a key that may not delete, the marker would stay, and spoil the table that is there now.
    store::remove(&destination.join(store::UNFINISHED_PREFIX), context)?;
    store::put(&destination.join(UPLOADING), b"", context)?;
    let mut old = store::names(destination, context)?;
    let mut new = store::names(local, context)?;
    old.sort_by_key(|name| name != SUCCESS);
    new.sort_by_key(|name| name == SUCCESS);
    old.iter()
        .filter(|&name| name != UPLOADING)
        .try_for_each(|name| store::remove(&destination.join(name), context))?;
    new.iter().try_for_each(|name| upload(&local.join(name), &destination.join(name), context))?;
    store::remove(&destination.join(UPLOADING), context)
}

impl Drop for Draft {
    fn drop(&mut self) {
        unfinished().retain(|folder| folder != self.scratch.path());
    }
}

pub fn write_with<T>(path: &Path, context: &Context, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    if compression::EXTENSIONS.contains(&&*extension(path)) {
        return Err(Error::invalid(
            path.display(),
            "text is not written compressed",
            "print it, and pipe it to gzip or zstd",
        ));
    }
    let draft = Draft::new(path, context)?;
    let mut file = File::create(draft.path()).at(path)?;
    let value = write(&mut file)?;
    file.sync_all().at(path)?;
    drop(file);
    draft.publish()?;
    Ok(value)
}

pub fn write(path: &Path, bytes: &[u8], context: &Context) -> Result<()> {
    write_with(path, context, |file| file.write_all(bytes).at(path))
}
