//! Padded ONNX graphs, made of the operators that both CUDA and WebGPU have.
//!
//! In fp16, whatever can overflow stays in fp32: the residual stream, its normalisation, a gate's
//! product, the feed-forward output layers, and all that makes logits.

mod layers;
pub mod parallel;
pub mod sequence;

pub use layers::{ALIGNMENT, BIAS_INDEXES, Dialect, IS_PADDING, PIECES, cache_name};
