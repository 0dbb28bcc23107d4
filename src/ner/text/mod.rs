//! Spans, words, sentences and pieces of untouched text.

pub mod pieces;
pub mod sentences;
mod span;
pub mod words;

pub use span::{CharText, Span};
