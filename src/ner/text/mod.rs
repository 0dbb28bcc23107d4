//! Spans, words and sentences of untouched text.

pub mod sentences;
mod span;
pub mod words;

pub use span::{CharText, Span};
