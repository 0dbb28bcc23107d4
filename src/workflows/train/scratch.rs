//! The temporary folder of a run, whose files errors call by the names of the user's own.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use regex::{NoExpand, Regex};
use tempfile::TempDir;

use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::blob::temporary_place;

pub struct Scratch {
    root: TempDir,
    /// Each folder, with the name of what its files are made from.
    origins: RefCell<Vec<(PathBuf, String)>>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Ok(Self { root: tempfile::tempdir().at(&temporary_place())?, origins: RefCell::default() })
    }

    /// A new folder, for files that are made from `origin`.
    pub fn folder_for(&self, origin: impl ToString) -> Result<PathBuf> {
        let mut origins = self.origins.borrow_mut();
        let folder = self.root.path().join(format!("{}.d", origins.len()));
        std::fs::create_dir(&folder).at(&temporary_place())?;
        origins.push((folder.clone(), origin.to_string()));
        Ok(folder)
    }

    fn with_origins(&self, text: &str) -> String {
        let renamed = |text: String, (folder, origin): &(PathBuf, String)| match paths_in(folder) {
            Ok(paths) => paths.replace_all(&text, NoExpand(origin)).into_owned(),
            Err(_) => text,
        };
        self.origins.borrow().iter().fold(text.to_owned(), renamed)
    }

    /// An I/O error stays as it is, since it is about the temporary file itself.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::Invalid { place, problem, remedy } => {
                Error::invalid(self.with_origins(&place), self.with_origins(&problem), remedy)
            }
            Error::Engine { engine, message } => Error::engine(engine, self.with_origins(&message)),
            other => other,
        }
    }
}

fn paths_in(folder: &Path) -> Result<Regex, regex::Error> {
    Regex::new(&format!(r"{}[\w./\\-]*", regex::escape(&folder.to_string_lossy())))
}
