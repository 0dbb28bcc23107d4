//! The method itself: what a model reads and writes, with no I/O, Arrow or ONNX Runtime.

mod chunks;
pub mod codec;
pub mod decoding;
pub mod letter_case;
mod memo;
pub mod parallel;
pub mod passage;
pub mod positions;
pub mod prompt;
pub mod sample;
pub mod sequence;
pub mod spec;
pub mod spelling;
pub mod tagger;
pub mod tokens;
pub mod vocabulary;
mod wordings;
