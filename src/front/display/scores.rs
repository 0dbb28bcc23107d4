//! Formats the result of `evaluate` as tables.

use std::cmp::Reverse;

use super::tables::{chart, count, table};
use crate::eval::alignment::Outcome;
use crate::eval::analysis::Analysis;
use crate::eval::audit::range_name;
use crate::eval::calibration::Bin;
use crate::eval::score::Counts;

/// With more labels than this, the confusion matrix is too wide, and the most common confusions are listed instead.
const MOST_MATRIX_LABELS: usize = 8;
const LISTED_CONFUSIONS: usize = 15;
/// In hundredths.
const SHOWN_THRESHOLDS: [usize; 7] = [0, 50, 70, 80, 90, 95, 99];

pub fn points(share: f64) -> String {
    format!("{:.2}", 100.0 * share)
}

pub fn signed(share: f64) -> String {
    format!("{}{}", if share > 0.0 { "+" } else { "" }, points(share))
}

pub fn score_table<'a>(heading: &str, rows: impl IntoIterator<Item = (String, &'a Counts)>) -> String {
    let row = |(name, counts): (String, &Counts)| {
        let shares = [counts.precision(), counts.recall(), counts.f1()].map(points);
        [name].into_iter().chain(shares).chain([counts.gold, counts.predicted].map(count)).collect()
    };
    table(&[heading, "#precision", "#recall", "#F1", "#gold", "#predicted"], rows.into_iter().map(row), None)
}

fn confusion(analysis: &Analysis) -> String {
    let name = |label: &Option<String>| label.clone().unwrap_or("(none)".into());
    let labels: Vec<_> = analysis.scores.labels.keys().cloned().map(Some).chain([None]).collect();
    if labels.len() > MOST_MATRIX_LABELS + 1 {
        let mut confused: Vec<_> =
            analysis.confusion.iter().filter(|((gold, predicted), _)| gold != predicted).collect();
        confused.sort_by_key(|&(_, count)| Reverse(count));
        let rows =
            confused.iter().take(LISTED_CONFUSIONS).map(|((gold, found), n)| vec![name(gold), name(found), count(**n)]);
        return table(&["most confused: gold", "predicted", "#mentions"], rows, None);
    }
    let headings: Vec<_> =
        ["gold ↓ predicted →".into()].into_iter().chain(labels.iter().map(|it| format!("#{}", name(it)))).collect();
    let row = |gold: &Option<String>| {
        let cells = labels
            .iter()
            .map(|found| analysis.confusion.get(&(gold.clone(), found.clone())).map_or("·".into(), |&n| count(n)));
        [name(gold)].into_iter().chain(cells).collect()
    };
    table(&headings.iter().map(String::as_str).collect::<Vec<_>>(), labels.iter().map(row), None)
}

fn thresholds(analysis: &Analysis) -> String {
    let all = analysis.by_threshold();
    let Some(best) = (0..all.len()).rev().max_by(|&a, &b| all[a].1.f1().total_cmp(&all[b].1.f1())) else {
        return String::new();
    };
    let shown = all.iter().enumerate().filter(|(step, _)| *step == best || SHOWN_THRESHOLDS.contains(step));
    let name = |step: usize, threshold: f64| format!("{threshold:.2}{}", if step == best { " (best F1)" } else { "" });
    score_table("threshold", shown.map(|(step, (threshold, counts))| (name(step, *threshold), counts)))
}

fn calibration(analysis: &Analysis) -> String {
    let Some(error) = analysis.calibration.error() else { return String::new() };
    let row = |([from, to], bin): ([f64; 2], &Bin)| {
        vec![format!("{from:.1} to {to:.1}"), points(bin.mean_score()), points(bin.precision()), count(bin.predicted)]
    };
    table(&["score", "#mean score", "#precision", "#predicted"], analysis.calibration.bins().map(row), None)
        + &format!("Calibration error {}: the mean gap between score and precision.\n", points(error))
}

/// The overall score comes last, so that it stays on the screen.
pub fn as_tables(analysis: &Analysis, seed: u64) -> String {
    let scores = &analysis.scores;
    let [.., [low, high]] = analysis.intervals(seed);
    let labels = scores.labels.iter().map(|(label, counts)| (format!("label {label}"), counts));
    let shapes = [("nested", &scores.nested), ("discontinuous", &scores.discontinuous)].into_iter();
    let novelty =
        ["seen in training", "unseen in training"].into_iter().zip(analysis.seen_and_unseen().into_iter().flatten());
    let kinds = shapes
        .filter(|(_, counts)| counts.gold + counts.predicted > 0)
        .chain(novelty)
        .chain([("overall", &scores.overall)]);
    let errors = Outcome::ALL.map(|it| (it.as_error().replace('_', " "), analysis.outcomes[it as usize]));
    [
        calibration(analysis),
        thresholds(analysis),
        score_table("words", analysis.by_length.iter().map(|(&range, counts)| (range_name(range), counts))),
        confusion(analysis),
        chart("error", "count", &errors[1..]),
        score_table("mentions", labels.chain(kinds.map(|(name, counts)| (name.to_owned(), counts)))),
        format!("F1 {}, with a 95% interval of {} to {}.\n", points(scores.overall.f1()), points(low), points(high)),
    ]
    .concat()
}
