//! gner-pipe finds flat, nested and discontinuous named entities, and builds the data that trains
//! its models. The command line has every stage; this library embeds the [`Extractor`].
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! Arrow is named only through [`arrow`], whose version may rise in any release.

#![warn(missing_docs)]

// The layers, lowest first. Each may import only those before it.
mod base;

mod ner;

mod method;

mod eval;

mod io;

mod formats;

mod inference;

mod sql;

mod stages;

mod front;

#[cfg(test)]
mod testing;

pub use arrow;
#[cfg(feature = "fuzz")]
pub use formats::fuzz::fuzz;
pub use front::api::{Annotation, Device, Entity, Error, ErrorKind, Extractor, ExtractorOptions, Precision, Span};
pub use front::cli::run_command_line;
