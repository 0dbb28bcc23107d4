//! Output that appears whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use crate::error::{AtPath, Error, Result};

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
    std::process::exit(status)
}

/// A file or folder that is written beside its destination, and vanishes unless it is published.
pub struct Draft {
    scratch: TempDir,
    destination: PathBuf,
}

impl Draft {
    pub fn new(destination: &Path) -> Result<Self> {
        super::refuse_url(destination)?;
        // Through a link, it is the target that the user means.
        let destination = destination.canonicalize().or_else(|_| std::path::absolute(destination)).at(destination)?;
        if destination.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir()) {
            return Err(Error::invalid(destination.display(), "this is a pipe or device", "name a file"));
        }
        let parent = destination.parent().unwrap_or(&destination);
        fs::create_dir_all(parent).at(parent)?;
        let scratch = tempfile::Builder::new().prefix("_gner-pipe-").suffix(".tmp").tempdir_in(parent).at(parent)?;
        unfinished().push(scratch.path().to_owned());
        Ok(Self { scratch, destination })
    }

    /// Where to create the file or folder.
    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("draft")
    }

    /// A draft folder replaces a folder at the destination: check first that it may.
    pub fn publish(self) -> Result<()> {
        let _not_interrupted = unfinished();
        if self.path().is_dir() && self.destination.is_dir() {
            fs::rename(&self.destination, self.scratch.path().join("replaced")).at(&self.destination)?;
        }
        fs::rename(self.path(), &self.destination).at(&self.destination)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        unfinished().retain(|folder| folder != self.scratch.path());
    }
}

pub fn write_with<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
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

pub fn refuse_replacing_input(output: &Path, inputs: &[impl AsRef<Path>]) -> Result<()> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    if inputs.iter().filter_map(|input| input.as_ref().canonicalize().ok()).any(|input| input.starts_with(&real)) {
        return Err(Error::invalid(output.display(), "the output would replace an input", "give -o another name"));
    }
    Ok(())
}

/// Refuses `folder` unless it is absent or holds nothing but names that `is_ours` accepts.
pub fn check_replaceable(folder: &Path, is_ours: impl Fn(&str) -> bool) -> Result<()> {
    if folder.is_file() {
        let problem = "this is a file, but the output is a folder";
        return Err(Error::invalid(folder.display(), problem, "remove it, or give -o another name"));
    }
    if !folder.exists() {
        return Ok(());
    }
    for entry in fs::read_dir(folder).at(folder)? {
        let name = entry.at(folder)?.file_name().to_string_lossy().into_owned();
        if !is_ours(&name) {
            let problem = format!("the folder holds {name:?}, which this command did not write");
            return Err(Error::invalid(folder.display(), problem, "give -o a new or empty folder"));
        }
    }
    Ok(())
}
