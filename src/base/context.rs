//! What one command or call passes to all of its work. Two calls in one process share none of it.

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
    pub cancellation: Cancellation,
    pub progress: Arc<dyn Progress>,
    /// A temporary copy of each pipe that has been read, since a pipe gives its bytes only once.
    pub pipes: Arc<Mutex<BTreeMap<PathBuf, Arc<Mutex<File>>>>>,
}

impl Context {
    /// With the default limits. It is offline if `GNER_PIPE_OFFLINE` says so.
    pub fn new(progress: Arc<dyn Progress>) -> Self {
        Self {
            limits: Limits::DEFAULT,
            offline: is_offline_by_environment(),
            cancellation: Cancellation::default(),
            progress,
            pipes: Arc::default(),
        }
    }

    pub fn silent() -> Self {
        Self::new(Arc::new(Silent))
    }

    /// The same, with downloads forbidden if `offline` is set.
    pub fn or_offline(self, offline: bool) -> Self {
        Self { offline: self.offline || offline, ..self }
    }
}

/// The values that mean "no" are those that the command line accepts.
fn is_offline_by_environment() -> bool {
    let value = std::env::var("GNER_PIPE_OFFLINE").unwrap_or_default().to_lowercase();
    !["", "0", "n", "no", "f", "false", "off"].contains(&value.as_str())
}
