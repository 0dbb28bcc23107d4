//! Refuses a folder whose files are not the rows of its table: it is unfinished, has lost parts, or is a data lake's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::input::InputFile;
use super::markers::{JOB, RAY_JOB, SUCCESS, SUMMARY, UPLOADING, is_finished_folder};
use super::{lakes, store};
use crate::base::context::Context;
use crate::base::error::{Error, Result};

/// Only the folders of such files are looked at, since each look is a request in S3.
const PART_EXTENSIONS: [&str; 5] = ["parquet", "parq", "pq", "orc", "avro"];
/// Each is written before a folder's first part. The last is Spark's.
const BEGUN: [&str; 4] = [JOB, RAY_JOB, UPLOADING, "_temporary"];

/// Whether the folder of a file with this name must be checked even if it has no parts.
pub(super) fn is_marker(name: &str) -> bool {
    [JOB, RAY_JOB, UPLOADING, SUMMARY].contains(&name)
}

fn lost_parts(folder: &Path, names: &[String], context: &Context) -> Result<u64> {
    let numbers = Vec::from_iter(names.iter().filter_map(|name| name.strip_prefix("part-")?.strip_suffix(".parquet")));
    let summary = store::read(&folder.join(SUMMARY), context)?;
    let recorded = summary.and_then(|json| serde_json::from_slice::<serde_json::Value>(&json).ok()?["parts"].as_u64());
    // A plain table of an earlier release has no summary.
    let by_last_number = || Some(numbers.last().filter(|number| number.len() == 6)?.parse::<u64>().ok()? + 1);
    Ok(recorded.or_else(by_last_number).unwrap_or(0).saturating_sub(numbers.len() as u64))
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

pub fn check_folder(folder: &Path, context: &Context) -> Result<()> {
    let folder = or_current(folder);
    let names = store::names(folder, context)?;
    lakes::refuse(folder, &names, context)?;
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let problem = if !has(SUCCESS) && BEGUN.into_iter().any(has) {
        "is unfinished, so rows are missing from it".to_owned()
    } else if has(SUCCESS)
        && is_finished_folder(folder, context)?
        && let lost @ 1.. = lost_parts(folder, &names, context)?
    {
        format!("has lost {lost} of its parts")
    } else {
        return Ok(());
    };
    let problem = format!("{} {problem}", folder.display());
    if context.unfinished {
        context.progress.note(&problem);
        return Ok(());
    }
    let remedy = "repeat the command that wrote it, or add --unfinished to read the rows that it has";
    Err(Error::invalid("incomplete table", problem, remedy))
}

/// The shell expands `found/*.parquet` to one name while a job has one part. This lists no folder, since thousands of
/// parts may be named.
fn unfinished_folder_of(file: &InputFile) -> Option<&Path> {
    let folder = file.path.parent().filter(|_| file.is_named() && file.name.starts_with("part-"))?;
    let has = |name| folder.join(name).exists();
    (!has(SUCCESS) && BEGUN.into_iter().any(has)).then_some(folder)
}

/// Checks the `marked` folders, and those that the parts among `files` belong to.
pub(super) fn check(files: &[InputFile], marked: Vec<PathBuf>, context: &Context) -> Result<()> {
    let mut folders = BTreeSet::from_iter(marked.iter().map(PathBuf::as_path));
    folders.extend(files.iter().filter(|_| !context.unfinished).filter_map(unfinished_folder_of));
    let mut tops = BTreeSet::new();
    for part in files.iter().filter(|file| !file.is_named() && PART_EXTENSIONS.contains(&&*file.extension())) {
        let enclosing = part.path.ancestors().skip(1).take(part.name.split('/').count());
        tops.extend(enclosing.clone().last());
        folders.extend(enclosing);
    }
    folders.into_iter().try_for_each(|folder| check_folder(folder, context))?;
    tops.into_iter().try_for_each(|top| lakes::refuse_above(or_current(top), context))
}
