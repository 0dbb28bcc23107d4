//! Where a model's files are: in a folder, on the Hugging Face Hub, or inside this binary.

use std::fs::File;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use xxhash_rust::xxh3::Xxh3;

use super::hub::{Need, Repository};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::atomic;
use crate::io::storage::blob::{temporary_file, temporary_place};
pub use crate::method::spec::SPEC;
use crate::method::spec::Spec;
use crate::method::vocabulary::{self, Vocabulary};

pub const DEFAULT_BASE: &str = "google-t5/t5-base";
/// The name of the built-in model.
pub const STARTER: &str = "starter";
/// What the built-in model was trained from.
pub const STARTERS_BASE: &str = "google-t5/t5-small";
pub const CONFIG: &str = "config.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const TOKENIZER: &str = "tokenizer.json";
pub const FILES: [&str; 4] = [CONFIG, WEIGHTS, TOKENIZER, SPEC];
/// Optional, and no part of the fingerprint.
pub const LABEL_SCORES: &str = "labels.json";
/// Optional too.
pub const CARD: &str = "README.md";
const HASHED_AT_ONCE: usize = 4 << 20;

static STARTER_FILES: [(&str, &[u8]); 5] = [
    (CONFIG, include_bytes!("../../models/starter/config.json")),
    (WEIGHTS, include_bytes!("../../models/starter/model.safetensors")),
    (TOKENIZER, include_bytes!("../../models/starter/tokenizer.json")),
    (SPEC, include_bytes!("../../models/starter/gner.json")),
    (LABEL_SCORES, include_bytes!("../../models/starter/labels.json")),
];

pub enum ModelFiles {
    Starter,
    /// The starter's tokenizer alone, which is that of the default base too.
    StarterTokenizer,
    Folder(PathBuf),
    Hub(Repository),
    /// Copies that only this process can reach, under the name of the original.
    Frozen(String, Vec<(&'static str, Arc<Mmap>)>),
}

pub enum Bytes {
    BuiltIn(&'static [u8]),
    Mapped(Arc<Mmap>),
}

impl Bytes {
    /// Keeps a pass over a large file from counting as this process's memory.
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

impl ModelFiles {
    pub fn locate(name: &str) -> Result<Self> {
        if name == STARTER {
            return Ok(Self::Starter);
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
                "give a model's folder, a Hugging Face name such as google-t5/t5-small, or `starter`",
            )
        })
    }

    /// The files as they are now, whatever is copied over them later. All else must see the same bytes as the
    /// fingerprint does.
    pub fn frozen(self, context: &Context) -> Result<Self> {
        if matches!(self, Self::Starter | Self::StarterTokenizer) {
            return Ok(self);
        }
        self.trained_spec(context)?;
        let stamps = || FILES.map(|file| crate::io::storage::signature(self.place(file).as_ref(), context));
        let before = matches!(self, Self::Folder(_)).then(stamps);
        let mut files = Vec::new();
        for file in FILES {
            if let Bytes::Mapped(map) = self.read(file, context)? {
                files.push((file, map));
            }
        }
        if before.is_some_and(|before| before != stamps()) {
            return Err(Error::invalid(
                self.name(),
                "the model changed while it was read",
                "run again once it is at rest",
            ));
        }
        Ok(Self::Frozen(self.name(), files))
    }

    /// Needs no download for the default base.
    pub fn locate_tokenizer(name: &str) -> Result<Self> {
        if name == DEFAULT_BASE { Ok(Self::StarterTokenizer) } else { Self::locate(name) }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Starter => STARTER.to_owned(),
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

    /// Changes when the model does.
    pub fn signature(&self, context: &Context) -> String {
        match self {
            Self::Folder(folder) => crate::io::storage::signature(folder, context),
            // A run that an earlier release's starter began must not resume on these weights.
            Self::Starter => format!("{STARTER} {}", self.fingerprint(context).unwrap_or_default()),
            _ => self.name(),
        }
    }

    /// Changes when the content of a trained model does, and only then.
    pub fn fingerprint(&self, context: &Context) -> Result<String> {
        let mut hash = Xxh3::new();
        for file in FILES {
            let bytes = self.read(file, context)?;
            for (index, chunk) in bytes.chunks(HASHED_AT_ONCE).enumerate() {
                hash.update(chunk);
                bytes.release(index * HASHED_AT_ONCE, chunk.len());
            }
        }
        Ok(format!("{:016x}", hash.digest()))
    }

    pub fn find(&self, file: &str, context: &Context) -> Result<Option<Bytes>> {
        let built_in = STARTER_FILES.iter().find(|(name, _)| *name == file).map(|(_, bytes)| Bytes::BuiltIn(bytes));
        let path = match self {
            Self::Starter => return Ok(built_in),
            Self::StarterTokenizer => return Ok(built_in.filter(|_| file == TOKENIZER)),
            Self::Folder(folder) => Some(folder.join(file)).filter(|path| path.is_file()),
            Self::Hub(repository) => {
                repository.fetch(file, if file == LABEL_SCORES { Need::Nothing } else { Need::Answer }, context)?
            }
            Self::Frozen(_, files) => {
                return Ok(files.iter().find(|(name, _)| *name == file).map(|(_, map)| Bytes::Mapped(map.clone())));
            }
        };
        path.map(|path| Ok(Bytes::Mapped(private_copy(&path)?))).transpose()
    }

    fn lacks(&self, problem: String, remedy: &str) -> Error {
        let cached = if let Self::Hub(repository) = self { repository.folder().ok() } else { None };
        let refresh =
            cached.map(|folder| format!("; check the name, or if the file is new, delete {}", folder.display()));
        Error::invalid(self.name(), problem, format!("{remedy}{}", refresh.unwrap_or_default()))
    }

    pub fn read(&self, file: &str, context: &Context) -> Result<Bytes> {
        self.find(file, context)?.ok_or_else(|| {
            let remedy =
                "give a T5 checkpoint with config.json, model.safetensors and tokenizer.json, as `train` writes";
            self.lacks(format!("not a model: it has no {file}"), remedy)
        })
    }

    pub fn vocabulary(&self, context: &Context) -> Result<Vocabulary> {
        Vocabulary::from_json(&self.read(TOKENIZER, context)?).map_err(|fault| fault.at(self.place(TOKENIZER)))
    }

    /// The vocabulary with more pieces, and its `tokenizer.json`.
    pub fn vocabulary_with(&self, pieces: &[String], context: &Context) -> Result<(Vocabulary, Vec<u8>)> {
        let json = vocabulary::with_pieces(&self.read(TOKENIZER, context)?, pieces);
        json.and_then(|json| Ok((Vocabulary::from_json(&json)?, json))).map_err(|fault| fault.at(self.place(TOKENIZER)))
    }

    /// `None` for a plain T5 that was never trained for this task.
    pub fn spec(&self, context: &Context) -> Result<Option<Spec>> {
        self.find(SPEC, context)?
            .map(|json| Spec::from_json(&json).map_err(|fault| fault.at(self.place(SPEC))))
            .transpose()
    }

    pub fn trained_spec(&self, context: &Context) -> Result<Spec> {
        self.spec(context)?.ok_or_else(|| {
            let remedy =
                "give a folder that `train` wrote, or copy the shards' _gner.json beside your checkpoint as gner.json";
            self.lacks("not a gner-pipe model: it has no gner.json".into(), remedy)
        })
    }

    /// A folder that holds the files read so far. The built-in model is written to `scratch`.
    pub fn as_folder(&self, scratch: &Path, context: &Context) -> Result<PathBuf> {
        match self {
            Self::Starter | Self::StarterTokenizer => {
                STARTER_FILES
                    .iter()
                    .try_for_each(|(name, bytes)| atomic::write(&scratch.join(name), bytes, context))?;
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
