//! What differs between two runs on the same rows, and, given gold data, which run is better.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::alignment::{Outcome, Pair, align};
use super::bootstrap::{Bootstrap, RESAMPLES};
use super::score::Counts;
use crate::ner::mention::{EntitySet, holds};

#[derive(Default)]
pub struct Comparison {
    pub rows: u64,
    pub changed_rows: u64,
    /// The count of each outcome, by label: the first run's label, or the second's for a new mention.
    pub labels: BTreeMap<String, [u64; 5]>,
    pub against_gold: Option<AgainstGold>,
}

#[derive(Default)]
pub struct AgainstGold {
    pub runs: [Counts; 2],
    /// Gold mentions that only the second run found.
    pub gained: u64,
    /// Gold mentions that only the first run found.
    pub lost: u64,
    bootstrap: Bootstrap,
}

/// The second run's F1 minus the first's.
pub struct Difference {
    pub f1: f64,
    pub interval: [f64; 2],
    pub p_value: f64,
}

impl Difference {
    pub fn between(runs: &[Counts; 2], bootstrap: &Bootstrap, seed: u64) -> Self {
        let resamples = bootstrap.resample(seed);
        let gain = |runs: &[Counts; 2]| runs[1].f1() - runs[0].f1();
        Self { f1: gain(runs), interval: resamples.interval(gain), p_value: resamples.p_value(gain) }
    }

    pub fn to_json(&self) -> Value {
        let Self { f1, interval, p_value } = self;
        json!({"f1": f1, "interval": interval, "level": 0.95, "p_value": p_value, "resamples": RESAMPLES})
    }
}

impl AgainstGold {
    pub fn difference(&self, seed: u64) -> Difference {
        Difference::between(&self.runs, &self.bootstrap, seed)
    }
}

impl Comparison {
    pub fn add_row<'a>(
        &mut self,
        before: &'a EntitySet,
        after: &'a EntitySet,
        gold: Option<&EntitySet>,
    ) -> Vec<Pair<'a>> {
        let pairs = align(&before.entities, &after.entities);
        self.rows += 1;
        self.changed_rows += u64::from(pairs.iter().any(|pair| pair.outcome != Outcome::Same));
        for pair in &pairs {
            let counts = self.labels.entry(pair.either().label.clone()).or_default();
            counts[pair.outcome as usize] += 1;
        }
        if let Some(gold) = gold {
            let totals = self.against_gold.get_or_insert_default();
            let runs = [before, after].map(|run| Counts::of(&gold.entities, &run.entities));
            for (total, counts) in totals.runs.iter_mut().zip(&runs) {
                total.add(counts);
            }
            totals.bootstrap.add_row(&gold.id, &runs);
            for mention in &gold.entities {
                let was_found = holds(&before.entities, mention);
                let is_found = holds(&after.entities, mention);
                totals.gained += u64::from(is_found && !was_found);
                totals.lost += u64::from(was_found && !is_found);
            }
        }
        pairs
    }

    pub fn totals(&self) -> [u64; 5] {
        Outcome::ALL.map(|outcome| self.labels.values().map(|counts| counts[outcome as usize]).sum())
    }
}
