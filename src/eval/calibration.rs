//! Calibration: of the mentions that score about 0.8, are about 80% correct?

use serde_json::{Value, json};

/// The number of thresholds that are evaluated: 0, 0.01, …, 0.99.
pub const SCORE_STEPS: usize = 100;
const BINS: usize = 10;

/// The index of the highest threshold that `score` passes, compared exactly as `--min-score` does.
pub fn score_step(score: f32) -> usize {
    let near = ((score * SCORE_STEPS as f32).round() as usize).min(SCORE_STEPS - 1);
    let threshold = (near as f64 / SCORE_STEPS as f64) as f32;
    if near > 0 && score < threshold { near - 1 } else { near }
}

/// The predictions whose scores lie in one tenth of the range.
#[derive(Debug, Clone, Copy, Default)]
pub struct Bin {
    pub predicted: u64,
    pub correct: u64,
    score_sum: f64,
}

impl Bin {
    pub fn mean_score(&self) -> f64 {
        self.score_sum / self.predicted as f64
    }

    pub fn precision(&self) -> f64 {
        self.correct as f64 / self.predicted as f64
    }
}

#[derive(Default)]
pub struct Calibration([Bin; BINS]);

impl Calibration {
    pub fn add(&mut self, score: f32, is_correct: bool) {
        let bin = &mut self.0[score_step(score) * BINS / SCORE_STEPS];
        bin.predicted += 1;
        bin.correct += u64::from(is_correct);
        bin.score_sum += f64::from(score);
    }

    /// Those that are not empty, each with its lower and upper bound.
    pub fn bins(&self) -> impl Iterator<Item = ([f64; 2], &Bin)> {
        let bounds = |index: usize| [index, index + 1].map(|edge| edge as f64 / BINS as f64);
        self.0.iter().enumerate().filter(|(_, bin)| bin.predicted > 0).map(move |(index, bin)| (bounds(index), bin))
    }

    /// The expected calibration error: the gap between a bin's mean score and its precision, averaged over
    /// mentions. `None` if no prediction has a score.
    pub fn error(&self) -> Option<f64> {
        let predicted: u64 = self.0.iter().map(|bin| bin.predicted).sum();
        let gaps: f64 = self.0.iter().map(|bin| (bin.score_sum - bin.correct as f64).abs()).sum();
        (predicted > 0).then(|| gaps / predicted as f64)
    }

    pub fn to_json(&self) -> Value {
        let describe = |([from, to], bin): ([f64; 2], &Bin)| {
            json!({
                "from": from,
                "to": to,
                "predicted": bin.predicted,
                "correct": bin.correct,
                "mean_score": bin.mean_score(),
                "precision": bin.precision(),
            })
        };
        self.error().map(|error| json!({"error": error, "bins": self.bins().map(describe).collect::<Value>()})).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_and_error_equal_those_worked_out_by_hand() {
        let mut calibration = Calibration::default();
        assert_eq!(calibration.to_json(), Value::Null);
        for (score, is_correct) in [(0.25, true), (0.7, true), (0.78, false), (1.0, true)] {
            calibration.add(score, is_correct);
        }
        let bins: Vec<_> = calibration.bins().map(|(bounds, bin)| (bounds, bin.predicted, bin.precision())).collect();
        assert_eq!(bins, [([0.2, 0.3], 1, 1.0), ([0.7, 0.8], 2, 0.5), ([0.9, 1.0], 1, 1.0)]);
        assert!((calibration.error().unwrap() - (0.75 + 2.0 * 0.24) / 4.0).abs() < 1e-6);
    }
}
