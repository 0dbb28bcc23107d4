//! The three ways in: the Rust API, the command line and the Python module.

pub mod api;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
mod commands;
#[cfg(feature = "cli")]
mod display;
#[cfg(feature = "cli")]
mod prompt;
#[cfg(feature = "python")]
mod python;
