//! The parallel decoder on a GPU. A step sends the branches of all windows, and gets back their logits.

use ort::session::Session;
use ort::value::DynValue;

use super::footprint::Footprint;
use super::graph::parallel::{
    BRANCH_SHAPES, BRANCH_SLOTS, BRANCH_WORDS, FIRST_PIECES, LABEL_WEIGHTS, LAST_PIECES, LAST_WORDS, PART_WEIGHTS,
    SLOT_BRANCHES, SLOTS, decoder, encoder,
};
use super::target::{Engine, Lockstep, floats, integers, padded_length, padded_sources, zeros};
use super::turns::TakingTurns;
use crate::base::error::Result;
use crate::inference::heads::parallel::{Biases, HeadLayout, STEP_PARTS, Target, shape_of};
use crate::inference::tensors::Checkpoint;
use crate::method::parallel::decode::Question;
use crate::method::parallel::grammar::Branch;
use crate::method::passage::Source;

/// A window of the batch.
#[derive(Clone)]
struct Window {
    /// Its row in the caches.
    row: usize,
    start_logits: Vec<f32>,
    prompt_labels: usize,
}

/// The sizes to which the caches are padded.
#[derive(Clone, Copy, Default)]
struct Padding {
    rows: usize,
    pieces: usize,
    words: usize,
    prompt_labels: usize,
}

pub struct ParallelNetwork {
    // Declared before the sessions, whose allocators must outlive them.
    caches: Vec<DynValue>,
    encoder: Session,
    decoder: Session,
    engine: Engine,
    layout: HeadLayout,
    biases: Biases,
    footprint: Footprint,
    reach: usize,
    windows: Vec<Window>,
    padding: Padding,
}

impl Padding {
    fn of(sources: &[Source]) -> Self {
        let most = |size: fn(&Source) -> usize| sources.iter().map(size).max().unwrap_or(0);
        Self {
            rows: sources.len(),
            pieces: padded_length(most(|source| source.pieces.len())),
            words: most(|source| source.words.len()),
            prompt_labels: most(|source| source.labels.len()),
        }
    }

    /// The positions of each word's first piece, and of its last.
    fn word_ends(self, sources: &[Source]) -> Result<[(&'static str, DynValue); 2]> {
        let words = sources.iter().enumerate().flat_map(|(row, source)| {
            let offset = row * self.pieces;
            (0..self.words)
                .map(move |word| source.words.get(word).map_or(0..1, |it| offset + it.start..offset + it.end))
        });
        let shape = [self.rows, self.words];
        Ok([
            (FIRST_PIECES, integers(&shape, words.clone().map(|word| word.start))?),
            (LAST_PIECES, integers(&shape, words.map(|word| word.end - 1))?),
        ])
    }

    fn label_weights(self, sources: &[Source]) -> Result<DynValue> {
        let mut weights = vec![0.0; self.rows * self.prompt_labels * self.pieces];
        for (source, weights) in sources.iter().zip(weights.chunks_mut(self.prompt_labels * self.pieces)) {
            for (label, weights) in source.labels.iter().zip(weights.chunks_mut(self.pieces)) {
                weights[label.clone()].fill((label.len() as f32).recip());
            }
        }
        floats(&[self.rows, self.prompt_labels, self.pieces], weights)
    }

    /// What a step reads of each branch, which is given with its row.
    fn branch_inputs(self, branches: &[(usize, &Branch)]) -> Result<[(&'static str, DynValue); 4]> {
        // The last column is for the word after the branch.
        let columns = 1 + branches.iter().map(|(_, branch)| branch.words.len()).max().unwrap_or(0);
        let mut words = Vec::with_capacity(branches.len() * columns);
        let mut weights = vec![0.0; branches.len() * STEP_PARTS * columns];
        for (&(row, branch), weights) in branches.iter().zip(weights.chunks_mut(STEP_PARTS * columns)) {
            let length = branch.words.len();
            let after = branch.next_words.clone().next();
            let padded = (0..columns).map(|column| branch.words.get(column).copied().or(after).unwrap_or(0));
            words.extend(padded.map(|word| row * self.words + word));

            let mut parts = weights.chunks_mut(columns);
            let [last, first, mean, following] = [(); STEP_PARTS].map(|()| parts.next().unwrap_or_default());
            last[length - 1] = 1.0;
            first[0] = 1.0;
            mean[..length].fill((length as f32).recip());
            following[columns - 1] = f32::from(after.is_some());
        }
        let count = branches.len();
        let last_words = branches.iter().map(|(row, branch)| row * self.words + branch.last_word());
        Ok([
            (BRANCH_WORDS, integers(&[count, columns], words.into_iter())?),
            (PART_WEIGHTS, floats(&[count, STEP_PARTS, columns], weights)?),
            (LAST_WORDS, integers(&[count], last_words)?),
            (BRANCH_SHAPES, integers(&[count], branches.iter().map(|(_, branch)| shape_of(branch)))?),
        ])
    }

    /// Gives each branch a slot in its row. A row's branches must be neighbours.
    fn slot_inputs(self, branches: &[(usize, &Branch)]) -> Result<[(&'static str, DynValue); 3]> {
        let by_row = branches.chunk_by(|left, right| left.0 == right.0);
        let slots = padded_length(by_row.clone().map(<[_]>::len).max().unwrap_or(0));
        let branch_slots: Vec<usize> =
            by_row.flat_map(|own| (0..own.len()).map(|slot| own[0].0 * slots + slot)).collect();
        let mut slot_branches = vec![0; self.rows * slots];
        for (branch, &slot) in branch_slots.iter().enumerate() {
            slot_branches[slot] = branch;
        }
        Ok([
            (SLOT_BRANCHES, integers(&[self.rows, slots], slot_branches.into_iter())?),
            (BRANCH_SLOTS, integers(&[branches.len()], branch_slots.into_iter())?),
            (SLOTS, zeros(slots)?),
        ])
    }
}

impl ParallelNetwork {
    pub fn new(checkpoint: &Checkpoint, layout: HeadLayout, engine: Engine) -> Result<TakingTurns<Self>> {
        TakingTurns::new(engine, || {
            Ok(Self {
                caches: Vec::new(),
                encoder: engine.session(encoder(checkpoint, layout, engine.dialect())?)?,
                decoder: engine.session(decoder(checkpoint, layout, engine.dialect())?)?,
                biases: Biases::read(checkpoint, layout)?,
                footprint: Footprint::new(&checkpoint.config, engine),
                reach: checkpoint.config.relative_attention_max_distance,
                windows: Vec::new(),
                padding: Padding::default(),
                engine,
                layout,
            })
        })
    }

    /// Runs the decoder on the branches, each given with the index of its window, and appends their
    /// logits to that window's.
    fn decode(&mut self, branches: &[(usize, &Branch)], logits: &mut [Option<Vec<f32>>]) -> Result<()> {
        let in_rows: Vec<_> = branches.iter().map(|&(window, branch)| (self.windows[window].row, branch)).collect();
        let mut inputs = Vec::from(self.padding.branch_inputs(&in_rows)?);
        inputs.extend(self.padding.slot_inputs(&in_rows)?);
        let (_, products) = self.engine.run_and_fetch(&mut self.decoder, &inputs, &self.caches)?;

        let first_label = 1 + self.layout.fixed_labels.unwrap_or(0);
        let first_word = first_label + self.padding.prompt_labels;
        for (&(window, branch), products) in branches.iter().zip(products.chunks(products.len() / branches.len())) {
            let product = |target| match target {
                Target::Fixed(index) => products[index],
                Target::Label(label) => products[first_label + label],
                Target::Word(word) => products[first_word + word],
            };
            let own = self.biases.logits(branch, self.windows[window].prompt_labels, product);
            logits[window].get_or_insert_default().extend(own);
        }
        Ok(())
    }
}

impl Lockstep for ParallelNetwork {
    type Source = Source;
    type Question = Question;

    fn start(&mut self, sources: &[Source]) -> Result<()> {
        self.caches.clear();
        self.padding = Padding::of(sources);
        self.engine.reserve(&self.encoder, self.footprint.reservation(sources.len(), self.padding.pieces).encoder)?;
        let pieces: Vec<_> = sources.iter().map(|source| &source.pieces[..]).collect();
        let mut inputs = padded_sources(&pieces, self.reach)?;
        inputs.extend(self.padding.word_ends(sources)?);
        if self.layout.fixed_labels.is_none() {
            inputs.push((LABEL_WEIGHTS, self.padding.label_weights(sources)?));
        }
        let (caches, starts) = self.engine.run_and_fetch(&mut self.encoder, &inputs, &[])?;
        self.caches = caches;

        let rows = sources.iter().zip(starts.chunks(self.padding.words)).enumerate();
        let windows = rows.map(|(row, (source, starts))| Window {
            row,
            start_logits: starts[..source.words.len()].iter().map(|start| start + self.biases.start).collect(),
            prompt_labels: source.labels.len(),
        });
        self.windows = windows.collect();
        Ok(())
    }

    fn step(&mut self, questions: &[Option<&Question>]) -> Result<Vec<Option<Vec<f32>>>> {
        let mut logits = vec![None; questions.len()];
        let mut branches = Vec::new();
        for (window, question) in questions.iter().enumerate() {
            match question {
                Some(Question::Starts) => logits[window] = Some(self.windows[window].start_logits.clone()),
                Some(Question::Branches(own)) => branches.extend(own.iter().map(|branch| (window, branch))),
                None => {}
            }
        }
        if !branches.is_empty() {
            self.decode(&branches, &mut logits)?;
        }
        Ok(logits)
    }

    /// The caches stay as they are: a finished window costs a step only its unused slots.
    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        self.windows = windows.iter().map(|&window| self.windows[window].clone()).collect();
        Ok(())
    }
}
