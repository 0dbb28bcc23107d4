//! `evaluate`'s result, for people and for programs.

use serde_json::{Map, Value, json};

use crate::score::{Counts, Scores};
use crate::table::print::grid;

fn figures(counts: &Counts) -> Value {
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

pub fn as_json(scores: &Scores) -> String {
    let mut all = figures(&scores.overall);
    all["rows"] = scores.rows.into();
    all["labels"] =
        scores.labels.iter().map(|(label, counts)| (label.clone(), figures(counts))).collect::<Map<_, _>>().into();
    all["nested"] = figures(&scores.nested);
    all["discontinuous"] = figures(&scores.discontinuous);
    format!("{all:#}\n")
}

pub fn as_table(scores: &Scores) -> String {
    let labels = scores.labels.iter().map(|(label, counts)| (format!("label {label}"), counts));
    let kinds = [("nested", &scores.nested), ("discontinuous", &scores.discontinuous)];
    let kinds = kinds
        .into_iter()
        .filter(|(_, counts)| counts.gold + counts.predicted > 0)
        .map(|(name, counts)| (name.to_owned(), counts));
    let row = |(name, counts): (String, &Counts)| {
        let shares = [counts.precision(), counts.recall(), counts.f1()].map(|share| format!("{:.2}", 100.0 * share));
        [name].into_iter().chain(shares).chain([counts.gold, counts.predicted].map(|count| count.to_string())).collect()
    };
    let rows: Vec<_> =
        [("overall".to_owned(), &scores.overall)].into_iter().chain(labels).chain(kinds).map(row).collect();
    let columns = ["mentions", "precision", "recall", "F1", "gold", "predicted"].map(|name| (name, name != "mentions"));
    grid(&columns, &rows, None)
}
