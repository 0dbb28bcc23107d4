//! Which of a folder's files may go unread. One that may be a part of the corpus may not.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::io::storage::InputFile;

/// How the names of a corpus's descriptions and lists of labels start.
const ABOUT_NAMES: [&str; 18] = [
    "readme",
    "licen",
    "copying",
    "notice",
    "citation",
    "changelog",
    "guideline",
    "labels.",
    "tags.",
    "classes.",
    "label_",
    "vocab",
    "config",
    "meta",
    "stats",
    "dataset_info",
    "dataset_dict",
    "state.json",
];
const ABOUT_EXTENSIONS: [&str; 14] =
    ["md", "rst", "pdf", "html", "py", "sh", "ipynb", "yaml", "yml", "toml", "conf", "dtd", "id", "log"];
const CORPUS_EXTENSIONS: [&str; 14] = [
    "conll", "conllu", "iob", "iob2", "bio", "bmes", "jsonl", "ndjson", "csv", "tsv", "xlsx", "parquet", "spacy", "zip",
];
const SPLIT_NAMES: [&str; 6] = ["train", "dev", "test", "valid", "validation", "testa"];

fn lower_case_name(file: &InputFile) -> String {
    Path::new(file.plain_name()).file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether a file in a folder is named as a description, a script or the like.
pub fn is_about_a_corpus(file: &InputFile) -> bool {
    let name = lower_case_name(file);
    let is_about = ABOUT_NAMES.iter().any(|it| name.starts_with(it)) || ABOUT_EXTENSIONS.contains(&&*file.extension());
    is_about && !file.is_named()
}

/// Refuses a file that could not be read, if it is named as a corpus is or as the files that were `read` are.
pub fn check_unread(file: &InputFile, read: &[String]) -> Result<()> {
    let extension = file.extension();
    let is_split = lower_case_name(file).split(|c: char| !c.is_alphabetic()).any(|word| SPLIT_NAMES.contains(&word));
    let is_alike = read.contains(&extension) || CORPUS_EXTENSIONS.contains(&&*extension);
    if file.size == 0 || !(is_alike || is_split) {
        return Ok(());
    }
    let remedy = "give it alone to see why, move it out of the folder, or name the others with a quoted pattern";
    Err(Error::invalid(file.path.display(), "it seems to be a part of the corpus, but is in no known format", remedy))
}
