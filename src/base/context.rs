//! The limits, cancellation and progress reporting of one command or call, passed to everything that it runs. Two
//! calls in one process share none of them.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::cancellation::Cancellation;
use super::limits::Limits;
use super::progress::{Progress, Silent};

/// Cheap to clone. Clones share their cancellation, progress and pipes.
#[derive(Clone)]
pub struct Context {
    pub limits: Limits,
    /// Forbids all downloads.
    pub offline: bool,
    /// Allows reading a job that is unfinished, or a table that has lost parts.
    pub unfinished: bool,
    pub cancellation: Cancellation,
    pub progress: Arc<dyn Progress>,
    /// A temporary copy of each pipe that has been read, since a pipe gives its bytes only once.
    pub pipes: Arc<Mutex<BTreeMap<PathBuf, Arc<Mutex<File>>>>>,
}

impl Context {
    /// Uses the default limits, and is offline if `GNER_PIPE_OFFLINE` is set to a true value.
    pub fn new(progress: Arc<dyn Progress>) -> Self {
        Self {
            limits: Limits::DEFAULT,
            offline: is_offline_by_environment(),
            unfinished: false,
            cancellation: Cancellation::default(),
            progress,
            pipes: Arc::default(),
        }
    }

    pub fn silent() -> Self {
        Self::new(Arc::new(Silent))
    }

    /// For a step whose progress and warnings would mean nothing to the user.
    pub fn without_progress(&self) -> Self {
        Self { progress: Arc::new(Silent), ..self.clone() }
    }

    /// Forbids downloads if `offline` is set. It never allows them again.
    pub fn or_offline(self, offline: bool) -> Self {
        Self { offline: self.offline || offline, ..self }
    }
}

/// Treats the same values as false that the command-line parser does.
fn is_offline_by_environment() -> bool {
    let value = std::env::var("GNER_PIPE_OFFLINE").unwrap_or_default().to_lowercase();
    !["", "0", "n", "no", "f", "false", "off"].contains(&value.as_str())
}
