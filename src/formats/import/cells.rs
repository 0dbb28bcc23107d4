//! Splits one line of a token-per-line file into cells.

use std::borrow::Cow;

/// Parses a quoted cell at the start of `text`, and returns it with the rest of the line. `None` if there is none, as
/// when the quote is itself a token.
fn quoted_cell(text: &str, separator: char) -> Option<(String, &str)> {
    let mut cell = String::new();
    let mut rest = text.trim_start_matches(' ').strip_prefix('"')?;
    loop {
        let (inside, after) = rest.split_once('"')?;
        cell.push_str(inside);
        match (after.strip_prefix('"'), after.trim_start_matches(' ')) {
            (Some(more), _) => rest = more,
            (None, after) => return (after.is_empty() || after.starts_with(separator)).then_some((cell, after)),
        }
        cell.push('"');
    }
}

/// Splits a line into cells, and drops empty ones at its end. A CSV parser is not used because many token files leave
/// the token `"` unquoted, and a parser would read the next lines as part of that cell.
pub fn split_cells(mut line: &str, separator: char) -> Vec<Cow<'_, str>> {
    let mut cells: Vec<Cow<str>> = Vec::new();
    loop {
        let (plain, after) = line.split_at(line.find(separator).unwrap_or(line.len()));
        let (cell, after) =
            quoted_cell(line, separator).map_or((plain.trim().into(), after), |(it, after)| (it.into(), after));
        cells.push(cell);
        let Some(rest) = after.strip_prefix(separator) else { break };
        line = rest;
    }
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

/// The separators to try: the one that the user gave, or else all the usual ones.
pub fn separators(given: Option<u8>, usual: [char; 5]) -> Vec<char> {
    given.map_or(usual.into(), |given| vec![given.into()])
}
