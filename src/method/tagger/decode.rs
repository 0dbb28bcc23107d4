//! Decodes one window of a tagger, in one step: each word takes the tag of its first piece.

use std::collections::BTreeMap;

use super::tags::TagSet;
use super::viterbi::{Cut, best_path, goes_on};
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found, FoundAt, NOT_FINITE};
use crate::method::parallel::merge::drop_overlaps;
use crate::method::passage::{Passage, Source};
use crate::method::spec::HeadSpec;
use crate::method::tokens::{Identity, Joint, Word, mention_of};
use crate::ner::mention::Mention;

pub struct TaggerDecoding<'a> {
    codec: &'a Codec,
    /// One sentence, or a part of one.
    passage: Passage,
    found: Option<Found>,
}

/// Inside a token of the tagger's corpus, all tags of a label mean the same.
fn probability(set: &TagSet, logits: &[f32], chosen: usize, joint: Joint) -> f32 {
    let is_alike = |tag: usize| tag == chosen || joint != Joint::Apart && set.tags[tag].label == set.tags[chosen].label;
    let largest = logits.iter().copied().fold(f32::MIN, f32::max);
    let weights = || logits.iter().map(|logit| (logit - largest).exp());
    weights().enumerate().filter(|&(tag, _)| is_alike(tag)).map(|(_, weight)| weight).sum::<f32>()
        / weights().sum::<f32>()
}

/// With the last full stop of an abbreviation such as `U.N.`, which a tagger has never been asked about.
fn completed(words: &[Word], run: &[usize]) -> Vec<usize> {
    let is_stop = |word: usize| words.get(word).is_some_and(|word| word.joint == Joint::Stop);
    match *run {
        [.., stop, letter] if is_stop(stop) && words[letter].span.len() == 1 && is_stop(letter + 1) => {
            [run, &[letter + 1]].concat()
        }
        _ => run.to_vec(),
    }
}

impl<'a> TaggerDecoding<'a> {
    pub fn new(codec: &'a Codec, passage: Passage) -> Self {
        Self { codec, passage, found: None }
    }

    /// Every mention that touches the window's own words. One that crosses into the next window's is found by both.
    fn read(&self, set: &TagSet, logits: &[f32]) -> Found {
        let Passage { words, owned, .. } = &self.passage;
        let joints = Vec::from_iter(words.iter().map(|word| word.joint));
        let path = best_path(set, logits, &joints, Cut { before: owned.start > 0, after: owned.end < words.len() });
        let rows = logits.chunks(set.tags.len()).zip(&path).zip(&joints);
        let probabilities = Vec::from_iter(rows.map(|((logits, &tag), &joint)| probability(set, logits, tag, joint)));
        let mut found = Found::default();
        probabilities[owned.clone()].iter().for_each(|&probability| found.record_choice(probability));
        let tag = |word: usize| set.tags[path[word]];
        for run in
            Vec::from_iter(0..words.len()).chunk_by(|&before, &word| goes_on(tag(before), tag(word), joints[word]))
        {
            if let Some(label) = tag(run[0]).label.filter(|_| run.iter().any(|word| owned.contains(word))) {
                let score = run.iter().map(|&word| probabilities[word]).product();
                found.mentions.push(mention_of(&set.labels()[label], words, &completed(words, run), Some(score)));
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
