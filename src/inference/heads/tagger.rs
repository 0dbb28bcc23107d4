//! A token classifier's head: one linear layer on each word's first piece.

use super::Runner;
use crate::base::error::Result;
use crate::inference::batch::{Batch, keep_only};
use crate::inference::encoders::{Encoder, Reading};
use crate::inference::graph::HeadOperations;
use crate::inference::onnx::builder::Element;
use crate::method::passage::Source;

/// The whole graph, which gives each word a logit for each tag.
pub fn score_words(operations: &mut impl HeadOperations, encoder: &Encoder, tags: usize) -> Result<()> {
    let tensors = encoder.tensors();
    if let Some(name) = tensors.names().filter(|name| name.starts_with("crf.") || name.contains("lstm.")).min() {
        let problem =
            format!("it has a CRF or an LSTM ({}), without which its tags would be wrong", name.escape_debug());
        return Err(tensors.refuse(problem, "choose a plain token classifier, or `train --base` on this one's encoder"));
    }
    let mut words = encoder.encode(operations, Reading { letter_case: false, first_pieces_only: true })?;
    if let Encoder::ModernBert(bert) = encoder {
        words = bert.prediction_head(operations, words)?;
    }
    let products = operations.score(&words, tensors.layer("classifier", encoder.shape().width, tags)?.to_vec());
    let graph = operations.graph();
    let biases = graph.vector(tensors.vector("classifier.bias", tags)?);
    let logits = graph.apply("Add", &[&products, &biases]);
    graph.output(&logits, Element::Float);
    Ok(())
}

pub struct TaggerRunner<'a> {
    batch: Box<dyn Batch + 'a>,
    /// Each window's.
    logits: Vec<Vec<f32>>,
}

impl<'a> TaggerRunner<'a> {
    pub fn new(batch: Box<dyn Batch + 'a>) -> Self {
        Self { batch, logits: Vec::new() }
    }
}

impl Runner for TaggerRunner<'_> {
    type Question = ();

    fn admit(&mut self, sources: &[Source]) -> Result<()> {
        self.logits.extend(self.batch.encode(sources)?);
        Ok(())
    }

    fn step(&mut self, questions: &[Option<&()>]) -> Result<Vec<Option<Vec<f32>>>> {
        Ok(questions.iter().zip(&self.logits).map(|(question, logits)| question.map(|()| logits.clone())).collect())
    }

    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        keep_only(&mut self.logits, windows);
        self.batch.keep(windows)
    }
}
