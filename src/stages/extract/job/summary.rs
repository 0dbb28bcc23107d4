//! The counts of a part, a share or a whole job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Summary {
    pub rows: u64,
    pub sentences: u64,
    pub mentions: u64,
    pub errors: u64,
    pub errors_by_reason: BTreeMap<String, u64>,
    pub parts: u64,
    /// Spent on work that was saved, over all processes and runs.
    pub seconds: f64,
}

impl Summary {
    pub fn count_errors(&mut self, reason: &str, count: u64) {
        self.errors += count;
        *self.errors_by_reason.entry(reason.to_owned()).or_default() += count;
    }

    pub fn add(&mut self, other: &Summary) {
        self.rows += other.rows;
        self.sentences += other.sentences;
        self.mentions += other.mentions;
        self.parts += other.parts;
        self.seconds += other.seconds;
        other.errors_by_reason.iter().for_each(|(reason, &count)| self.count_errors(reason, count));
    }
}
