//! Finds whole-word occurrences of many phrases at once.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::folded::{Folded, Folding};
use super::words::{is_mark, is_word_boundary};
use super::{Span, SpanCounter};
use crate::base::error::{Error, Result};

/// The automaton knows only this much of each phrase. One for the whole of a million takes ten seconds to build.
const OPENING_BYTES: usize = 6;
/// A DFA searches several times as fast, but with more openings it outgrows the processor's caches.
const MOST_OPENINGS_FOR_DFA: usize = 10_000;

pub struct Occurrence {
    pub span: Span,
    /// The phrase's position in the list that `Phrases` was made from.
    pub phrase: usize,
}

pub struct Phrases {
    sorted: Vec<String>,
    openings: AhoCorasick,
    /// For each opening, the phrases that have it.
    groups: Vec<Range<usize>>,
    folding: Folding,
}

/// What goes with each phrase of a `Phrases`, which may be several things.
pub struct ValuesByPhrase<T> {
    values: Vec<T>,
    /// Where each phrase's values start, and then where the last ones end.
    starts: Vec<usize>,
}

impl<T> ValuesByPhrase<T> {
    pub fn of(&self, phrase: usize) -> &[T] {
        &self.values[self.starts[phrase]..self.starts[phrase + 1]]
    }
}

/// Whether two words meet there without a space, as in "OlaBerg" and "berg85", or with one that cannot be seen.
fn is_joint(text: &str, at: usize) -> bool {
    let pair = text[..at].chars().next_back().zip(text[at..].chars().next());
    let is_change = |(before, after): (char, char)| {
        (before.is_lowercase() && after.is_uppercase()) || before.is_numeric() != after.is_numeric()
    };
    pair.is_none_or(is_change) || is_word_boundary(text, at)
}

fn opening(phrase: &str) -> &[u8] {
    &phrase.as_bytes()[..phrase.len().min(OPENING_BYTES)]
}

impl Phrases {
    /// The phrases come from `fold` with the same `folding`. They are sorted and distinct, and none is empty.
    pub fn new(sorted: Vec<String>, folding: impl Into<Folding>) -> Result<Self> {
        let mut groups: Vec<Range<usize>> = Vec::new();
        for group in sorted.chunk_by(|a, b| opening(a) == opening(b)) {
            let start = groups.last().map_or(0, |last| last.end);
            groups.push(start..start + group.len());
        }
        let is_small = groups.len() <= MOST_OPENINGS_FOR_DFA;
        let kind = if is_small { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        let openings =
            AhoCorasick::builder().kind(Some(kind)).build(groups.iter().map(|it| opening(&sorted[it.start])));
        let too_many = |error| Error::invalid("the terms", format!("they are too many: {error}"), "use a shorter list");
        Ok(Self { openings: openings.map_err(too_many)?, sorted, groups, folding: folding.into() })
    }

    /// As `new`, but a phrase may be repeated, with another value each time.
    pub fn with_values<T>(sorted: Vec<(String, T)>, folding: impl Into<Folding>) -> Result<(Self, ValuesByPhrase<T>)> {
        let (mut phrases, values): (Vec<String>, Vec<T>) = sorted.into_iter().unzip();
        let starts = (0..=phrases.len()).filter(|&at| at == 0 || phrases.get(at) != phrases.get(at - 1)).collect();
        phrases.dedup();
        Ok((Self::new(phrases, folding)?, ValuesByPhrase { values, starts }))
    }

    /// The phrases of a group that `text` starts with, the longest first.
    fn at_start_of(&self, mut text: &[u8], mut group: Range<usize>) -> Vec<usize> {
        let mut found = Vec::new();
        loop {
            // A phrase that the text starts with sorts no later than the text.
            group.end = group.start + self.sorted[group.clone()].partition_point(|phrase| phrase.as_bytes() <= text);
            let Some(nearest) = group.next_back() else { return found };
            let shared = self.sorted[nearest].bytes().zip(text).take_while(|(ours, theirs)| ours == *theirs).count();
            if shared == self.sorted[nearest].len() {
                found.push(nearest);
            }
            text = &text[..shared];
        }
    }

    /// The position of a folded phrase.
    pub fn position(&self, phrase: &str) -> Option<usize> {
        self.sorted.binary_search_by(|it| it.as_str().cmp(phrase)).ok()
    }

    /// Calls `found` with the bytes and the phrase of every occurrence. They come nearly in order, with the longest first
    /// of those that start together, and one may come more than once.
    pub fn scan(&self, text: &str, mut found: impl FnMut(Range<usize>, usize)) {
        for folded in Folded::readings(text, self.folding) {
            let is_edge = |original: usize, at: usize| match self.folding {
                Folding::Names => is_word_boundary(&folded.text, at) || is_joint(text, original),
                _ => is_word_boundary(text, original),
            };
            let past_accents = |end: usize| match self.folding {
                Folding::Names => text.len() - text[end..].trim_start_matches(is_mark).len(),
                _ => end,
            };
            for opening in self.openings.find_overlapping_iter(&folded.text) {
                let first = opening.start();
                let Some(start) = folded.original_start(first).filter(|&it| is_edge(it, first)) else { continue };
                let group = self.groups[opening.pattern().as_usize()].clone();
                for phrase in self.at_start_of(&folded.text.as_bytes()[first..], group) {
                    let last = first + self.sorted[phrase].len();
                    let end = folded.original_end(last).map(past_accents).filter(|&it| is_edge(it, last));
                    end.into_iter().for_each(|end| found(start..end, phrase));
                }
            }
        }
    }

    /// Every occurrence, overlapping ones too, in order of their starts.
    pub fn find(&self, text: &str) -> Vec<Occurrence> {
        let mut found = Vec::new();
        self.scan(text, |bytes, phrase| found.push((bytes, phrase)));
        found.sort_unstable_by_key(|(bytes, phrase)| (bytes.start, bytes.end, *phrase));
        found.dedup();
        let mut counter = SpanCounter::new(text);
        found.into_iter().map(|(bytes, phrase)| Occurrence { span: counter.span_of(bytes), phrase }).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::ner::text::CharText;
    use crate::ner::text::folded::{Case, fold};
    use crate::ner::text::words::split_words;

    fn found(phrases: &[&str], case: Case, text: &str) -> Vec<String> {
        let folded: BTreeSet<String> = phrases.iter().map(|phrase| fold(phrase, case)).collect();
        let phrases = Phrases::new(Vec::from_iter(folded), case).unwrap();
        phrases.find(text).iter().map(|it| CharText::new(text).slice(it.span).to_owned()).collect()
    }

    #[test]
    fn it_finds_what_trying_every_run_of_words_finds() {
        let mut random = fastrand::Rng::with_seed(0);
        let mut words = |most: usize| {
            let count = random.usize(1..=most);
            Vec::from_iter((0..count).map(|_| ["a", "ab", "b", "é", "aé"][random.usize(..5)])).join(" ")
        };
        for _ in 0..100 {
            let phrases: Vec<String> = (0..200).map(|_| words(5)).collect();
            let text = words(30);
            let spans = split_words(&text);
            let runs = (0..spans.len()).flat_map(|first| spans[first..].iter().map(move |last| (first, last.end)));
            let runs =
                runs.map(|(first, end)| CharText::new(&text).slice(Span::new(spans[first].start, end)).to_owned());
            let expected: Vec<String> = runs.filter(|run| phrases.contains(run)).collect();
            assert_eq!(found(&Vec::from_iter(phrases.iter().map(String::as_str)), Case::Exact, &text), expected);
        }
    }

    #[test]
    fn only_whole_words_match() {
        assert_eq!(found(&["Ann", "C++"], Case::Exact, "Anna, Ann's C++17 and MaryAnn"), ["Ann", "C++"]);
        assert!(found(&["Jose"], Case::Exact, "José Jose\u{301}").is_empty());
        assert_eq!(found(&["北京"], Case::Exact, "我在北京工作"), ["北京"]);
        assert!(found(&["하"], Case::Exact, "한").is_empty());
    }

    #[test]
    fn a_short_phrase_is_found_where_a_longer_one_ends_inside_a_word() {
        assert_eq!(found(&["New York", "New York Time"], Case::Exact, "New York Times"), ["New York"]);
    }

    #[test]
    fn differences_that_a_reader_does_not_see_are_ignored() {
        let text = "😀 New\r\n  York, O’Neil, Rene\u{301}e, Coca\u{2011}Cola, Nor\u{AD}vik";
        let phrases = ["New York", "O'Neil", "Renée", "Coca-Cola", "Norvik"];
        let expected = ["New\r\n  York", "O’Neil", "Rene\u{301}e", "Coca\u{2011}Cola", "Nor\u{AD}vik"];
        assert_eq!(found(&phrases, Case::Exact, text), expected);
    }

    #[test]
    fn offsets_stay_exact_where_case_changes_the_length() {
        let text = "İİ ŉ STRASSE and ΟΔΟΣ and Straße";
        assert_eq!(found(&["straße", "οδος"], Case::Ignored, text), ["STRASSE", "ΟΔΟΣ", "Straße"]);
        assert!(found(&["straße"], Case::Exact, text).is_empty());
    }
}
