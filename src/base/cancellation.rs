//! Cancellation of one command or call. Long-running work polls it and stops early.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::error::{Error, Result};

#[derive(Default)]
struct Flags {
    cancelled: AtomicBool,
    /// Set while Ctrl-C should stop the work instead of killing the process.
    deferred: AtomicBool,
    interrupted: AtomicBool,
}

/// Clones share one state, so cancelling any of them cancels all.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<Flags>);

impl Cancellation {
    /// Cancels the work permanently. For a host program, such as Python, whose process must keep running.
    #[cfg(any(feature = "python", test))]
    pub fn cancel(&self) {
        self.0.cancelled.store(true, SeqCst);
    }

    /// Until the returned guard is dropped, Ctrl-C cancels the work instead of killing the process, so that the work
    /// can save its results first.
    pub fn defer(&self) -> Deferral {
        self.0.deferred.store(true, SeqCst);
        Deferral(self.clone())
    }

    /// Records a Ctrl-C. Returns `false` if the process should exit instead: `defer` is not in effect, or this is the
    /// second Ctrl-C.
    pub fn interrupt(&self) -> bool {
        self.0.deferred.load(SeqCst) && !self.0.interrupted.swap(true, SeqCst)
    }

    pub fn is_requested(&self) -> bool {
        self.0.cancelled.load(SeqCst) || self.0.interrupted.load(SeqCst)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_requested() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// A reader that fails once a stop is requested.
    pub fn watch<R: Read>(&self, reader: R) -> impl Read + use<R> {
        Watched { reader, cancellation: self.clone() }
    }
}

pub struct Deferral(Cancellation);

impl Drop for Deferral {
    fn drop(&mut self) {
        let Cancellation(flags) = &self.0;
        flags.deferred.store(false, SeqCst);
        flags.interrupted.store(false, SeqCst);
    }
}

struct Watched<R> {
    reader: R,
    cancellation: Cancellation,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.cancellation.check().map_err(io::Error::other)?;
        self.reader.read(into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupt_ends_with_its_deferral_and_a_cancellation_does_not() {
        let cancellation = Cancellation::default();
        assert!(!cancellation.interrupt());
        let deferral = cancellation.defer();
        assert!(cancellation.interrupt() && cancellation.is_requested() && !cancellation.interrupt());
        drop(deferral);
        assert!(!cancellation.is_requested());
        cancellation.cancel();
        drop(cancellation.defer());
        assert!(cancellation.is_requested());
    }
}
