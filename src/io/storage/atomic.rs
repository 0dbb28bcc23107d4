//! Output that appears whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use super::s3::Location;
use super::{JOB, SUCCESS, UPLOADING, compression, extension, store};
use crate::base::error::{AtPath, Error, Result};

static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For an interrupt, which ends the process without running destructors.
pub fn discard_drafts_and_exit(status: i32) -> ! {
    // Holding the lock to the end keeps other threads from publishing half of a draft.
    let drafts = unfinished();
    for folder in drafts.iter() {
        let _ = fs::remove_dir_all(folder);
    }
    // `exit` would run ONNX Runtime's destructors under the workers' feet.
    unsafe extern "C" {
        safe fn _exit(status: i32) -> !;
    }
    _exit(status)
}

/// A file or folder that is written beside its destination, and vanishes unless it is published.
/// For a destination in S3 it is written among the temporary files.
pub struct Draft {
    scratch: TempDir,
    destination: PathBuf,
}

impl Draft {
    pub fn new(destination: &Path) -> Result<Self> {
        store::refuse_other_urls(destination)?;
        if let Some(location) = Location::of(destination)? {
            // A wrong address shows now, and not after the work.
            location.names()?;
            return Self::inside(&std::env::temp_dir(), destination.to_owned());
        }
        // Through a link, it is the target that the user means.
        let destination = destination.canonicalize().or_else(|_| std::path::absolute(destination)).at(destination)?;
        if destination.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            return Err(Error::invalid(destination.display(), "this is a pipe or device", "name a file"));
        }
        let parent = destination.parent().unwrap_or(&destination).to_owned();
        fs::create_dir_all(&parent).at(&parent)?;
        Self::inside(&parent, destination)
    }

    fn inside(parent: &Path, destination: PathBuf) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("_gner-pipe-").suffix(".tmp").tempdir_in(parent).at(parent)?;
        unfinished().push(scratch.path().to_owned());
        Ok(Self { scratch, destination })
    }

    /// Where to create the file or folder.
    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("_draft")
    }

    /// A draft folder replaces a folder at the destination: check first that it may.
    pub fn publish(self) -> Result<()> {
        if store::is_remote(&self.destination) {
            return upload(&self.path(), &self.destination);
        }
        let _not_interrupted = unfinished();
        if self.path().is_dir() && self.destination.is_dir() {
            fs::rename(&self.destination, self.scratch.path().join("replaced")).at(&self.destination)?;
        }
        fs::rename(self.path(), &self.destination).at(&self.destination)
    }
}

fn upload(local: &Path, destination: &Path) -> Result<()> {
    if local.is_file() {
        return Location::of(destination)?.map_or(Ok(()), |location| location.upload(local));
    }
    store::put(&destination.join(UPLOADING), b"")?;
    let mut old = store::names(destination)?;
    let mut new = store::names(local)?;
    old.sort_by_key(|name| name != SUCCESS);
    new.sort_by_key(|name| name == SUCCESS);
    old.iter().filter(|&name| name != UPLOADING).try_for_each(|name| store::remove(&destination.join(name)))?;
    new.iter().try_for_each(|name| upload(&local.join(name), &destination.join(name)))?;
    store::remove(&destination.join(UPLOADING))
}

impl Drop for Draft {
    fn drop(&mut self) {
        unfinished().retain(|folder| folder != self.scratch.path());
    }
}

pub fn write_with<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    if compression::EXTENSIONS.contains(&&*extension(path)) {
        return Err(Error::invalid(
            path.display(),
            "text is not written compressed",
            "print it, and pipe it to gzip or zstd",
        ));
    }
    let draft = Draft::new(path)?;
    let mut file = File::create(draft.path()).at(path)?;
    let value = write(&mut file)?;
    file.sync_all().at(path)?;
    drop(file);
    draft.publish()?;
    Ok(value)
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(path, |file| file.write_all(bytes).at(path))
}

/// The one spelling of a path, if it exists.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    if store::is_remote(path) {
        Some(path.to_owned())
    } else {
        path.canonicalize().ok().filter(|_| !store::is_standard(path))
    }
}

/// Also where the input is found in a folder or by a pattern. Only a job's own folder may lie
/// inside an input, which then passes over it.
pub fn refuse_replacing_input(output: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    let Some(output_itself) = real_path(output) else { return Ok(()) };
    let is_replaced = |path: &Path| real_path(path).is_some_and(|path| path.starts_with(&output_itself));
    let is_job = store::exists(&output.join(JOB))?;
    for input in inputs.iter().map(AsRef::as_ref) {
        let may_hold_it = !is_job
            && !store::is_pipe(input)
            && real_path(input)
                .is_none_or(|it| output_itself.starts_with(&it) || it.to_string_lossy().contains(['*', '?', '[']));
        let listed = if may_hold_it { super::list::list(input).unwrap_or_default() } else { Vec::new() };
        if is_replaced(input) || listed.iter().any(|file| is_replaced(&file.path)) {
            let remedy = "give -o another name, or if this is an earlier result, delete it first";
            return Err(Error::invalid(output.display(), "the output would replace an input", remedy));
        }
    }
    Ok(())
}

/// Refuses `folder` unless it is absent or holds nothing but names that `is_ours` accepts.
pub fn check_replaceable(folder: &Path, is_ours: impl Fn(&str) -> bool) -> Result<()> {
    store::names(folder)?.iter().find(|name| !is_ours(name)).map_or(Ok(()), |name| Err(not_ours(folder, name)))
}

pub fn not_ours(folder: &Path, name: &str) -> Error {
    let problem = format!("the folder holds {name:?}, which this command did not write");
    Error::invalid(folder.display(), problem, "give -o a new or empty folder")
}
