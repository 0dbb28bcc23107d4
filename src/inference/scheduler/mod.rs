//! Documents → mentions, on many threads and in input order.
//!
//! One thread cuts documents into windows, workers decode windows from any mix of documents, and
//! the caller's thread puts each document together again. Every queue between them is bounded.

mod batch_size;
mod continuous;
mod document;
mod lockstep;
mod pace;
mod repeats;
mod run;
mod self_check;
mod window;

use super::heads::Head;
use super::heads::parallel::runner::ParallelRunner;
use super::heads::sequence::SequenceRunner;
use super::heads::tagger::TaggerRunner;
use super::model::Model;
use super::options::ModelOptions;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::parallel::thread_pool;
use crate::method::parallel::decode::ParallelDecoding;
use crate::method::sequence::decode::SequenceDecoding;
use crate::method::tagger::decode::TaggerDecoding;
pub use document::{Annotation, Document};
pub use pace::Pace;
use run::Run;

/// For benchmarks, whose texts may repeat more than real ones do.
const NO_REUSE_VARIABLE: &str = "GNER_PIPE_NO_REUSE";

pub struct Scheduler {
    pub model: Model,
    /// The labels that mentions may have, sorted.
    pub labels: Vec<String>,
    pub threads: usize,
    pub batch_pieces: usize,
    /// Whether a window that comes again gets its earlier results.
    pub reuses_windows: bool,
    /// Set if finished rows are saved as they come.
    pub pace: Option<Pace>,
}

impl Scheduler {
    pub fn load(options: &ModelOptions, context: &Context) -> Result<Self> {
        let &ModelOptions { device, precision, min_score, threads, batch_tokens, .. } = options;
        let pool = thread_pool(threads.map(usize::from))?;
        let threads = pool.current_num_threads();
        let mut model = pool.install(|| Model::load(options.model_name(), device, precision, context))?;
        context.progress.note(&format!("running on {}", model.placement));
        model.codec.spec.min_score = min_score.unwrap_or(model.codec.spec.min_score);
        if options.nested {
            model.codec.allow_nesting().map_err(|fault| fault.at("--nested"))?;
        }
        let labels = match &options.labels {
            Some(items) => model.codec.choose_labels(items).map_err(|fault| fault.at("--labels"))?,
            None => model.codec.labels.clone(),
        };
        if let Some(reference) = model.reference.take() {
            self_check::run(&model, &reference)?;
        }
        let batch_pieces = batch_tokens.map_or(model.batch_pieces, usize::from);
        let reuses_windows = std::env::var_os(NO_REUSE_VARIABLE).is_none_or(|value| value != "1");
        Ok(Self { model, labels, threads, batch_pieces, reuses_windows, pace: None })
    }

    /// Calls `sink` once for each document, in order, with the tag that came with it, and with
    /// `None` while it waits.
    pub fn run<T: Send>(
        &self,
        documents: impl Iterator<Item = Result<(T, Document)>> + Send,
        sink: impl FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        self.run_groups(documents.map(|document| Ok(vec![document?])), sink, context)
    }

    /// As `run`, but the rows of a group may share windows, if the model reads several sentences at once.
    pub fn run_groups<T: Send>(
        &self,
        mut groups: impl Iterator<Item = Result<Vec<(T, Document)>>> + Send,
        mut sink: impl FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let mut sink = |mut finished: Option<(T, Annotation)>| {
            // After overlaps are settled, so that the result is a subset of what all labels would give.
            if let Some((_, annotation)) = &mut finished {
                annotation.found.mentions.retain(|mention| self.labels.binary_search(&mention.label).is_ok());
            }
            sink(finished)
        };
        let run = Run {
            model: &self.model,
            threads: self.threads,
            batch_pieces: self.batch_pieces,
            reuses_windows: self.reuses_windows,
            pace: self.pace,
            groups: &mut groups,
            sink: &mut sink,
            context,
        };
        match &self.model.head {
            Head::Sequence => run.with::<SequenceDecoding, _>(SequenceRunner::new),
            Head::Parallel(head) => run.with::<ParallelDecoding, _>(|batch| ParallelRunner::new(head, batch)),
            Head::Tagger(_) => run.with::<TaggerDecoding, _>(TaggerRunner::new),
        }
    }
}
