//! T5 on the CPU: one network per model, and one `Runner` per worker thread.

mod graph;
mod graph_cache;
mod kernels;
mod normalizer;
mod operators;
mod parallel;
mod pool;
mod sequence;

pub use graph::Arithmetic;
pub use kernels::product::Kernel;
pub use parallel::ParallelNetwork;
pub use pool::{Runner, Setup};
pub use sequence::SequenceNetwork;
