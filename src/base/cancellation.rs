//! Ctrl-C as a request, for work that has something to save first.

use std::io::{self, Read};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::error::{Error, Result};

static DEFERRED: AtomicBool = AtomicBool::new(false);
static REQUESTED: AtomicBool = AtomicBool::new(false);
static CANCELLATIONS: AtomicUsize = AtomicUsize::new(0);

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
    REQUESTED.load(SeqCst) || CANCELLATIONS.load(SeqCst) > 0
}

pub fn check() -> Result<()> {
    if is_requested() { Err(Error::Interrupted) } else { Ok(()) }
}

/// Stops all work until `wait` returns, for a host whose process must live on.
#[cfg(feature = "python")]
pub fn cancel_during<T>(wait: impl FnOnce() -> T) -> T {
    CANCELLATIONS.fetch_add(1, SeqCst);
    let outcome = wait();
    CANCELLATIONS.fetch_sub(1, SeqCst);
    outcome
}

/// A reader that fails once an interrupt is requested.
pub struct Interruptible<R>(pub R);

impl<R: Read> Read for Interruptible<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        check().map_err(io::Error::other)?;
        self.0.read(into)
    }
}
