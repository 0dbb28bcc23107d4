//! Spans, words and sentences of the original, unmodified text.

pub mod sentences;
mod span;
pub mod words;

pub use span::{CharText, Span};
