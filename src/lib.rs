//! gner-pipe finds flat, nested and discontinuous named entities, and builds the data that trains
//! its models. The command line has every stage; this library embeds the [`Extractor`].
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! Arrow is named only through [`arrow`], whose version may rise in any release.

#![warn(missing_docs)]

// Front
mod api;
#[cfg(feature = "python")]
mod bindings;
mod cli;

// Stages
mod pipeline;
mod report;
mod stage;

// Engines
mod corpus;
mod documents;
mod export;
mod extractor;
mod files;
mod job;
mod model;
mod python;
mod sql;
mod table;

// Core: no I/O, Arrow or ONNX Runtime
mod analysis;
mod attack;
mod audit;
mod decode;
mod error;
mod grammar;
mod interrupt;
mod limits;
mod marking;
mod mention;
mod oracle;
mod parallel;
mod progress;
mod sample;
mod score;
mod source;
mod spec;
mod target;
mod text;

#[cfg(any(test, feature = "fuzz"))]
mod fuzz;
#[cfg(test)]
mod testing;

pub use api::{Annotation, Device, Entity, Error, ErrorKind, Extractor, ExtractorOptions, Precision, Span};
pub use arrow;
pub use cli::run_command_line;
#[cfg(feature = "fuzz")]
pub use fuzz::fuzz;
