//! Changes a text, and keeps its mentions on the right characters.

use super::mention::Mention;
use super::text::{CharText, Span};

/// Puts each of `names` in the place of its mention. Discontinuous mentions, and those that overlap another, keep their
/// words: no other name is sure to leave the rest right. `None` if nothing changed.
pub fn replace_mentions(text: &str, mentions: &[Mention], names: &[Option<&str>]) -> Option<(String, Vec<Mention>)> {
    let chars = CharText::new(text);
    let spans = || mentions.iter().flat_map(|mention| &mention.spans);
    let mut starts: Vec<u32> = spans().map(|span| span.start).collect();
    let mut ends: Vec<u32> = spans().map(|span| span.end).collect();
    starts.sort_unstable();
    ends.sort_unstable();
    let is_alone =
        |span: Span| starts.partition_point(|&it| it < span.end) == ends.partition_point(|&it| it <= span.start) + 1;
    let mut replaced = Vec::new();
    for (mention, name) in mentions.iter().zip(names) {
        let span = mention.extent();
        let name = name.map(str::trim).filter(|name| !name.is_empty() && *name != chars.slice(span));
        replaced.extend(name.filter(|_| !mention.is_discontinuous() && is_alone(span)).map(|name| (span, name)));
    }
    replaced.sort_unstable();
    let mut edited = String::new();
    // Where the text that follows each new name started, and where it starts now.
    let mut anchors = vec![(0, 0)];
    let (mut old_end, mut new_end) = (0, 0);
    for &(span, name) in &replaced {
        edited.extend([chars.slice(Span::new(old_end, span.start)), name]);
        new_end += span.start - old_end + name.chars().count() as u32;
        old_end = span.end;
        anchors.push((old_end, new_end));
    }
    edited += chars.slice(Span::new(old_end, chars.len()));
    let moved = |offset: u32| {
        let (old, new) = anchors[anchors.partition_point(|&(old, _)| old <= offset) - 1];
        new + (offset - old)
    };
    let mentions = mentions.iter().map(|it| it.with_spans(|span| Span::new(moved(span.start), moved(span.end))));
    (!replaced.is_empty()).then(|| (edited, mentions.collect()))
}

#[derive(Clone, Copy)]
pub enum Case {
    Lower,
    Upper,
    Title,
}

/// No offset moves, since a letter whose other case has several characters, such as ß, stays as it is.
pub fn in_case(text: &str, case: Case) -> String {
    let mut starts_word = true;
    let changed = |c: char| {
        let is_upper = matches!((case, starts_word), (Case::Upper, _) | (Case::Title, true));
        starts_word = c.is_whitespace();
        match (is_upper, case) {
            (true, _) if c.to_uppercase().len() == 1 => c.to_uppercase().next().unwrap_or(c),
            (false, Case::Lower) if c.to_lowercase().len() == 1 => c.to_lowercase().next().unwrap_or(c),
            _ => c,
        }
    };
    text.chars().map(changed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;

    #[test]
    fn only_mentions_that_stand_alone_are_replaced_and_the_others_move() {
        let text = "Zoë: neck, Ibux and back pain in Bank of Peru";
        let mentions = [
            mention("PER", &[(0, 3)]),
            mention("ADR", &[(5, 9), (25, 29)]),
            mention("drug", &[(11, 15)]),
            mention("ORG", &[(33, 45)]),
            mention("LOC", &[(41, 45)]),
        ];
        let names = ["Ola Berg", "rash", "Ås", "UN", "Oslo"].map(Some);
        let (text, mentions) = replace_mentions(text, &mentions, &names).unwrap();
        assert_eq!(text, "Ola Berg: neck, Ås and back pain in Bank of Peru");
        let texts: Vec<_> = mentions.iter().map(|mention| mention.text(&CharText::new(&text))).collect();
        assert_eq!(texts, ["Ola Berg", "neck pain", "Ås", "Bank of Peru", "Peru"]);
        assert_eq!(replace_mentions("Zoë", &mentions[..0], &[]), None);
    }

    #[test]
    fn a_change_of_case_keeps_the_length() {
        let text = "İzmir straße of NATO";
        assert_eq!(in_case(text, Case::Lower), "İzmir straße of nato");
        assert_eq!(in_case(text, Case::Upper), "İZMIR STRAßE OF NATO");
        assert_eq!(in_case(text, Case::Title), "İzmir Straße Of NATO");
    }
}
