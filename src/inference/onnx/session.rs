//! A graph with its constants as tensors, from which sessions are made.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};

use ort::session::Session;
use ort::session::builder::{GraphOptimizationLevel, PrepackedWeights, SessionBuilder};
use ort::value::{DynValue, PrimitiveTensorElementType, Tensor};

use super::builder::{Compiled, Constant, Element};
use super::runtime::Runtime;
use crate::base::error::{Error, Result};

impl<R> From<ort::Error<R>> for Error {
    fn from(error: ort::Error<R>) -> Self {
        Error::engine("ONNX Runtime", error)
    }
}

pub fn integers(shape: &[usize], values: impl Iterator<Item = usize>) -> Result<DynValue> {
    Ok(Tensor::from_array((shape.to_vec(), Vec::from_iter(values.map(|value| value as i32))))?.into_dyn())
}

/// With one axis.
pub fn list(values: impl Iterator<Item = usize>) -> Result<DynValue> {
    let values = Vec::from_iter(values);
    integers(&[values.len()], values.into_iter())
}

pub fn floats(shape: &[usize], values: Vec<f32>) -> Result<DynValue> {
    Ok(Tensor::from_array((shape.to_vec(), values))?.into_dyn())
}

/// For a graph that declares an input which its backend does not fill.
pub fn unknown_input(name: &str) -> Result<DynValue> {
    Err(Error::engine("ONNX Runtime", format!("nothing fills the input {name}")))
}

pub struct Graph {
    bytes: Vec<u8>,
    constants: Vec<(String, Arc<DynValue>)>,
    packed: PrepackedWeights,
}

fn tensor(constant: &Constant) -> Result<DynValue> {
    fn of<T: PrimitiveTensorElementType + Debug + Clone + 'static, const N: usize>(
        constant: &Constant,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<DynValue> {
        let values: Vec<T> = constant.data.as_chunks().0.iter().map(|&bytes| decode(bytes)).collect();
        Ok(Tensor::from_array((constant.shape.clone(), values))?.into_dyn())
    }
    match constant.element() {
        Element::Float => of(constant, f32::from_ne_bytes),
        Element::Half => of(constant, half::f16::from_ne_bytes),
        Element::Uint8 => of(constant, u8::from_ne_bytes),
        Element::Int8 => of(constant, i8::from_ne_bytes),
        Element::Int32 => of(constant, i32::from_ne_bytes),
        Element::Int64 => of(constant, i64::from_ne_bytes),
    }
}

/// One thread, no graph optimisation and no memory planning: the graphs are tuned already, and their shapes
/// change with every run.
pub fn session_builder(runtime: &Runtime) -> Result<SessionBuilder> {
    Ok(Session::builder(&runtime.environment)?
        .with_intra_threads(1)?
        .with_optimization_level(GraphOptimizationLevel::Disable)?
        .with_memory_pattern(false)?)
}

impl Graph {
    pub fn new(Compiled { graph, constants }: Compiled) -> Result<Self> {
        let constants = constants.into_iter().map(|constant| Ok((constant.name.clone(), Arc::new(tensor(&constant)?))));
        Ok(Self { bytes: graph, constants: constants.collect::<Result<_>>()?, packed: PrepackedWeights::new() })
    }

    /// All sessions made in this way share one copy of the weights.
    pub fn shared_session(&self, builder: SessionBuilder) -> Result<Session> {
        let mut builder = builder.with_prepacked_weights(&self.packed)?;
        for (name, value) in &self.constants {
            builder = builder.with_initializer(name, value.clone())?;
        }
        self.session(builder)
    }

    pub fn session(&self, mut builder: SessionBuilder) -> Result<Session> {
        for (name, value) in &self.constants {
            builder = builder.with_external_initializer(name, value.clone())?;
        }
        // ONNX Runtime adds our operators' domain to a global table, and fails if two threads do.
        static CREATING: Mutex<()> = Mutex::new(());
        let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(builder.commit_from_memory(&self.bytes)?)
    }
}
