//! T5 on a GPU. A batch's windows start together. Weights and caches stay on the device: a step
//! sends what the decoder reads, and gets back the logits.

mod api;
mod cuda;
mod find;
mod footprint;
mod graph;
mod parallel;
mod sequence;
mod target;
mod turns;
mod vulkan;
mod webgpu;

pub use api::{Api, Gpu, MEMORY_REMEDY, is_out_of_memory};
#[cfg(feature = "cli")]
pub use cuda::card;
pub use find::find;
pub use footprint::{Footprint, row_pieces};
pub use parallel::ParallelNetwork;
pub use sequence::SequenceNetwork;
pub use target::{Engine, Lockstep};
pub use turns::TakingTurns;
