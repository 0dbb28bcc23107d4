//! What both decoders need on a GPU: sessions, and runs whose caches stay on the device.

use ort::memory::{Allocator, MemoryInfo};
use ort::session::{IoBinding, Session};
use ort::value::{DynValue, Tensor};

use super::api::{Api, MEMORY_REMEDY, is_out_of_memory};
use super::graph::{ALIGNMENT, BIAS_INDEXES, Dialect, IS_PADDING, PIECES, cache_name};
use crate::base::error::{Error, Result};
use crate::inference::encoders::t5::bias::bias_index;
use crate::inference::onnx::builder::{Compiled, Element};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, session_builder};
use crate::method::vocabulary::Piece;

/// A model whose windows start together, and take their steps together.
pub trait Lockstep {
    type Source;
    type Question;

    /// Forgets the last batch, and encodes a window for each source.
    fn start(&mut self, sources: &[Self::Source]) -> Result<()>;
    /// Takes each window's question, or `None` if the window is finished, and returns the logits of
    /// its choices. A window that gets `None` needs more steps, with the same question.
    fn step(&mut self, questions: &[Option<&Self::Question>]) -> Result<Vec<Option<Vec<f32>>>>;
    /// Drops all other windows.
    fn keep(&mut self, windows: &[usize]) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Engine {
    /// With `None` the CPU runs the GPU's graphs, which is how they are checked without a GPU.
    pub api: Option<Api>,
    pub is_fp16: bool,
    pub runtime: &'static Runtime,
}

type Inputs<'a> = [(&'a str, DynValue)];

impl Engine {
    pub(super) fn dialect(self) -> Dialect {
        Dialect {
            working: if self.is_fp16 { Element::Half } else { Element::Float },
            // The WebGPU plug-in's fused attention (0.4) is wrong from 32 queries on, at least on Mesa's software adapter.
            fuses_attention: self.api != Some(Api::WebGpu),
        }
    }

    pub(super) fn session(self, graph: Compiled) -> Result<Session> {
        let builder = session_builder(self.runtime)?;
        let builder = if let Some(api) = self.api { api.add_to(builder, self.is_fp16, self.runtime)? } else { builder };
        Graph::new(graph)?.session(builder).map_err(|error| match is_out_of_memory(&error) {
            true => Error::invalid("GPU", "its memory does not hold the model", MEMORY_REMEDY),
            false => error,
        })
    }

    /// All outputs stay on the device.
    pub(super) fn run(self, session: &mut Session, inputs: &Inputs, caches: &[DynValue]) -> Result<Vec<DynValue>> {
        let binding = self.bind(session, inputs, caches, session.outputs().len())?;
        outputs(session, &binding)
    }

    /// The last output is copied to the host, and the others stay on the device.
    pub(super) fn run_and_fetch(
        self,
        session: &mut Session,
        inputs: &Inputs,
        caches: &[DynValue],
    ) -> Result<(Vec<DynValue>, Vec<f32>)> {
        let binding = self.bind(session, inputs, caches, session.outputs().len() - 1)?;
        split_off_fetched(outputs(session, &binding)?)
    }

    /// The last output is copied to the host. The others are the last of `caches`, which are changed in place.
    pub(super) fn run_in_place(
        self,
        session: &mut Session,
        inputs: &Inputs,
        caches: &mut [DynValue],
    ) -> Result<Vec<f32>> {
        let changed = session.outputs().len() - 1;
        let mut binding = self.bind(session, inputs, caches, changed)?;
        let first_changed = caches.len() - changed;
        for (output, cache) in session.outputs().iter().zip(&mut caches[first_changed..]) {
            binding.bind_output(output.name(), cache.view_mut())?;
        }
        Ok(split_off_fetched(outputs(session, &binding)?)?.1)
    }

    /// The first `kept` outputs stay on the device.
    fn bind(self, session: &Session, inputs: &Inputs, caches: &[DynValue], kept: usize) -> Result<IoBinding> {
        let host = MemoryInfo::default();
        let device = self.api.map_or_else(|| Ok(MemoryInfo::default()), |api| api.memory(self.runtime))?;
        let mut binding = session.create_binding()?;
        inputs.iter().try_for_each(|(name, value)| binding.bind_input(*name, value))?;
        caches.iter().enumerate().try_for_each(|(index, cache)| binding.bind_input(cache_name(index), cache))?;
        for (index, output) in session.outputs().iter().enumerate() {
            binding.bind_output_to_device(output.name(), if index < kept { &device } else { &host })?;
        }
        binding.synchronize_inputs()?;
        Ok(binding)
    }

    /// Makes sure that the session's arena has a free block of this size. Left to itself, CUDA's arena adds a block for
    /// each new shape, never joins them, and so only grows.
    pub(super) fn reserve(self, session: &Session, bytes: usize) -> Result<()> {
        let Some(api @ Api::Cuda(_)) = self.api.filter(|_| bytes > 0) else { return Ok(()) };
        Tensor::<u8>::new(&Allocator::new(session, api.memory(self.runtime)?)?, [bytes])?;
        Ok(())
    }
}

fn outputs(session: &mut Session, binding: &IoBinding) -> Result<Vec<DynValue>> {
    Ok(session.run_binding(binding)?.into_iter().map(|(_, value)| value).collect())
}

fn split_off_fetched(mut outputs: Vec<DynValue>) -> Result<(Vec<DynValue>, Vec<f32>)> {
    let fetched = outputs.remove(outputs.len() - 1).try_extract_tensor::<f32>()?.1.to_vec();
    Ok((outputs, fetched))
}

pub fn zeros(count: usize) -> Result<DynValue> {
    integers(&[count], std::iter::repeat_n(0, count))
}

pub fn padded_length(pieces: usize) -> usize {
    pieces.next_multiple_of(ALIGNMENT)
}

pub fn integers(shape: &[usize], values: impl Iterator<Item = usize>) -> Result<DynValue> {
    Ok(Tensor::from_array((shape.to_vec(), values.map(|value| value as i32).collect::<Vec<_>>()))?.into_dyn())
}

pub fn floats(shape: &[usize], values: Vec<f32>) -> Result<DynValue> {
    Ok(Tensor::from_array((shape.to_vec(), values))?.into_dyn())
}

/// The inputs of T5's encoder. `reach` is that of its position bias.
pub fn padded_sources(sources: &[&[Piece]], reach: usize) -> Result<Vec<(&'static str, DynValue)>> {
    let rows = sources.len();
    let longest = padded_length(sources.iter().map(|source| source.len()).max().unwrap_or(0));
    let padded = sources.iter().flat_map(|source| (0..longest).map(|position| source.get(position)));
    let distances = (0..longest).flat_map(|query| (0..longest).map(move |key| bias_index(query, key, reach)));
    Ok(vec![
        (PIECES, integers(&[rows, longest], padded.clone().map(|piece| piece.map_or(0, |&it| it as usize)))?),
        (IS_PADDING, integers(&[rows, 1, 1, longest], padded.map(|piece| piece.is_none().into()))?),
        (BIAS_INDEXES, integers(&[longest, longest], distances)?),
    ])
}
