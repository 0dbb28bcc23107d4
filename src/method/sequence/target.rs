//! Samples as pieces: what the decoder is fed, and where it takes a loss (§2.1, §3.1, §3.2).

use super::grammar::Placed;
use crate::method::codec::Codec;
use crate::method::positions::{MentionWords, Positions};
use crate::method::sample::Sample;
use crate::method::spec::Structure;
use crate::method::tokens::{Window, Word, is_punctuation, mention_of, words_touched};
use crate::method::vocabulary::Piece;
use crate::ner::mention::Mention;

/// The label that PyTorch's cross entropy ignores.
pub const NO_LOSS: i32 = -100;

pub const WIDENED: &str = "mentions widened to whole words";
const INVISIBLE: &str = "mentions left out because they hold no visible character";
const REPEATED: &str = "mentions left out because widening made them repeats";
pub const TOO_LONG: &str = "mentions left out because no window holds them (see --max-source-pieces)";
const UNUSABLE: &str = "augmented samples left out because their mentions do not fit";

#[derive(Debug, Clone, Copy, Default)]
pub struct TargetStyle {
    /// Write an intra sample's mention as `[s] words label [e]`, not as its bare words.
    pub marked_intra: bool,
    /// Put `<extra_id_50>` in front of inter samples.
    pub marked_inter: bool,
    /// Leave every target empty, so that labels need no markers.
    pub positions_only: bool,
}

/// One row of a shard.
#[derive(Debug, Clone, PartialEq)]
pub struct Example {
    pub window_index: i32,
    pub input_ids: Vec<i32>,
    pub decoder_input_ids: Vec<i32>,
    pub labels: Vec<i32>,
    /// Only `original` samples have them.
    pub positions: Option<Positions>,
}

pub struct Encoded {
    pub examples: Vec<Example>,
    /// The least that a model must allow to write these targets.
    pub structure: Structure,
    /// Whether a mention has no letter and no digit.
    pub has_punctuation_mention: bool,
    /// One reason for each thing that was changed or left out.
    pub losses: Vec<&'static str>,
}

/// A target being written: each piece, and whether it takes a loss.
struct Target<'a> {
    codec: &'a Codec,
    words: &'a [Word],
    pieces: Vec<(Piece, bool)>,
}

impl Target<'_> {
    fn push(&mut self, piece: Piece, learned: bool) {
        self.pieces.push((piece, learned));
    }

    fn push_words(&mut self, chosen: &[usize], learned: bool) {
        let pieces = chosen.iter().flat_map(|&word| self.words[word].pieces.iter());
        self.pieces.extend(pieces.map(|&piece| (piece, learned)));
    }

    fn push_mention(&mut self, mention: &Placed, learned: bool) {
        let markers = &self.codec.markers;
        self.push(markers.mention_start, learned);
        self.push_words(&mention.words, learned);
        self.push(markers.labels[mention.label], learned);
        self.push(markers.mention_end, learned);
    }

    fn write_original(&mut self, mentions: &[&Placed]) {
        self.push(self.codec.markers.start, true);
        mentions.iter().for_each(|mention| self.push_mention(mention, true));
        self.push(self.codec.markers.end, true);
    }

    fn write_intra(&mut self, context: &[usize], mention: &Placed, style: TargetStyle) {
        self.push_words(context, false);
        if style.marked_intra { self.push_mention(mention, true) } else { self.push_words(&mention.words, true) }
    }

    fn write_inter(&mut self, mentions: &[&Placed], style: TargetStyle) {
        if style.marked_inter {
            self.push(self.codec.markers.inter, false);
        }
        self.push(self.codec.markers.start, false);
        let mut first_piece = 0;
        for mention in mentions {
            first_piece = self.pieces.len() + 1;
            self.push_mention(mention, false);
        }
        self.push(self.codec.markers.end, false);
        self.pieces[first_piece].1 = true;
        // A bare `▁` says nothing about which word comes.
        if Some(self.pieces[first_piece].0) == self.codec.vocabulary.space {
            self.pieces[first_piece + 1].1 = true;
        }
    }

    fn into_example(self, window_index: usize, window: &Window) -> Example {
        let source = self.codec.source_pieces(&self.words[window.words.clone()]);
        let shifted = std::iter::once(self.codec.vocabulary.padding).chain(self.pieces.iter().map(|&(piece, _)| piece));
        Example {
            window_index: window_index as i32,
            input_ids: source.into_iter().map(|piece| piece as i32).collect(),
            decoder_input_ids: shifted.take(self.pieces.len()).map(|piece| piece as i32).collect(),
            labels: self.pieces.iter().map(|&(piece, learned)| if learned { piece as i32 } else { NO_LOSS }).collect(),
            positions: None,
        }
    }
}

/// Moves mentions onto whole words, keeping their order.
fn place(codec: &Codec, words: &[Word], mentions: &[Mention], losses: &mut Vec<&'static str>) -> Vec<Placed> {
    let mut placed: Vec<Placed> = Vec::with_capacity(mentions.len());
    for mention in mentions {
        let label = codec.labels.binary_search(&mention.label).expect("the codec is given every label first");
        let found = Placed { words: words_touched(words, &mention.spans), label };
        if found.words.is_empty() {
            losses.push(INVISIBLE);
        } else if placed.contains(&found) {
            losses.push(REPEATED);
        } else {
            if !mention.contains(&mention_of("", words, &found.words, None)) {
                losses.push(WIDENED);
            }
            placed.push(found);
        }
    }
    placed
}

/// For a window of `words`, the first of which is `first_word` as the mentions count them.
pub fn positions_of<'a>(
    codec: &Codec,
    words: &[Word],
    first_word: usize,
    mentions: impl IntoIterator<Item = &'a Placed>,
) -> Positions {
    let mut word_starts = Vec::with_capacity(words.len());
    let mut start = 0;
    for word in words {
        word_starts.push(start);
        start += word.pieces.len() as i32;
    }
    let in_window = |mention: &Placed| MentionWords {
        label: codec.labels[mention.label].clone(),
        words: mention.words.iter().map(|word| (word - first_word) as i32).collect(),
    };
    Positions { word_starts, mentions: mentions.into_iter().map(in_window).collect() }
}

/// Judged on the gold spans: a flat corpus stays flat even where widening makes two mentions meet.
pub fn structure_of(mentions: &[Mention]) -> Structure {
    if mentions.iter().any(Mention::is_discontinuous) {
        return Structure::Discontinuous;
    }
    let mut extents: Vec<_> = mentions.iter().map(Mention::extent).collect();
    extents.sort_unstable();
    if extents.windows(2).any(|pair| pair[0].overlaps(pair[1])) { Structure::Nested } else { Structure::Flat }
}

/// Neighbours with one text, as a sentence's samples are, share its words.
pub fn encode_all(codec: &Codec, samples: &[Sample], style: TargetStyle) -> Vec<Encoded> {
    let mut encoded = Vec::with_capacity(samples.len());
    for same_text in samples.chunk_by(|left, right| left.text == right.text) {
        let words = codec.words(&same_text[0].text);
        let windows = codec.windows(&words);
        encoded.extend(same_text.iter().map(|sample| encode_with(codec, &words, &windows, sample, style)));
    }
    encoded
}

pub fn encode(codec: &Codec, sample: &Sample, style: TargetStyle) -> Encoded {
    encode_all(codec, std::slice::from_ref(sample), style).remove(0)
}

fn encode_with(codec: &Codec, words: &[Word], windows: &[Window], sample: &Sample, style: TargetStyle) -> Encoded {
    let mut losses = Vec::new();
    let mentions = place(codec, words, &sample.entities, &mut losses);
    let holds = |window: &Window, mention: &Placed| mention.words.iter().all(|word| window.words.contains(word));
    let owner = |mention: &Placed| {
        let index = windows.partition_point(|window| window.owned.end <= mention.words[0]);
        holds(&windows[index], mention).then_some(index)
    };
    // A window cannot tell which of its words it owns, so it learns every mention that it holds.
    let held =
        |index: usize| -> Vec<&Placed> { mentions.iter().filter(|mention| holds(&windows[index], mention)).collect() };
    let example = |index: usize, write: &dyn Fn(&mut Target)| {
        let mut target = Target { codec, words, pieces: Vec::with_capacity(32) };
        if !style.positions_only {
            write(&mut target);
        }
        target.into_example(index, &windows[index])
    };

    let examples: Vec<Example> = if sample.kind.is_whole() {
        losses.extend(mentions.iter().filter(|mention| owner(mention).is_none()).map(|_| TOO_LONG));
        let original = |(index, window): (usize, &Window)| {
            let held = held(index);
            let positions = positions_of(codec, &words[window.words.clone()], window.words.start, held.iter().copied());
            Example { positions: Some(positions), ..example(index, &|target| target.write_original(&held)) }
        };
        windows.iter().enumerate().map(original).collect()
    } else {
        // The sentence's original sample has counted these mentions already.
        losses.clear();
        let last = mentions.last().and_then(|last| Some((last, owner(last)?)));
        let augmented = last.map(|(last, index)| match sample.context_word {
            Some(context) => {
                example(index, &|target| target.write_intra(&words_touched(words, &[context]), last, style))
            }
            None => example(index, &|target| target.write_inter(&held(index), style)),
        });
        losses.extend(augmented.is_none().then_some(UNUSABLE));
        augmented.into_iter().collect()
    };
    let has_punctuation_mention = mentions.iter().any(|mention| is_punctuation(words, &mention.words));
    Encoded { examples, structure: structure_of(&sample.entities), has_punctuation_mention, losses }
}

#[cfg(test)]
mod tests;
