//! A job on many machines. The coordinator plans it and finishes it, workers write its parts, and a
//! scheduler such as Ray only carries assignments from one to the others. The folder is that of any job.

mod coordinator;
mod messages;
mod worker;

pub use coordinator::Coordinator;
pub use messages::Assignment;
pub use worker::Worker;
