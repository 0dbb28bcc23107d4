//! The paper's decoder, which writes out a sentence's mentions one after another.

pub mod decode;
pub mod grammar;
pub mod oracle;
pub mod replay;
pub mod target;
