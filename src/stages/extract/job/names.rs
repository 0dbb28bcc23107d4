//! The files of a job's folder. Most names hold the job's id, so that a job that replaces another
//! can tell the old files from its own while its other processes are writing.

pub use crate::io::storage::markers::SUMMARY;
use crate::io::storage::markers::{JOB, RAY_JOB, SUCCESS};
use crate::io::storage::store::UNFINISHED_PREFIX;
use crate::io::table::write::is_table_file;

pub fn part(id: &str, first_row: u64) -> String {
    format!("part-{first_row:012}-{id}.parquet")
}

pub fn round(id: &str, round: usize) -> String {
    if round == 0 { JOB.to_owned() } else { format!("_job-{round}-{id}.json") }
}

pub fn share_summary(id: &str, round: usize, share: u32) -> String {
    format!("_shard-{round}.{share}-{id}.json")
}

pub fn lock(id: &str, share: u32) -> String {
    format!("_shard-{share}-{id}.lock")
}

/// The number and the job's id in a name of one of the forms above.
fn parse(name: &str) -> Option<(&str, &str)> {
    let forms = [("part-", ".parquet"), ("_job-", ".json"), ("_shard-", ".json"), ("_shard-", ".lock")];
    let middle = forms.iter().find_map(|(start, end)| name.strip_prefix(start)?.strip_suffix(end))?;
    let is_id = |id: &str| id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    middle.split_once('-').filter(|(number, id)| number.parse::<f64>().is_ok() && is_id(id))
}

/// The first row of a part, if `name` is a part of the job with this `id`.
pub fn first_row(id: &str, name: &str) -> Option<u64> {
    parse(name).filter(|&(_, owner)| owner == id && name.starts_with("part-"))?.0.parse().ok()
}

/// Such a job is never resumed, but `--overwrite` replaces it.
fn is_of_ray_format_1(name: &str) -> bool {
    let is_draft = name.strip_prefix(UNFINISHED_PREFIX).is_some_and(|rest| rest.len() == 32 && !rest.contains('.'));
    let row = name.strip_prefix("part-").and_then(|rest| rest.strip_suffix(".parquet"));
    name == RAY_JOB || row.is_some_and(|row| row.len() == 12 && row.parse::<u64>().is_ok()) || is_draft
}

/// The final name of a temporary file, or `None` if `name` is not one.
pub fn intended(name: &str) -> Option<&str> {
    Some(name.strip_prefix(UNFINISHED_PREFIX)?.rsplit_once('.')?.0)
}

pub fn is_ours(name: &str) -> bool {
    let name = intended(name).unwrap_or(name);
    parse(name).is_some() || is_table_file(name) || is_of_ray_format_1(name) || name == JOB
}

/// Whether the file is left over from a job or table that the job with this `id` replaced.
pub fn is_replaced(id: &str, name: &str) -> bool {
    let name = intended(name).unwrap_or(name);
    let is_older = (is_table_file(name) && ![SUCCESS, SUMMARY].contains(&name)) || is_of_ray_format_1(name);
    parse(name).map_or(is_older, |(_, owner)| owner != id)
}
