//! Positions for shards that store none: the grammar reads the target, and its placement rule puts
//! each mention on words.

use super::grammar::{Grammar, Placed, State};
use super::target::{Example, positions_of};
use crate::method::codec::Codec;
use crate::method::positions::Positions;
use crate::method::spec::Structure;
use crate::method::tokens::{Joint, Word};
use crate::method::vocabulary::Piece;
use crate::ner::text::Span;

/// For the example of an `original` sample. `None` if its target is no list of mentions of its source.
pub fn recover_positions(codec: &Codec, example: &Example) -> Option<Positions> {
    let as_pieces = |ids: &[i32]| ids.iter().map(|&id| Piece::try_from(id).ok()).collect::<Option<Vec<_>>>();
    let source = as_pieces(&example.input_ids)?;
    let target = as_pieces(&example.labels)?;
    let (_, text) = source.split_last().filter(|(_, text)| !text.is_empty())?;
    // The grammar looks at pieces alone.
    let word = |pieces: &[Piece]| Word {
        span: Span::new(0, 1),
        pieces: pieces.into(),
        is_punctuation: false,
        joint: Joint::Apart,
    };
    let words: Vec<Word> = text.chunk_by(|_, &next| !codec.vocabulary.starts_word(next)).map(word).collect();

    // Widening to whole words can make two mentions of a flat corpus overlap.
    let structures = [codec.spec.structure, codec.spec.structure.max(Structure::Nested)];
    let grammars = structures.map(|structure| Grammar { words: &words, markers: &codec.markers, structure });
    let mentions = grammars.iter().find_map(|grammar| replay(grammar, &target))?;
    Some(positions_of(codec, &words, 0, &mentions))
}

fn replay(grammar: &Grammar, target: &[Piece]) -> Option<Vec<Placed>> {
    let mut state = State::start();
    for piece in target {
        if !grammar.allowed(&state).contains(piece) {
            return None;
        }
        grammar.step(&mut state, *piece);
    }
    (state.is_done() && state.repeated.is_empty()).then_some(state.mentions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::method::sample::Kind;
    use crate::method::sequence::target::{TargetStyle, encode};
    use crate::ner::mention::Mention;
    use crate::testing::{codec, mention, sample};

    fn example(codec: &Codec, text: &str, mentions: &[Mention]) -> Example {
        encode(codec, &sample(Kind::Original, text, mentions), TargetStyle::default()).examples.remove(0)
    }

    #[test]
    fn recovered_positions_are_those_that_tokenize_stores() {
        let codec = codec(["A", "B"], Structure::Discontinuous);
        let mentions = [mention("A", &[(0, 4), (14, 18)]), mention("A", &[(9, 18)]), mention("B", &[(14, 18)])];
        let example = example(&codec, "neck and back pain, in Riga 日本", &mentions);
        let recovered = recover_positions(&codec, &example).unwrap();
        assert_eq!(recovered.mentions.iter().map(|it| &it.words[..]).collect::<Vec<_>>(), [&[0, 3][..], &[2, 3], &[3]]);
        assert_eq!(Some(recovered), example.positions);
    }

    #[test]
    fn flat_mentions_that_share_a_word_are_recovered() {
        let codec = codec(["A", "B"], Structure::Flat);
        let example = example(&codec, "football", &[mention("A", &[(0, 4)]), mention("B", &[(4, 8)])]);
        assert_eq!(recover_positions(&codec, &example).unwrap().mentions.len(), 2);
    }

    #[test]
    fn a_target_that_is_cut_short_or_of_another_source_has_no_positions() {
        let codec = codec(["A"], Structure::Flat);
        let whole = example(&codec, "Paris", &[mention("A", &[(0, 5)])]);
        let cut = Example { labels: whole.labels[..3].to_vec(), ..whole.clone() };
        let other = Example { labels: whole.labels, ..example(&codec, "Rome", &[]) };
        assert_eq!([cut, other].map(|example| recover_positions(&codec, &example)), [None, None]);
    }
}
