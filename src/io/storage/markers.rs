//! Marker files, which record what wrote a folder and whether it is finished.

use std::path::Path;

use super::store;
use crate::base::context::Context;
use crate::base::error::Result;

/// Written last in a folder of parts.
pub const SUCCESS: &str = "_SUCCESS";
/// The content of `_SUCCESS`. It tells our folders from Spark's, whose files have similar names.
pub const SUCCESS_TEXT: &str = "gner-pipe\n";
/// Written first in a job's folder.
pub const JOB: &str = "_job.json";
/// The counts of a finished job or folder of parts, among them its number of `parts`.
pub const SUMMARY: &str = "_summary.json";
/// What a Ray job of format 1 has in place of `_job.json`.
pub const RAY_JOB: &str = "_ray-job.json";
/// Present while a folder in S3 is being replaced, which cannot be done in one step.
pub const UPLOADING: &str = "_UPLOADING";

pub fn is_finished_folder(folder: &Path, context: &Context) -> Result<bool> {
    Ok(store::read(&folder.join(SUCCESS), context)?.is_some_and(|text| text == SUCCESS_TEXT.as_bytes()))
}
