//! Scores, error analysis and the paper's two attacks, with no I/O.

pub mod alignment;
pub mod analysis;
pub mod attack;
pub mod audit;
pub mod bootstrap;
pub mod comparison;
pub mod score;
