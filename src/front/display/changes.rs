//! Formats the result of `compare` as tables or JSON.

use serde_json::{Map, Value};

use super::scores::{score_table, signed};
use super::tables::{count, table};
use crate::eval::alignment::Outcome;
use crate::eval::analysis::figures;
use crate::eval::comparison::{Comparison, Difference};

fn by_name(counts: &[u64; 5]) -> Value {
    Outcome::ALL.iter().map(|&it| (it.as_change(), counts[it as usize])).collect()
}

pub fn as_json(comparison: &Comparison, seed: u64) -> String {
    let mut all = by_name(&comparison.totals());
    all["rows"] = comparison.rows.into();
    all["changed_rows"] = comparison.changed_rows.into();
    all["labels"] =
        comparison.labels.iter().map(|(label, it)| (label.clone(), by_name(it))).collect::<Map<_, _>>().into();
    if let Some(gold) = &comparison.against_gold {
        [all["before"], all["after"]] = gold.runs.map(|counts| figures(&counts));
        all["gained"] = gold.gained.into();
        all["lost"] = gold.lost.into();
        all["difference"] = gold.difference(seed).to_json();
    }
    format!("{all:#}\n")
}

pub fn as_tables(comparison: &Comparison, seed: u64) -> String {
    let labels = comparison.labels.iter().map(|(label, counts)| (format!("label {label}"), *counts));
    let rows = labels
        .chain([("overall".into(), comparison.totals())])
        .map(|(name, it)| [name].into_iter().chain(it.map(count)).collect());
    let mut text =
        table(&["mentions", "#unchanged", "#new label", "#new boundary", "#vanished", "#appeared"], rows, None);
    text += &format!("{} of {} rows differ.\n", count(comparison.changed_rows), count(comparison.rows));
    if let Some(gold) = &comparison.against_gold {
        let Difference { f1, interval: [low, high], p_value } = gold.difference(seed);
        let verdict = match (low > 0.0, high < 0.0) {
            (true, _) => "The second run is better on rows like these.",
            (_, true) => "The second run is worse on rows like these.",
            _ => "That is within the noise of these rows.",
        };
        let change = signed(f1);
        let low = signed(low);
        let high = signed(high);
        text += &score_table("run", ["before", "after"].map(String::from).into_iter().zip(&gold.runs));
        text += &format!("{} gold mentions were gained, and {} lost.\n", count(gold.gained), count(gold.lost));
        text += &format!("F1 {change}, with a 95% interval of {low} to {high} (p = {p_value:.3}). {verdict}\n");
    }
    text
}
