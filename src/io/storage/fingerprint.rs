//! Hashes that tell whether files have changed.

use std::io::Read;
use std::path::Path;

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use super::input::InputFile;
use super::list::list;
use super::{compression, store};
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};

/// A cheap hash of the names, sizes and modification times of all files at `path`. For a pipe it differs every time.
pub fn signature(path: &Path, context: &Context) -> String {
    let mut hash = Xxh3::new();
    if store::is_pipe(path) {
        return format!("{:?}", std::time::SystemTime::now());
    }
    // A path that does not exist locally may be a glob pattern or an S3 URL.
    let context = &Context { unfinished: true, ..context.without_progress() };
    let listed = if path.exists() { Vec::new() } else { list(&path.into(), context).unwrap_or_default() };
    for file in listed {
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

/// A hash of the decompressed content, which stays the same when files are copied, compressed or regenerated.
pub fn content_hash<'a>(files: impl IntoIterator<Item = &'a InputFile>, context: &Context) -> Result<String> {
    let mut hash = Xxh3::new();
    let mut buffer = vec![0; 1 << 16];
    for file in files {
        let content = compression::stored_stream(&file.open(context)?, &file.path, context.limits)?;
        let mut content = context.cancellation.watch(content);
        while let count @ 1.. = content.read(&mut buffer).at(&file.path)? {
            hash.update(&buffer[..count]);
        }
    }
    Ok(format!("{:016x}", hash.digest()))
}
