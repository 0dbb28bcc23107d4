//! T5.

pub mod bias;
