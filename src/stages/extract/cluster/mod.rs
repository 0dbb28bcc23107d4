//! Runs a job on many machines. The coordinator plans and finishes it, workers write its parts, and a scheduler such
//! as Ray only delivers the assignments. The folder has the same format as a local job's.

mod coordinator;
mod messages;
mod worker;

pub use coordinator::Coordinator;
pub use messages::{Assignment, Briefing};
pub use worker::Worker;
