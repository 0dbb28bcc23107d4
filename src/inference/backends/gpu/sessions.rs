//! A model's sessions on a GPU, and the caches: the tensors that stay there between runs.

use std::collections::HashMap;

use ort::memory::MemoryInfo;
use ort::session::Session;
use ort::value::DynValue;

use super::api::is_out_of_memory;
use super::footprint::Reservation;
use super::graph::Built;
use super::target::Target;
use crate::base::error::Result;

/// In the order of the graphs. Only a model with a target has a selector.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    Encoder,
    Decoder,
    Selector,
}

pub struct Sessions {
    target: Target,
    graphs: Vec<Built>,
    /// Empty after memory has run out.
    sessions: Vec<Session>,
    caches: HashMap<String, DynValue>,
}

impl Sessions {
    pub fn new(graphs: Vec<Built>, target: Target) -> Result<Self> {
        let mut sessions = Self { target, graphs, sessions: Vec::new(), caches: HashMap::new() };
        sessions.in_turn(|_| Ok(()))?;
        Ok(sessions)
    }

    pub fn has_selector(&self) -> bool {
        self.graphs.len() > Pass::Selector as usize
    }

    /// The caches go first, since the sessions' allocators must outlive them.
    fn close(&mut self) {
        self.caches.clear();
        self.sessions.clear();
    }

    /// A session keeps all the memory that it has ever had. So when that runs out they are closed, and the next, smaller
    /// batch gets new ones.
    fn in_turn<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let target = self.target;
        target.in_turn(|| {
            if self.sessions.is_empty() {
                self.sessions = self.graphs.iter().map(|built| target.session(&built.graph)).collect::<Result<_>>()?;
            }
            let outcome = work(self);
            if outcome.as_ref().is_err_and(is_out_of_memory) {
                self.close();
            }
            outcome
        })
    }

    /// Forgets the last batch, and makes room for the next.
    pub fn begin(&mut self, Reservation { encoder, selector }: Reservation) -> Result<()> {
        self.in_turn(|Self { target, sessions, caches, .. }| {
            caches.clear();
            sessions.iter().zip([encoder, 0, selector]).try_for_each(|(session, bytes)| target.reserve(session, bytes))
        })
    }

    /// `input` gives the inputs that are no caches. Returns the output that is none, if there is one. The decoder
    /// changes its caches in place.
    pub fn run(&mut self, pass: Pass, input: impl Fn(&str) -> Result<DynValue>) -> Result<Vec<f32>> {
        self.in_turn(|Self { target, graphs, sessions, caches }| {
            let (session, written) = (&mut sessions[pass as usize], &graphs[pass as usize].caches);
            let mut binding = session.create_binding()?;
            for name in session.inputs().iter().map(|it| it.name()) {
                match caches.get(name) {
                    Some(cache) => binding.bind_input(name, cache)?,
                    None => binding.bind_input(name, &input(name)?)?,
                }
            }
            let (host, device) = (MemoryInfo::default(), target.memory()?);
            for (index, name) in session.outputs().iter().map(|it| it.name()).enumerate() {
                match written.get(index).and_then(|cache| caches.get_mut(cache)).filter(|_| pass == Pass::Decoder) {
                    Some(cache) => binding.bind_output(name, cache.view_mut())?,
                    None => binding.bind_output_to_device(name, if index < written.len() { &device } else { &host })?,
                }
            }
            binding.synchronize_inputs()?;
            let mut outputs = Vec::from_iter(session.run_binding(&binding)?.into_iter().map(|(_, value)| value));
            let fetched = outputs.split_off(written.len());
            if pass != Pass::Decoder {
                caches.extend(written.iter().cloned().zip(outputs));
            }
            fetched.first().map_or(Ok(Vec::new()), |fetched| Ok(fetched.try_extract_tensor::<f32>()?.1.to_vec()))
        })
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        let _ = self.target.in_turn(|| {
            self.close();
            Ok(())
        });
    }
}
