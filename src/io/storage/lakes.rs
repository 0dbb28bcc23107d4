//! Recognises Delta Lake, Iceberg and Hudi tables. Their folders keep the files of earlier versions, and only their
//! logs say which files count, so reading them all would give deleted and repeated rows.

use std::path::Path;

use super::store;
use crate::base::context::Context;
use crate::base::error::{Error, Result};

/// `names` are those in the folder.
pub fn refuse(folder: &Path, names: &[String], context: &Context) -> Result<()> {
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    let is_iceberg_log = |name: &String| name.contains(".metadata.json");
    let (kind, reader) = if has("_delta_log") {
        ("a Delta Lake table", "DuckDB's delta_scan")
    } else if names.iter().any(|name| name == ".hoodie" || name.starts_with(".hoodie_partition_metadata")) {
        ("a Hudi table", "Spark")
    } else if has("metadata")
        && store::names(&folder.join("metadata"), context).is_ok_and(|names| names.iter().any(is_iceberg_log))
    {
        ("an Iceberg table", "DuckDB's iceberg_scan")
    } else {
        return Ok(());
    };
    let problem = format!("this is {kind}, whose files also hold deleted and superseded rows");
    Err(Error::invalid(folder.display(), problem, format!("save its current rows as plain Parquet, as with {reader}")))
}

/// For a folder that holds a table's data or one partition of it, whose log lies further up.
pub fn refuse_above(folder: &Path, context: &Context) -> Result<()> {
    let Some(real) = store::real_path(folder) else { return Ok(()) };
    let lies_inside =
        |path: &&Path| path.file_name().is_some_and(|name| name == "data" || name.to_string_lossy().contains('='));
    for above in real.ancestors().take_while(lies_inside).filter_map(Path::parent) {
        // The user may not be allowed to list what is above the input.
        refuse(above, &store::names(above, context).unwrap_or_default(), context)?;
    }
    Ok(())
}
