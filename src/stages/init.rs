//! Writes the sample data and pipelines, which are embedded in the binary, into a folder.

use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::{atomic, store};

/// All of `pipelines/` and `sample_data/`, as `build.rs` lists them.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/init_files.rs"));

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
