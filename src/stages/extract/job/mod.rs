//! A folder that is filled part by part: by one process, by several that each take a share of the
//! rows and never talk to each other, or by a cluster's workers.
//!
//! The parts are the only record of progress. Each is named for its first row and is created only
//! if that name is free, so two processes on one share cannot both add the same rows.

mod names;
mod parts;
mod plan;
mod ray_format_1;
mod request;
mod round;
mod share;
mod summary;

pub use parts::{PartWriter, Target};
pub use plan::{Action, Plan, check_folder, plan};
pub use request::{Request, Share};
pub use round::InputRecord;
pub use share::OpenShare;
pub use summary::Summary;
