//! What the parallel decoder learns from: where a source's words and mentions lie.

use crate::base::error::{Fault, quoted};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Positions {
    /// The first piece of each word. The last word ends before the source's `</s>`.
    pub word_starts: Vec<i32>,
    pub mentions: Vec<MentionWords>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MentionWords {
    pub label: String,
    /// Ascending places in `word_starts`.
    pub words: Vec<i32>,
}

/// Whether there are some, and they rise from 0 or more to below `end`.
fn rise_within(positions: &[i32], end: usize) -> bool {
    let is_inside = |&position: &i32| usize::try_from(position).is_ok_and(|position| position < end);
    !positions.is_empty() && positions.iter().all(is_inside) && positions.is_sorted_by(|left, right| left < right)
}

impl Positions {
    /// For positions that were read from a file, of a source with this many pieces.
    pub fn check(&self, source_length: usize) -> Result<(), Fault> {
        let remedy = "make the shards again with `tokenize`";
        let pieces = source_length.saturating_sub(1);
        if !rise_within(&self.word_starts, pieces) {
            let problem = format!("word_starts {:?} are not rising positions among {pieces} pieces", self.word_starts);
            return Err(Fault::new(problem, remedy));
        }
        let count = self.word_starts.len();
        if let Some(MentionWords { label, words }) = self.mentions.iter().find(|it| !rise_within(&it.words, count)) {
            let problem =
                format!("a {} mention has {words:?}, not rising positions among {count} words", quoted(label));
            return Err(Fault::new(problem, remedy));
        }
        Ok(())
    }

    /// The pieces of each word of a mention.
    pub fn pieces<'a>(&'a self, mention: &'a MentionWords, source: &'a [i32]) -> impl Iterator<Item = &'a [i32]> {
        mention.words.iter().map(|&word| {
            let word = word as usize;
            let end = self.word_starts.get(word + 1).map_or(source.len() - 1, |&next| next as usize);
            &source[self.word_starts[word] as usize..end]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn positions(word_starts: &[i32], words: &[i32]) -> Positions {
        let mention = MentionWords { label: "A".into(), words: words.to_vec() };
        Positions { word_starts: word_starts.to_vec(), mentions: vec![mention] }
    }

    #[test]
    fn positions_must_rise_and_stay_inside() {
        assert!(positions(&[0, 2, 3], &[0, 2]).check(5).is_ok());
        for word_starts in [&[0, 2, 4][..], &[0, 2, 2], &[-1, 2, 3], &[]] {
            assert!(positions(word_starts, &[0]).check(5).unwrap_err().problem.starts_with("word_starts"));
        }
        for words in [&[3][..], &[1, 0], &[]] {
            assert!(positions(&[0, 2, 3], words).check(5).unwrap_err().problem.contains("mention has"));
        }
    }

    #[test]
    fn the_last_word_ends_before_the_end_of_the_source() {
        let positions = positions(&[0, 2, 3], &[0, 2]);
        let pieces: Vec<_> = positions.pieces(&positions.mentions[0], &[10, 11, 12, 13, 14, 1]).collect();
        assert_eq!(pieces, [[10, 11], [13, 14]]);
    }
}
