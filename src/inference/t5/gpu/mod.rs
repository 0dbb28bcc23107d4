//! T5 on a GPU. A batch's rows start together and read one piece a step. Weights and caches stay
//! on the device: a step sends the pieces and the choices, and gets back the choices' logits.

mod cuda;
mod graph;
mod vulkan;
mod webgpu;

use ort::logging::LogLevel;
use ort::memory::MemoryInfo;
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use ort::value::{DynValue, Tensor};

use super::bias::bias_index;
use super::checkpoint::Checkpoint;
use crate::base::error::{Error, Fault, Result};
use crate::inference::onnx::builder::{Compiled, Element};
use crate::inference::onnx::runtime::Runtime;
use crate::inference::onnx::session::{Graph, session_builder};
use crate::method::vocabulary::Piece;
use graph::{BIAS_INDEXES, CHOICE_PIECES, CHOICE_ROWS, IS_PADDING, KEPT_ROWS, PIECES, cache_name};

pub const MEMORY_REMEDY: &str = "free some, or use --device cpu";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Cuda,
    WebGpu,
}

/// A GPU that ONNX Runtime can use.
#[derive(Debug, Clone)]
pub struct Gpu {
    pub api: Api,
    pub name: String,
    /// It runs on the CPU, far more slowly than the CPU's own path.
    pub is_software: bool,
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Api::Cuda => "cuda",
            Api::WebGpu => "webgpu",
        }
    }

    /// The GPU, or what is missing and how to get it.
    pub fn find(self, runtime: &Runtime) -> Result<Gpu, Fault> {
        match self {
            Api::Cuda => cuda::find(runtime),
            Api::WebGpu => webgpu::find(runtime),
        }
    }

    /// False only if there is surely no such GPU. It is quicker than `find`.
    pub fn may_have_hardware(self) -> bool {
        match self {
            Api::Cuda => cuda::first_device().is_ok(),
            Api::WebGpu => vulkan::adapters().is_none_or(|adapters| adapters.iter().any(|it| !it.is_software)),
        }
    }

    fn add_to(self, builder: SessionBuilder, runtime: &Runtime) -> Result<SessionBuilder> {
        let builder = match self {
            Api::Cuda => cuda::add_to(builder)?,
            Api::WebGpu => webgpu::add_to(builder, runtime)?,
        };
        // An operator that the device lacks must be an error, not a slow detour through the CPU.
        let builder = builder.with_disable_cpu_fallback()?;
        // Errors are returned too, and running out of memory is one that we recover from.
        Ok(builder.with_log_level(LogLevel::Fatal)?)
    }

    fn memory(self, runtime: &Runtime) -> Result<MemoryInfo<'static>> {
        match self {
            Api::Cuda => cuda::memory(),
            Api::WebGpu => webgpu::memory(runtime),
        }
    }
}

/// ONNX Runtime has no error code for it, so this goes by the words of its allocator, CUDA and Dawn.
pub fn is_out_of_memory(error: &Error) -> bool {
    const SIGNS: [&str; 8] = [
        "out of memory",
        "out_of_device_memory",
        "failed to allocate",
        "alloc_failed",
        "is smaller than requested bytes",
        "exceeds the max buffer size",
        "maximum storage buffer binding size",
        "[invalid buffer",
    ];
    matches!(error, Error::Engine { message, .. } if SIGNS.iter().any(|sign| message.to_lowercase().contains(sign)))
}

/// A model that decodes a batch in step. The scheduler's tests supply a scripted one.
pub trait Lockstep {
    /// Forgets the last batch, and encodes a row for each source.
    fn start(&mut self, sources: &[Vec<Piece>]) -> Result<()>;
    /// Feeds each row one piece, and returns a logit for each choice: a row and a piece.
    fn step(&mut self, pieces: &[Piece], choices: &[(usize, Piece)]) -> Result<Vec<f32>>;
    fn keep(&mut self, rows: &[usize]) -> Result<()>;
}

pub struct Network {
    // Before the sessions, whose allocators must outlive them.
    caches: Vec<DynValue>,
    encoder: Session,
    decoder: Session,
    selector: Session,
    runtime: &'static Runtime,
    api: Option<Api>,
    reach: usize,
    steps: usize,
}

fn integers(shape: &[usize], values: impl Iterator<Item = usize>) -> Result<DynValue> {
    Ok(Tensor::from_array((shape.to_vec(), values.map(|value| value as i32).collect::<Vec<_>>()))?.into_dyn())
}

/// All outputs stay in `memory`, but for the last if `fetch_last`.
fn run(
    session: &mut Session,
    inputs: &[(&str, DynValue)],
    caches: &[DynValue],
    memory: &MemoryInfo,
    fetch_last: bool,
) -> Result<Vec<DynValue>> {
    let mut binding = session.create_binding()?;
    let host = MemoryInfo::default();
    inputs.iter().try_for_each(|(name, value)| binding.bind_input(*name, value))?;
    caches.iter().enumerate().try_for_each(|(index, cache)| binding.bind_input(cache_name(index), cache))?;
    for (index, output) in session.outputs().iter().enumerate() {
        let fetched = fetch_last && index + 1 == session.outputs().len();
        binding.bind_output_to_device(output.name(), if fetched { &host } else { memory })?;
    }
    binding.synchronize_inputs()?;
    Ok(session.run_binding(&binding)?.into_iter().map(|(_, value)| value).collect())
}

impl Network {
    /// With no `api` the CPU runs these graphs, which is how they are checked without a GPU.
    pub fn new(checkpoint: &Checkpoint, api: Option<Api>, half: bool, runtime: &'static Runtime) -> Result<Self> {
        let working = if half { Element::Half } else { Element::Float };
        let session = |graph: Compiled| {
            let builder = session_builder(runtime)?;
            let builder = if let Some(api) = api { api.add_to(builder, runtime)? } else { builder };
            Graph::new(graph)?.session(builder).map_err(|error| match is_out_of_memory(&error) {
                true => Error::invalid("GPU", "its memory does not hold the model", MEMORY_REMEDY),
                false => error,
            })
        };
        Ok(Self {
            caches: Vec::new(),
            encoder: session(graph::encoder(checkpoint, working)?)?,
            decoder: session(graph::decoder(checkpoint, working)?)?,
            selector: session(graph::selector(working))?,
            reach: checkpoint.config.relative_attention_max_distance,
            runtime,
            api,
            steps: 0,
        })
    }

    fn memory(&self) -> Result<MemoryInfo<'static>> {
        self.api.map_or_else(|| Ok(MemoryInfo::default()), |api| api.memory(self.runtime))
    }
}

impl Lockstep for Network {
    fn start(&mut self, sources: &[Vec<Piece>]) -> Result<()> {
        self.caches.clear();
        self.steps = 0;
        let rows = sources.len();
        let longest = sources.iter().map(Vec::len).max().unwrap_or(0);
        let reach = self.reach;
        let padded = sources.iter().flat_map(|source| (0..longest).map(|position| source.get(position)));
        let distances = (0..longest).flat_map(|query| (0..longest).map(move |key| bias_index(query, key, reach)));
        let inputs = [
            (PIECES, integers(&[rows, longest], padded.clone().map(|piece| piece.map_or(0, |&it| it as usize)))?),
            (IS_PADDING, integers(&[rows, 1, 1, longest], padded.map(|piece| piece.is_none().into()))?),
            (BIAS_INDEXES, integers(&[longest, longest], distances)?),
        ];
        let memory = self.memory()?;
        self.caches = run(&mut self.encoder, &inputs, &[], &memory, false)?;
        Ok(())
    }

    fn step(&mut self, pieces: &[Piece], choices: &[(usize, Piece)]) -> Result<Vec<f32>> {
        // No tensor may be empty.
        let asked = if choices.is_empty() { &[(0, 0)] } else { choices };
        let hidden = 2 * self.reach + 1;
        let seen = (0..=self.steps).map(|key| bias_index(self.steps, key, self.reach));
        let inputs = [
            (PIECES, integers(&[pieces.len()], pieces.iter().map(|&piece| piece as usize))?),
            (BIAS_INDEXES, integers(&[1, self.steps + 2], [hidden].into_iter().chain(seen))?),
            (CHOICE_ROWS, integers(&[asked.len()], asked.iter().map(|&(row, _)| row))?),
            (CHOICE_PIECES, integers(&[asked.len()], asked.iter().map(|&(_, piece)| piece as usize))?),
        ];
        let memory = self.memory()?;
        let mut grown = run(&mut self.decoder, &inputs, &self.caches, &memory, true)?;
        let logits = grown.pop().expect("the decoder has outputs");
        self.caches.splice(self.caches.len() - grown.len().., grown);
        self.steps += 1;
        Ok(logits.try_extract_tensor::<f32>()?.1[..choices.len()].to_vec())
    }

    fn keep(&mut self, rows: &[usize]) -> Result<()> {
        let inputs = [(KEPT_ROWS, integers(&[rows.len()], rows.iter().copied())?)];
        let memory = self.memory()?;
        for cache in &mut self.caches {
            *cache = run(&mut self.selector, &inputs, std::slice::from_ref(cache), &memory, false)?.remove(0);
        }
        Ok(())
    }
}
