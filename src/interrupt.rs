//! Ctrl-C as a request, for work that has something to save first.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static DEFERRED: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);

/// While this lives, its owner watches `is_requested`.
pub struct Deferral(());

pub fn defer() -> Deferral {
    DEFERRED.store(true, SeqCst);
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRED.store(false, SeqCst);
        REQUESTED.store(false, SeqCst);
    }
}

/// Whether somebody will act on it. A second request is never put off.
pub fn request() -> bool {
    DEFERRED.load(SeqCst) && !REQUESTED.swap(true, SeqCst)
}

pub fn is_requested() -> bool {
    REQUESTED.load(SeqCst)
}
