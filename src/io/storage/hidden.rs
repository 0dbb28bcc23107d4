//! The names in a folder that are no data, but the records of an operating system or a tool.

use std::path::Path;

use super::compression::without_extension;
use super::store::extension;

const SYSTEM_FILES: [&str; 4] = ["thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r"];
/// No tool keeps its records in these, so `_index.md` is a document like any other.
const DOCUMENT_EXTENSIONS: [&str; 15] =
    ["txt", "text", "md", "csv", "tsv", "jsonl", "ndjson", "ann", "conll", "pdf", "docx", "xlsx", "html", "htm", "eml"];

fn is_hidden_name(name: &str) -> bool {
    let is_document = || DOCUMENT_EXTENSIONS.contains(&&*extension(Path::new(without_extension(name))));
    // Office marks an open file with the second, and Hadoop a folder in S3 with the third.
    name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with("_$folder$")
        || SYSTEM_FILES.iter().any(|known| known.eq_ignore_ascii_case(name))
        || (name.starts_with('_') && !is_document())
}

/// `path` is relative to the folder that the user gave. Spark and pyarrow skip names that start with `.` or `_` too.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(is_hidden_name)
}
