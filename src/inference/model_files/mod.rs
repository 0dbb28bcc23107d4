//! Where a model's files are: in a folder, on the Hugging Face Hub, or inside this binary.

pub mod architecture;
mod built_in;
mod contents;
mod tokenizer;

use std::fs::File;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use serde::de::DeserializeOwned;

use super::hub::{Need, Repository};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::atomic;
use crate::io::storage::blob::{temporary_file, temporary_place};
pub use crate::method::spec::SPEC;
use crate::method::spec::Spec;
use built_in::BuiltIn;
pub use built_in::{BUILT_IN, NAME_LABELS, NAMES, STARTER, STARTERS_BASE, built_in};

pub const DEFAULT_BASE: &str = "google-t5/t5-base";
pub const CONFIG: &str = "config.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const TOKENIZER: &str = "tokenizer.json";
pub const FILES: [&str; 4] = [CONFIG, WEIGHTS, TOKENIZER, SPEC];
/// Optional, and no part of the fingerprint.
pub const LABEL_SCORES: &str = "labels.json";
/// Optional too.
pub const CARD: &str = "README.md";

pub enum ModelFiles {
    BuiltIn(&'static BuiltIn),
    /// The starter's tokenizer alone, which is that of the default base too.
    StarterTokenizer,
    Folder(PathBuf),
    Hub(Repository),
    /// Copies that only this process can reach, under the name of the original.
    Frozen(String, Vec<(String, Arc<Mmap>)>),
}

pub enum Bytes {
    BuiltIn(&'static [u8]),
    Mapped(Arc<Mmap>),
}

impl Bytes {
    /// Keeps a pass over a large file from counting as this process's memory.
    #[cfg_attr(not(unix), allow(unused_variables))]
    fn release(&self, start: usize, length: usize) {
        #[cfg(unix)]
        if let Bytes::Mapped(map) = self {
            // SAFETY: the map is of a file and never written, so its pages come back unchanged.
            let _ = unsafe { map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, length) };
        }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Bytes::BuiltIn(bytes) => bytes,
            Bytes::Mapped(map) => map,
        }
    }
}

/// A map of the file itself would change, or end the process, if someone copied over that file.
fn private_copy(path: &Path) -> Result<Arc<Mmap>> {
    let mut original = File::open(path).at(path)?;
    let mut copy = temporary_file()?;
    std::io::copy(&mut original, &mut copy).at(&temporary_place())?;
    // SAFETY: the copy has no name, and is never written again.
    Ok(Arc::new(unsafe { Mmap::map(&copy) }.at(&temporary_place())?))
}

fn cached_map(path: &Path) -> Result<Arc<Mmap>> {
    // SAFETY: a file in the cache is published by renaming, and never written again.
    Ok(Arc::new(unsafe { Mmap::map(&File::open(path).at(path)?) }.at(path)?))
}

impl ModelFiles {
    pub fn locate(name: &str) -> Result<Self> {
        if let Some(model) = built_in(name) {
            return Ok(Self::BuiltIn(model));
        }
        let path = Path::new(name);
        if path.is_dir() {
            return Ok(Self::Folder(path.to_owned()));
        }
        // `models/mine` has the form of a Hub name, but if a `models` folder exists it is a mistyped path.
        let looks_local = path.exists() || path.parent().is_some_and(Path::is_dir);
        Repository::named(name).filter(|_| !looks_local).map(Self::Hub).ok_or_else(|| {
            Error::invalid(
                name,
                "no such folder",
                "give a model's folder, a Hugging Face name such as dslim/bert-base-NER, `names` or `starter`",
            )
        })
    }

    /// Needs no download for the default base.
    pub fn locate_tokenizer(name: &str) -> Result<Self> {
        if name == DEFAULT_BASE { Ok(Self::StarterTokenizer) } else { Self::locate(name) }
    }

    pub fn name(&self) -> String {
        match self {
            Self::BuiltIn(model) => model.name.to_owned(),
            Self::StarterTokenizer => DEFAULT_BASE.to_owned(),
            Self::Folder(folder) => folder.display().to_string(),
            Self::Hub(repository) => repository.name.clone(),
            Self::Frozen(name, _) => name.clone(),
        }
    }

    /// Where `file` is, for messages.
    pub fn place(&self, file: &str) -> String {
        Path::new(&self.name()).join(file).display().to_string()
    }

    /// Where a file of a folder or of the Hub is on this machine.
    fn path_of(&self, file: &str, context: &Context) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(folder) => Ok(Some(folder.join(file)).filter(|path| path.is_file())),
            Self::Hub(repository) => {
                let need = match file {
                    CONFIG => Need::File,
                    LABEL_SCORES => Need::Nothing,
                    _ => Need::Answer,
                };
                repository.fetch(file, need, context)
            }
            _ => Ok(None),
        }
    }

    pub fn has(&self, file: &str, context: &Context) -> Result<bool> {
        match self {
            Self::Folder(_) | Self::Hub(_) => Ok(self.path_of(file, context)?.is_some()),
            _ => Ok(self.find(file, context)?.is_some()),
        }
    }

    pub fn find(&self, file: &str, context: &Context) -> Result<Option<Bytes>> {
        let map = match self {
            Self::BuiltIn(model) => return Ok(model.file(file).map(Bytes::BuiltIn)),
            Self::StarterTokenizer => {
                return Ok(BUILT_IN[0].file(file).filter(|_| file == TOKENIZER).map(Bytes::BuiltIn));
            }
            Self::Folder(_) => self.path_of(file, context)?.map(|path| private_copy(&path)).transpose()?,
            Self::Hub(_) => self.path_of(file, context)?.map(|path| cached_map(&path)).transpose()?,
            Self::Frozen(_, files) => files.iter().find(|(name, _)| name == file).map(|(_, map)| map.clone()),
        };
        Ok(map.map(Bytes::Mapped))
    }

    fn lacks(&self, problem: String, remedy: &str) -> Error {
        let cached = if let Self::Hub(repository) = self { repository.folder().ok() } else { None };
        let refresh =
            cached.map(|folder| format!("; check the name, or if the file is new, delete {}", folder.display()));
        Error::invalid(self.name(), problem, format!("{remedy}{}", refresh.unwrap_or_default()))
    }

    pub fn read(&self, file: &str, context: &Context) -> Result<Bytes> {
        self.find(file, context)?.ok_or_else(|| {
            let remedy = "give a folder that `train` wrote, or a whole checkpoint as transformers saves it";
            self.lacks(format!("not a model: it has no {file}"), remedy)
        })
    }

    fn json<T: DeserializeOwned>(&self, file: &str, bytes: &[u8]) -> Result<T> {
        let unreadable =
            |error| Error::invalid(self.place(file), format!("not readable ({error})"), "restore the file");
        serde_json::from_slice(bytes).map_err(unreadable)
    }

    /// `None` for a checkpoint that `train` did not write.
    pub fn spec(&self, context: &Context) -> Result<Option<Spec>> {
        self.find(SPEC, context)?
            .map(|json| Spec::from_json(&json).map_err(|fault| fault.at(self.place(SPEC))))
            .transpose()
    }

    /// A folder that holds the files read so far. A built-in model is written to `scratch`.
    pub fn as_folder(&self, scratch: &Path, context: &Context) -> Result<PathBuf> {
        match self {
            Self::StarterTokenizer => Self::BuiltIn(&BUILT_IN[0]).as_folder(scratch, context),
            Self::BuiltIn(model) => {
                model.files.iter().try_for_each(|(name, bytes)| atomic::write(&scratch.join(name), bytes, context))?;
                Ok(scratch.to_owned())
            }
            Self::Frozen(_, files) => {
                files.iter().try_for_each(|(name, bytes)| atomic::write(&scratch.join(name), bytes, context))?;
                Ok(scratch.to_owned())
            }
            Self::Folder(folder) => Ok(folder.clone()),
            Self::Hub(repository) => repository.folder(),
        }
    }
}
