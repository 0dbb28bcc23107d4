//! What builds and runs a model's graphs. A backend knows no encoder and no head.

pub mod cpu;
pub mod gpu;
