//! The files of a table's folder that are not read with it, and so may hold rows that would be missed.

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::InputFile;
use crate::io::storage::markers::{JOB, is_finished_folder};
use crate::io::storage::store;

/// The starts of names that describe a table. The last three are those of Hugging Face's `datasets`.
const DESCRIPTIONS: [&str; 8] =
    ["_", "readme", "license", "licence", "changelog", "dataset_info", "dataset_dict.json", "state.json"];

fn is_harmless(file: &InputFile, context: &Context) -> Result<bool> {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let folder = file.path.parent().unwrap_or(&file.path);
    // Our own folders hold all their rows in their parts, whatever has been saved beside them.
    Ok(DESCRIPTIONS.iter().any(|start| name.starts_with(start))
        || store::exists(&folder.join(JOB), context)?
        || is_finished_folder(folder, context)?)
}

/// The files that were named, or that `is_read` accepts. If there are any, another file that may hold rows is refused.
pub fn table_files(
    listed: Vec<InputFile>,
    is_read: impl Fn(&InputFile) -> bool,
    context: &Context,
) -> Result<Vec<InputFile>> {
    let (read, others): (Vec<_>, Vec<_>) = listed.into_iter().partition(|file| file.is_named() || is_read(file));
    let Some(first) = read.first() else { return Ok(read) };
    for other in &others {
        if !is_harmless(other, context)? {
            let problem = format!("it cannot be read as one table with {}", first.path.display());
            let remedy = format!(
                "move it, or give a pattern in quotes, such as 'FOLDER/**/*.{}'",
                store::extension(&first.path)
            );
            return Err(Error::invalid(other.path.display(), problem, remedy));
        }
    }
    Ok(read)
}
