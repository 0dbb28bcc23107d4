//! A text in which some stretches are replaced, and where the rest has moved.

use crate::ner::text::{CharText, Span};

pub struct Rewritten {
    pub text: String,
    /// Each replaced stretch in the old text and in the new one, in order.
    pub changes: Vec<(Span, Span)>,
}

impl Rewritten {
    /// The stretches come in order, each with its stand-in, and do not overlap.
    pub fn new(old: &CharText, stretches: impl Iterator<Item = (Span, String)>) -> Self {
        let mut new = Self { text: String::new(), changes: Vec::with_capacity(stretches.size_hint().0) };
        let (mut old_end, mut new_end) = (0, 0);
        for (stretch, stand_in) in stretches {
            let start = new_end + (stretch.start - old_end);
            let span = Span::new(start, start + stand_in.chars().count() as u32);
            new.text.extend([old.slice(Span::new(old_end, stretch.start)), &stand_in]);
            new.changes.push((stretch, span));
            (old_end, new_end) = (stretch.end, span.end);
        }
        new.text += old.slice(Span::new(old_end, old.len()));
        new
    }

    fn last_before(&self, offset: u32) -> Option<&(Span, Span)> {
        self.changes[..self.changes.partition_point(|(old, _)| old.start < offset)].last()
    }

    pub fn has_replaced(&self, span: Span) -> bool {
        self.last_before(span.end).is_some_and(|(old, _)| old.contains(span))
    }

    /// Where a span of the old text now is. One that starts or ends in a replaced stretch takes in all of the stand-in.
    pub fn moved(&self, span: Span) -> Span {
        let start = match self.last_before(span.start) {
            Some((old, new)) if span.start < old.end => new.start,
            Some((old, new)) => new.end + (span.start - old.end),
            None => span.start,
        };
        let end = self.last_before(span.end).map_or(span.end, |(old, new)| new.end + span.end.saturating_sub(old.end));
        Span::new(start, end)
    }
}
