//! Text files as lines, or as records of JSON, CSV or XML.

pub mod delimited;
mod encoding;
pub mod formula_guard;
pub mod json;
pub mod lines;
pub mod metered;
pub mod options;
pub mod quoting;
pub mod text;
pub mod xml;
