//! The windows on a GPU, each in a row of tensors that are padded to the longest.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::MutexGuard;

use ort::value::{DynValue, Tensor};

use super::footprint::{FIRST_ROOM, Footprint};
use super::graph::heads::{KEPT_PLACES, KEPT_ROWS, LABEL_WEIGHTS, PART_WEIGHTS, PART_WORDS, TARGET_ROOM};
use super::graph::{BIAS_INDEXES, IS_PADDING, QUERY_SLOTS, SLOT_QUERIES, SLOTS, WRITTEN_PLACES, padded_length};
use super::sessions::{Pass, Sessions};
use crate::base::error::Result;
use crate::inference::batch::{Batch, Products, QUERY_PARTS, Query, StepLimits, keep_only};
use crate::inference::graph::bias::bias_index;
use crate::inference::graph::{
    CASES, CHOICE_PIECES, CHOICE_ROWS, FIRST_PIECES, LAST_PIECES, PIECES, POSITIONS, QUERY_KINDS, QUERY_WORDS,
};
use crate::inference::onnx::session::{floats, integers, list, unknown_input};
use crate::method::letter_case::parted;
use crate::method::passage::Source;
use crate::method::vocabulary::Piece;

/// The sizes to which the caches are padded.
#[derive(Clone, Copy, Default)]
struct Padding {
    rows: usize,
    pieces: usize,
    words: usize,
    labels: usize,
}

pub struct GpuBatch<'a> {
    sessions: MutexGuard<'a, Sessions>,
    footprint: Footprint,
    reach: usize,
    padding: Padding,
    /// Each window's row in the caches.
    rows: Vec<usize>,
    /// How many positions of the target's caches are written, and how many they have.
    steps: usize,
    room: usize,
}

impl Padding {
    fn of(sources: &[Source]) -> Self {
        let most = |size: fn(&Source) -> usize| sources.iter().map(size).max().unwrap_or(0);
        Self {
            rows: sources.len(),
            pieces: padded_length(most(|source| source.pieces.len())),
            words: most(|source| source.words.len()),
            labels: most(|source| source.labels.len()),
        }
    }

    fn label_weights(self, sources: &[Source]) -> Result<DynValue> {
        let mut weights = vec![0.0; self.rows * self.labels * self.pieces];
        for (source, weights) in sources.iter().zip(weights.chunks_mut(self.labels * self.pieces)) {
            for (label, weights) in source.labels.iter().zip(weights.chunks_mut(self.pieces)) {
                weights[label.clone()].fill((label.len() as f32).recip());
            }
        }
        floats(&[self.rows, self.labels, self.pieces], weights)
    }
}

/// For each query, each part's weight for each of that query's `words`.
fn part_weights(queries: &[Query], words: &[Vec<usize>], columns: usize) -> Result<DynValue> {
    let mut weights = vec![0.0; queries.len() * QUERY_PARTS * columns];
    let parts = queries.iter().zip(words).flat_map(|(query, words)| query.parts.map(|part| (part, words)));
    for ((part, words), weights) in parts.zip(weights.chunks_mut(columns)) {
        part.iter().for_each(|word| weights[words.partition_point(|it| it < word)] = (part.len() as f32).recip());
    }
    floats(&[queries.len(), QUERY_PARTS, columns], weights)
}

impl<'a> GpuBatch<'a> {
    pub fn new(sessions: MutexGuard<'a, Sessions>, footprint: Footprint, reach: usize) -> Self {
        Self { sessions, footprint, reach, padding: Padding::default(), rows: Vec::new(), steps: 0, room: FIRST_ROOM }
    }

    /// Moves the windows' caches into rows of their own, with this much room for the target.
    fn select(&mut self, room: usize) -> Result<()> {
        let (rows, old_room) = (&self.rows, self.room);
        let places = || rows.iter().flat_map(|row| (0..room).map(move |position| row * old_room + position % old_room));
        self.sessions.run(Pass::Selector, |name| match name {
            KEPT_ROWS => list(rows.iter().copied()),
            KEPT_PLACES => integers(&[rows.len(), room], places()),
            _ => unknown_input(name),
        })?;
        self.rows = Vec::from_iter(0..rows.len());
        self.room = room;
        Ok(())
    }
}

impl Batch for GpuBatch<'_> {
    fn limits(&self) -> StepLimits {
        StepLimits { pieces_of_a_window: 1, queries: usize::MAX }
    }

    fn encode(&mut self, sources: &[Source]) -> Result<Vec<Vec<f32>>> {
        let padding @ Padding { rows, pieces, words, .. } = Padding::of(sources);
        (self.padding, self.rows, self.steps, self.room) = (padding, Vec::from_iter(0..rows), 0, FIRST_ROOM);
        let (reach, longest) = (self.reach, sources.iter().map(|source| source.pieces.len()).max().unwrap_or(1));
        let padded = || sources.iter().flat_map(|source| (0..pieces).map(|position| source.pieces.get(position)));
        let distances = || (0..pieces).flat_map(|query| (0..pieces).map(move |key| bias_index(query, key, reach)));
        let word_places = || {
            let place = |row: usize, word| {
                sources[row]
                    .words
                    .get(word)
                    .map(|it: &Range<usize>| (row * pieces + it.start, row * pieces + it.end - 1))
            };
            (0..rows * words).map(move |index| place(index / words, index % words).unwrap_or_default())
        };
        self.sessions.begin(self.footprint.reservation(rows, pieces))?;
        let scores = self.sessions.run(Pass::Encoder, |name| match name {
            PIECES => integers(&[rows, pieces], padded().map(|piece| piece.map_or(0, |&it| parted(it).0))),
            CASES => integers(&[rows, pieces], padded().map(|piece| piece.map_or(0, |&it| parted(it).1))),
            POSITIONS => list((0..pieces).map(|position| position.min(longest - 1))),
            IS_PADDING => integers(&[rows, 1, 1, pieces], padded().map(|piece| piece.is_none().into())),
            BIAS_INDEXES => integers(&[pieces, pieces], distances()),
            FIRST_PIECES => integers(&[rows, words], word_places().map(|(first, _)| first)),
            LAST_PIECES => integers(&[rows, words], word_places().map(|(_, last)| last)),
            LABEL_WEIGHTS => padding.label_weights(sources),
            TARGET_ROOM => list(repeat_n(0, FIRST_ROOM)),
            _ => unknown_input(name),
        })?;
        let per_word = scores.len().checked_div(rows * words).unwrap_or(0);
        let of_row = |(row, source): (usize, &Source)| {
            scores[row * words * per_word..][..source.words.len() * per_word].to_vec()
        };
        Ok(sources.iter().enumerate().map(of_row).collect())
    }

    fn read(&mut self, pieces: &[&[Piece]], choices: &[(usize, Piece)]) -> Result<Vec<f32>> {
        if self.steps == self.room {
            self.select(2 * self.room)?;
        }
        let Self { steps, room, reach, .. } = *self;
        let rows = pieces.len();
        let bias = |key| if key <= steps { bias_index(steps, key, reach) } else { 2 * reach + 1 };
        let places = || Vec::from_iter((0..rows as i64).flat_map(|row| [row, steps as i64]));
        self.steps += 1;
        self.sessions.run(Pass::Decoder, |name| match name {
            PIECES => integers(&[rows, 1], pieces.iter().map(|own| own.first().map_or(0, |&piece| piece as usize))),
            BIAS_INDEXES => integers(&[1, room], (0..room).map(bias)),
            WRITTEN_PLACES => Ok(Tensor::from_array(([rows, 1, 2], places()))?.into_dyn()),
            CHOICE_ROWS => list(choices.iter().map(|&(window, _)| window)),
            CHOICE_PIECES => list(choices.iter().map(|&(_, piece)| piece as usize)),
            _ => unknown_input(name),
        })
    }

    fn answer(&mut self, queries: &[Query]) -> Result<Products> {
        let (rows, padding) = (&self.rows, self.padding);
        let place = |query: &Query, word: usize| rows[query.window] * padding.words + word;
        let distinct_words = |query: &Query| {
            let mut words = Vec::from_iter(query.words());
            words.sort_unstable();
            words.dedup();
            words
        };
        let words = Vec::from_iter(queries.iter().map(distinct_words));
        let columns = words.iter().map(Vec::len).max().unwrap_or(0);
        let padded_words = || {
            let of_query = |index: usize| {
                place(&queries[index / columns], *words[index / columns].get(index % columns).unwrap_or(&0))
            };
            (0..queries.len() * columns).map(of_query)
        };

        let by_window = || queries.chunk_by(|left, right| left.window == right.window);
        let slots = padded_length(by_window().map(<[_]>::len).max().unwrap_or(0));
        let query_slots = || by_window().flat_map(|own| (rows[own[0].window] * slots..).take(own.len()));
        let mut slot_queries = vec![0; padding.rows * slots];
        query_slots().enumerate().for_each(|(query, slot)| slot_queries[slot] = query);

        let values = self.sessions.run(Pass::Decoder, |name| match name {
            PART_WORDS => integers(&[queries.len(), columns], padded_words()),
            PART_WEIGHTS => part_weights(queries, &words, columns),
            QUERY_WORDS => list(queries.iter().map(|query| place(query, query.word))),
            QUERY_KINDS => list(queries.iter().map(|query| query.kind)),
            SLOT_QUERIES => integers(&[padding.rows, slots], slot_queries.iter().copied()),
            QUERY_SLOTS => list(query_slots()),
            SLOTS => list(repeat_n(0, slots)),
            _ => unknown_input(name),
        })?;
        Ok(Products { values, label_columns: padding.labels })
    }

    /// Without a target the caches stay as they are, since a finished window costs a step only its unused slots.
    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        keep_only(&mut self.rows, windows);
        if self.sessions.has_selector() && !windows.is_empty() { self.select(self.room) } else { Ok(()) }
    }
}
