//! What the coordinator tells the workers.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::limits::Limits;
use crate::formats::documents::{DocumentFile, ReadOptions};
use crate::stages::extract::ExtractorOptions;
use crate::stages::extract::job::Target;

/// The settings that all assignments of a round share.
#[derive(Serialize, Deserialize)]
pub struct Briefing {
    pub target: Target,
    /// The output's schema, as an Arrow stream with no rows.
    pub schema: Vec<u8>,
    pub extractor: ExtractorOptions,
    /// Of the model and the terms.
    pub fingerprint: String,
    pub reading: ReadOptions,
    /// The `briefing` of the job's `Rewriter`, if it has one.
    pub rewriting: Option<Map<String, Value>>,
    pub limits: Limits,
    pub offline: bool,
}

/// A range of rows for one worker.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    /// The share of the round that the rows belong to.
    pub share: usize,
    /// The files that hold the rows.
    pub files: Vec<DocumentFile>,
    /// How many rows of the round come before these files.
    pub rows_before: u64,
    /// Counted from the start of these files.
    pub rows: Range<u64>,
}
