//! What runs a model.

pub mod cpu;
pub mod gpu;
pub mod weights;
