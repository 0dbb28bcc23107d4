//! The sequence decoder on a GPU. Each window reads one piece a step.

use ort::session::Session;
use ort::value::{DynValue, Tensor};

use super::footprint::{FIRST_ROOM, Footprint};
use super::graph::sequence::{
    CHOICE_PIECES, CHOICE_ROWS, KEPT_PLACES, KEPT_ROWS, TARGET_ROOM, WRITTEN_PLACES, decoder, encoder, selector,
};
use super::graph::{BIAS_INDEXES, PIECES};
use super::target::{Engine, Lockstep, integers, padded_sources, zeros};
use super::turns::TakingTurns;
use crate::base::error::Result;
use crate::inference::encoders::t5::bias::bias_index;
use crate::inference::tensors::Checkpoint;
use crate::method::sequence::decode::Question;
use crate::method::vocabulary::Piece;

pub struct SequenceNetwork {
    // Declared before the sessions, whose allocators must outlive them.
    caches: Vec<DynValue>,
    encoder: Session,
    decoder: Session,
    selector: Session,
    engine: Engine,
    footprint: Footprint,
    reach: usize,
    steps: usize,
    /// How many positions the target's caches have.
    room: usize,
    /// For each window, how many of its question's unread pieces it has been fed.
    fed: Vec<usize>,
}

impl SequenceNetwork {
    pub fn new(checkpoint: &Checkpoint, engine: Engine) -> Result<TakingTurns<Self>> {
        TakingTurns::new(engine, || {
            Ok(Self {
                caches: Vec::new(),
                encoder: engine.session(encoder(checkpoint, engine.dialect())?)?,
                decoder: engine.session(decoder(checkpoint, engine.dialect())?)?,
                selector: engine.session(selector(checkpoint, engine.dialect()))?,
                footprint: Footprint::new(&checkpoint.config, engine),
                reach: checkpoint.config.relative_attention_max_distance,
                engine,
                steps: 0,
                room: FIRST_ROOM,
                fed: Vec::new(),
            })
        })
    }

    /// Feeds each window one piece, and returns a logit for each choice: a window and a piece.
    fn feed(&mut self, pieces: &[Piece], choices: &[(usize, Piece)]) -> Result<Vec<f32>> {
        let rows = pieces.len();
        if self.steps == self.room {
            self.select(&Vec::from_iter(0..rows), 2 * self.room)?;
        }
        // No tensor may be empty.
        let asked = if choices.is_empty() { &[(0, 0)] } else { choices };
        let masked = 2 * self.reach + 1;
        let bias = |key| if key <= self.steps { bias_index(self.steps, key, self.reach) } else { masked };
        let places = Vec::from_iter((0..rows as i64).flat_map(|row| [row, self.steps as i64]));
        let inputs = [
            (PIECES, integers(&[rows, 1], pieces.iter().map(|&piece| piece as usize))?),
            (BIAS_INDEXES, integers(&[1, self.room], (0..self.room).map(bias))?),
            (WRITTEN_PLACES, Tensor::from_array(([rows, 1, 2], places))?.into_dyn()),
            (CHOICE_ROWS, integers(&[asked.len()], asked.iter().map(|&(row, _)| row))?),
            (CHOICE_PIECES, integers(&[asked.len()], asked.iter().map(|&(_, piece)| piece as usize))?),
        ];
        self.steps += 1;
        self.engine.run_in_place(&mut self.decoder, &inputs, &mut self.caches)
    }

    fn select(&mut self, rows: &[usize], room: usize) -> Result<()> {
        let old_room = self.room;
        let places = rows.iter().flat_map(|row| (0..room).map(move |position| row * old_room + position % old_room));
        let inputs = [
            (KEPT_ROWS, integers(&[rows.len()], rows.iter().copied())?),
            (KEPT_PLACES, integers(&[rows.len(), room], places)?),
        ];
        self.caches = self.engine.run(&mut self.selector, &inputs, &self.caches)?;
        self.room = room;
        Ok(())
    }
}

impl Lockstep for SequenceNetwork {
    type Source = Vec<Piece>;
    type Question = Question;

    fn start(&mut self, sources: &[Vec<Piece>]) -> Result<()> {
        self.caches.clear();
        self.steps = 0;
        self.room = FIRST_ROOM;
        self.fed = vec![0; sources.len()];
        let reservation = self.footprint.reservation(sources.len(), sources.iter().map(Vec::len).max().unwrap_or(0));
        self.engine.reserve(&self.encoder, reservation.encoder)?;
        self.engine.reserve(&self.selector, reservation.selector)?;
        let mut inputs = padded_sources(&sources.iter().map(Vec::as_slice).collect::<Vec<_>>(), self.reach)?;
        inputs.push((TARGET_ROOM, zeros(self.room)?));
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
        self.select(windows, self.room)
    }
}
