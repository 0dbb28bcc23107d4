//! Exact-match scores: a mention is correct if its label and all its spans match a gold mention.

use std::collections::BTreeMap;

use crate::ner::mention::{Mention, holds, nesting};

/// `correct` and `found` can differ when only nested mentions are counted: the same mention may be nested
/// among the gold mentions and not among the predicted ones.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub gold: u64,
    pub predicted: u64,
    /// Predicted mentions that are in the gold data.
    pub correct: u64,
    /// Gold mentions that were predicted.
    pub found: u64,
}

fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Counts {
    pub fn of(gold: &[Mention], predicted: &[Mention]) -> Self {
        let correct = predicted.iter().filter(|mention| holds(gold, mention)).count() as u64;
        Self { gold: gold.len() as u64, predicted: predicted.len() as u64, correct, found: correct }
    }

    pub fn add(&mut self, other: &Counts) {
        self.gold += other.gold;
        self.predicted += other.predicted;
        self.correct += other.correct;
        self.found += other.found;
    }

    pub fn precision(&self) -> f64 {
        share(self.correct as f64, self.predicted as f64)
    }

    pub fn recall(&self) -> f64 {
        share(self.found as f64, self.gold as f64)
    }

    pub fn f1(&self) -> f64 {
        share(2.0 * self.precision() * self.recall(), self.precision() + self.recall())
    }
}

#[derive(Debug, Default)]
pub struct Scores {
    pub rows: u64,
    pub overall: Counts,
    pub labels: BTreeMap<String, Counts>,
    pub nested: Counts,
    pub discontinuous: Counts,
}

impl Scores {
    /// Both sets must be in reading order.
    pub fn add_row(&mut self, gold: &[Mention], predicted: &[Mention]) {
        self.rows += 1;
        self.add_side(gold, predicted, |counts, matched| {
            counts.gold += 1;
            counts.found += u64::from(matched);
        });
        self.add_side(predicted, gold, |counts, matched| {
            counts.predicted += 1;
            counts.correct += u64::from(matched);
        });
    }

    fn add_side(&mut self, side: &[Mention], other: &[Mention], count: impl Fn(&mut Counts, bool)) {
        for (mention, nesting) in side.iter().zip(nesting(side)) {
            let matched = holds(other, mention);
            count(&mut self.overall, matched);
            count(self.labels.entry(mention.label.clone()).or_default(), matched);
            if nesting.is_nested {
                count(&mut self.nested, matched);
            }
            if mention.is_discontinuous() {
                count(&mut self.discontinuous, matched);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;

    #[test]
    fn scores_equal_those_worked_out_by_hand() {
        let gold = [mention("DNA", &[(0, 9)]), mention("protein", &[(0, 4)]), mention("DNA", &[(10, 12), (20, 24)])];
        let predicted = [mention("DNA", &[(0, 9)]), mention("DNA", &[(10, 24)])];
        let mut scores = Scores::default();
        scores.add_row(&gold, &predicted);
        assert_eq!((scores.overall.precision(), scores.overall.recall()), (0.5, 1.0 / 3.0));
        assert!((scores.overall.f1() - 0.4).abs() < 1e-12);
        assert_eq!(scores.nested, Counts { gold: 2, predicted: 0, correct: 0, found: 1 });
        assert_eq!(scores.discontinuous, Counts { gold: 1, ..Counts::default() });
        assert_eq!((scores.labels["DNA"].f1(), scores.labels["protein"].f1()), (0.5, 0.0));
    }
}
