//! Decodes one window of a tagger, in one step: each word takes the tag of its first piece.

use std::collections::BTreeMap;

use super::tags::TagSet;
use super::viterbi::{Cut, best_path};
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found, FoundAt, NOT_FINITE};
use crate::method::parallel::merge::drop_overlaps;
use crate::method::passage::{Passage, Source};
use crate::method::spec::HeadSpec;
use crate::method::tokens::{Identity, mention_of};
use crate::ner::mention::Mention;

pub struct TaggerDecoding<'a> {
    codec: &'a Codec,
    /// One sentence, or a part of one.
    passage: Passage,
    found: Option<Found>,
}

fn probability(logits: &[f32], tag: usize) -> f32 {
    logits.iter().map(|logit| (logit - logits[tag]).exp()).sum::<f32>().recip()
}

impl<'a> TaggerDecoding<'a> {
    pub fn new(codec: &'a Codec, passage: Passage) -> Self {
        Self { codec, passage, found: None }
    }

    /// Every mention that touches the window's own words. One that crosses into the next window's is found by both.
    fn read(&self, set: &TagSet, logits: &[f32]) -> Found {
        let Passage { words, owned, .. } = &self.passage;
        let path = best_path(set, logits, Cut { before: owned.start > 0, after: owned.end < words.len() });
        let rows = logits.chunks(set.tags.len()).zip(&path);
        let probabilities = Vec::from_iter(rows.map(|(logits, &tag)| probability(logits, tag)));
        let mut found = Found::default();
        probabilities[owned.clone()].iter().for_each(|&probability| found.record_choice(probability));
        let tag = |word: usize| set.tags[path[word]];
        for run in Vec::from_iter(0..words.len()).chunk_by(|&before, &word| tag(word).goes_on_from(tag(before))) {
            if let Some(label) = tag(run[0]).label.filter(|_| run.iter().any(|word| owned.contains(word))) {
                let score = run.iter().map(|&word| probabilities[word]).product();
                found.mentions.push(mention_of(&set.labels()[label], words, run, Some(score)));
            }
        }
        found
    }
}

/// Joins the mentions of one label that overlap, which are two windows' views of the same. They come in reading order.
fn joined(mentions: Vec<Mention>) -> Vec<Mention> {
    let mut whole: Vec<Mention> = Vec::with_capacity(mentions.len());
    let mut last_of_label = BTreeMap::new();
    for mention in mentions {
        let earlier: Option<&mut Mention> = last_of_label.get(&mention.label).map(|&index: &usize| &mut whole[index]);
        if let Some(earlier) = earlier.filter(|earlier| earlier.extent().overlaps(mention.extent())) {
            earlier.spans[0].end = earlier.spans[0].end.max(mention.spans[0].end);
            earlier.score = earlier.score.zip(mention.score).map(|(one, other)| one.min(other));
        } else {
            last_of_label.insert(mention.label.clone(), whole.len());
            whole.push(mention);
        }
    }
    whole
}

impl Decoding for TaggerDecoding<'_> {
    type Question = ();

    fn source(&self) -> Source {
        self.passage.source(&self.codec.prompts[0], self.codec.vocabulary.end_of_source)
    }

    fn source_length(&self) -> usize {
        self.passage.source_length(&self.codec.prompts[0])
    }

    fn identity(&self) -> Option<Identity> {
        self.passage.identity(&self.codec.prompts[0])
    }

    fn question(&self) -> &() {
        &()
    }

    fn choose(&mut self, logits: &[f32]) {
        self.found = Some(match &self.codec.spec.head {
            HeadSpec::Tagger(set) if logits.iter().all(|logit| logit.is_finite()) => self.read(set, logits),
            _ => Found { error: Some(NOT_FINITE), ..Found::default() },
        });
    }

    fn is_finished(&self) -> bool {
        self.found.is_some()
    }

    fn restarted(self) -> Self {
        Self::new(self.codec, self.passage)
    }

    fn finish(self) -> Vec<FoundAt> {
        vec![FoundAt { offset: self.passage.words[0].span.start, found: self.found.unwrap_or_default() }]
    }

    fn merge(parts: Vec<Found>, codec: &Codec) -> Found {
        let mut found = Found::union(parts);
        found.mentions = joined(found.mentions);
        drop_overlaps(&mut found.mentions);
        found.mentions.retain(|mention| mention.score >= Some(codec.spec.min_score as f32));
        found
    }
}

#[cfg(test)]
mod tests;
