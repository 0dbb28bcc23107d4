//! Small tables and bar charts for the terminal.

use indicatif::HumanCount;

use crate::io::table::print::grid;

const BAR_CELLS: f64 = 20.0;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn count(count: u64) -> String {
    HumanCount(count).to_string()
}

pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * share(part, whole))
}

/// Rounds up, so that any count above zero gets a visible bar.
fn bar(part: u64, largest: u64) -> String {
    let eighths = (8.0 * BAR_CELLS * share(part, largest)).ceil() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

/// A heading that starts with `#` marks a numeric column, which is aligned right.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>, width: Option<u16>) -> String {
    let columns: Vec<_> =
        headings.iter().map(|name| name.strip_prefix('#').map_or((*name, false), |name| (name, true))).collect();
    grid(&columns, &rows.into_iter().collect::<Vec<_>>(), width)
}

pub fn chart(heading: &str, unit: &str, counts: &[(String, u64)]) -> String {
    let total: u64 = counts.iter().map(|&(_, count)| count).sum();
    let largest = counts.iter().map(|&(_, count)| count).max().unwrap_or(0);
    let rows = counts.iter().map(|(name, it)| vec![name.clone(), count(*it), percent(*it, total), bar(*it, largest)]);
    table(&[heading, &format!("#{unit}"), "#share", ""], rows, None)
}
