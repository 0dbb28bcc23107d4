//! The three ways in: the Rust API, the command line and the Python module.

pub mod api;
pub mod cli;
#[cfg(feature = "python")]
mod python;
