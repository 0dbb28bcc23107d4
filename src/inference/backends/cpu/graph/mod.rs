//! The ONNX graphs for the CPU: an encoder and a decoder step, for each kind of decoder.
//!
//! Every tensor is `[positions, width]`, with the batch's sequences concatenated and no padding.
//! Only attention needs their boundaries, and it is our own operator.

mod layers;
pub mod parallel;
pub mod sequence;

pub use layers::{Arithmetic, EMBEDDED};
