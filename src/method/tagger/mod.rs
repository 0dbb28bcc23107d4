//! Hugging Face token classifiers, which give each word a tag.

pub mod decode;
pub mod tags;
mod viterbi;
