//! Error analysis: errors by kind, and scores by label, by length, for seen and unseen mentions, and by
//! threshold.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use super::alignment::{Outcome, Pair, align};
use super::audit::{length_range, range_name, words_in};
use super::bootstrap::{Bootstrap, RESAMPLES};
use super::calibration::{Calibration, SCORE_STEPS, score_step};
use super::score::{Counts, Scores};
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::CharText;

#[derive(Default)]
pub struct Analysis {
    pub scores: Scores,
    pub outcomes: [u64; 5],
    /// Counts by (gold label, predicted label) of the same spans. A label is `None` if that side has no
    /// mention with those spans.
    pub confusion: BTreeMap<(Option<String>, Option<String>), u64>,
    pub by_length: BTreeMap<(usize, usize), Counts>,
    /// The texts of the training data's mentions, if it was given.
    known: Option<HashSet<String>>,
    /// Counts for mentions that are not in `known`, then for those that are.
    by_novelty: [Counts; 2],
    /// Counts for the predictions that have a score, by `score_step`.
    by_score: BTreeMap<usize, Counts>,
    pub calibration: Calibration,
    bootstrap: Bootstrap,
}

pub fn figures(counts: &Counts) -> Value {
    json!({
        "precision": counts.precision(),
        "recall": counts.recall(),
        "f1": counts.f1(),
        "gold": counts.gold,
        "predicted": counts.predicted,
        "correct": counts.correct,
        "found": counts.found,
    })
}

impl Analysis {
    pub fn new(known: Option<HashSet<String>>) -> Self {
        Self { known, ..Self::default() }
    }

    fn add_mention(&mut self, mention: &Mention, text: &CharText, counts: Counts) {
        self.by_length.entry(length_range(words_in(&mention.spans, text))).or_default().add(&counts);
        if let Some(known) = &self.known {
            self.by_novelty[usize::from(known.contains(&mention.text(text)))].add(&counts);
        }
    }

    pub fn add_row<'a>(&mut self, gold: &'a EntitySet, predicted: &'a [Mention]) -> Vec<Pair<'a>> {
        let pairs = align(&gold.entities, predicted);
        let text = CharText::new(&gold.text);
        self.scores.add_row(&gold.entities, predicted);
        self.bootstrap.add_row(&gold.id, &[Counts::of(&gold.entities, predicted)]);
        for &Pair { outcome, left, right } in &pairs {
            let hit = u64::from(outcome == Outcome::Same);
            self.outcomes[outcome as usize] += 1;
            if let Some(mention) = left {
                self.add_mention(mention, &text, Counts { gold: 1, found: hit, ..Counts::default() });
            }
            if let Some(mention) = right {
                let counts = Counts { predicted: 1, correct: hit, ..Counts::default() };
                self.add_mention(mention, &text, counts);
                if let Some(score) = mention.score {
                    self.by_score.entry(score_step(score)).or_default().add(&counts);
                    self.calibration.add(score, outcome == Outcome::Same);
                }
            }
            let [left, right] = [left, right].map(|mention| mention.map(|it| it.label.clone()));
            let cells =
                if outcome == Outcome::OtherBoundary { vec![(left, None), (None, right)] } else { vec![(left, right)] };
            for cell in cells {
                *self.confusion.entry(cell).or_default() += 1;
            }
        }
        pairs
    }

    /// The counts for mentions whose text is also a mention in the training data, then for the others.
    pub fn seen_and_unseen(&self) -> Option<[&Counts; 2]> {
        self.known.as_ref().map(|_| [&self.by_novelty[1], &self.by_novelty[0]])
    }

    /// The counts that each score threshold would give. Empty if no prediction has a score.
    pub fn by_threshold(&self) -> Vec<(f64, Counts)> {
        let mut left = self.scores.overall;
        let steps = (0..SCORE_STEPS).filter(|_| !self.by_score.is_empty()).map(|step| {
            let kept = left;
            let dropped = self.by_score.get(&step).copied().unwrap_or_default();
            let correct = left.correct - dropped.correct;
            left = Counts { predicted: left.predicted - dropped.predicted, correct, found: correct, ..left };
            (step as f64 / SCORE_STEPS as f64, kept)
        });
        steps.collect()
    }

    /// The 95% bootstrap intervals of precision, recall and F1.
    pub fn intervals(&self, seed: u64) -> [[f64; 2]; 3] {
        let resamples = self.bootstrap.resample(seed);
        [Counts::precision, Counts::recall, Counts::f1].map(|figure| resamples.interval(|runs| figure(&runs[0])))
    }

    pub fn to_json(&self, seed: u64) -> Value {
        let Scores { rows, overall, labels, nested, discontinuous } = &self.scores;
        let [precision, recall, f1] = self.intervals(seed);
        let confusion = self
            .confusion
            .iter()
            .map(|((gold, predicted), count)| json!({"gold": gold, "predicted": predicted, "count": count}));
        let threshold = |(min_score, counts): (f64, Counts)| {
            let mut row = figures(&counts);
            row["min_score"] = min_score.into();
            row
        };
        let [seen, unseen] = [0, 1].map(|index| self.seen_and_unseen().map(|counts| figures(counts[index])));
        let labels: Map<_, _> = labels.iter().map(|(label, counts)| (label.clone(), figures(counts))).collect();
        let error_count = |&outcome: &Outcome| (outcome.as_error().to_owned(), self.outcomes[outcome as usize].into());
        let errors: Map<_, _> = Outcome::ALL[1..].iter().map(error_count).collect();
        let lengths: Map<_, _> =
            self.by_length.iter().map(|(&range, counts)| (range_name(range), figures(counts))).collect();
        let more = json!({
            "rows": rows,
            "interval": {"level": 0.95, "resamples": RESAMPLES, "precision": precision, "recall": recall, "f1": f1},
            "labels": labels,
            "nested": figures(nested),
            "discontinuous": figures(discontinuous),
            "errors": errors,
            "confusion": confusion.collect::<Value>(),
            "lengths": lengths,
            "seen": seen,
            "unseen": unseen,
            "calibration": self.calibration.to_json(),
            "thresholds": self.by_threshold().into_iter().map(threshold).collect::<Value>(),
        });
        let entries = |value: Value| if let Value::Object(entries) = value { entries } else { Map::new() };
        entries(figures(overall)).into_iter().chain(entries(more)).collect()
    }
}
