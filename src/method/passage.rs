//! The windows of the parallel decoder and of taggers, which may hold several sentences. Training and extraction both
//! get their sources from here.

use std::collections::VecDeque;
use std::ops::Range;

use super::codec::Codec;
use super::prompt::Prompt;
use super::tokens::{Identity, Word};
use super::vocabulary::Piece;

/// The words of a window: whole sentences of one document, or a part of one long sentence.
#[derive(Debug, Clone, Default)]
pub struct Passage {
    pub words: Vec<Word>,
    /// One past each sentence's last word.
    pub sentence_ends: Vec<usize>,
    /// Mentions that start on these words belong to this passage.
    pub owned: Range<usize>,
}

/// What the encoder reads, and where the words and the prompt's labels lie in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub pieces: Vec<Piece>,
    pub words: Vec<Range<usize>>,
    pub labels: Vec<Range<usize>>,
}

impl Passage {
    /// One past the last word of the sentence that holds `word`.
    pub fn sentence_end(&self, word: usize) -> usize {
        self.sentence_ends[self.sentence_ends.partition_point(|&end| end <= word)]
    }

    /// Adds a whole sentence, which must have a word.
    pub fn push_sentence(&mut self, sentence: impl IntoIterator<Item = Word>) {
        self.words.extend(sentence);
        self.sentence_ends.push(self.words.len());
        self.owned.end = self.words.len();
    }

    /// The prompt, and then each sentence with `end_of_source` after it.
    pub fn source(&self, prompt: &Prompt, end_of_source: Piece) -> Source {
        let mut pieces = prompt.pieces.clone();
        let mut words = Vec::with_capacity(self.words.len());
        let mut ends = self.sentence_ends.iter().peekable();
        for word in &self.words {
            words.push(pieces.len()..pieces.len() + word.pieces.len());
            pieces.extend(word.pieces.iter());
            if ends.next_if_eq(&&words.len()).is_some() {
                pieces.push(end_of_source);
            }
        }
        Source { pieces, words, labels: prompt.places.clone() }
    }

    /// That of `source`, in pieces.
    pub fn source_length(&self, prompt: &Prompt) -> usize {
        prompt.pieces.len() + self.words.iter().map(|word| word.pieces.len()).sum::<usize>() + self.sentence_ends.len()
    }

    pub fn identity(&self, prompt: &Prompt) -> Option<Identity> {
        let Self { words, sentence_ends, owned } = self;
        Identity::of(words, [prompt.labels.start, owned.start, owned.end].iter().chain(sentence_ends).copied())
    }
}

/// The pieces that a sentence takes in a source.
pub fn sentence_length(sentence: &[Word]) -> usize {
    sentence.iter().map(|word| word.pieces.len()).sum::<usize>() + 1
}

/// Cuts one document into passages, greedily from its start. The prompt takes none of their room,
/// so they do not depend on the labels asked.
pub fn passages(codec: &Codec, sentences: impl Iterator<Item = Vec<Word>>) -> impl Iterator<Item = Passage> {
    let room = codec.spec.limits.max_source_pieces;
    let has_context = codec.spec.has_context();
    let mut sentences = sentences.filter(|sentence| !sentence.is_empty()).peekable();
    let mut parts = VecDeque::new();
    std::iter::from_fn(move || {
        if let Some(part) = parts.pop_front() {
            return Some(part);
        }
        let first = sentences.next()?;
        let mut used = sentence_length(&first);
        if used > room {
            parts.extend(parts_of(codec, &first));
            return parts.pop_front();
        }
        let mut passage = Passage::default();
        passage.push_sentence(first);
        while let Some(next) = sentences.next_if(|next| has_context && used + sentence_length(next) <= room) {
            used += sentence_length(&next);
            passage.push_sentence(next);
        }
        Some(passage)
    })
}

fn parts_of(codec: &Codec, sentence: &[Word]) -> impl Iterator<Item = Passage> {
    codec.windows(sentence).into_iter().map(|window| Passage {
        sentence_ends: vec![window.words.len()],
        owned: window.owned.start - window.words.start..window.owned.end - window.words.start,
        words: sentence[window.words].to_vec(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::method::spec::{ParallelSpec, PromptSpec, Structure};
    use crate::testing;

    fn codec(context: bool, prompt: Option<PromptSpec>) -> Codec {
        let Codec { mut spec, vocabulary, .. } = testing::codec(["PER"], Structure::Flat);
        spec.limits.max_source_pieces = 32;
        spec.set_parallel(Some(ParallelSpec { context, prompt }));
        Codec::new(spec, vocabulary).unwrap()
    }

    fn cut(codec: &Codec, lengths: &[usize]) -> Vec<Passage> {
        passages(codec, lengths.iter().map(|&length| codec.words(&"the ".repeat(length)))).collect()
    }

    #[test]
    fn whole_sentences_share_a_passage_and_a_long_one_is_cut_alone() {
        let found = cut(&codec(true, None), &[10, 0, 20, 1, 40, 2]);
        let ends: Vec<_> = found.iter().map(|passage| &passage.sentence_ends[..]).collect();
        assert_eq!(ends, [&[10, 30][..], &[1], &[31], &[18], &[2]]);
        assert_eq!(found.iter().map(|passage| passage.owned.len()).sum::<usize>(), 73);
        assert_eq!([9, 10].map(|word| found[0].sentence_end(word)), [10, 30]);
    }

    #[test]
    fn without_context_each_sentence_is_alone() {
        assert_eq!(cut(&codec(false, None), &[2, 3]).len(), 2);
    }

    #[test]
    fn a_source_is_the_prompt_and_then_the_sentences() {
        let mut codec = codec(true, Some(PromptSpec::new([("PER".into(), "person".into())].into())));
        codec.ask(&["city".into(), "PER".into()]).unwrap();
        assert_eq!(codec.labels, ["PER", "city"]);
        let source = cut(&codec, &[1, 2])[0].source(&codec.prompts[0], codec.vocabulary.end_of_source);
        let tokens =
            ["<extra_id_0>", "▁person", "<extra_id_0>", "▁city", "</s>", "▁the", "</s>", "▁the", "▁the", "</s>"];
        assert_eq!(source.pieces, tokens.map(|token| codec.vocabulary.piece(token).unwrap()));
        assert_eq!(source.labels, [1..2, 3..4]);
        assert_eq!(source.words, [5..6, 7..8, 8..9]);
    }

    #[test]
    fn nested_mentions_are_asked_for_with_their_own_marker() {
        let flat_only = PromptSpec::new([("PER".into(), "person".into())].into());
        let both = PromptSpec { nested_marker: Some("<extra_id_1>".into()), ..flat_only.clone() };
        assert!(codec(true, Some(flat_only)).allow_nesting().unwrap_err().problem.contains("flat mentions alone"));
        let mut codec = codec(true, Some(both));
        let [flat, nested] = ["<extra_id_0>", "<extra_id_1>"].map(|token| codec.vocabulary.piece(token).unwrap());
        assert_eq!(codec.prompts[0].pieces[0], flat);
        codec.allow_nesting().unwrap();
        assert_eq!((codec.prompts[0].pieces[0], codec.spec.structure), (nested, Structure::Nested));
    }
}
