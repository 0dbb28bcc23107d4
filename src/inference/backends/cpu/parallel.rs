//! The parallel decoder on the CPU. A step has no state of its own: all branches of a window read
//! its word vectors, and its one copy of the cross-attention keys and values.

use std::ops::Range;

use ort::value::Tensor;

use super::graph::EMBEDDED;
use super::graph::parallel::{BRANCH_SHAPES, BRANCHES, FIRST_PIECES, LAST_PIECES, LAST_WORDS, decoder, encoder};
use super::graph_cache::Graphs;
use super::kernels::dot;
use super::pool::{Engine, Runner, Sessions, Setup, retain_by};
use crate::base::error::Result;
use crate::inference::backends::weights::stacked;
use crate::inference::heads::parallel::{Biases, EPSILON, HeadLayout, START, STEP_PARTS, Target, shape_of};
use crate::inference::tensors::{Checkpoint, Matrix};
use crate::method::parallel::decode::Question;
use crate::method::parallel::grammar::Branch;
use crate::method::passage::Source;
use crate::method::spec::Decoder;

/// Bounds the memory of a step. More would not make the matrix multiplications faster.
const BRANCHES_AT_ONCE: usize = 256;

/// Vectors of one width, end to end.
struct Vectors<T> {
    values: T,
    width: usize,
}

impl<T: AsRef<[f32]>> Vectors<T> {
    fn get(&self, index: usize) -> &[f32] {
        &self.values.as_ref()[index * self.width..][..self.width]
    }

    fn count(&self) -> usize {
        self.values.as_ref().len() / self.width
    }

    fn mean(&self, indexes: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
        let share = (indexes.len() as f32).recip();
        let mut mean = vec![0.0; self.width];
        for index in indexes {
            mean.iter_mut().zip(self.get(index)).for_each(|(mean, value)| *mean += share * value);
        }
        mean
    }
}

/// What the encoder made of a window, beside its keys and values.
struct Encoded {
    words: Vectors<Vec<f32>>,
    /// Those of the prompt.
    labels: Vectors<Vec<f32>>,
}

impl Encoded {
    /// Appends the `STEP_PARTS` vectors that a step reads of `branch`.
    fn describe(&self, branch: &Branch, into: &mut Vec<f32>) {
        into.extend(self.words.get(branch.last_word()));
        into.extend(self.words.get(branch.first_word()));
        into.extend(self.words.mean(branch.words.iter().copied()));
        match branch.next_words.clone().next() {
            Some(after) => into.extend(self.words.get(after)),
            None => into.resize(into.len() + self.words.width, 0.0),
        }
    }
}

/// The mean of a label's pieces, RMS-normalised.
fn label_vector(pieces: &Vectors<&[f32]>, label: Range<usize>) -> impl Iterator<Item = f32> + use<> {
    let mean = pieces.mean(label);
    let factor = (dot(&mean, &mean) / mean.len() as f32 + EPSILON).sqrt().recip();
    mean.into_iter().map(move |value| value * factor)
}

pub struct ParallelNetwork {
    engine: Engine,
    layout: HeadLayout,
    start_weights: Vec<f32>,
    fixed_weights: Vectors<Vec<f32>>,
    biases: Biases,
}

impl ParallelNetwork {
    pub fn new(checkpoint: Checkpoint, layout: HeadLayout, setup: Setup) -> Result<Self> {
        let width = checkpoint.config.d_model;
        let build = |checkpoint: &Checkpoint| {
            Ok(Graphs {
                encoder: encoder(checkpoint, setup.arithmetic)?,
                decoder: decoder(checkpoint, layout, setup.arithmetic)?,
            })
        };
        Ok(Self {
            layout,
            start_weights: stacked(&checkpoint, &[START.into()], width, 1)?,
            fixed_weights: Vectors { values: layout.fixed_weights(&checkpoint)?, width },
            biases: Biases::read(&checkpoint, layout)?,
            engine: Engine::new(checkpoint, Decoder::Parallel, setup, build)?,
        })
    }

    pub fn runner(&self) -> Result<ParallelRunner<'_>> {
        Ok(ParallelRunner {
            network: self,
            sessions: self.engine.take_sessions()?,
            embeddings: self.engine.checkpoint.embeddings()?,
            windows: Vec::new(),
        })
    }

    fn start_logits(&self, window: &Encoded) -> Vec<f32> {
        let logit = |word| dot(window.words.get(word), &self.start_weights) + self.biases.start;
        (0..window.words.count()).map(logit).collect()
    }
}

pub struct ParallelRunner<'a> {
    network: &'a ParallelNetwork,
    sessions: Sessions,
    embeddings: Matrix<'a>,
    /// In step with the rows of the sessions' batch.
    windows: Vec<Encoded>,
}

fn positions(values: impl Iterator<Item = usize>) -> Result<Tensor<i64>> {
    let values: Vec<i64> = values.map(|value| value as i64).collect();
    Ok(Tensor::from_array(([values.len()], values))?)
}

impl ParallelRunner<'_> {
    /// Runs the decoder on the branches, each given with the index of its window, and appends their
    /// logits to that window's.
    fn decode(&mut self, branches: &[(usize, &Branch)], logits: &mut [Vec<f32>]) -> Result<()> {
        let network = self.network;
        let width = self.embeddings.columns;
        let mut lengths = vec![0; self.windows.len()];
        let mut described = Vec::with_capacity(branches.len() * STEP_PARTS * width);
        let mut last_words: Vec<f32> = Vec::with_capacity(branches.len() * width);
        for &(window, branch) in branches {
            lengths[window] += 1;
            self.windows[window].describe(branch, &mut described);
            last_words.extend(self.windows[window].words.get(branch.last_word()));
        }
        self.sessions.batch.lock().lengths = lengths;
        let outputs = self.sessions.decoder.run(ort::inputs![
            BRANCHES => Tensor::from_array(([branches.len(), STEP_PARTS * width], described))?,
            BRANCH_SHAPES => positions(branches.iter().map(|(_, branch)| shape_of(branch)))?,
            LAST_WORDS => Tensor::from_array(([branches.len(), width], last_words))?,
        ])?;

        let output =
            |index: usize| outputs[index].try_extract_tensor::<f32>().map(|(_, values)| Vectors { values, width });
        // A model that lacks one of the queries is never asked for its targets.
        let states = output(0)?;
        let label_queries = output(usize::from(network.layout.fixed_labels.is_none()))?;
        let jump_queries = output(outputs.len() - 1)?;
        for (row, &(window, branch)) in branches.iter().enumerate() {
            let Encoded { words, labels } = &self.windows[window];
            let product = |target| match target {
                Target::Fixed(index) => dot(states.get(row), network.fixed_weights.get(index)),
                Target::Label(label) => dot(label_queries.get(row), labels.get(label)),
                Target::Word(word) => dot(jump_queries.get(row), words.get(word)),
            };
            logits[window].extend(network.biases.logits(branch, labels.count(), product));
        }
        Ok(())
    }
}

impl Runner for ParallelRunner<'_> {
    type Source = Source;
    type Question = Question;

    fn admit(&mut self, sources: &[Source]) -> Result<()> {
        let mut words = Vec::new();
        let mut offset = 0;
        for source in sources {
            words.extend(source.words.iter().map(|word| offset + word.start..offset + word.end));
            offset += source.pieces.len();
        }
        let embedded = self.sessions.embed(&self.embeddings, sources.iter().map(|source| &source.pieces[..]))?;
        let outputs = self.sessions.encoder.run(ort::inputs![
            EMBEDDED => embedded,
            FIRST_PIECES => positions(words.iter().map(|word| word.start))?,
            LAST_PIECES => positions(words.iter().map(|word| word.end - 1))?,
        ])?;
        self.network.engine.add_rows(&self.sessions.batch, &outputs)?;

        let width = self.embeddings.columns;
        let mut all_pieces = outputs[outputs.len() - 2].try_extract_tensor::<f32>()?.1;
        let mut all_words = outputs[outputs.len() - 1].try_extract_tensor::<f32>()?.1;
        for source in sources {
            let pieces = all_pieces.split_off(..source.pieces.len() * width).unwrap_or_default();
            let pieces = Vectors { values: pieces, width };
            let words = all_words.split_off(..source.words.len() * width).unwrap_or_default();
            let labels = source.labels.iter().flat_map(|label| label_vector(&pieces, label.clone()));
            self.windows.push(Encoded {
                words: Vectors { values: words.to_vec(), width },
                labels: Vectors { values: labels.collect(), width },
            });
        }
        Ok(())
    }

    fn step(&mut self, questions: &[&Question]) -> Result<Vec<Vec<f32>>> {
        let mut logits = vec![Vec::new(); questions.len()];
        let mut branches = Vec::new();
        for (window, question) in questions.iter().enumerate() {
            match question {
                Question::Starts => logits[window] = self.network.start_logits(&self.windows[window]),
                Question::Branches(own) => branches.extend(own.iter().map(|branch| (window, branch))),
            }
        }
        for some in branches.chunks(BRANCHES_AT_ONCE) {
            self.decode(some, &mut logits)?;
        }
        Ok(logits)
    }

    fn retain(&mut self, keep: &[bool]) {
        retain_by(&mut self.sessions.batch.lock().rows, keep);
        retain_by(&mut self.windows, keep);
    }

    fn release(self) {
        self.network.engine.give_back(self.sessions);
    }
}
