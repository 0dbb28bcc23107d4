//! Finding, decoding and atomically writing local files.

pub mod atomic;
pub mod text;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use crate::error::{AtPath, Error, Result};

#[derive(Debug, Clone)]
pub struct InputFile {
    pub path: PathBuf,
    /// The path below the folder that the user gave, or the file's name. Ids are made from it.
    pub name: String,
    /// Whether the user named this very file.
    pub is_named: bool,
}

impl InputFile {
    pub fn extension(&self) -> String {
        extension(&self.path)
    }
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `input` itself, or the files below it in the order of their names. Names that start with `.` or
/// `_` are passed over, as Spark and pyarrow do.
pub fn list(input: &Path) -> Result<Vec<InputFile>> {
    refuse_url(input)?;
    let metadata = input.metadata().at(input)?;
    if metadata.is_file() {
        let name = input.file_name().unwrap_or_default().to_string_lossy().into_owned();
        return Ok(vec![InputFile { path: input.to_owned(), name, is_named: true }]);
    }
    if !metadata.is_dir() {
        return Err(Error::invalid(
            input.display(),
            "a pipe or device cannot be read twice",
            "save it to a file first",
        ));
    }
    let walk = WalkDir::new(input).follow_links(true).sort_by_file_name().min_depth(1).into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_'])) {
        let entry = entry.map_err(|error| Error::Io {
            place: error.path().unwrap_or(input).display().to_string(),
            cause: error.into(),
        })?;
        if entry.file_type().is_file() {
            let below = entry.path().strip_prefix(input).unwrap_or(entry.path());
            let name = below.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            files.push(InputFile { path: entry.into_path(), name, is_named: false });
        }
    }
    Ok(files)
}

pub fn refuse_url(path: &Path) -> Result<()> {
    if path.to_string_lossy().contains("://") {
        return Err(Error::invalid(path.display(), "this release does not open URLs", "use a local path"));
    }
    Ok(())
}

/// Changes when any file at or below `path` does, judged by sizes and times.
pub fn signature(path: &Path) -> String {
    let mut hash = Xxh3::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten() {
        if let Some(metadata) = entry.metadata().ok().filter(|metadata| metadata.is_file()) {
            let name = entry.path().strip_prefix(path).unwrap_or(entry.path());
            hash.update(format!("{name:?} {} {:?}", metadata.len(), metadata.modified().ok()).as_bytes());
        }
    }
    format!("{:016x}", hash.digest())
}

/// Changes only when the content does, so that files may be copied or made again.
pub fn content_hash(files: &[PathBuf]) -> Result<String> {
    let (mut hash, mut buffer) = (Xxh3::new(), vec![0; 1 << 20]);
    for path in files {
        let mut file = File::open(path).at(path)?;
        while let count @ 1.. = file.read(&mut buffer).at(path)? {
            hash.update(&buffer[..count]);
        }
    }
    Ok(format!("{:016x}", hash.digest()))
}

/// Where downloads and the trainer's code are kept.
pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("GNER_PIPE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("gner-pipe")))
        .ok_or_else(|| Error::invalid("cache", "this user has no cache folder", "set GNER_PIPE_CACHE to a folder"))
}
