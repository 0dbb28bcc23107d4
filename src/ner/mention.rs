//! Mentions, and the records that hold sets of them.

use std::cmp::{Ordering, Reverse};

use super::text::sentences::split_sentences;
use super::text::{CharText, Span};
use crate::base::error::Fault;

/// A labelled entity mention. Its spans are non-empty and sorted, and each gap between them holds something
/// other than white space.
#[derive(Debug, Clone, PartialEq)]
pub struct Mention {
    pub label: String,
    pub spans: Vec<Span>,
    pub score: Option<f32>,
}

impl Mention {
    pub fn unscored(label: &str, span: Span) -> Self {
        Self { label: label.to_owned(), spans: vec![span], score: None }
    }

    /// Sorts and trims `fragments`, and merges those that overlap or have only white space between them.
    /// Returns `None` if they hold only white space.
    pub fn from_fragments(label: &str, fragments: &[Span], text: &CharText) -> Result<Option<Self>, Fault> {
        let mut trimmed = Vec::with_capacity(fragments.len());
        for &fragment in fragments {
            check_span(fragment, text)?;
            trimmed.extend(text.trimmed(fragment));
        }
        trimmed.sort_unstable();
        let mut spans: Vec<Span> = Vec::with_capacity(trimmed.len());
        for span in trimmed {
            match spans.last_mut() {
                Some(last) if span.start <= last.end || text.trimmed(Span::new(last.end, span.start)).is_none() => {
                    last.end = last.end.max(span.end);
                }
                _ => spans.push(span),
            }
        }
        Ok((!spans.is_empty()).then(|| Self { label: label.to_owned(), spans, score: None }))
    }

    /// From the first character to the last, gaps included.
    pub fn extent(&self) -> Span {
        Span::new(self.spans[0].start, self.spans[self.spans.len() - 1].end)
    }

    pub fn text(&self, text: &CharText) -> String {
        self.spans.iter().map(|&span| text.slice(span)).collect::<Vec<_>>().join(" ")
    }

    pub fn is_discontinuous(&self) -> bool {
        self.spans.len() > 1
    }

    pub fn contains(&self, other: &Mention) -> bool {
        other.spans.iter().all(|&inner| self.spans.iter().any(|outer| outer.contains(inner)))
    }

    pub fn overlaps(&self, other: &Mention) -> bool {
        other.spans.iter().any(|&theirs| self.spans.iter().any(|ours| ours.overlaps(theirs)))
    }

    pub fn with_spans(&self, change: impl Fn(Span) -> Span) -> Self {
        Self { spans: self.spans.iter().copied().map(change).collect(), label: self.label.clone(), score: self.score }
    }

    /// Orders by start, with an outer mention before those inside it. Scores are ignored.
    pub fn reading_order(&self, other: &Mention) -> Ordering {
        let key = |extent: Span| (extent.start, Reverse(extent.end));
        (key(self.extent()), &self.spans, &self.label).cmp(&(key(other.extent()), &other.spans, &other.label))
    }
}

/// Whether `set`, which must be in reading order, has a mention with the same label and spans.
pub fn holds(set: &[Mention], mention: &Mention) -> bool {
    set.binary_search_by(|candidate| candidate.reading_order(mention)).is_ok()
}

pub fn check_span(span: Span, text: &CharText) -> Result<(), Fault> {
    if span.start > span.end {
        return Err(Fault::new(format!("span {span} ends before it starts"), "swap or correct its offsets"));
    }
    if span.end > text.len() {
        let problem = format!("span {span} ends past the text, which has {} characters", text.len());
        return Err(Fault::new(problem, "offsets must count Unicode code points, end exclusive"));
    }
    Ok(())
}

/// Sorts mentions into reading order and removes duplicates. Returns how many it removed.
pub fn make_set(mentions: &mut Vec<Mention>) -> usize {
    let before = mentions.len();
    mentions.sort_by(Mention::reading_order);
    mentions.dedup_by(|a, b| a.reading_order(b).is_eq());
    before - mentions.len()
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Nesting {
    /// How many other mentions contain this one.
    pub depth: u32,
    /// Whether it contains another mention or lies inside one.
    pub is_nested: bool,
}

/// How each mention is nested among the others. `mentions` must be in reading order.
pub fn nesting(mentions: &[Mention]) -> Vec<Nesting> {
    let mut found = vec![Nesting::default(); mentions.len()];
    for (first, earlier) in mentions.iter().enumerate() {
        let end = earlier.extent().end;
        for second in (first + 1..mentions.len()).take_while(|&later| mentions[later].extent().start < end) {
            for (outer, inner) in [(first, second), (second, first)] {
                if mentions[outer].contains(&mentions[inner]) {
                    found[inner].depth += 1;
                    found[inner].is_nested = true;
                    found[outer].is_nested = true;
                }
            }
        }
    }
    found
}

/// One row of an entity-set table.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct EntitySet {
    pub id: String,
    pub doc_id: Option<String>,
    pub text: String,
    pub words: Option<Vec<Span>>,
    pub sentences: Option<Vec<Span>>,
    /// In reading order, without duplicates.
    pub entities: Vec<Mention>,
}

pub struct Sentence<'a> {
    pub span: Span,
    pub text: &'a str,
    /// The mentions that lie wholly inside, with offsets relative to the sentence's start.
    pub entities: Vec<Mention>,
}

impl EntitySet {
    pub fn sentence_spans(&self) -> Vec<Span> {
        self.sentences.clone().unwrap_or_else(|| split_sentences(&self.text))
    }

    pub fn split(&self) -> Vec<Sentence<'_>> {
        let text = CharText::new(&self.text);
        let sentence = |span: Span| {
            let first = self.entities.partition_point(|mention| mention.extent().start < span.start);
            let starting_here = self.entities[first..].iter().take_while(|mention| mention.extent().start < span.end);
            let entities = starting_here
                .filter(|mention| span.contains(mention.extent()))
                .map(|mention| mention.with_spans(|fragment| fragment.moved_left(span.start)));
            Sentence { span, text: text.slice(span), entities: entities.collect() }
        };
        self.sentence_spans().into_iter().map(sentence).collect()
    }

    /// A row for each sentence. If there are several, their ids are `ID/1`, `ID/2` and so on.
    pub fn sentence_rows(&self) -> Vec<EntitySet> {
        let sentences = self.split();
        let is_alone = sentences.len() == 1;
        let as_row = |(number, sentence): (u32, Sentence)| EntitySet {
            id: if is_alone { self.id.clone() } else { format!("{}/{number}", self.id) },
            doc_id: self.doc_id.clone().or_else(|| (!is_alone).then(|| self.id.clone())),
            text: sentence.text.to_owned(),
            words: None,
            sentences: Some(vec![Span::new(0, sentence.span.len())]),
            entities: sentence.entities,
        };
        (1..).zip(sentences).map(as_row).collect()
    }
}

pub fn check_sentences(sentences: &[Span], text: &CharText) -> Result<(), Fault> {
    sentences.iter().try_for_each(|&span| check_span(span, text))?;
    match sentences.windows(2).find(|pair| pair[0].end > pair[1].start) {
        Some(pair) => Err(Fault::new(
            format!("sentence {} does not come after sentence {}", pair[1], pair[0]),
            "list `sentences` in order with no overlaps, or leave the column out",
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::mention;

    #[test]
    fn fragments_are_ordered_trimmed_and_joined_across_white_space() {
        let text = CharText::new("naïve B and T cells");
        let fragments = [Span::new(13, 19), Span::new(6, 8), Span::new(0, 5)];
        let found = Mention::from_fragments("cell", &fragments, &text).unwrap().unwrap();
        assert_eq!(found, mention("cell", &[(0, 7), (14, 19)]));
        assert_eq!(found.text(&text), "naïve B cells");
    }

    #[test]
    fn a_mention_in_anothers_gap_is_not_nested() {
        let mentions = [mention("a", &[(0, 4), (10, 14)]), mention("b", &[(0, 2)]), mention("c", &[(5, 9)])];
        let found: Vec<_> = nesting(&mentions).iter().map(|n| (n.depth, n.is_nested)).collect();
        assert_eq!(found, [(0, true), (1, true), (0, false)]);
    }
}
