//! The `'` in front of a cell of CSV that keeps a spreadsheet from running text as a formula.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The columns of entity sets whose JSON has offsets into the column `text`.
const WITH_OFFSETS: [&str; 3] = ["entities", "sentences", "words"];

/// A plus before seven digits or more starts a phone number, and a spreadsheet would drop it.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(-[0-9]+|\+[0-9]{1,6}|[+-][0-9]*[.,][0-9]+)([eE][+-]?[0-9]+)?$").expect("the expression is valid")
});
/// A quote inside a JSON string is escaped, so this matches keys alone.
static OFFSET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([{,]"(?:start|end)_char":)([0-9]{1,10})"#).expect("the expression is valid"));

/// Apostrophes in front count for nothing, so that a reader can tell ours from the text's own.
fn starts_like_a_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    let visible = text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
    text.starts_with(['\t', '\r']) || visible.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

pub fn needs_guard(text: &str) -> bool {
    starts_like_a_formula(text) && !NUMBER.is_match(text)
}

pub fn has_guard(cell: &str) -> bool {
    cell.starts_with('\'') && starts_like_a_formula(cell)
}

pub fn with_formula_guard(text: &str) -> Cow<'_, str> {
    if needs_guard(text) { format!("'{text}").into() } else { text.into() }
}

/// The text from which we wrote this cell.
pub fn without_formula_guard(cell: &str) -> &str {
    if has_guard(cell) { &cell[1..] } else { cell }
}

/// Where a table has its text, and the offsets into it. A guard moves the text, so the offsets move with it.
#[derive(Clone)]
pub struct OffsetColumns {
    text: Option<usize>,
    with_offsets: Vec<usize>,
}

impl OffsetColumns {
    pub fn among(names: &[&str]) -> Self {
        let with_offsets = (0..names.len()).filter(|&column| WITH_OFFSETS.contains(&names[column])).collect();
        Self { text: names.iter().position(|&name| name == "text"), with_offsets }
    }

    /// Moves a row's offsets by `distance` if its cell of text has a guard.
    pub fn move_offsets(&self, cells: &mut [Cow<str>], distance: i64) {
        if !self.text.and_then(|column| cells.get(column)).is_some_and(|cell| has_guard(cell)) {
            return;
        }
        let moved = |found: &Captures| format!("{}{}", &found[1], found[2].parse().unwrap_or(0) + distance);
        for &column in &self.with_offsets {
            if let Some(cell) = cells.get_mut(column) {
                *cell = OFFSET.replace_all(cell, moved).into_owned().into();
            }
        }
    }
}
