//! One worker thread's windows, which may join and leave at any step. In every tensor they lie end to end.

use ort::session::{Session, SessionOutputs};
use ort::value::DynValue;

use super::graph::heads::{LAST_POSITIONS, MEMBER_BOUNDARIES, MEMBERS, extents_name};
use super::kernels::key_values::{KeyValues, remember};
use super::operators::attention::{SharedCaches, WindowCaches};
use super::{Arithmetic, CpuBackend, Sessions};
use crate::base::error::Result;
use crate::inference::batch::{Batch, Products, Query, StepLimits, keep_only};
use crate::inference::graph::{
    CASES, CHOICE_PIECES, CHOICE_ROWS, FIRST_PIECES, Kept, LAST_PIECES, PIECES, POSITIONS, QUERY_KINDS, QUERY_WORDS,
    Shape,
};
use crate::inference::onnx::session::{floats, list, unknown_input};
use crate::method::letter_case::parted;
use crate::method::passage::Source;
use crate::method::vocabulary::Piece;

/// Bounds the memory of a step. More would not make the matrix multiplications faster.
const QUERIES_AT_ONCE: usize = 256;

pub struct CpuBatch<'a> {
    backend: &'a CpuBackend,
    /// `None` only once the batch is dropped.
    sessions: Option<Sessions>,
    /// Each window's vectors, by `Kept`.
    kept: Vec<[Vec<f32>; 2]>,
}

/// Runs a graph on the inputs that it declares.
fn run<'s>(session: &'s mut Session, input: impl Fn(&str) -> Result<DynValue>) -> Result<SessionOutputs<'s>> {
    let inputs = session.inputs().iter().map(|it| Ok((it.name().to_owned(), input(it.name())?)));
    let inputs: Vec<(String, DynValue)> = inputs.collect::<Result<_>>()?;
    Ok(session.run(inputs)?)
}

/// Where each item begins if they lie end to end, and then where the last ends.
fn boundaries(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut boundaries = vec![0];
    lengths.for_each(|length| boundaries.push(boundaries[boundaries.len() - 1] + length));
    boundaries
}

pub(super) fn run_encoder<'s>(
    encoder: &'s mut Session,
    caches: &SharedCaches,
    sources: &[Source],
) -> Result<SessionOutputs<'s>> {
    let lengths = || sources.iter().map(|source| source.pieces.len());
    caches.lock().lengths = lengths().collect();
    let starts = boundaries(lengths());
    let places = |kind: Kept| {
        let sources = sources.iter().zip(&starts);
        sources.flat_map(move |(source, at)| kind.of(source).iter().map(move |it| at + it.start..at + it.end))
    };
    let pieces = || sources.iter().flat_map(|source| &source.pieces).map(|&piece| parted(piece));
    run(encoder, |name| match name {
        PIECES => list(pieces().map(|(piece, _)| piece)),
        CASES => list(pieces().map(|(_, case)| case)),
        POSITIONS => list(lengths().flat_map(|length| 0..length)),
        FIRST_PIECES => list(places(Kept::Words).map(|word| word.start)),
        LAST_PIECES => list(places(Kept::Words).map(|word| word.end - 1)),
        MEMBERS => list(places(Kept::Labels).flatten()),
        MEMBER_BOUNDARIES => list(boundaries(places(Kept::Labels).map(|label| label.len())).into_iter()),
        _ => unknown_input(name),
    })
}

/// Cuts an output into each window's rows.
fn by_window(output: &DynValue, rows: impl Iterator<Item = usize>) -> Result<Vec<&[f32]>> {
    let (shape, mut values) = output.try_extract_tensor::<f32>()?;
    Ok(rows.map(|rows| values.split_off(..rows * shape[1] as usize).unwrap_or_default()).collect())
}

fn opened(sessions: &mut Option<Sessions>) -> &mut Sessions {
    sessions.as_mut().expect("the sessions are there until the batch is dropped")
}

impl<'a> CpuBatch<'a> {
    pub(super) fn new(backend: &'a CpuBackend, sessions: Sessions) -> Self {
        Self { backend, sessions: Some(sessions), kept: Vec::new() }
    }

    /// `lengths` has each window's number of rows.
    fn decode(
        sessions: &mut Option<Sessions>,
        lengths: Vec<usize>,
        input: impl Fn(&str) -> Result<DynValue>,
    ) -> Result<Vec<f32>> {
        let Sessions { decoder, caches, .. } = opened(sessions);
        caches.lock().lengths = lengths;
        let decoder = decoder.as_mut().expect("only a head that takes steps asks for one");
        Ok(run(decoder, input)?[0].try_extract_tensor::<f32>()?.1.to_vec())
    }
}

impl Batch for CpuBatch<'_> {
    fn limits(&self) -> StepLimits {
        StepLimits { pieces_of_a_window: usize::MAX, queries: QUERIES_AT_ONCE }
    }

    fn encode(&mut self, sources: &[Source]) -> Result<Vec<Vec<f32>>> {
        let Sessions { encoder, caches, .. } = opened(&mut self.sessions);
        let outputs = run_encoder(encoder, caches, sources)?;
        let lengths = || sources.iter().map(|source| source.pieces.len());

        // The first outputs are the source's keys and values.
        let Shape { decoder_layers: layers, attention_heads, head_width, .. } = self.backend.shape;
        let is_exact = self.backend.arithmetic == Arithmetic::Fp32;
        let empty = vec![KeyValues::new(attention_heads, head_width, is_exact); layers];
        let mut windows = vec![WindowCaches { source: empty.clone(), target: empty }; sources.len()];
        for layer in 0..layers {
            for ((window, rows), length) in
                windows.iter_mut().zip(by_window(&outputs[layer], lengths())?).zip(lengths())
            {
                remember(&mut window.source[layer], rows, rows.len() / length);
            }
        }
        caches.lock().windows.extend(windows);

        let owned = |output: Option<&DynValue>, kind: Kept| -> Result<Vec<Vec<f32>>> {
            let Some(output) = output else { return Ok(vec![Vec::new(); sources.len()]) };
            Ok(by_window(output, sources.iter().map(|it| kind.of(it).len()))?.into_iter().map(Vec::from).collect())
        };
        let [words, labels] = Kept::ALL.map(|kind| owned(outputs.get(kind.name()), kind));
        self.kept.extend(words?.into_iter().zip(labels?).map(<[_; 2]>::from));
        owned((outputs.len() > layers).then(|| &outputs[outputs.len() - 1]), Kept::Words)
    }

    fn read(&mut self, pieces: &[&[Piece]], choices: &[(usize, Piece)]) -> Result<Vec<f32>> {
        let lengths = || pieces.iter().map(|pieces| pieces.len());
        Self::decode(&mut self.sessions, lengths().collect(), |name| match name {
            PIECES => list(pieces.iter().copied().flatten().map(|&piece| piece as usize)),
            LAST_POSITIONS => list(boundaries(lengths())[1..].iter().map(|end| end.saturating_sub(1))),
            CHOICE_ROWS => list(choices.iter().map(|&(window, _)| window)),
            CHOICE_PIECES => list(choices.iter().map(|&(_, piece)| piece as usize)),
            _ => unknown_input(name),
        })
    }

    fn answer(&mut self, queries: &[Query]) -> Result<Products> {
        let width = self.backend.shape.width;
        let mut lengths = vec![0; self.kept.len()];
        queries.iter().for_each(|query| lengths[query.window] += 1);
        // Only the windows that are asked about send their vectors.
        let sent = |kind: Kept| {
            self.kept
                .iter()
                .zip(&lengths)
                .map(move |(kept, &asked)| if asked > 0 { &kept[kind as usize][..] } else { &[] })
        };
        let starts = Kept::ALL.map(|kind| boundaries(sent(kind).map(|vectors| vectors.len() / width)));
        let first_word = |query: &Query| starts[Kept::Words as usize][query.window];
        let values = Self::decode(&mut self.sessions, lengths.clone(), |name| {
            for (kind, starts) in Kept::ALL.into_iter().zip(&starts) {
                if name == kind.name() {
                    return floats(&[starts[lengths.len()], width], Vec::from_iter(sent(kind)).concat());
                } else if name == extents_name(kind) {
                    return list(queries.iter().flat_map(|query| [starts[query.window], starts[query.window + 1]]));
                }
            }
            match name {
                QUERY_WORDS => list(queries.iter().map(|query| first_word(query) + query.word)),
                QUERY_KINDS => list(queries.iter().map(|query| query.kind)),
                MEMBERS => list(queries.iter().flat_map(|query| query.words().map(|word| first_word(query) + word))),
                MEMBER_BOUNDARIES => {
                    list(boundaries(queries.iter().flat_map(|it| it.parts.map(<[_]>::len))).into_iter())
                }
                _ => unknown_input(name),
            }
        })?;
        Ok(Products { values, label_columns: sent(Kept::Labels).map(|it| it.len() / width).max().unwrap_or(0) })
    }

    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        keep_only(&mut opened(&mut self.sessions).caches.lock().windows, windows);
        keep_only(&mut self.kept, windows);
        Ok(())
    }
}

impl Drop for CpuBatch<'_> {
    fn drop(&mut self) {
        self.sessions.take().into_iter().for_each(|sessions| self.backend.give_back(sessions));
    }
}
