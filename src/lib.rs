//! gner-pipe finds flat, nested and discontinuous named entities, and builds the data that trains
//! its models. The command line has every stage; this library embeds the [`Extractor`].
//!
//! ```no_run
#![doc = include_str!("../examples/embed.rs")]
//! ```
//!
//! Without the default feature `cli`, the crate has the extractor alone, and does not need DataFusion.
//!
//! Arrow is named only through [`arrow`], whose version may rise in any release.

#![warn(missing_docs)]
// The lower layers are not divided by feature, so much of them goes unused without the commands.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// The layers, lowest first. Each may import only those before it.
mod base;

mod ner;

mod method;

mod eval;

mod io;

mod formats;

mod inference;

#[cfg(feature = "cli")]
mod sql;

mod stages;

#[cfg(feature = "cli")]
mod workflows;

mod front;

#[cfg(test)]
mod testing;

pub use arrow;
#[cfg(feature = "fuzz")]
pub use formats::fuzz::fuzz;
pub use front::api::{
    Annotation, Device, Entity, Error, ErrorKind, Extractor, ExtractorOptions, ModelOptions, Precision, Span,
};
#[cfg(feature = "cli")]
pub use front::cli::run_command_line;
