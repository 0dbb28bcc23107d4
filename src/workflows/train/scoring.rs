//! Chooses a trained model's threshold on the dev data, and scores it there.

use std::path::Path;

use super::data::Data;
use super::dataset::{self, Dataset};
use super::options::Options;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::eval::analysis::Analysis;
use crate::inference::options::ModelOptions;
use crate::stages::evaluate;
use crate::stages::fit::DevTable;
use crate::workflows::annotate::annotate_table;

// All in hundredths.
const LOWEST_THRESHOLD: usize = 20;
const HIGHEST_THRESHOLD: usize = 80;
const USUAL_THRESHOLD: usize = 40;
/// On a small dev set, the single best threshold is mostly luck, so each is judged with its neighbours.
const NEIGHBOURHOOD: usize = 10;

/// `f1` has a score for each hundredth.
fn best_threshold(f1: &[f64]) -> f64 {
    let around = |step: usize| f1.iter().skip(step - NEIGHBOURHOOD).take(2 * NEIGHBOURHOOD + 1).sum::<f64>();
    let nearer_to_usual = |a: usize, b: usize| b.abs_diff(USUAL_THRESHOLD).cmp(&a.abs_diff(USUAL_THRESHOLD));
    let steps = (LOWEST_THRESHOLD..=HIGHEST_THRESHOLD).step_by(5);
    let best = steps.max_by(|&a, &b| around(a).total_cmp(&around(b)).then(nearer_to_usual(a, b)));
    best.unwrap_or(USUAL_THRESHOLD) as f64 / 100.0
}

/// Returns the threshold, which is the user's if they gave one, and the scores with it.
pub fn score(
    model: &Path,
    data: &Data,
    dev: &Dataset,
    options: &Options,
    context: &Context,
) -> Result<(f64, Analysis)> {
    let analysis_at = |threshold: f64| {
        let mut parts = Vec::new();
        for DevTable { path, labels } in &data.dev_parts {
            let extractor = options.extractor(&model.to_string_lossy(), labels.iter().cloned().collect());
            let extractor = ModelOptions { min_score: Some(threshold), ..extractor };
            let found = path.with_file_name("found.parquet");
            annotate_table(path, extractor, &found, context)?;
            parts.push(found);
        }
        let found = dataset::join(parts.iter(), &data.folder.join("found.parquet"), context)?;
        let evaluating = evaluate::Options {
            input: found.path.into(),
            gold: (&dev.path).into(),
            train: Some((&data.training.path).into()),
            labels: None,
            errors: None,
            seed: 0,
            json: false,
        };
        evaluate::run(&evaluating, context)
    };
    let threshold = match options.design.min_score {
        Some(given) => given,
        None => {
            let by_threshold = analysis_at((LOWEST_THRESHOLD - NEIGHBOURHOOD) as f64 / 100.0)?.by_threshold();
            best_threshold(&Vec::from_iter(by_threshold.iter().map(|(_, counts)| counts.f1())))
        }
    };
    Ok((threshold, analysis_at(threshold)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_broad_rise_wins_over_a_lucky_peak() {
        let mut f1 = [0.5; 100];
        assert_eq!(best_threshold(&f1), 0.4);
        f1[25] = 0.6;
        f1[55..=75].fill(0.55);
        assert_eq!(best_threshold(&f1), 0.65);
        assert_eq!(best_threshold(&[]), 0.4);
    }
}
