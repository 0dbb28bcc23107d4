//! The sequence decoder on a GPU. Each window reads one piece a step.

use ort::session::Session;
use ort::value::DynValue;

use super::engine::{Engine, Lockstep, integers, padded_sources};
use super::graph::sequence::{CHOICE_PIECES, CHOICE_ROWS, KEPT_ROWS, decoder, encoder, selector};
use super::graph::{BIAS_INDEXES, PIECES};
use super::turns::TakingTurns;
use crate::base::error::Result;
use crate::inference::t5::bias::bias_index;
use crate::inference::t5::checkpoint::Checkpoint;
use crate::method::sequence::decode::Question;
use crate::method::vocabulary::Piece;

pub struct SequenceNetwork {
    // Declared before the sessions, whose allocators must outlive them.
    caches: Vec<DynValue>,
    encoder: Session,
    decoder: Session,
    selector: Session,
    engine: Engine,
    reach: usize,
    steps: usize,
    /// For each window, how many of its question's unread pieces it has been fed.
    fed: Vec<usize>,
}

impl SequenceNetwork {
    pub fn new(checkpoint: &Checkpoint, engine: Engine) -> Result<TakingTurns<Self>> {
        TakingTurns::new(engine, || {
            Ok(Self {
                caches: Vec::new(),
                encoder: engine.session(encoder(checkpoint, engine.working())?)?,
                decoder: engine.session(decoder(checkpoint, engine.working())?)?,
                selector: engine.session(selector(engine.working()))?,
                reach: checkpoint.config.relative_attention_max_distance,
                engine,
                steps: 0,
                fed: Vec::new(),
            })
        })
    }

    /// Feeds each window one piece, and returns a logit for each choice: a window and a piece.
    fn feed(&mut self, pieces: &[Piece], choices: &[(usize, Piece)]) -> Result<Vec<f32>> {
        // No tensor may be empty.
        let asked = if choices.is_empty() { &[(0, 0)] } else { choices };
        let masked = 2 * self.reach + 1;
        let seen = (0..=self.steps).map(|key| bias_index(self.steps, key, self.reach));
        let inputs = [
            (PIECES, integers(&[pieces.len()], pieces.iter().map(|&piece| piece as usize))?),
            (BIAS_INDEXES, integers(&[1, self.steps + 2], [masked].into_iter().chain(seen))?),
            (CHOICE_ROWS, integers(&[asked.len()], asked.iter().map(|&(row, _)| row))?),
            (CHOICE_PIECES, integers(&[asked.len()], asked.iter().map(|&(_, piece)| piece as usize))?),
        ];
        let (grown, logits) = self.engine.run_and_fetch(&mut self.decoder, &inputs, &self.caches)?;
        self.caches.splice(self.caches.len() - grown.len().., grown);
        self.steps += 1;
        Ok(logits)
    }
}

impl Lockstep for SequenceNetwork {
    type Source = Vec<Piece>;
    type Question = Question;

    fn start(&mut self, sources: &[Vec<Piece>]) -> Result<()> {
        self.caches.clear();
        self.steps = 0;
        self.fed = vec![0; sources.len()];
        let inputs = padded_sources(&sources.iter().map(Vec::as_slice).collect::<Vec<_>>(), self.reach)?;
        self.caches = self.engine.run(&mut self.encoder, &inputs, &[])?;
        Ok(())
    }

    fn step(&mut self, questions: &[Option<&Question>]) -> Result<Vec<Option<Vec<f32>>>> {
        let mut pieces = vec![0; questions.len()];
        let mut choices = Vec::new();
        // A window is answered at the step that feeds it the last of its unread pieces.
        let mut counts = vec![None; questions.len()];
        for (window, question) in questions.iter().enumerate() {
            let Some(question) = question else { continue };
            pieces[window] = question.unread[self.fed[window]];
            self.fed[window] = (self.fed[window] + 1) % question.unread.len();
            if self.fed[window] == 0 {
                choices.extend(question.choices.iter().map(|&piece| (window, piece)));
                counts[window] = Some(question.choices.len());
            }
        }
        let mut logits = self.feed(&pieces, &choices)?.into_iter();
        Ok(counts.into_iter().map(|count| Some(logits.by_ref().take(count?).collect())).collect())
    }

    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        self.fed = windows.iter().map(|&window| self.fed[window]).collect();
        let inputs = [(KEPT_ROWS, integers(&[windows.len()], windows.iter().copied())?)];
        for cache in &mut self.caches {
            *cache = self.engine.run(&mut self.selector, &inputs, std::slice::from_ref(cache))?.remove(0);
        }
        Ok(())
    }
}
