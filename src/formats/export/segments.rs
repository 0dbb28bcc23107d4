//! Splits a row into sentences of tokens, such that every mention consists of whole tokens of one sentence.

use std::collections::HashSet;

use crate::base::progress::Tally;
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

/// A sentence, or several that were joined because a mention crosses them.
pub struct Segment<'a> {
    pub span: Span,
    pub tokens: Vec<Span>,
    pub mentions: &'a [Mention],
}

impl Segment<'_> {
    pub fn tokens_of(&self, mention: &Mention) -> Vec<usize> {
        let before = |offset: u32| self.tokens.partition_point(|token| token.start < offset);
        mention.spans.iter().flat_map(|span| before(span.start)..before(span.end)).collect()
    }
}

/// Tokens that cover everything but white space. They follow the row's own words, except that a word is split
/// where a mention starts or ends inside it.
pub fn tokens(row: &EntitySet, sentences: &[Span], notes: &mut Tally) -> Vec<Span> {
    let words = row.words.clone().unwrap_or_else(|| split_words(&row.text));
    let edges = |span: &Span| [span.start, span.end];
    let word_edges: HashSet<u32> = words.iter().chain(sentences).flat_map(edges).collect();
    let mention_edges: HashSet<u32> = row.entities.iter().flat_map(|mention| &mention.spans).flat_map(edges).collect();
    let mut tokens: Vec<Span> = Vec::new();
    for (offset, _) in (0..).zip(row.text.chars()).filter(|(_, c)| !c.is_whitespace()) {
        match tokens.last_mut().filter(|token| token.end == offset && !word_edges.contains(&offset)) {
            Some(token) if !mention_edges.contains(&offset) => token.end += 1,
            inside_word => {
                if inside_word.is_some() {
                    notes.count("words that were split where a mention starts or ends", &row.id);
                }
                tokens.push(Span::new(offset, offset + 1));
            }
        }
    }
    tokens
}

/// The row's `sentences`, joined and widened until each mention lies inside one, and what lies between them.
pub fn joined_sentences(row: &EntitySet, sentences: &[Span]) -> Vec<Span> {
    let mut all: Vec<Span> = sentences.iter().copied().chain(row.entities.iter().map(Mention::extent)).collect();
    all.sort_unstable();
    let length = row.text.chars().count() as u32;
    let mut spans = vec![Span::new(0, 0)];
    for span in all.into_iter().chain([Span::new(length, length)]) {
        let last = spans.len() - 1;
        match spans[last].end {
            end if span.start < end => spans[last].end = end.max(span.end),
            end => spans.extend([Span::new(end, span.start), span]),
        }
    }
    spans
}

pub fn segments<'a>(row: &'a EntitySet, notes: &mut Tally) -> Vec<Segment<'a>> {
    let sentences = row.sentence_spans();
    let spans = joined_sentences(row, &sentences);
    let tokens = tokens(row, &sentences, notes);
    let text = CharText::new(&row.text);
    let segment = |span: Span| {
        let token = |offset: u32| tokens.partition_point(|token| token.start < offset);
        let mention = |offset: u32| row.entities.partition_point(|mention| mention.extent().start < offset);
        Segment {
            span,
            tokens: tokens[token(span.start)..token(span.end)].to_vec(),
            mentions: &row.entities[mention(span.start)..mention(span.end)],
        }
    };
    let segments: Vec<_> = spans.into_iter().filter_map(|span| text.trimmed(span)).map(segment).collect();
    if segments.len() < sentences.iter().filter_map(|&span| text.trimmed(span)).count() {
        notes.count("rows in which sentences were joined because a mention crosses them", &row.id);
    }
    if segments.is_empty() {
        notes.count("rows left out because they have no words", &row.id);
    }
    segments
}

/// The row's id if it has one segment, and otherwise `ID/1`, `ID/2` and so on.
pub fn segment_id(row: &EntitySet, index: usize, count: usize) -> String {
    if count == 1 { row.id.clone() } else { format!("{}/{}", row.id, index + 1) }
}
