//! Pairs the mentions of two sets for one text: gold and predicted, or two runs.

use std::cmp::Reverse;

use crate::ner::mention::Mention;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Same,
    /// The same spans.
    OtherLabel,
    /// The same label, on spans that overlap.
    OtherBoundary,
    OnlyLeft,
    OnlyRight,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Same, Self::OtherLabel, Self::OtherBoundary, Self::OnlyLeft, Self::OnlyRight];

    /// With gold on the left.
    pub fn as_error(self) -> &'static str {
        ["correct", "wrong_label", "wrong_boundary", "missed", "spurious"][self as usize]
    }

    /// With the earlier run on the left.
    pub fn as_change(self) -> &'static str {
        ["unchanged", "label_changed", "boundary_changed", "vanished", "appeared"][self as usize]
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Pair<'a> {
    pub outcome: Outcome,
    pub left: Option<&'a Mention>,
    pub right: Option<&'a Mention>,
}

impl<'a> Pair<'a> {
    /// The left one, if there is one.
    pub fn either(&self) -> &'a Mention {
        self.left.or(self.right).expect("a pair has a mention")
    }
}

/// The characters in both, in millionths of those in either.
fn likeness(a: &Mention, b: &Mention) -> u64 {
    let common =
        a.spans.iter().flat_map(|x| b.spans.iter().map(|y| x.end.min(y.end).saturating_sub(x.start.max(y.start))));
    let (common, all): (u64, u64) =
        (common.map(u64::from).sum(), a.spans.iter().chain(&b.spans).map(|it| u64::from(it.len())).sum());
    (common * 1_000_000).div_ceil(all - common)
}

/// Each mention is in one pair: with its equal, or else one on the same spans, or else the one of
/// its label that it overlaps most. Both sets and the result are in reading order.
pub fn align<'a>(left: &'a [Mention], right: &'a [Mention]) -> Vec<Pair<'a>> {
    let longest = right.iter().map(|mention| mention.extent().len()).max().unwrap_or(0);
    let mut candidates = Vec::new();
    for (ours, a) in left.iter().enumerate() {
        let first = right.partition_point(|b| b.extent().start + longest <= a.extent().start);
        for (theirs, b) in (first..).zip(&right[first..]).take_while(|(_, b)| b.extent().start < a.extent().end) {
            let outcome = match (a.spans == b.spans, a.label == b.label) {
                (true, true) => Outcome::Same,
                (true, false) => Outcome::OtherLabel,
                (false, true) if a.overlaps(b) => Outcome::OtherBoundary,
                (false, _) => continue,
            };
            candidates.push((outcome, Reverse(likeness(a, b)), ours, theirs));
        }
    }
    candidates.sort_unstable();
    let mut free = [left, right].map(|side| side.iter().map(Some).collect::<Vec<_>>());
    let mut pairs = Vec::new();
    for (outcome, _, ours, theirs) in candidates {
        if free[0][ours].is_some() && free[1][theirs].is_some() {
            pairs.push(Pair { outcome, left: free[0][ours].take(), right: free[1][theirs].take() });
        }
    }
    pairs.extend(free[0].iter().flatten().map(|&it| Pair { outcome: Outcome::OnlyLeft, left: Some(it), right: None }));
    pairs.extend(free[1].iter().flatten().map(|&it| Pair { outcome: Outcome::OnlyRight, left: None, right: Some(it) }));
    pairs.sort_by(|a, b| a.either().reading_order(b.either()));
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;

    #[test]
    fn an_equal_comes_first_then_the_same_spans_then_the_largest_overlap() {
        let gold = [
            mention("A", &[(0, 9)]),
            mention("A", &[(0, 4)]),
            mention("B", &[(10, 14)]),
            mention("A", &[(20, 22), (28, 30)]),
        ];
        let found =
            [mention("A", &[(0, 8)]), mention("A", &[(10, 14)]), mention("B", &[(10, 12)]), mention("A", &[(23, 27)])];
        let pairs: Vec<_> =
            align(&gold, &found).iter().map(|it| (it.outcome.as_error(), it.either().extent().end)).collect();
        let expected = [
            ("wrong_boundary", 9),
            ("missed", 4),
            ("wrong_label", 14),
            ("spurious", 12),
            ("missed", 30),
            ("spurious", 27),
        ];
        assert_eq!(pairs, expected);
        assert!(align(&gold, &gold).iter().all(|pair| pair.outcome == Outcome::Same));
    }
}
