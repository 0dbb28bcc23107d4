//! Runs the graphs: one `Network` per model, and one `Runner` per worker thread.

use std::sync::{Arc, Mutex, PoisonError};

use ort::session::Session;
use ort::session::builder::{GraphOptimizationLevel, PrepackedWeights};
use ort::value::{DynValue, Tensor};

use super::checkpoint::{Checkpoint, Matrix};
use super::graph::{self, EMBEDDED, LAST_POSITIONS, Precision};
use super::kernels::dot;
use super::onnx::{Builder, Values};
use super::operators::{Row, SharedBatch};
use super::runtime::Runtime;
use crate::error::{Error, Result};
use crate::text::pieces::Piece;

impl<R> From<ort::Error<R>> for Error {
    fn from(error: ort::Error<R>) -> Self {
        Error::engine("ONNX Runtime", error)
    }
}

struct Graph {
    bytes: Vec<u8>,
    constants: Vec<(String, Arc<DynValue>)>,
    packed: PrepackedWeights,
}

impl Graph {
    fn new(builder: Builder, name: &str) -> Result<Self> {
        let (bytes, constants) = builder.finish(name);
        let constants = constants.into_iter().map(|constant| {
            let value = match constant.values {
                Values::Float(values) => Tensor::from_array((constant.shape, values))?.into_dyn(),
                Values::Uint8(values) => Tensor::from_array((constant.shape, values))?.into_dyn(),
                Values::Int8(values) => Tensor::from_array((constant.shape, values))?.into_dyn(),
            };
            Ok((constant.name, Arc::new(value)))
        });
        Ok(Self { bytes, constants: constants.collect::<Result<_>>()?, packed: PrepackedWeights::new() })
    }

    fn session(&self, runtime: &Runtime, batch: &SharedBatch) -> Result<Session> {
        // ONNX Runtime adds our operators' domain to a global table, and fails if two threads do.
        static CREATING: Mutex<()> = Mutex::new(());
        let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
        let mut builder = Session::builder(&runtime.environment)?
            .with_intra_threads(1)?
            // The graph is already as we want it, and its shapes change with every run.
            .with_optimization_level(GraphOptimizationLevel::Disable)?
            .with_memory_pattern(false)?
            .with_prepacked_weights(&self.packed)?
            .with_operators(batch.operators()?)?;
        for (name, value) in &self.constants {
            // The first call supplies the data; the second lets sessions share its packed form.
            builder = builder.with_external_initializer(name, value.clone())?.with_initializer(name, value.clone())?;
        }
        Ok(builder.commit_from_memory(&self.bytes)?)
    }
}

pub struct Network {
    runtime: &'static Runtime,
    checkpoint: Checkpoint,
    encoder: Graph,
    decoder: Graph,
}

impl Network {
    pub fn new(checkpoint: Checkpoint, precision: Precision, runtime: &'static Runtime) -> Result<Self> {
        let encoder = Graph::new(graph::encoder(&checkpoint, precision)?, "encoder")?;
        let decoder = Graph::new(graph::decoder(&checkpoint, precision)?, "decoder")?;
        Ok(Self { runtime, checkpoint, encoder, decoder })
    }

    pub fn runner(&self) -> Result<Runner<'_>> {
        let batch = SharedBatch::new(&self.checkpoint)?;
        Ok(Runner {
            encoder: self.encoder.session(self.runtime, &batch)?,
            decoder: self.decoder.session(self.runtime, &batch)?,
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
        let (pieces, width) = (sequences.concat(), self.embeddings.columns);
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
        let mut rows: Vec<Row> =
            sources.iter().map(|_| Row { source: Vec::new(), target: vec![Vec::new(); outputs.len()] }).collect();
        for layer in 0..outputs.len() {
            let (shape, mut rest) = outputs[layer].try_extract_tensor::<f32>()?;
            for (row, source) in rows.iter_mut().zip(sources) {
                let own;
                (own, rest) = rest.split_at(source.len() * shape[1] as usize);
                row.source.push(own.to_vec());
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

#[cfg(test)]
mod tests;
