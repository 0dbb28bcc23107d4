//! Text and its mentions, with no knowledge of models or files.

pub mod brackets;
pub mod consistency;
pub mod editing;
pub mod mention;
pub mod names;
pub mod redaction;
pub mod rules;
pub mod text;
pub mod values;
