//! Keeps an output from replacing its own inputs, people's corrections, or files that we did not write.

use std::io::Read;
use std::path::Path;

use super::input::Input;
use super::list::list;
use super::markers::JOB;
use super::store::{self, real_path};
use crate::base::context::Context;
use crate::base::error::{Error, Result};

/// Enough for the header of a spreadsheet of mentions.
const HEADER_BYTES: u64 = 1024;

/// Whether a file is a spreadsheet as `export --to csv` and `pick` write it, in UTF-8 or UTF-16.
pub fn is_sheet_of_mentions(path: &Path, context: &Context) -> bool {
    let mut head = Vec::new();
    if store::is_pipe(path)
        || !store::open(path, context).is_ok_and(|it| it.take(HEADER_BYTES).read_to_end(&mut head).is_ok())
    {
        return false;
    }
    let head = String::from_utf8_lossy(&head).replace(['\0', '"'], "");
    let names = Vec::from_iter(head.split([',', ';', '\t', '\r', '\n']));
    ["label", "spans", "sentence_start_char", "sentence"].iter().all(|name| names.contains(name))
}

pub fn may_hold_corrections(output: &Path, remedy: &str) -> Error {
    Error::invalid(output.display(), "it exists, and may hold corrections", remedy)
}

/// Refuses an output that would replace an input, or a spreadsheet of mentions that people correct.
pub fn refuse_replacing_input<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Input>,
    context: &Context,
) -> Result<()> {
    refuse_replacing_only_input(output, inputs, context)?;
    if is_sheet_of_mentions(output, context) {
        return Err(may_hold_corrections(output, "give -o another name, or delete it first"));
    }
    Ok(())
}

/// Refuses an output that would replace an input, including one found in a folder or by a pattern. Only a job's
/// folder may lie inside an input folder, because the listing of inputs skips it.
pub fn refuse_replacing_only_input<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Input>,
    context: &Context,
) -> Result<()> {
    let Some(real_output) = real_path(output) else { return Ok(()) };
    let is_replaced = |path: &Path| real_path(path).is_some_and(|path| path.starts_with(&real_output));
    let is_job = store::exists(&output.join(JOB), context)?;
    for input in inputs {
        let Input::Path(path) = input else { continue };
        let may_cover_output = real_path(path)
            .is_none_or(|real| real_output.starts_with(&real) || real.to_string_lossy().contains(['*', '?', '[']));
        let must_list = may_cover_output && !is_job && !store::is_pipe(path);
        let listed = if must_list { list(input, context).unwrap_or_default() } else { Vec::new() };
        if is_replaced(path) || listed.iter().any(|file| is_replaced(&file.path)) {
            let remedy = "give -o another name, or if this is an earlier result, delete it first";
            return Err(Error::invalid(output.display(), "the output would replace an input", remedy));
        }
    }
    Ok(())
}

/// Refuses `folder` unless it is absent or holds nothing but names that `is_ours` accepts.
pub fn check_replaceable(folder: &Path, is_ours: impl Fn(&str) -> bool, context: &Context) -> Result<()> {
    let foreign = store::names(folder, context)?.into_iter().find(|name| !is_ours(name));
    foreign.map_or(Ok(()), |name| Err(not_ours(folder, &name)))
}

pub fn not_ours(folder: &Path, name: &str) -> Error {
    let problem = format!("the folder holds {name:?}, which this command did not write");
    Error::invalid(folder.display(), problem, "give -o a new or empty folder")
}
