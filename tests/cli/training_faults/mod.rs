//! Inputs that must give the right result or a refusal.

mod corpora;
mod tokenize;
