//! What every layer uses: errors, limits, cancellation and progress.

pub mod cancellation;
pub mod context;
pub mod error;
pub mod limits;
pub mod parallel;
pub mod progress;
pub mod values;
