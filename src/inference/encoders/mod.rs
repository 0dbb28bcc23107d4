//! The pretrained models that give each piece of a source a vector.

pub mod t5;
