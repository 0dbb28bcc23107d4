//! A stage's input as the user gave it, and the files that it resolves to.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use clap::builder::{MapValueParser, PathBufValueParser, TypedValueParser, ValueParserFactory};
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use super::memory::Batches;
use super::s3::Entry;
use super::{compression, store};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};

#[derive(Clone)]
pub enum Input {
    /// A file, a folder, a pattern, an `s3://` URL or a pipe.
    Path(PathBuf),
    /// A table in the memory of a host program, such as Python.
    Memory(InputFile),
}

impl ValueParserFactory for Input {
    type Parser = MapValueParser<PathBufValueParser, fn(PathBuf) -> Self>;

    fn value_parser() -> Self::Parser {
        PathBufValueParser::new().map(Self::Path)
    }
}

impl Input {
    /// The input's name in messages.
    pub fn place(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            Self::Memory(file) => &file.path,
        }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

/// How a file was found: named by the user, matched by a glob pattern, or listed in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    Named,
    Matched,
    InFolder,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputFile {
    /// For a table in memory this is only a name for messages, such as `<gold>`.
    pub path: PathBuf,
    /// The path below the folder that the user gave, or the file's name. Ids are made from it.
    pub name: String,
    pub origin: Origin,
    pub size: u64,
    /// Detects a change of content: the modification time, or an S3 object's ETag.
    pub stamp: String,
    /// The rows of a table in memory.
    #[serde(skip)]
    pub table: Option<Batches>,
    /// Some lines of a pipe, and how many came before them.
    #[serde(skip)]
    pub excerpt: Option<(Blob, usize)>,
}

fn stamp(metadata: &Metadata) -> String {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    modified.unwrap_or_default().as_nanos().to_string()
}

pub(super) fn name_below(path: &Path, base: &Path) -> String {
    let below = path.strip_prefix(base).unwrap_or(path);
    below.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl InputFile {
    /// A file without `metadata` is unreadable. It is listed anyway, so that opening it reports the reason.
    pub(super) fn local(path: PathBuf, base: &Path, origin: Origin, metadata: Option<Metadata>) -> Self {
        let file = Self { origin, ..Self::unlisted(&path, &name_below(&path, base), 0) };
        let Some(metadata) = metadata else { return file };
        Self { size: metadata.len(), stamp: stamp(&metadata), ..file }
    }

    pub(super) fn remote(Entry { path, size, tag }: Entry, base: &Path, origin: Origin) -> Self {
        Self { name: name_below(&path, base), path, origin, size, stamp: tag, table: None, excerpt: None }
    }

    /// For input that was not found by listing, such as a pipe or `--text`.
    pub fn unlisted(path: &Path, name: &str, size: u64) -> Self {
        Self {
            path: path.to_owned(),
            name: name.to_owned(),
            origin: Origin::Named,
            size,
            stamp: String::new(),
            table: None,
            excerpt: None,
        }
    }

    pub fn of_pipe(path: &Path, size: u64) -> Self {
        let name = path.file_name().filter(|_| !store::is_standard(path)).unwrap_or("stdin".as_ref());
        Self::unlisted(path, &name.to_string_lossy(), size)
    }

    /// For a file that only needs to be opened. Its size and time are left unset.
    pub fn at(path: &Path) -> Self {
        Self::unlisted(path, &path.file_name().unwrap_or_default().to_string_lossy(), 0)
    }

    pub fn in_memory(name: &str, table: Batches) -> Self {
        let file = Self::unlisted(format!("<{name}>").as_ref(), name, table.bytes());
        Self { table: Some(table), ..file }
    }

    /// The bytes as they are stored. A table in memory is copied into an Arrow stream.
    pub fn open(&self, context: &Context) -> Result<Blob> {
        match (&self.table, &self.excerpt) {
            (Some(table), _) => Ok(table.to_arrow_stream()?.into()),
            (_, Some((lines, _))) => Ok(lines.clone()),
            _ => store::open(&self.path, context),
        }
    }

    /// Whether the user named this file itself, and not a folder or pattern that includes it.
    pub fn is_named(&self) -> bool {
        self.origin == Origin::Named
    }

    /// The name as it would be without `.gz` or `.zst`, so that compressing a file changes no id.
    pub fn plain_name(&self) -> &str {
        compression::without_extension(&self.name)
    }

    pub fn extension(&self) -> String {
        store::extension(Path::new(self.plain_name()))
    }

    fn changed(&self) -> Error {
        Error::invalid(self.path.display(), "the file changed during the run", "run again once it is at rest")
    }

    /// Cheap enough to call for every batch. It skips S3 objects, whose ETag is checked on every read once they are open.
    pub fn check_unchanged(&self) -> Result<()> {
        if self.stamp.is_empty() || store::is_remote(&self.path) {
            return Ok(());
        }
        let now = self.path.metadata().at(&self.path)?;
        if now.len() == self.size && stamp(&now) == self.stamp { Ok(()) } else { Err(self.changed()) }
    }

    /// Like `check_unchanged`, but also checks S3 objects, with a request.
    pub fn check_as_listed(&self, context: &Context) -> Result<()> {
        let location = super::s3::Location::of(&self.path, context)?.filter(|_| !self.stamp.is_empty());
        let Some(location) = location else { return self.check_unchanged() };
        if location.find()?.is_some_and(|now| now.tag == self.stamp) { Ok(()) } else { Err(self.changed()) }
    }
}
