//! What a model cannot read, and what must not change its results.

mod asked_labels;
mod checkpoints;
mod spelling;
