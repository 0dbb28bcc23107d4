//! Commands that run several stages.

mod annotate;
pub mod pick;
pub mod redact;
pub mod sql_models;
pub mod train;
