//! A window on its way to a worker, and its result on the way back.

use crossbeam_channel::Sender;

use crate::method::decoding::{Decoding, FoundAt};

pub struct QueuedWindow<D> {
    pub decoding: D,
    /// The window's position in its document.
    pub index: usize,
    pub reply: Sender<(usize, Vec<FoundAt>)>,
}

impl<D: Decoding> QueuedWindow<D> {
    /// Returns `false` if nobody waits for the results any more.
    pub fn answer(self) -> bool {
        self.reply.send((self.index, self.decoding.finish())).is_ok()
    }
}
