//! The sequence decoder on the CPU.

use ort::value::Tensor;

use super::graph::EMBEDDED;
use super::graph::sequence::{LAST_POSITIONS, decoder, encoder};
use super::graph_cache::Graphs;
use super::kernels::dot;
use super::pool::{Engine, Runner, Sessions, Setup, retain_by};
use crate::base::error::Result;
use crate::inference::tensors::{Checkpoint, Matrix};
use crate::method::sequence::decode::Question;
use crate::method::spec::Decoder;
use crate::method::vocabulary::Piece;

pub struct SequenceNetwork(Engine);

impl SequenceNetwork {
    pub fn new(checkpoint: Checkpoint, setup: Setup) -> Result<Self> {
        let build = |checkpoint: &Checkpoint| {
            Ok(Graphs {
                encoder: encoder(checkpoint, setup.arithmetic)?,
                decoder: decoder(checkpoint, setup.arithmetic)?,
            })
        };
        Engine::new(checkpoint, Decoder::Sequence, setup, build).map(Self)
    }

    pub fn runner(&self) -> Result<SequenceRunner<'_>> {
        let engine = &self.0;
        Ok(SequenceRunner {
            engine,
            sessions: engine.take_sessions()?,
            embeddings: engine.checkpoint.embeddings()?,
            head: engine.checkpoint.head()?,
        })
    }
}

/// Each window of its batch is a source, with the target pieces read so far.
pub struct SequenceRunner<'a> {
    engine: &'a Engine,
    sessions: Sessions,
    embeddings: Matrix<'a>,
    head: Matrix<'a>,
}

impl Runner for SequenceRunner<'_> {
    type Source = Vec<Piece>;
    type Question = Question;

    fn admit(&mut self, sources: &[Vec<Piece>]) -> Result<()> {
        let embedded = self.sessions.embed(&self.embeddings, sources.iter().map(Vec::as_slice))?;
        let outputs = self.sessions.encoder.run(ort::inputs![EMBEDDED => embedded])?;
        self.engine.add_rows(&self.sessions.batch, &outputs)
    }

    fn step(&mut self, questions: &[&Question]) -> Result<Vec<Vec<f32>>> {
        let embedded = self.sessions.embed(&self.embeddings, questions.iter().map(|question| &question.unread[..]))?;
        let last = questions.iter().scan(-1, |last, question| {
            *last += question.unread.len() as i64;
            Some(*last)
        });
        let last = Tensor::from_array(([questions.len()], last.collect::<Vec<_>>()))?;
        let outputs = self.sessions.decoder.run(ort::inputs![EMBEDDED => embedded, LAST_POSITIONS => last])?;
        let states = outputs[0].try_extract_tensor::<f32>()?.1.chunks(self.head.columns);
        let output_scale = self.engine.checkpoint.config.output_scale();
        let mut weights = vec![0.0; self.head.columns];
        let mut logit = |state: &[f32], piece: Piece| {
            self.head.read_row(piece as usize, &mut weights);
            dot(state, &weights) * output_scale
        };
        Ok(states
            .zip(questions)
            .map(|(state, question)| question.choices.iter().map(|&piece| logit(state, piece)).collect())
            .collect())
    }

    fn retain(&mut self, keep: &[bool]) {
        retain_by(&mut self.sessions.batch.lock().rows, keep);
    }

    fn release(self) {
        self.engine.give_back(self.sessions);
    }
}
