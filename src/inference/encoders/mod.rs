//! Pretrained models.

pub mod t5;
