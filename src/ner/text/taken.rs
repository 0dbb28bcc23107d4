//! Chooses among spans that overlap.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Span;

/// Spans that do not overlap, by their starts.
#[derive(Default)]
pub struct Taken(BTreeMap<u32, Span>);

impl Taken {
    /// The parts of a text that any of `spans` covers.
    pub fn covering(spans: impl IntoIterator<Item = Span>) -> Self {
        Self(united(spans).into_iter().map(|span| (span.start, span)).collect())
    }

    pub fn overlapping(&self, span: Span) -> impl Iterator<Item = Span> {
        self.0.range(..span.end).rev().map(|(_, &taken)| taken).take_while(move |taken| taken.end > span.start)
    }

    /// Takes those of `candidates` that are still free: the longest first, then the earliest, then in the given order.
    pub fn take_longest<T>(&mut self, mut candidates: Vec<(Span, T)>) -> Vec<(Span, T)> {
        candidates.sort_by_key(|(span, _)| (Reverse(span.len()), span.start));
        candidates.retain(|&(span, _)| {
            let is_free = self.overlapping(span).next().is_none();
            if is_free {
                self.0.insert(span.start, span);
            }
            is_free
        });
        candidates
    }
}

/// The spans that lie inside no other, in order.
pub struct Outermost(Vec<Span>);

impl Outermost {
    pub fn of(spans: impl IntoIterator<Item = Span>) -> Self {
        let mut spans: Vec<Span> = spans.into_iter().collect();
        spans.sort_unstable_by_key(|span| (span.start, Reverse(span.end)));
        spans.dedup_by(|next, kept| kept.contains(*next));
        Self(spans)
    }

    fn around(&self, span: Span) -> Option<Span> {
        let started = self.0.partition_point(|outer| outer.start <= span.start);
        self.0[..started].last().copied().filter(|outer| outer.contains(span))
    }

    /// Whether one of them is `span`, or lies around it.
    pub fn covers(&self, span: Span) -> bool {
        self.around(span).is_some()
    }

    /// Whether one of them lies around `span`, and is longer.
    pub fn encloses(&self, span: Span) -> bool {
        self.around(span).is_some_and(|outer| outer != span)
    }
}

/// Sorts spans, and makes one of those that overlap.
pub fn united(spans: impl IntoIterator<Item = Span>) -> Vec<Span> {
    let mut spans: Vec<Span> = spans.into_iter().collect();
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}
