//! Token tags to runs of tokens. One reading serves IOB1, IOB2, BIOES, BILOU and BMES.

use std::ops::Range;

/// For corpora of one kind of mention, tagged with a bare `B` and `I`.
const UNNAMED_LABEL: &str = "ENTITY";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tag {
    Outside,
    Inside { label: String, opens: bool, closes: bool },
}

impl Tag {
    pub fn parse(tag: &str) -> Option<Tag> {
        let (prefix, label) = match tag.split_once(['-', '_']) {
            Some((_, "")) => return None,
            Some(parts) => parts,
            None if matches!(tag, "O" | "o") => return Some(Tag::Outside),
            None if matches!(tag, "B" | "I" | "E" | "S") => (tag, UNNAMED_LABEL),
            None => return None,
        };
        let (opens, closes) = match prefix {
            "B" | "b" => (true, false),
            "I" | "i" | "M" | "m" => (false, false),
            "E" | "e" | "L" | "l" => (false, true),
            "S" | "s" | "U" | "u" => (true, true),
            _ => return None,
        };
        Some(Tag::Inside { label: label.to_owned(), opens, closes })
    }
}

pub fn runs(tags: &[Tag]) -> Vec<(&str, Range<usize>)> {
    let mut runs: Vec<(&str, Range<usize>)> = Vec::new();
    let mut open = false;
    for (index, tag) in tags.iter().enumerate() {
        let Tag::Inside { label, opens, closes } = tag else {
            open = false;
            continue;
        };
        match runs.last_mut() {
            Some((last, tokens)) if open && !opens && last == label => tokens.end = index + 1,
            _ => runs.push((label, index..index + 1)),
        }
        open = !closes;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scheme_gives_the_same_runs() {
        for scheme in
            ["I-A I-A B-A O I-B", "B-A I-A B-A O B-B", "B-A E-A S-A O S-B", "B-A L-A U-A O U-B", "b-A e-A i-A o i-B"]
        {
            let tags: Vec<Tag> = scheme.split(' ').map(|tag| Tag::parse(tag).unwrap()).collect();
            assert_eq!(runs(&tags), [("A", 0..2), ("A", 2..3), ("B", 4..5)], "{scheme}");
        }
    }
}
