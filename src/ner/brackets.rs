//! Shows mentions inline, in brackets: `[Bank of [Peru LOC] ORG]`.

use std::cmp::Reverse;

use super::mention::Mention;
use super::text::{CharText, Span};

/// The default context on each side of a mention: short enough for one line of a printed table.
pub const CONTEXT_CHARS: u32 = 40;

pub enum Piece<'a> {
    /// Plain text, with the innermost mention that covers it.
    Text(&'a str, Option<&'a Mention>),
    /// An opening bracket, or a label and its closing one.
    Mark(String, &'a Mention),
}

/// Splits `text` into plain text and brackets. `mentions` must be in reading order. The brackets of a
/// discontinuous or crossing mention are numbered, to show which belong together:
/// `[#1 Stiff ADR#1] neck and [#1 back ADR#1]`.
pub fn pieces<'a>(text: &CharText<'a>, mentions: &'a [Mention]) -> Vec<Piece<'a>> {
    let mut fragments: Vec<(Span, usize)> =
        mentions.iter().enumerate().flat_map(|(index, it)| it.spans.iter().map(move |&span| (span, index))).collect();
    fragments.sort_by_key(|&(span, index)| (span.start, Reverse(span.end), index));
    let mut is_numbered: Vec<bool> = mentions.iter().map(Mention::is_discontinuous).collect();
    // (offset, is an opening bracket, order among the brackets at that offset, index of the mention)
    let mut edges = Vec::new();
    for (order, &(span, index)) in (0_i64..).zip(&fragments) {
        let starting_inside = fragments[order as usize..].iter().take_while(|(other, _)| other.start < span.end);
        for &(_, crossing) in starting_inside.filter(|(other, _)| other.end > span.end) {
            is_numbered[crossing] = true;
        }
        edges.extend([(span.start, true, order, index), (span.end, false, -order, index)]);
    }
    edges.sort_unstable();
    let mut counter = 1..;
    let numbers: Vec<Option<u32>> = is_numbered.iter().map(|&is| is.then(|| counter.next()).flatten()).collect();

    let mut pieces = Vec::new();
    let mut open = Vec::<usize>::new();
    let mut written = 0;
    for (offset, opens, _, index) in edges {
        pieces.push(Piece::Text(text.slice(Span::new(written, offset)), open.last().map(|&it| &mentions[it])));
        let number = numbers[index].map(|number| format!("#{number}")).unwrap_or_default();
        let mark = if opens {
            open.push(index);
            format!("[{number}{}", if number.is_empty() { "" } else { " " })
        } else {
            open.retain(|&other| other != index);
            format!(" {}{number}]", mentions[index].label)
        };
        pieces.push(Piece::Mark(mark, &mentions[index]));
        written = offset;
    }
    pieces.push(Piece::Text(text.slice(Span::new(written, text.len())), None));
    pieces
}

pub fn marked(text: &CharText, mentions: &[Mention]) -> String {
    let mut marked = String::new();
    for piece in pieces(text, mentions) {
        marked += match &piece {
            Piece::Text(text, _) => text,
            Piece::Mark(mark, _) => mark.as_str(),
        };
    }
    marked
}

/// The spans in brackets, with up to `margin` characters on each side, on one line.
pub fn context(text: &CharText, spans: &[Span], margin: u32) -> String {
    let start = spans.first().map_or(0, |first| first.start.saturating_sub(margin));
    let mut line = String::from(if start > 0 { "…" } else { "" });
    let mut written = start;
    for span in spans {
        line.extend([text.slice(Span::new(written, span.start)), "[", text.slice(*span), "]"]);
        written = span.end;
    }
    let end = text.len().min(written.saturating_add(margin));
    line.extend([text.slice(Span::new(written, end)), if end < text.len() { "…" } else { "" }]);
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;

    #[test]
    fn nested_mentions_nest_and_gapped_or_crossing_ones_are_numbered() {
        let text = CharText::new("Stiff nèck and back");
        let marked = |mentions: &[Mention]| marked(&text, mentions);
        assert_eq!(marked(&[mention("A", &[(0, 10)]), mention("B", &[(6, 10)])]), "[Stiff [nèck B] A] and back");
        let gapped = [mention("A", &[(0, 5), (15, 19)]), mention("B", &[(0, 10)])];
        assert_eq!(marked(&gapped), "[[#1 Stiff A#1] nèck B] and [#1 back A#1]");
        assert_eq!(marked(&[mention("A", &[(0, 10)]), mention("B", &[(6, 14)])]), "[Stiff [#1 nèck A] and B#1] back");
        assert_eq!(context(&text, &[Span::new(6, 10)], 3), "…ff [nèck] an…");
    }
}
