//! Training examples, before any tokenizer.

use std::ops::Range;

use crate::ner::mention::{EntitySet, Mention, Sentence};
use crate::ner::text::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Kind {
    #[value(name = "none", help = "The originals alone")]
    Original,
    /// A mention after a random word (§3.1)
    Intra,
    /// A sentence's mentions in a new order (§3.2)
    Inter,
    /// Mentions swapped for others of their label
    Swap,
    /// The sentence in lower, upper or title case
    Case,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Kind::Original, Kind::Intra, Kind::Inter, Kind::Swap, Kind::Case];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Original => "original",
            Kind::Intra => "intra",
            Kind::Inter => "inter",
            Kind::Swap => "swap",
            Kind::Case => "case",
        }
    }

    /// Whether it is a text with all its mentions, from which either decoder can learn.
    pub fn is_whole(self) -> bool {
        !matches!(self, Kind::Intra | Kind::Inter)
    }

    pub fn named(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    pub id: String,
    pub doc_id: Option<String>,
    pub sentence_index: i32,
    pub sample_index: i32,
    pub kind: Kind,
    pub text: String,
    /// In target order.
    pub entities: Vec<Mention>,
    pub context_word: Option<Span>,
}

/// The row with its sentences joined wherever a mention reaches from one into the next. Were that mention left out,
/// a model would learn that its words are none.
pub fn with_mentions_uncut(row: &EntitySet) -> EntitySet {
    let mut spans = row.sentence_spans();
    spans.extend(row.entities.iter().map(Mention::extent));
    spans.sort_unstable();
    spans.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        if overlaps {
            last.end = last.end.max(next.end);
        }
        overlaps
    });
    EntitySet { sentences: Some(spans), ..row.clone() }
}

pub struct Original {
    pub sample: Sample,
    /// The numbers of the row's sentences that it holds.
    pub sentences: Range<i32>,
    /// Whether it is more than one of them, for a mention's sake.
    pub is_joined: bool,
}

/// One `original` sample per sentence, or per run of sentences that mentions join.
pub fn originals(row: &EntitySet) -> Vec<Original> {
    let sentences = row.split();
    let spans: Vec<Span> = sentences.iter().map(|sentence| sentence.span).collect();
    let mut end = 0;
    let original = |Sentence { span, text, entities }| {
        let first = end;
        let is_joined = spans.get(first) != Some(&span);
        end += if is_joined { spans[first..].iter().take_while(|own| own.end <= span.end).count() } else { 1 };
        let sample = Sample {
            id: row.id.clone(),
            doc_id: row.doc_id.clone(),
            sentence_index: first as i32,
            sample_index: 0,
            kind: Kind::Original,
            text: text.to_owned(),
            entities,
            context_word: None,
        };
        Original { sample, sentences: first as i32..end as i32, is_joined }
    };
    if sentences.iter().map(|sentence| sentence.entities.len()).sum::<usize>() == row.entities.len() {
        return sentences.into_iter().map(original).collect();
    }
    with_mentions_uncut(row).split().into_iter().map(original).collect()
}
