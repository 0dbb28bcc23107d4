//! Finding, decoding and atomically writing files.

pub mod atomic;
pub mod blob;
pub mod compression;
mod list;
pub mod memory;
mod s3;
pub mod store;

use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use crate::base::cancellation::Interruptible;
use crate::base::error::{AtPath, Error, Result};
pub use list::{InputFile, Origin, list, list_except};

/// Appears last in a folder of parts.
pub const SUCCESS: &str = "_SUCCESS";
/// Tells our folders from Spark's, whose names are alike.
pub const SUCCESS_TEXT: &str = "gner-pipe\n";
/// Appears first in a folder that `extract` fills part by part.
pub const JOB: &str = "_job.json";
/// The same for the folder of a job on Ray.
pub const RAY_JOB: &str = "_ray-job.json";
/// Stands in a folder in S3 while it is replaced, which cannot be done in one step.
pub const UPLOADING: &str = "_UPLOADING";

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_finished_folder(folder: &Path) -> Result<bool> {
    Ok(store::read(&folder.join(SUCCESS))?.is_some_and(|text| text == SUCCESS_TEXT.as_bytes()))
}

/// Changes when any file that `path` stands for does, judged by sizes and times.
pub fn signature(path: &Path) -> String {
    let mut hash = Xxh3::new();
    if store::is_pipe(path) {
        return format!("{:?}", std::time::SystemTime::now());
    }
    // A pattern, or a path in S3.
    for file in Some(path).filter(|path| !path.exists()).and_then(|path| list(path).ok()).unwrap_or_default() {
        hash.update(format!("{:?} {} {}", file.name, file.size, file.stamp).as_bytes());
    }
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten() {
        if let Some(metadata) = entry.metadata().ok().filter(|metadata| metadata.is_file()) {
            let name = entry.path().strip_prefix(path).unwrap_or(entry.path());
            hash.update(format!("{name:?} {} {:?}", metadata.len(), metadata.modified().ok()).as_bytes());
        }
    }
    format!("{:016x}", hash.digest())
}

/// Changes only when the content does, so that files may be copied, compressed or made again.
pub fn content_hash<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Result<String> {
    let mut hash = Xxh3::new();
    let mut buffer = vec![0; 1 << 16];
    for path in files {
        let mut file = Interruptible(compression::stream(&store::open(path)?, path)?);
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
