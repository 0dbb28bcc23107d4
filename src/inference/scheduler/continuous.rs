//! A CPU worker: keeps a batch of windows decoding, and refills it as they finish.

use std::time::Instant;

use crossbeam_channel::Receiver;

use super::pace::Pace;
use super::window::QueuedWindow;
use crate::base::error::Result;
use crate::inference::heads::Runner;
use crate::method::decoding::Decoding;

/// The encoder's matrix multiplications reach full speed at about this many rows. More would not fit in the cache.
const ENCODER_PIECES: usize = 128;

struct Worker<D, R> {
    runner: R,
    /// In step with the runner's windows, each with the time at which it joined.
    windows: Vec<(QueuedWindow<D>, Instant)>,
    /// The source pieces of all of them.
    cost: usize,
}

impl<D: Decoding, R: Runner<Question = D::Question>> Worker<D, R> {
    fn is_overdue(&self, pace: Option<Pace>) -> bool {
        pace.zip(self.windows.first()).is_some_and(|(pace, (_, joined))| joined.elapsed() > pace.patience())
    }

    /// Takes windows until they have `pieces` source pieces; the last may go over. Returns whether there were any.
    fn admit(&mut self, mut waiting: impl Iterator<Item = QueuedWindow<D>>, pieces: usize) -> Result<bool> {
        let mut sources = Vec::new();
        let mut taken = 0;
        while taken < pieces
            && let Some(window) = waiting.next()
        {
            taken += window.decoding.source_length();
            sources.push(window.decoding.source());
            self.windows.push((window, Instant::now()));
        }
        self.cost += taken;
        if taken > 0 {
            self.runner.admit(&sources)?;
        }
        Ok(taken > 0)
    }

    /// Returns `false` if nobody waits for the results any more.
    fn step(&mut self) -> Result<bool> {
        let questions: Vec<_> = self.windows.iter().map(|(window, _)| Some(window.decoding.question())).collect();
        let logits = self.runner.step(&questions)?;
        for ((window, _), logits) in self.windows.iter_mut().zip(logits) {
            logits.inspect(|logits| window.decoding.choose(logits));
        }
        let unfinished = (0..self.windows.len()).filter(|&index| !self.windows[index].0.decoding.is_finished());
        self.runner.keep(&Vec::from_iter(unfinished))?;
        let mut finished = self.windows.extract_if(.., |(window, _)| window.decoding.is_finished());
        Ok(finished.all(|(window, _)| {
            self.cost -= window.decoding.source_length();
            window.answer()
        }))
    }
}

pub(super) fn run<D: Decoding, R: Runner<Question = D::Question>>(
    new_runner: impl Fn() -> Result<R>,
    batch_pieces: usize,
    pace: Option<Pace>,
    queue: &Receiver<QueuedWindow<D>>,
) -> Result<()> {
    let group = ENCODER_PIECES.min(batch_pieces.div_ceil(4));
    // A worker makes its sessions only once it has something to do.
    while let Ok(first) = queue.recv() {
        let mut worker = Worker { runner: new_runner()?, windows: Vec::new(), cost: 0 };
        worker.admit([first].into_iter().chain(queue.try_iter()), group)?;
        while !worker.windows.is_empty() {
            while worker.cost + group <= batch_pieces
                && !worker.is_overdue(pace)
                && worker.admit(queue.try_iter(), group)?
            {}
            if !worker.step()? {
                return Ok(());
            }
        }
    }
    Ok(())
}
