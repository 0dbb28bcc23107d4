//! What the parallel decoder may choose: a pure function of the words that it has chosen so far.

use std::ops::Range;

use crate::method::passage::Passage;
use crate::method::spec::Structure;

/// The beginning of one or more mentions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    /// Positions in the window: ascending, of one sentence, and never none.
    pub words: Vec<usize>,
    /// The words that may come next. If there are any, the first is the one after the branch's last.
    pub next_words: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// The branch is a mention with this label, counted among those that the window is asked for.
    Label(usize),
    /// A mention goes on with this word.
    Word(usize),
}

impl Branch {
    pub fn new(words: Vec<usize>, passage: &Passage, structure: Structure) -> Self {
        let last = words[words.len() - 1];
        let sentence_end = passage.sentence_end(last);
        let end = if structure == Structure::Discontinuous { sentence_end } else { sentence_end.min(last + 2) };
        Self { words, next_words: last + 1..end }
    }

    pub fn first_word(&self) -> usize {
        self.words[0]
    }

    pub fn last_word(&self) -> usize {
        self.words[self.words.len() - 1]
    }

    pub fn has_gap(&self) -> bool {
        self.last_word() - self.first_word() >= self.words.len()
    }

    /// In the order of the model's logits.
    pub fn choices(&self, labels: usize) -> impl Iterator<Item = Choice> + use<> {
        (0..labels).map(Choice::Label).chain(self.next_words.clone().map(Choice::Word))
    }
}
