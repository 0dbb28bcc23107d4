//! The sequence head: T5's own decoder, which reads a target and scores the pieces that may come next.

use super::Runner;
use crate::base::error::Result;
use crate::inference::batch::{Batch, keep_only};
use crate::inference::encoders::t5::T5;
use crate::inference::graph::HeadOperations;
use crate::inference::onnx::builder::Element;
use crate::method::passage::Source;
use crate::method::sequence::decode::Question;

/// The decoder's graph, for `Batch::read`.
pub fn step(operations: &mut impl HeadOperations, t5: &T5) -> Result<()> {
    let embedded = operations.embed(&t5.embeddings()?);
    let states = t5.decode(operations, embedded, true)?;
    let logits = operations.score_choices(&states, &t5.output_table()?, t5.config.output_scale());
    operations.graph().output(&logits, Element::Float);
    Ok(())
}

pub struct SequenceRunner<'a> {
    batch: Box<dyn Batch + 'a>,
    /// For each window, how many of its question's unread pieces it has been fed.
    fed: Vec<usize>,
}

impl<'a> SequenceRunner<'a> {
    pub fn new(batch: Box<dyn Batch + 'a>) -> Self {
        Self { batch, fed: Vec::new() }
    }
}

impl Runner for SequenceRunner<'_> {
    type Question = Question;

    fn admit(&mut self, sources: &[Source]) -> Result<()> {
        self.fed.resize(self.fed.len() + sources.len(), 0);
        self.batch.encode(sources).map(drop)
    }

    fn step(&mut self, questions: &[Option<&Question>]) -> Result<Vec<Option<Vec<f32>>>> {
        if questions.iter().all(Option::is_none) {
            return Ok(vec![None; questions.len()]);
        }
        let most_pieces = self.batch.limits().pieces_of_a_window;
        let mut pieces = vec![&[][..]; questions.len()];
        let mut choices = Vec::new();
        // A window is answered at the step that feeds it the last of its unread pieces.
        let mut counts = vec![None; questions.len()];
        for (window, question) in questions.iter().enumerate() {
            let Some(question) = question else { continue };
            let unread = &question.unread[self.fed[window]..];
            pieces[window] = &unread[..unread.len().min(most_pieces)];
            self.fed[window] = (self.fed[window] + pieces[window].len()) % question.unread.len();
            if self.fed[window] == 0 {
                choices.extend(question.choices.iter().map(|&piece| (window, piece)));
                counts[window] = Some(question.choices.len());
            }
        }
        // No tensor may be empty.
        let mut logits = self.batch.read(&pieces, if choices.is_empty() { &[(0, 0)] } else { &choices })?.into_iter();
        Ok(counts.into_iter().map(|count| Some(logits.by_ref().take(count?).collect())).collect())
    }

    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        keep_only(&mut self.fed, windows);
        self.batch.keep(windows)
    }
}
