//! What both decoders need on the CPU: the graphs, a pool of sessions, and a run of the encoder.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ort::session::{Session, SessionOutputs};
use ort::value::Tensor;

use super::graph::Arithmetic;
use super::graph_cache::{self, Graphs};
use super::kernels::key_values::{Memory, remember};
use super::operators::{Row, SharedBatch};
use crate::base::error::Result;
use crate::inference::encoders::t5::bias::{PositionBias, Stack};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, session_builder};
use crate::inference::tensors::{Checkpoint, Matrix};
use crate::method::spec::Decoder;
use crate::method::vocabulary::Piece;

/// One worker thread's batch of windows, which may join and leave at any step.
pub trait Runner {
    type Source;
    type Question;

    /// Encodes `sources`, and adds a window for each at the end of the batch.
    fn admit(&mut self, sources: &[Self::Source]) -> Result<()>;
    /// Takes a question for each window, and returns the logits of its choices.
    fn step(&mut self, questions: &[&Self::Question]) -> Result<Vec<Vec<f32>>>;
    /// `keep` has a value for each window.
    fn retain(&mut self, keep: &[bool]);
    /// Gives the sessions back to the pool. No window may be left.
    fn release(self);
}

/// How a checkpoint is to be run.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub arithmetic: Arithmetic,
    pub runtime: &'static Runtime,
    /// A folder for quantized graphs, and a key that stands for this model.
    pub cache: Option<(&'a Path, &'a str)>,
}

pub struct Engine {
    /// Kept between runs, since creating a session takes longer than decoding a sentence. Declared first, so that
    /// they are dropped before their weights.
    idle: Mutex<Vec<Sessions>>,
    runtime: &'static Runtime,
    pub checkpoint: Checkpoint,
    kind: Decoder,
    arithmetic: Arithmetic,
    encoder: Graph,
    decoder: Graph,
}

pub struct Sessions {
    pub encoder: Session,
    pub decoder: Session,
    pub batch: SharedBatch,
}

impl Engine {
    pub fn new(
        checkpoint: Checkpoint,
        kind: Decoder,
        Setup { arithmetic, runtime, cache }: Setup,
        build: impl FnOnce(&Checkpoint) -> Result<Graphs>,
    ) -> Result<Self> {
        let graphs = match (arithmetic, cache) {
            (Arithmetic::Int8(kernel), Some((folder, key))) => {
                graph_cache::read_or_build(folder, &format!("{key}-{kernel:?}").to_lowercase(), || build(&checkpoint))?
            }
            _ => build(&checkpoint)?,
        };
        Ok(Self {
            idle: Mutex::default(),
            runtime,
            encoder: Graph::new(graphs.encoder)?,
            decoder: Graph::new(graphs.decoder)?,
            checkpoint,
            kind,
            arithmetic,
        })
    }

    fn new_sessions(&self) -> Result<Sessions> {
        let config = &self.checkpoint.config;
        let empty = Memory::new(config.num_heads, config.d_kv, self.arithmetic == Arithmetic::Fp32);
        let encoder_bias = PositionBias::read(&self.checkpoint, Stack::Encoder)?;
        let decoder_bias = match self.kind {
            Decoder::Sequence => Some(PositionBias::read(&self.checkpoint, Stack::Decoder)?),
            Decoder::Parallel => None,
        };
        let batch = SharedBatch::new(empty, encoder_bias, decoder_bias);
        let session =
            |graph: &Graph| graph.shared_session(session_builder(self.runtime)?.with_operators(batch.operators()?)?);
        Ok(Sessions { encoder: session(&self.encoder)?, decoder: session(&self.decoder)?, batch })
    }

    pub fn take_sessions(&self) -> Result<Sessions> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.map_or_else(|| self.new_sessions(), Ok)
    }

    pub fn give_back(&self, sessions: Sessions) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(sessions);
    }

    /// Adds a row to the batch for each sequence that was just encoded. The encoder's first
    /// `outputs` are their cross-attention keys and values.
    pub fn add_rows(&self, batch: &SharedBatch, outputs: &SessionOutputs) -> Result<()> {
        let mut batch = batch.lock();
        let empty = vec![batch.empty.clone(); self.checkpoint.config.decoder_layers()];
        let mut rows = vec![Row { source: empty.clone(), target: empty.clone() }; batch.lengths.len()];
        for layer in 0..empty.len() {
            let (shape, mut values) = outputs[layer].try_extract_tensor::<f32>()?;
            let width = shape[1] as usize;
            for (row, length) in rows.iter_mut().zip(&batch.lengths) {
                remember(&mut row.source[layer], values.split_off(..length * width).unwrap_or_default(), width);
            }
        }
        batch.rows.extend(rows);
        Ok(())
    }
}

impl Sessions {
    /// Embeds the sequences for a run, and tells the attention operators their lengths.
    pub fn embed<'p>(&self, table: &Matrix, sequences: impl Iterator<Item = &'p [Piece]>) -> Result<Tensor<f32>> {
        let sequences: Vec<&[Piece]> = sequences.collect();
        self.batch.lock().lengths = sequences.iter().map(|sequence| sequence.len()).collect();
        let pieces = sequences.concat();
        let mut embedded = vec![0.0; pieces.len() * table.columns];
        embedded.chunks_mut(table.columns).zip(&pieces).for_each(|(into, &piece)| table.read_row(piece as usize, into));
        Ok(Tensor::from_array(([pieces.len(), table.columns], embedded))?)
    }
}

/// `keep` has a value for each item.
pub fn retain_by<T>(items: &mut Vec<T>, keep: &[bool]) {
    let mut keep = keep.iter();
    items.retain(|_| keep.next() == Some(&true));
}
