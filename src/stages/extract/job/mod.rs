//! A job is a resumable run of `extract` into a folder of Parquet files, called parts. A round is the inputs of one
//! command: the first, or a later `--append`. A share is the range of a round's rows that one `--shard` takes. One
//! process, several independent ones or a cluster's workers can write the parts.
//!
//! The parts are the only record of progress. Each is named after its first row and is created only if that name is
//! free, so two processes on one share cannot both add the same rows.

mod matching;
mod names;
mod parts;
mod plan;
mod request;
mod round;
mod share;
mod summary;
mod widening;

pub use parts::PartWriter;
#[cfg(feature = "python")]
pub use parts::Target;
pub use plan::{Action, Plan, check_folder, plan};
pub use request::{Request, Share};
pub use round::InputRecord;
pub use share::OpenShare;
pub use summary::Summary;
