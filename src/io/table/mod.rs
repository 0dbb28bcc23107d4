//! Our tables: their schemas, and reading and writing them as Parquet or Arrow.

mod checksum;
pub mod columns;
pub mod conform;
pub mod differences;
pub mod entity_sets;
pub mod join;
pub mod kept;
pub mod labelled;
pub mod output;
mod parquet_batches;
pub mod parquet_types;
pub mod part;
pub mod partition;
pub mod print;
pub mod read;
pub mod samples;
pub mod schema;
pub mod seen_ids;
pub mod shards;
pub mod spill;
pub mod strays;
pub mod stream;
pub mod text_file;
pub mod widen;
pub mod write;

use arrow::error::ArrowError;

use crate::base::error::Error;

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Error::engine("Arrow", error)
    }
}
