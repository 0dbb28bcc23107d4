//! Labels at run time: the start of a source, which names the wanted labels in plain words.

use std::ops::Range;

use serde::Serialize;

use super::spec::{MarkerNames, PromptSpec, Structure};
use super::vocabulary::{Piece, Vocabulary};
use crate::base::error::{Fault, quoted};
use crate::ner::text::CharText;
use crate::ner::text::words::split_words;

/// The labels that are asked at once.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prompt {
    /// Their places among all the labels asked.
    pub labels: Range<usize>,
    /// For a model of fixed labels, only the `start_of_source`, if it has one.
    pub pieces: Vec<Piece>,
    /// Where each label's words lie in `pieces`.
    pub places: Vec<Range<usize>>,
}

impl Prompt {
    pub fn opening(labels: Range<usize>, start_of_source: Option<Piece>) -> Self {
        Self { labels, pieces: Vec::from_iter(start_of_source), places: Vec::new() }
    }
}

/// What frames the labels of a prompt.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct PromptLayout {
    pub start: Option<Piece>,
    pub before_label: Piece,
    pub end: Piece,
    pub max_pieces: usize,
}

impl PromptLayout {
    /// For asking for mentions of this `structure`.
    pub fn new(
        prompt: &PromptSpec,
        markers: &MarkerNames,
        structure: Structure,
        vocabulary: &Vocabulary,
    ) -> Result<Self, Fault> {
        let marker = prompt.nested_marker.as_ref().filter(|_| structure > Structure::Flat).unwrap_or(&markers.start);
        Ok(Self {
            start: vocabulary.start_of_source,
            before_label: vocabulary.piece(marker)?,
            end: vocabulary.end_of_source,
            max_pieces: prompt.max_pieces,
        })
    }

    /// The pieces of a label's plain words. They fit in a prompt.
    pub fn encode_label(&self, vocabulary: &Vocabulary, wording: &str) -> Result<Vec<Piece>, Fault> {
        let text = CharText::new(wording);
        let mut pieces = Vec::new();
        for word in split_words(wording) {
            pieces.extend(vocabulary.encode_word(text.slice(word)).iter());
        }
        if pieces.is_empty() {
            return Err(Fault::new("a label has no words", "describe it, as in `PARTY=political party`"));
        }
        let room = self.max_pieces - 2 - usize::from(self.start.is_some());
        if pieces.len() > room {
            let problem = format!("the label {} has {} pieces, but {room} fit", quoted(wording), pieces.len());
            return Err(Fault::new(problem, "describe it in fewer words"));
        }
        Ok(pieces)
    }

    /// Takes the labels in order, and begins another prompt whenever one is full.
    pub fn prompts<'a>(&self, labels: impl IntoIterator<Item = &'a [Piece]>) -> Vec<Prompt> {
        let mut prompts = vec![Prompt::opening(0..0, self.start)];
        for (index, label) in labels.into_iter().enumerate() {
            let used = prompts[prompts.len() - 1].pieces.len();
            if index > 0 && used + label.len() + 2 > self.max_pieces {
                prompts.push(Prompt::opening(index..index, self.start));
            }
            let prompt = prompts.last_mut().expect("there is a first prompt");
            prompt.labels.end += 1;
            prompt.pieces.push(self.before_label);
            prompt.places.push(prompt.pieces.len()..prompt.pieces.len() + label.len());
            prompt.pieces.extend(label);
        }
        prompts.iter_mut().for_each(|prompt| prompt.pieces.push(self.end));
        prompts
    }
}

/// A label's name as words: `WORK_OF_ART`, `work-of-art` and `WorkOfArt` give `work of art`.
pub fn plain_words(name: &str) -> String {
    let mut words = String::new();
    let mut previous = ' ';
    for c in name.chars() {
        if c.is_uppercase() && previous.is_lowercase() {
            words.push(' ');
        }
        words.push(if matches!(c, '_' | '-' | '/') { ' ' } else { c });
        previous = c;
    }
    let words = words.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    let spelled_out = match words.as_str() {
        "per" => "person",
        "loc" => "location",
        "org" => "organization",
        "misc" => "miscellaneous",
        "" => name,
        other => other,
    };
    spelled_out.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_that_do_not_fit_go_to_another_prompt() {
        let layout = PromptLayout { start: None, before_label: 9, end: 1, max_pieces: 6 };
        let prompts = layout.prompts([&[20, 21][..], &[30], &[40], &[50]]);
        let first = Prompt { labels: 0..2, pieces: vec![9, 20, 21, 9, 30, 1], places: vec![1..3, 4..5] };
        let second = Prompt { labels: 2..4, pieces: vec![9, 40, 9, 50, 1], places: vec![1..2, 3..4] };
        assert_eq!(prompts, [first, second]);
    }

    #[test]
    fn names_become_plain_words() {
        let words = ["WORK_OF_ART", "WorkOfArt", "cell-type", "PER", "_"].map(plain_words);
        assert_eq!(words, ["work of art", "work of art", "cell type", "person", "_"]);
    }
}
