//! Our tables: their schemas, and reading and writing them as Parquet.

pub mod columns;
pub mod conform;
pub mod entity_sets;
pub mod print;
pub mod read;
pub mod samples;
pub mod schema;
pub mod shards;
pub mod write;

use arrow::error::ArrowError;

use crate::error::Error;

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Error::engine("Arrow", error)
    }
}
