//! What reads an encoder.

pub mod parallel;
