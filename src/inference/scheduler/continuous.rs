//! A CPU worker: keeps a batch of windows decoding, and refills it as they finish.

use std::time::Instant;

use crossbeam_channel::Receiver;

use super::{Pace, QueuedWindow};
use crate::base::error::Result;
use crate::inference::t5::cpu::{Network, Runner};
use crate::method::sequence::decode::Decoding;
use crate::method::vocabulary::Piece;

/// The encoder's products reach their full rate at about this many rows; more only leave the cache.
const ENCODER_PIECES: usize = 128;

struct Batch<'a> {
    runner: Runner<'a>,
    /// In step with the runner's rows, each with the time at which it joined.
    windows: Vec<(QueuedWindow<'a>, Instant)>,
    /// The source pieces of all of them.
    cost: usize,
}

impl<'a> Batch<'a> {
    fn is_overdue(&self, pace: Option<Pace>) -> bool {
        pace.zip(self.windows.first()).is_some_and(|(pace, (_, joined))| joined.elapsed() > pace.patience())
    }

    /// Takes windows until they have `pieces` source pieces; the last may go over.
    fn admit(&mut self, mut waiting: impl Iterator<Item = QueuedWindow<'a>>, pieces: usize) -> Result<bool> {
        let mut sources = Vec::new();
        let mut taken = 0;
        while taken < pieces
            && let Some(window) = waiting.next()
        {
            let source = window.decoding.source();
            taken += source.len();
            self.windows.push((window, Instant::now()));
            sources.push(source);
        }
        self.cost += taken;
        if taken > 0 {
            self.runner.admit(&sources.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        }
        Ok(taken > 0)
    }

    /// `false` if nobody waits for the results any more.
    fn step(&mut self) -> Result<bool> {
        let each = |part: for<'d> fn(&'d Decoding<'a>) -> &'d [Piece]| {
            self.windows.iter().map(|(window, _)| part(&window.decoding)).collect::<Vec<_>>()
        };
        let logits = self.runner.step(&each(Decoding::unread), &each(Decoding::choices))?;
        self.windows.iter_mut().zip(logits).for_each(|((window, _), logits)| window.decoding.choose(&logits));
        self.runner.retain(self.windows.iter().map(|(window, _)| !window.decoding.is_finished()));
        let mut finished = self.windows.extract_if(.., |(window, _)| window.decoding.is_finished());
        Ok(finished.all(|(window, _)| {
            self.cost -= window.decoding.source_length();
            window.answer()
        }))
    }
}

pub(super) fn run<'a>(
    network: &'a Network,
    batch_pieces: usize,
    pace: Option<Pace>,
    queue: &Receiver<QueuedWindow<'a>>,
) -> Result<()> {
    let group = ENCODER_PIECES.min(batch_pieces.div_ceil(4));
    // Sessions are made only by the workers that get something to do.
    while let Ok(first) = queue.recv() {
        let mut batch = Batch { runner: network.runner()?, windows: Vec::new(), cost: 0 };
        batch.admit([first].into_iter().chain(queue.try_iter()), group)?;
        while !batch.windows.is_empty() {
            while batch.cost + group <= batch_pieces
                && !batch.is_overdue(pace)
                && batch.admit(queue.try_iter(), group)?
            {}
            if !batch.step()? {
                return Ok(());
            }
        }
        network.take_back(batch.runner);
    }
    Ok(())
}
