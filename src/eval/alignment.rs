//! Pairs the mentions of two sets for one text: gold and predicted, or two runs.

use std::cmp::Reverse;

use crate::ner::mention::Mention;
use crate::ner::text::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Same,
    /// The same spans, with different labels.
    OtherLabel,
    /// The same label, on spans that overlap.
    OtherBoundary,
    OnlyLeft,
    OnlyRight,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Same, Self::OtherLabel, Self::OtherBoundary, Self::OnlyLeft, Self::OnlyRight];

    /// The name that `evaluate` uses, where gold is on the left.
    pub fn as_error(self) -> &'static str {
        ["correct", "wrong_label", "wrong_boundary", "missed", "spurious"][self as usize]
    }

    /// The name that `compare` uses, where the earlier run is on the left.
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
    /// The left mention, or the right one if there is no left.
    pub fn either(&self) -> &'a Mention {
        self.left.or(self.right).expect("a pair has a mention")
    }
}

/// The Jaccard similarity of the two mentions' characters, in millionths so that it sorts as an integer.
fn similarity(a: &Mention, b: &Mention) -> u64 {
    let overlap = |x: &Span, y: &Span| u64::from(x.end.min(y.end).saturating_sub(x.start.max(y.start)));
    let intersection: u64 = a.spans.iter().flat_map(|x| b.spans.iter().map(move |y| overlap(x, y))).sum();
    let total: u64 = a.spans.iter().chain(&b.spans).map(|span| u64::from(span.len())).sum();
    (intersection * 1_000_000).div_ceil(total - intersection)
}

/// Puts each mention in exactly one pair. Its partner is an identical mention, or else one with the same
/// spans, or else the one with the same label that overlaps it most, or else none. Both sets and the result
/// are in reading order.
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
            candidates.push((outcome, Reverse(similarity(a, b)), ours, theirs));
        }
    }
    candidates.sort_unstable();
    let mut unpaired_left: Vec<_> = left.iter().map(Some).collect();
    let mut unpaired_right: Vec<_> = right.iter().map(Some).collect();
    let mut pairs = Vec::new();
    for (outcome, _, ours, theirs) in candidates {
        if unpaired_left[ours].is_some() && unpaired_right[theirs].is_some() {
            pairs.push(Pair { outcome, left: unpaired_left[ours].take(), right: unpaired_right[theirs].take() });
        }
    }
    for mention in unpaired_left.into_iter().flatten() {
        pairs.push(Pair { outcome: Outcome::OnlyLeft, left: Some(mention), right: None });
    }
    for mention in unpaired_right.into_iter().flatten() {
        pairs.push(Pair { outcome: Outcome::OnlyRight, left: None, right: Some(mention) });
    }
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
