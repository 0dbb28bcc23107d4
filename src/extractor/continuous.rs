//! A CPU worker: keeps a batch of windows decoding, and refills it as they finish.

use crossbeam_channel::Receiver;

use super::Job;
use crate::decode::Decoding;
use crate::error::Result;
use crate::model::cpu::{Network, Runner};
use crate::text::pieces::Piece;

/// The encoder's products reach their full rate at about this many rows; more only leave the cache.
const ENCODER_PIECES: usize = 512;

struct Batch<'a> {
    runner: Runner<'a>,
    /// In step with the runner's rows, each with its cost in source pieces.
    jobs: Vec<(Job<'a>, usize)>,
}

impl<'a> Batch<'a> {
    fn cost(&self) -> usize {
        self.jobs.iter().map(|(_, cost)| cost).sum()
    }

    /// Takes windows until they have `pieces` source pieces; the last may go over.
    fn admit(&mut self, mut waiting: impl Iterator<Item = Job<'a>>, pieces: usize) -> Result<bool> {
        let (mut sources, mut taken) = (Vec::new(), 0);
        while taken < pieces
            && let Some(job) = waiting.next()
        {
            let source = job.decoding.source();
            taken += source.len();
            self.jobs.push((job, source.len()));
            sources.push(source);
        }
        if taken > 0 {
            self.runner.admit(&sources.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        }
        Ok(taken > 0)
    }

    /// `false` if nobody waits for the results any more.
    fn step(&mut self) -> Result<bool> {
        let each = |part: for<'d> fn(&'d Decoding<'a>) -> &'d [Piece]| {
            self.jobs.iter().map(|(job, _)| part(&job.decoding)).collect::<Vec<_>>()
        };
        let logits = self.runner.step(&each(Decoding::unread), &each(Decoding::choices))?;
        self.jobs.iter_mut().zip(logits).for_each(|((job, _), logits)| job.decoding.choose(&logits));
        self.runner.retain(self.jobs.iter().map(|(job, _)| !job.decoding.is_finished()));
        let mut finished = self.jobs.extract_if(.., |(job, _)| job.decoding.is_finished());
        Ok(finished.all(|(job, _)| job.answer()))
    }
}

pub(super) fn run<'a>(network: &'a Network, batch_pieces: usize, queue: &Receiver<Job<'a>>) -> Result<()> {
    let group = ENCODER_PIECES.min(batch_pieces.div_ceil(4));
    // Sessions are made only by the workers that get something to do.
    let mut idle = None;
    while let Ok(first) = queue.recv() {
        let mut batch = Batch { runner: idle.take().map_or_else(|| network.runner(), Ok)?, jobs: Vec::new() };
        batch.admit([first].into_iter().chain(queue.try_iter()), group)?;
        while !batch.jobs.is_empty() {
            while batch.cost() + group <= batch_pieces && batch.admit(queue.try_iter(), group)? {}
            if !batch.step()? {
                return Ok(());
            }
        }
        idle = Some(batch.runner);
    }
    Ok(())
}
