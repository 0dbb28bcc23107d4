//! Finding, opening and atomically writing files: on a disk, in S3 or through a pipe.

pub mod atomic;
pub mod blob;
pub mod compression;
mod fingerprint;
mod hidden;
mod input;
mod lakes;
mod list;
pub mod live;
pub mod markers;
pub mod memory;
pub mod overwrite;
mod s3;
pub mod store;
pub mod wholeness;

use std::path::PathBuf;

use crate::base::error::{Error, Result};
pub use fingerprint::{content_hash, signature};
pub use input::{Input, InputFile, Origin};
pub use list::{list, list_except};
pub use store::extension;

/// Where downloads and the trainer's code are kept.
pub fn cache_folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("GNER_PIPE_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
    chosen
        .or_else(|| Some(dirs::cache_dir()?.join("gner-pipe")))
        .ok_or_else(|| Error::invalid("cache", "this user has no cache folder", "set GNER_PIPE_CACHE to a folder"))
}
