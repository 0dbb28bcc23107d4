//! Makes the models of one process take turns on WebGPU.
//!
//! ONNX Runtime's plug-in records all sessions' commands in one place, with no lock, and crashes if
//! two threads use it at once (<https://github.com/microsoft/onnxruntime/issues/32561>).

use std::sync::{Mutex, PoisonError};

use super::api::Api;
use super::target::{Engine, Lockstep};
use crate::base::error::Result;

/// A network that is created, run and dropped only while no other thread uses WebGPU.
pub struct TakingTurns<N> {
    /// `None` only once it is dropped.
    network: Option<N>,
    api: Option<Api>,
}

fn in_turn<T>(api: Option<Api>, work: impl FnOnce() -> T) -> T {
    static WEBGPU: Mutex<()> = Mutex::new(());
    let _turn = (api == Some(Api::WebGpu)).then(|| WEBGPU.lock().unwrap_or_else(PoisonError::into_inner));
    work()
}

impl<N> TakingTurns<N> {
    pub fn new(engine: Engine, create: impl FnOnce() -> Result<N>) -> Result<Self> {
        Ok(Self { network: Some(in_turn(engine.api, create)?), api: engine.api })
    }

    fn with_network<T>(&mut self, work: impl FnOnce(&mut N) -> T) -> T {
        let network = self.network.as_mut().expect("the network is there until it is dropped");
        in_turn(self.api, || work(network))
    }
}

impl<N: Lockstep> Lockstep for TakingTurns<N> {
    type Source = N::Source;
    type Question = N::Question;

    fn start(&mut self, sources: &[Self::Source]) -> Result<()> {
        self.with_network(|network| network.start(sources))
    }

    fn step(&mut self, questions: &[Option<&Self::Question>]) -> Result<Vec<Option<Vec<f32>>>> {
        self.with_network(|network| network.step(questions))
    }

    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        self.with_network(|network| network.keep(windows))
    }
}

impl<N> Drop for TakingTurns<N> {
    fn drop(&mut self) {
        in_turn(self.api, || self.network = None);
    }
}
