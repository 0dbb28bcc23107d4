//! One call of the extractor: its threads, and the queues between them.

use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::document::{self, Annotation, Document, PlacedRow, Windowing};
use super::pace::Pace;
use super::repeats::{Occurrence, RecentWindows};
use super::window::QueuedWindow;
use super::{continuous, lockstep};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::inference::batch::Batch;
use crate::inference::heads::Runner;
use crate::inference::model::Model;
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, FoundAt};

/// Enough for a worker to fill its batch with very short sentences.
const QUEUED_WINDOWS_PER_THREAD: usize = 512;
const QUEUED_WINDOWS_FOR_GPU: usize = 16_384;
/// Keeps the workers busy on later documents while the oldest waits for its slowest window.
const OPEN_DOCUMENTS_PER_QUEUED_WINDOW: usize = 4;
/// A larger document counts as several, which bounds the memory of the unfinished ones.
const BYTES_PER_OPEN_DOCUMENT: usize = 16 << 10;
const TICK: Duration = Duration::from_millis(50);

/// Rows whose windows are on their way through the workers.
struct Pending<T> {
    tags: Vec<T>,
    rows: Vec<PlacedRow>,
    /// For each window. `None` for one that is not looked for again.
    occurrences: Vec<Option<Occurrence>>,
    results: Receiver<(usize, Vec<FoundAt>)>,
}

type Groups<'a, T> = dyn Iterator<Item = Result<Vec<(T, Document)>>> + Send + 'a;
type Sink<'a, T> = dyn FnMut(Option<(T, Annotation)>) -> Result<()> + 'a;

pub struct Run<'a, T> {
    pub model: &'a Model,
    pub threads: usize,
    pub batch_pieces: usize,
    pub reuses_windows: bool,
    pub pace: Option<Pace>,
    pub groups: &'a mut Groups<'a, T>,
    pub sink: &'a mut Sink<'a, T>,
    pub context: &'a Context,
}

impl<'a, T: Send> Run<'a, T> {
    pub fn with<D, R>(self, runner: impl Fn(Box<dyn Batch + 'a>) -> R + Sync) -> Result<()>
    where
        D: Windowing<'a>,
        R: Runner<Question = D::Question>,
    {
        let Self { model, threads, batch_pieces, pace, context, .. } = self;
        let new_runner = || model.backend.batch().map(&runner);
        if model.placement.gpu.is_some() {
            let work = |queue: &_| lockstep::run::<D>(&mut new_runner()?, batch_pieces, queue, &*context.progress);
            return self.with_workers(1, QUEUED_WINDOWS_FOR_GPU, work);
        }
        let work = |queue: &_| continuous::run::<D, R>(new_runner, batch_pieces, pace, queue);
        self.with_workers(threads, threads * QUEUED_WINDOWS_PER_THREAD, work)
    }

    fn with_workers<D: Windowing<'a>>(
        self,
        workers: usize,
        queued_windows: usize,
        work: impl Fn(&Receiver<QueuedWindow<D>>) -> Result<()> + Sync,
    ) -> Result<()> {
        let Self { model: Model { codec, .. }, reuses_windows, groups, sink, context, .. } = self;
        let recent = reuses_windows.then(RecentWindows::default);
        let (submit, queue) = bounded(queued_windows);
        let (announce, pending) = bounded(queued_windows * OPEN_DOCUMENTS_PER_QUEUED_WINDOW);
        let work = &work;
        thread::scope(|scope| {
            let start = |queue| scope.spawn(move || work(&queue));
            let workers: Vec<_> = std::iter::repeat_n(queue, workers).map(start).collect();
            let feeder = scope.spawn(move || feed(codec, groups, recent, &submit, &announce, context));
            let collected = collect::<T, D>(codec, pending, sink);
            // If a thread failed, its error is the cause of any error in `collected`.
            for thread in workers.into_iter().chain([feeder]) {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            collected
        })
    }
}

/// Stops without an error if the workers or the collector have stopped, since they report why.
fn feed<'a, T, D: Windowing<'a>>(
    codec: &'a Codec,
    groups: &mut Groups<T>,
    mut recent: Option<RecentWindows>,
    submit: &Sender<QueuedWindow<D>>,
    announce: &Sender<Option<Pending<T>>>,
    context: &Context,
) -> Result<()> {
    for group in groups {
        let (tags, mut documents): (Vec<T>, Vec<Document>) = group?.into_iter().unzip();
        let rows = document::place_rows(codec, &mut documents);
        let (reply, results) = unbounded();
        let mut occurrences = Vec::new();
        for decoding in D::windows(codec, document::sentences(&documents, &rows)) {
            // The collector hears of a long document only at its end, so it could not stop this loop.
            context.cancellation.check()?;
            let occurrence = recent.as_mut().and_then(|recent| Some(recent.meet(decoding.identity()?)));
            let is_repeat = occurrence.as_ref().is_some_and(|it| it.is_repeat);
            let window = QueuedWindow { decoding, index: occurrences.len(), reply: reply.clone() };
            occurrences.push(occurrence);
            if is_repeat {
                continue;
            }
            // A prefix may leave the model no choice.
            if window.decoding.is_finished() {
                window.answer();
            } else if submit.send(window).is_err() {
                return Ok(());
            }
        }
        // Empty messages fill the bounded channel in proportion to the memory that the rows hold.
        let bytes: usize = documents.iter().map(|document| document.bytes).sum();
        let fillers = (0..bytes / BYTES_PER_OPEN_DOCUMENT).map(|_| None);
        let mut messages = [Some(Pending { tags, rows, occurrences, results })].into_iter().chain(fillers);
        if messages.any(|message| announce.send(message).is_err()) {
            break;
        }
    }
    Ok(())
}

fn collect<T, D: Decoding>(codec: &Codec, pending: Receiver<Option<Pending<T>>>, sink: &mut Sink<T>) -> Result<()> {
    while let Some(next) = wait(&pending, || sink(None))? {
        let Some(Pending { tags, rows, occurrences, results }) = next else { continue };
        let mut by_window = vec![Vec::new(); occurrences.len()];
        for _ in occurrences.iter().filter(|it| it.as_ref().is_none_or(|it| !it.is_repeat)) {
            let result = wait(&results, || sink(None))?;
            let (index, found) = result.ok_or_else(|| Error::engine("extraction", "a worker stopped"))?;
            by_window[index] = found;
        }
        for (occurrence, results) in occurrences.into_iter().zip(&mut by_window) {
            occurrence.into_iter().for_each(|occurrence| occurrence.settle(results));
        }
        let annotations = document::annotations::<D>(codec, rows, by_window.into_iter().flatten());
        for (tag, annotation) in tags.into_iter().zip(annotations) {
            sink(Some((tag, annotation)))?;
        }
    }
    Ok(())
}

/// The next message, or `None` at the channel's end. Until then, `tick` is called now and again.
fn wait<T>(channel: &Receiver<T>, mut tick: impl FnMut() -> Result<()>) -> Result<Option<T>> {
    loop {
        match channel.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) => tick()?,
            message => return Ok(message.ok()),
        }
    }
}
