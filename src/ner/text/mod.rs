//! Spans, words and sentences of the original, unmodified text.

mod escapes;
pub mod folded;
pub mod phrases;
pub mod sentences;
mod span;
pub mod taken;
pub mod words;

pub use span::{CharText, Span, SpanCounter};
