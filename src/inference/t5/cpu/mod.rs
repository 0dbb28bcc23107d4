//! T5 on the CPU: one `Network` per model, and one `Runner` per worker thread.

mod attention;
mod cache;
mod graph;
mod kernels;
mod memory;
mod operators;
mod product;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ort::session::Session;
use ort::value::Tensor;

use super::checkpoint::{Checkpoint, Matrix};
use crate::base::error::Result;
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, session_builder};
use crate::method::vocabulary::Piece;
use cache::Graphs;
pub use graph::Arithmetic;
use graph::{EMBEDDED, LAST_POSITIONS};
use kernels::dot;
use memory::{Memory, remember};
use operators::{Row, SharedBatch};
pub use product::Kernel;

pub struct Network {
    /// Kept between runs, since making them takes longer than a sentence. First, to be dropped before their weights.
    idle: Mutex<Vec<Sessions>>,
    runtime: &'static Runtime,
    checkpoint: Checkpoint,
    arithmetic: Arithmetic,
    encoder: Graph,
    decoder: Graph,
}

struct Sessions {
    encoder: Session,
    decoder: Session,
    batch: SharedBatch,
}

impl Network {
    /// `cache` is a folder for quantized graphs, and a key that stands for this checkpoint.
    pub fn new(
        checkpoint: Checkpoint,
        arithmetic: Arithmetic,
        runtime: &'static Runtime,
        cache: Option<(&Path, &str)>,
    ) -> Result<Self> {
        let build = || {
            Ok(Graphs {
                encoder: graph::encoder(&checkpoint, arithmetic)?,
                decoder: graph::decoder(&checkpoint, arithmetic)?,
            })
        };
        let graphs = match (arithmetic, cache) {
            (Arithmetic::Int8(kernel), Some((folder, key))) => {
                cache::read_or_build(folder, &format!("{key}-{kernel:?}").to_lowercase(), build)?
            }
            _ => build()?,
        };
        Ok(Self {
            idle: Mutex::default(),
            runtime,
            encoder: Graph::new(graphs.encoder)?,
            decoder: Graph::new(graphs.decoder)?,
            checkpoint,
            arithmetic,
        })
    }

    fn new_sessions(&self) -> Result<Sessions> {
        let config = &self.checkpoint.config;
        let empty =
            Memory::new(config.num_heads, config.inner() / config.num_heads, self.arithmetic == Arithmetic::Fp32);
        let batch = SharedBatch::new(&self.checkpoint, empty)?;
        let session =
            |graph: &Graph| graph.shared_session(session_builder(self.runtime)?.with_operators(batch.operators()?)?);
        Ok(Sessions { encoder: session(&self.encoder)?, decoder: session(&self.decoder)?, batch })
    }

    /// For a runner that has no rows left.
    pub fn take_back(&self, Runner { encoder, decoder, batch, .. }: Runner) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(Sessions { encoder, decoder, batch });
    }

    pub fn runner(&self) -> Result<Runner<'_>> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let Sessions { encoder, decoder, batch } = idle.map_or_else(|| self.new_sessions(), Ok)?;
        Ok(Runner {
            encoder,
            decoder,
            embeddings: self.checkpoint.embeddings()?,
            head: self.checkpoint.head()?,
            output_scale: self.checkpoint.config.output_scale(),
            batch,
        })
    }
}

/// Holds a batch of rows, each a source with the target pieces read so far.
pub struct Runner<'a> {
    encoder: Session,
    decoder: Session,
    batch: SharedBatch,
    embeddings: Matrix<'a>,
    head: Matrix<'a>,
    output_scale: f32,
}

impl Runner<'_> {
    /// Embeds the sequences for a run, and tells the attention operators their lengths.
    fn prepare(&self, sequences: &[&[Piece]]) -> Result<Tensor<f32>> {
        self.batch.lock().lengths = sequences.iter().map(|sequence| sequence.len()).collect();
        let pieces = sequences.concat();
        let width = self.embeddings.columns;
        let mut embedded = vec![0.0; pieces.len() * width];
        embedded
            .chunks_mut(width)
            .zip(&pieces)
            .for_each(|(into, &piece)| self.embeddings.read_row(piece as usize, into));
        Ok(Tensor::from_array(([pieces.len(), width], embedded))?)
    }

    /// Encodes `sources`, and adds a row for each at the end of the batch.
    pub fn admit(&mut self, sources: &[&[Piece]]) -> Result<()> {
        let embedded = self.prepare(sources)?;
        let outputs = self.encoder.run(ort::inputs![EMBEDDED => embedded])?;
        let empty = vec![self.batch.lock().empty.clone(); outputs.len()];
        let mut rows: Vec<Row> = sources.iter().map(|_| Row { source: empty.clone(), target: empty.clone() }).collect();
        for layer in 0..outputs.len() {
            let (shape, mut values) = outputs[layer].try_extract_tensor::<f32>()?;
            let width = shape[1] as usize;
            for (row, source) in rows.iter_mut().zip(sources) {
                remember(&mut row.source[layer], values.split_off(..source.len() * width).unwrap_or_default(), width);
            }
        }
        self.batch.lock().rows.extend(rows);
        Ok(())
    }

    /// Feeds each row its `unread` pieces, and returns the logits of its `choices` alone.
    pub fn step(&mut self, unread: &[&[Piece]], choices: &[&[Piece]]) -> Result<Vec<Vec<f32>>> {
        let embedded = self.prepare(unread)?;
        let last = unread.iter().scan(-1, |last, pieces| {
            *last += pieces.len() as i64;
            Some(*last)
        });
        let last = Tensor::from_array(([unread.len()], last.collect::<Vec<_>>()))?;
        let outputs = self.decoder.run(ort::inputs![EMBEDDED => embedded, LAST_POSITIONS => last])?;
        let states = outputs[0].try_extract_tensor::<f32>()?.1.chunks(self.head.columns);
        let mut weights = vec![0.0; self.head.columns];
        let mut logit = |state: &[f32], piece: Piece| {
            self.head.read_row(piece as usize, &mut weights);
            dot(state, &weights) * self.output_scale
        };
        Ok(states
            .zip(choices)
            .map(|(state, pieces)| pieces.iter().map(|&piece| logit(state, piece)).collect())
            .collect())
    }

    /// Keeps the rows for which `keep`, which is in step with them, is true.
    pub fn retain(&mut self, mut keep: impl Iterator<Item = bool>) {
        self.batch.lock().rows.retain(|_| keep.next() == Some(true));
    }
}
