//! Documents → mentions, on many threads and in input order.
//!
//! One thread cuts documents into windows, workers decode windows from any mix of documents, and
//! the caller's thread puts each document together again. Every queue between them is bounded.

mod continuous;
mod lockstep;
mod pace;

use std::sync::PoisonError;
use std::thread;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded, unbounded};

use super::device::{Device, Precision};
use super::model::{Model, Network};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::method::sequence::decode::{Decoding, Found, Prefix};
use crate::ner::text::sentences::split_sentences;
use crate::ner::text::{CharText, Span};
pub use pace::Pace;

/// The source pieces that a worker decodes at once, unless the user says otherwise.
const CPU_BATCH_PIECES: usize = 2048;
const GPU_BATCH_PIECES: usize = 16_384;
/// Enough for a worker to fill its batch with very short sentences.
const QUEUED_WINDOWS_PER_THREAD: usize = 512;
const QUEUED_WINDOWS_FOR_GPU: usize = 8192;
/// Enough for the others to stay busy while the oldest waits for its longest window.
const OPEN_DOCUMENTS_PER_QUEUED_WINDOW: usize = 4;
/// A heavier document counts as several, which bounds the memory of those that are open.
const BYTES_PER_OPEN_DOCUMENT: usize = 16 << 10;
const TICK: Duration = Duration::from_millis(50);

pub struct Document {
    pub text: String,
    /// Checked against the text; `None` to have them found.
    pub sentences: Option<Vec<Span>>,
    /// The memory that its tag keeps in use.
    pub bytes: usize,
    /// Forced on the decoder in each sentence.
    pub prefix: Prefix,
}

pub struct Annotation {
    pub sentences: Vec<Span>,
    pub found: Found,
}

#[derive(Clone)]
pub struct Settings {
    pub model: String,
    pub device: Device,
    pub precision: Precision,
    /// In place of the model's own.
    pub min_score: Option<f64>,
    /// `None` for all cores.
    pub threads: Option<usize>,
    pub batch_pieces: Option<usize>,
}

pub struct Extractor {
    pub model: Model,
    threads: usize,
    batch_pieces: Option<usize>,
    /// Set if finished rows are saved as they come.
    pub pace: Option<Pace>,
}

/// A window on its way to a worker.
struct QueuedWindow<'a> {
    decoding: Decoding<'a>,
    /// The window's place in its document.
    index: usize,
    reply: Sender<(usize, Found)>,
}

impl QueuedWindow<'_> {
    /// `false` if nobody waits for the results any more.
    fn answer(self) -> bool {
        self.reply.send((self.index, self.decoding.finish())).is_ok()
    }
}

/// A document whose windows are on their way through the workers.
struct Pending<T> {
    tag: T,
    sentences: Vec<Span>,
    windows: usize,
    results: Receiver<(usize, Found)>,
}

impl Extractor {
    pub fn load(settings: &Settings, context: &Context) -> Result<Self> {
        let &Settings { device, precision, min_score, threads, batch_pieces, .. } = settings;
        let threads = threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from));
        // The global pool's threads do not exist in a process that a host has forked.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| Error::engine("threads", error))?;
        let mut model = pool.install(|| Model::load(&settings.model, device, precision, context))?;
        context.progress.note(&format!("running on {}", model.placement));
        model.codec.spec.min_score = min_score.unwrap_or(model.codec.spec.min_score);
        Ok(Self { model, threads, batch_pieces, pace: None })
    }

    /// Calls `sink` once for each document, in order, with the tag that came with it, and with
    /// `None` while it waits.
    pub fn run<T: Send>(
        &self,
        documents: impl Iterator<Item = Result<(T, Document)>> + Send,
        sink: impl FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let (workers, capacity) = match self.model.network {
            Network::Cpu(_) => (self.threads, self.threads * QUEUED_WINDOWS_PER_THREAD),
            Network::Gpu(_) => (1, QUEUED_WINDOWS_FOR_GPU),
        };
        let (submit, queue) = bounded(capacity);
        let (announce, pending) = bounded(capacity * OPEN_DOCUMENTS_PER_QUEUED_WINDOW);
        thread::scope(|scope| {
            let start = |queue| scope.spawn(move || self.work(&queue, &*context.progress));
            let workers: Vec<_> = std::iter::repeat_n(queue, workers).map(start).collect();
            let feeder = scope.spawn(move || self.feed(documents, &submit, &announce, context));
            let collected = self.collect(pending, sink);
            // A thread's own error says more than the gap that it left.
            for thread in workers.into_iter().chain([feeder]) {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            collected
        })
    }

    fn work<'a>(&'a self, queue: &Receiver<QueuedWindow<'a>>, progress: &dyn Progress) -> Result<()> {
        match &self.model.network {
            Network::Cpu(network) => {
                continuous::run(network, self.batch_pieces.unwrap_or(CPU_BATCH_PIECES), self.pace, queue)
            }
            Network::Gpu(network) => {
                let mut network = network.lock().unwrap_or_else(PoisonError::into_inner);
                lockstep::run(&mut *network, self.batch_pieces.unwrap_or(GPU_BATCH_PIECES), queue, progress)
            }
        }
    }

    /// Stops quietly when the other side has; that side reports why.
    fn feed<'a, T>(
        &'a self,
        documents: impl Iterator<Item = Result<(T, Document)>>,
        submit: &Sender<QueuedWindow<'a>>,
        announce: &Sender<Option<Pending<T>>>,
        context: &Context,
    ) -> Result<()> {
        for document in documents {
            let (tag, Document { text, sentences, bytes, prefix }) = document?;
            let sentences = sentences.unwrap_or_else(|| split_sentences(&text));
            let text = CharText::new(&text);
            let (reply, results) = unbounded();
            let mut windows = 0;
            for decoding in sentences
                .iter()
                .flat_map(|&span| Decoding::after_prefix(&self.model.codec, text.slice(span), span.start, &prefix))
            {
                // A long document is announced only at its end, so nobody else could stop it.
                context.cancellation.check()?;
                let window = QueuedWindow { decoding, index: windows, reply: reply.clone() };
                // A prefix may leave the model no choice.
                if window.decoding.is_finished() {
                    window.answer();
                } else if submit.send(window).is_err() {
                    return Ok(());
                }
                windows += 1;
            }
            let ballast = (0..bytes / BYTES_PER_OPEN_DOCUMENT).map(|_| None);
            let mut messages = [Some(Pending { tag, sentences, windows, results })].into_iter().chain(ballast);
            if messages.any(|message| announce.send(message).is_err()) {
                break;
            }
        }
        Ok(())
    }

    fn collect<T>(
        &self,
        pending: Receiver<Option<Pending<T>>>,
        mut sink: impl FnMut(Option<(T, Annotation)>) -> Result<()>,
    ) -> Result<()> {
        while let Some(next) = wait(&pending, || sink(None))? {
            let Some(Pending { tag, sentences, windows, results }) = next else { continue };
            let mut found = vec![Found::default(); windows];
            for _ in 0..windows {
                let result = wait(&results, || sink(None))?;
                let (index, window) = result.ok_or_else(|| Error::engine("extraction", "a worker stopped"))?;
                found[index] = window;
            }
            sink(Some((tag, Annotation { sentences, found: Found::merge(found, self.model.codec.spec.structure) })))?;
        }
        Ok(())
    }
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
