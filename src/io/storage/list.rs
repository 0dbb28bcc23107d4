//! Expands an input into files: a single file, all files below a folder, or those that a glob pattern matches.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf, is_separator};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use super::hidden::is_hidden;
use super::input::{Input, InputFile, Origin, name_below};
use super::s3::Location;
use super::store::{self, real_path};
use super::wholeness::{self, is_marker};
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};

const WILDCARDS: [char; 3] = ['*', '?', '['];

#[derive(Default)]
struct Listing {
    files: Vec<InputFile>,
    /// The folders with a marker of ours, which may have no parts to be noticed by.
    marked: Vec<PathBuf>,
}

fn walk(folder: &Path, base: &Path, Listing { files, marked }: &mut Listing) -> Result<()> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().min_depth(1).into_iter();
    let is_visible = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        marked.extend(entry.path().parent().filter(|_| is_marker(&name)).map(Path::to_owned));
        !is_hidden(&name)
    };
    for entry in entries.filter_entry(is_visible) {
        let (path, metadata) = match entry {
            Ok(entry) if entry.file_type().is_file() => (entry.path().to_owned(), entry.metadata().ok()),
            Ok(_) => continue,
            Err(error) => match error.path().unwrap_or(folder).to_owned() {
                dangling if dangling.is_symlink() && !dangling.exists() => (dangling, None),
                path => return Err(io::Error::from(error)).at(&path),
            },
        };
        files.push(InputFile::local(path, base, Origin::InFolder, metadata));
    }
    Ok(())
}

/// The folders before the first wildcard, and the pattern below them.
fn split_pattern(input: &Path) -> Option<(&Path, &str)> {
    let text = input.to_str()?;
    let wildcard = text.find(WILDCARDS)?;
    let pattern_start = text[..wildcard].rfind(is_separator).map_or(0, |slash| slash + 1);
    let (base, pattern) = text.split_at(pattern_start);
    Some((Path::new(base), pattern))
}

fn bad_pattern(input: &Path, error: glob::PatternError) -> Error {
    Error::invalid(input.display(), format!("no such file, and not a pattern ({})", error.msg), "check the path")
}

fn list_local(input: &Path) -> Result<Listing> {
    let mut listing = Listing::default();
    if let Some((base, pattern)) = split_pattern(input).filter(|_| !input.exists()) {
        let base = base.strip_prefix(".").unwrap_or(base);
        for path in glob::glob(&input.to_string_lossy()).map_err(|error| bad_pattern(input, error))? {
            let path = path.map_err(io::Error::from).at(input)?;
            match path.metadata().ok() {
                _ if is_hidden(&name_below(&path, base)) && !is_hidden(pattern) => {}
                Some(metadata) if metadata.is_dir() => walk(&path, base, &mut listing)?,
                metadata => listing.files.push(InputFile::local(path, base, Origin::Matched, metadata)),
            }
        }
        return in_order(input, listing);
    }
    match input.metadata().at(input)? {
        metadata if metadata.is_dir() => walk(input, input, &mut listing)?,
        metadata if metadata.is_file() => {
            let base = input.parent().unwrap_or(input);
            listing.files.push(InputFile::local(input.to_owned(), base, Origin::Named, Some(metadata)));
        }
        _ => return Err(Error::invalid(input.display(), "this is a device", "give a file, a folder, or - for a pipe")),
    }
    Ok(listing)
}

/// Sorts the files by path, and removes the duplicates that arise when `**` matches both a folder and its files.
fn in_order(input: &Path, Listing { mut files, marked }: Listing) -> Result<Listing> {
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    if !files.is_empty() || !marked.is_empty() {
        return Ok(Listing { files, marked });
    }
    if split_pattern(input).is_some() {
        return Err(Error::invalid(input.display(), "no file has this name or matches it", "check the path"));
    }
    Err(io::Error::from(io::ErrorKind::NotFound)).at(input)
}

fn list_remote(input: &Path, location: &Location, context: &Context) -> Result<Listing> {
    let named = |entry| {
        let file = InputFile::remote(entry, input.parent().unwrap_or(input), Origin::Named);
        Ok(Listing { files: vec![file], marked: Vec::new() })
    };
    // Asked first, since a key may be allowed to read objects and not to list them. It is then also denied those
    // that do not exist, so an error decides nothing. An empty object may be a folder's marker.
    let empty_object = match location.find() {
        Ok(Some(entry)) if entry.size > 0 => return named(entry),
        found => found.ok().flatten(),
    };
    let below = location.below()?;
    if let Some(entry) = empty_object.filter(|_| below.is_empty()) {
        return named(entry);
    }
    let mut files: Vec<_> = below.into_iter().map(|entry| InputFile::remote(entry, input, Origin::InFolder)).collect();
    if let Some((base, pattern)) = split_pattern(input).filter(|_| files.is_empty()) {
        let pattern = Pattern::new(pattern).map_err(|error| bad_pattern(input, error))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        for entry in Location::of(base, context)?.map(|base| base.below()).transpose()?.unwrap_or_default() {
            let file = InputFile::remote(entry, base, Origin::Matched);
            let depth = Path::new(&file.name).ancestors().position(|path| pattern.matches_path_with(path, options));
            let origin = depth.map(|depth| if depth == 0 { Origin::Matched } else { Origin::InFolder });
            files.extend(origin.map(|origin| InputFile { origin, ..file }));
        }
    }
    let is_marking = |file: &&InputFile| {
        let (folder, name) = file.name.rsplit_once('/').unwrap_or(("", &file.name));
        is_marker(name) && !is_hidden(folder)
    };
    let marked = files.iter().filter(is_marking).filter_map(|file| Some(file.path.parent()?.to_owned())).collect();
    // Consoles make a folder as an empty object whose key ends in a slash, which object_store takes off.
    let folders: BTreeSet<PathBuf> =
        files.iter().flat_map(|file| file.path.ancestors().skip(1)).map(Path::to_owned).collect();
    files.retain(|file| file.size > 0 || !(folders.contains(&file.path) || file.extension().is_empty()));
    files.retain(|file| !file.name.is_empty() && !is_hidden(&file.name));
    in_order(input, Listing { files, marked })
}

/// The input's files, sorted by path. A folder that is not the whole of its table is refused.
pub fn list(input: &Input, context: &Context) -> Result<Vec<InputFile>> {
    list_except(input, None, context)
}

/// Like `list`, but leaves out files at or below `excluded`, which must come from `real_path`.
pub fn list_except(input: &Input, excluded: Option<&Path>, context: &Context) -> Result<Vec<InputFile>> {
    let input = match input {
        Input::Memory(file) => return Ok(vec![file.clone()]),
        Input::Path(path) => path.as_path(),
    };
    store::refuse_other_urls(input)?;
    if store::is_pipe(input) {
        return Ok(vec![InputFile::of_pipe(input, store::open(input, context)?.size)]);
    }
    let Listing { mut files, mut marked } = match Location::of(input, context)? {
        Some(location) => list_remote(input, &location, context)?,
        None => list_local(input)?,
    };
    if let Some(excluded) = excluded {
        let is_excluded = |path: &Path| real_path(path).is_some_and(|path| path.starts_with(excluded));
        files.retain(|file| !is_excluded(&file.path));
        marked.retain(|folder| !is_excluded(folder));
    }
    wholeness::check(&files, marked, context)?;
    Ok(files)
}
