//! Scores, error analysis and the paper's two attacks, with no I/O.

pub mod alignment;
pub mod analysis;
pub mod attack;
pub mod audit;
pub mod bootstrap;
pub mod calibration;
pub mod comparison;
pub mod labels;
pub mod score;
