//! Writes the sample data and pipelines, which are embedded in the binary, into a folder.

use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::{atomic, store};

macro_rules! project_files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_bytes!(concat!("../../", $name)))),*] };
}

const FILES: &[(&str, &[u8])] = project_files![
    "pipelines/ace2004.toml",
    "pipelines/ace2005.toml",
    "pipelines/cadec-parallel.toml",
    "pipelines/cadec.toml",
    "pipelines/case.sql",
    "pipelines/conll2003-base.toml",
    "pipelines/conll2003-parallel.toml",
    "pipelines/conll2003.toml",
    "pipelines/corpus.toml",
    "pipelines/genia-parallel.toml",
    "pipelines/genia.toml",
    "pipelines/inter.sql",
    "pipelines/intra.sql",
    "pipelines/ontonotes.toml",
    "pipelines/paper.toml",
    "pipelines/quickstart.toml",
    "pipelines/share2013.toml",
    "pipelines/share2014.toml",
    "pipelines/swap.sql",
    "sample_data/README.md",
    "sample_data/articles.csv",
    "sample_data/biology.json",
    "sample_data/history.conll",
    "sample_data/mail.csv",
    "sample_data/repairs.jsonl",
    "sample_data/reviews/review-1.ann",
    "sample_data/reviews/review-1.txt",
    "sample_data/reviews/review-2.ann",
    "sample_data/reviews/review-2.txt",
    "sample_data/reviews/review-3.ann",
    "sample_data/reviews/review-3.txt",
    "sample_data/terms.csv",
];

/// Returns how many files were written. Existing files are never replaced, since they may hold the user's edits.
pub fn run(folder: &Path, context: &Context) -> Result<u64> {
    let mut folders = FILES.iter().flat_map(|(name, _)| Path::new(name).ancestors().skip(1));
    if let Some(file) =
        folders.find_map(|below| Some(folder.join(below).components().collect::<PathBuf>()).filter(|it| it.is_file()))
    {
        return Err(Error::invalid(file.display(), "this is a file, where a folder belongs", "name another folder"));
    }
    let mut written = 0;
    let mut notes = Tally::default();
    for (name, content) in FILES {
        let path = folder.join(name);
        match store::read(&path, context)? {
            None => {
                atomic::write(&path, content, context)?;
                written += 1;
            }
            Some(found) if found != *content => notes.count("files kept as they are, though ours differ", name),
            Some(_) => {}
        }
    }
    notes.tell(&*context.progress);
    Ok(written)
}
