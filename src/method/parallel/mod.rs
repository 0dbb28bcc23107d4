//! The parallel decoder: the encoder marks where mentions start, and each start is decoded alone.

pub mod decode;
pub mod grammar;
pub mod merge;
pub mod oracle;
