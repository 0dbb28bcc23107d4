//! File operations that work alike on local disks, S3 and pipes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::blob::{Blob, temporary_file, temporary_place};
use super::s3::Location;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};

/// The prefix of a file that `put` is still writing. The file's final name follows it.
pub const UNFINISHED_PREFIX: &str = "_tmp-";

/// The file's extension, in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The canonical form of a path, if it exists.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    if is_remote(path) { Some(path.to_owned()) } else { path.canonicalize().ok().filter(|_| !is_standard(path)) }
}

pub fn is_remote(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(b"s3://")
}

/// `-`: standard input or standard output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    if path.metadata().is_ok_and(|metadata| std::os::unix::fs::FileTypeExt::is_fifo(&metadata.file_type())) {
        return true;
    }
    is_standard(path)
}

pub fn refuse_other_urls(path: &Path) -> Result<()> {
    if !is_remote(path) && path.to_string_lossy().contains("://") {
        return Err(Error::invalid(
            path.display(),
            "of all URLs, only s3:// is opened",
            "download it, or pipe it to -",
        ));
    }
    Ok(())
}

/// Copies a stream into a temporary file, since every reader makes more than one pass.
pub fn spool(mut stream: impl Read, path: &Path) -> Result<File> {
    let mut file = temporary_file()?;
    let mut buffer = vec![0; 1 << 16];
    while let count @ 1.. = stream.read(&mut buffer).at(path)? {
        file.write_all(&buffer[..count]).at(&temporary_place())?;
    }
    Ok(file)
}

pub fn pipe_reader(path: &Path) -> Result<Box<dyn Read + Send>> {
    match is_standard(path) {
        true if io::stdin().is_terminal() => {
            Err(Error::invalid("-", "standard input is a terminal", "pipe the input in, or name a file"))
        }
        true => Ok(Box::new(io::stdin())),
        false => Ok(Box::new(File::open(path).at(path)?)),
    }
}

type Pipes<'a> = MutexGuard<'a, BTreeMap<PathBuf, Arc<Mutex<File>>>>;

fn spooled_pipes(context: &Context) -> Pipes<'_> {
    context.pipes.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_unread_pipe(path: &Path, context: &Context) -> bool {
    is_pipe(path) && !spooled_pipes(context).contains_key(path)
}

/// From now on, what `fill` writes is the content of the pipe.
pub fn spool_pipe(
    path: &Path,
    context: &Context,
    fill: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut copy = temporary_file()?;
    fill(&mut |bytes| copy.write_all(bytes).at(&temporary_place()))?;
    spooled_pipes(context).insert(path.to_owned(), Arc::new(Mutex::new(copy)));
    Ok(())
}

fn open_pipe(path: &Path, context: &Context) -> Result<Blob> {
    let mut spooled = spooled_pipes(context);
    if !spooled.contains_key(path) {
        spooled.insert(path.to_owned(), Arc::new(Mutex::new(spool(pipe_reader(path)?, path)?)));
    }
    Blob::of_shared_file(spooled[path].clone()).at(&temporary_place())
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

fn find(path: &Path, context: &Context) -> Result<Option<Blob>> {
    match Location::of(path, context)? {
        Some(location) => location.open(),
        None if is_pipe(path) => open_pipe(path, context).map(Some),
        None => unless_absent(File::open(path).and_then(Blob::of_file)).at(path),
    }
}

pub fn open(path: &Path, context: &Context) -> Result<Blob> {
    find(path, context)?.ok_or(io::ErrorKind::NotFound.into()).at(path)
}

pub fn exists(path: &Path, context: &Context) -> Result<bool> {
    Location::of(path, context)?.map_or_else(|| Ok(path.exists()), |location| Ok(location.find()?.is_some()))
}

/// `None` if there is no such file.
pub fn read(path: &Path, context: &Context) -> Result<Option<Vec<u8>>> {
    find(path, context)?.map(|blob| blob.bytes_at(0, blob.size).at(path)).transpose()
}

/// The names in a folder, sorted. Empty if the folder does not exist.
pub fn names(folder: &Path, context: &Context) -> Result<Vec<String>> {
    let mut names = match Location::of(folder, context)? {
        Some(location) => location.names()?,
        None if folder.is_file() => {
            let problem = "this is a file, but the output is a folder";
            return Err(Error::invalid(folder.display(), problem, "remove it, or give -o another name"));
        }
        None => {
            let entries = unless_absent(fs::read_dir(folder)).at(folder)?.into_iter().flatten();
            let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            names.collect::<io::Result<_>>().at(folder)?
        }
    };
    names.sort();
    Ok(names)
}

pub fn remove(path: &Path, context: &Context) -> Result<()> {
    match Location::of(path, context)? {
        Some(location) => location.remove(),
        None => unless_absent(fs::remove_file(path)).map(drop).at(path),
    }
}

fn put_local(path: &Path, bytes: &[u8], replace: bool) -> io::Result<bool> {
    let folder = path.parent().unwrap_or(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let prefix = format!("{UNFINISHED_PREFIX}{name}.");
    // `make_in` gives the usual permissions. tempfile's default would let only the owner read the file.
    let mut file = tempfile::Builder::new().prefix(&prefix).make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    match if replace { file.persist(path) } else { file.persist_noclobber(path) } {
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        persisted => persisted?,
    };
    // Syncs the folder, so that a power cut cannot lose this file and keep a later one. Errors are ignored, because
    // not every system can sync a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(true)
}

fn put_if(path: &Path, bytes: &[u8], replace: bool, context: &Context) -> Result<bool> {
    match Location::of(path, context)? {
        Some(location) => location.put(bytes, replace),
        None => put_local(path, bytes, replace).at(path),
    }
}

/// Writes a file atomically. Its folder must exist.
pub fn put(path: &Path, bytes: &[u8], context: &Context) -> Result<()> {
    put_if(path, bytes, true, context).map(drop)
}

/// Like `put`, but never replaces a file, and returns `false` if one with different content exists. Identical content
/// counts as success, because our own request may have been retried after its reply was lost.
pub fn create(path: &Path, bytes: &[u8], context: &Context) -> Result<bool> {
    Ok(put_if(path, bytes, false, context)? || read(path, context)?.is_some_and(|found| found == bytes))
}
