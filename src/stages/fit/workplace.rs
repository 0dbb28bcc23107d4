//! `MODEL.training`: the state of an unfinished run, locked by the process that continues it.

use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::Value;

use super::options::Options;
use super::resuming::check_same;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::atomic;
use crate::io::storage::overwrite::check_replaceable;

pub struct Workplace {
    pub folder: PathBuf,
    _lock: File,
}

impl Workplace {
    /// `run` has all that must stay the same for the run to resume.
    pub fn open(options: &Options, run: &Value, context: &Context) -> Result<Self> {
        let mut folder = std::path::absolute(&options.output).at(&options.output)?.components().collect::<PathBuf>();
        folder.as_mut_os_string().push(".training");
        let record = folder.join("run.json");
        let state = folder.join("state.pt");
        if !record.exists() {
            check_replaceable(&folder, |name| name == "lock" || name.starts_with("_gner-pipe-"), context)?;
        }
        fs::create_dir_all(&folder).at(&folder)?;
        let lock = File::create(folder.join("lock")).at(&folder)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::invalid(
                folder.display(),
                "another process is training this model",
                "wait for it, or give -o another name",
            ));
        }
        if state.exists() && options.restart {
            fs::remove_file(&state).at(&state)?;
        } else if state.exists() {
            let earlier: Value = serde_json::from_slice(&fs::read(&record).at(&record)?).unwrap_or_default();
            check_same(&earlier, run, options).map_err(|fault| fault.at(folder.display()))?;
        }
        atomic::write(&record, run.to_string().as_bytes(), context)?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn remove(self) -> Result<()> {
        // The state goes first, so that a kill never leaves it without the rest.
        fs::remove_file(self.folder.join("state.pt")).and_then(|()| fs::remove_dir_all(&self.folder)).at(&self.folder)
    }
}
