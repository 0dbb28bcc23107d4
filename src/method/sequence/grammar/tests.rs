use fastrand::Rng;

use super::*;
use crate::method::tokens::Joint;
use crate::ner::text::Span;

const STRUCTURES: [Structure; 3] = [Structure::Flat, Structure::Nested, Structure::Discontinuous];
const LABEL: Piece = 200;

fn markers(labels: u32) -> Markers {
    Markers {
        start: 100,
        end: 101,
        mention_start: 102,
        mention_end: 103,
        inter: 104,
        labels: (LABEL..LABEL + labels).collect(),
    }
}

fn words(pieces: &[&[Piece]]) -> Vec<Word> {
    pieces
        .iter()
        .map(|&pieces| Word {
            span: Span::new(0, 1),
            pieces: pieces.into(),
            is_punctuation: false,
            joint: Joint::Apart,
        })
        .collect()
}

/// Few pieces, so that words repeat and begin with each other.
fn random_words(rng: &mut Rng, most: usize) -> Vec<Word> {
    let mut word = |_| Word {
        span: Span::new(0, 1),
        pieces: (0..rng.usize(1..=3)).map(|_| rng.u32(0..3)).collect(),
        is_punctuation: false,
        joint: Joint::Apart,
    };
    (0..most).map(&mut word).collect()
}

fn spelling(words: &[Word], chosen: &[usize]) -> Vec<Piece> {
    chosen.iter().flat_map(|&word| words[word].pieces.iter().copied()).collect()
}

/// Every mention that may still be written, by trying all subsets of the words.
fn legal_mentions(grammar: &Grammar, written: &[Placed]) -> Vec<Placed> {
    let subset = |bits: usize| (0..grammar.words.len()).filter(|word| bits >> word & 1 == 1).collect::<Vec<_>>();
    let is_legal = |mention: &Placed| {
        let contiguous = mention.words.windows(2).all(|pair| pair[0] + 1 == pair[1]);
        let overlaps = written.iter().any(|other| other.words.iter().any(|word| mention.words.contains(word)));
        !written.contains(mention)
            && (contiguous || grammar.structure == Structure::Discontinuous)
            && (!overlaps || grammar.structure != Structure::Flat)
    };
    let labelled = |bits| (0..grammar.markers.labels.len()).map(move |label| Placed { words: subset(bits), label });
    (1..1 << grammar.words.len()).flat_map(labelled).filter(is_legal).collect()
}

/// Walks at random, and checks each mask and each placement against the list of legal mentions and repeats.
fn check_walk(grammar: &Grammar, rng: &mut Rng) {
    let markers = grammar.markers;
    let mut state = State::start();
    assert_eq!(grammar.allowed(&state), [markers.start]);
    grammar.step(&mut state, markers.start);
    let mut repeatable: Vec<Vec<Piece>> = Vec::new();
    loop {
        let legal = legal_mentions(grammar, &state.mentions);
        let between = if legal.is_empty() { vec![markers.end] } else { vec![markers.end, markers.mention_start] };
        assert_eq!(grammar.allowed(&state), between);
        if legal.is_empty() || rng.u32(..30) == 0 {
            grammar.step(&mut state, markers.end);
            return assert!(state.is_done());
        }
        grammar.step(&mut state, markers.mention_start);
        let target =
            |mention: &Placed| [spelling(grammar.words, &mention.words), vec![markers.labels[mention.label]]].concat();
        let before = state.clone();
        let mut open = Vec::new();
        while open.last().is_none_or(|&piece| piece < LABEL) {
            let possible = legal.iter().map(target).chain(repeatable.iter().cloned());
            let continuing = possible.filter(|pieces| pieces.starts_with(&open));
            let mut expected: Vec<Piece> = continuing.map(|pieces| pieces[open.len()]).collect();
            expected.sort_unstable();
            expected.dedup();
            assert!(!expected.is_empty());
            assert_eq!(grammar.allowed(&state), expected);
            open.push(rng.choice(expected).unwrap());
            grammar.step(&mut state, open[open.len() - 1]);
        }
        let fitting = legal.iter().filter(|mention| target(mention) == open);
        let placed = fitting.min_by_key(|mention| (before.has_place(&mention.words), before.rank(&mention.words)));
        assert_eq!(state.mentions.get(before.mentions.len()), placed);
        if placed.is_some() {
            repeatable.push(open);
        } else {
            repeatable.remove(repeatable.iter().position(|pieces| *pieces == open).unwrap());
        }
        assert_eq!(grammar.allowed(&state), [markers.mention_end]);
        grammar.step(&mut state, markers.mention_end);
    }
}

#[test]
fn exactly_the_pieces_with_a_legal_completion_are_offered_and_any_choice_parses() {
    for seed in 0..900 {
        let mut rng = Rng::with_seed(seed);
        let words = random_words(&mut rng, seed as usize % 7);
        let markers = markers(rng.u32(1..=2));
        check_walk(&Grammar { words: &words, markers: &markers, structure: STRUCTURES[seed as usize % 3] }, &mut rng);
    }
}

/// The words on which mentions with these pieces are placed.
fn places(structure: Structure, source: &[&[Piece]], mentions: &[&[Piece]]) -> Vec<Vec<usize>> {
    let words = words(source);
    let markers = markers(1);
    let mut state = State::start();
    let grammar = Grammar { words: &words, markers: &markers, structure };
    let written =
        mentions.iter().flat_map(|&pieces| [&[markers.mention_start], pieces, &[LABEL, markers.mention_end]].concat());
    for piece in [markers.start].into_iter().chain(written) {
        assert!(grammar.allowed(&state).contains(&piece));
        grammar.step(&mut state, piece);
    }
    state.mentions.into_iter().map(|mention| mention.words).collect()
}

#[test]
fn a_repeated_string_goes_after_the_previous_mention_and_then_to_an_unused_place() {
    assert_eq!(places(Structure::Flat, &[&[1], &[2], &[1]], &[&[2], &[1], &[1]]), [[1], [2], [0]]);
}

#[test]
fn fewer_gaps_come_before_shortness_and_shortness_before_leftmost() {
    let place = |source: &[Piece], pieces: &[Piece]| {
        places(Structure::Discontinuous, &source.chunks(1).collect::<Vec<_>>(), &[pieces]).remove(0)
    };
    assert_eq!(place(&[1, 0, 2, 0, 3, 1, 2, 0, 0, 0, 3], &[1, 2, 3]), [5, 6, 10]);
    assert_eq!(place(&[1, 0, 0, 2, 1, 0, 2], &[1, 2]), [4, 6]);
    assert_eq!(place(&[1, 0, 2, 1, 0, 2], &[1, 2]), [0, 2]);
}

#[test]
fn a_repetitive_sentence_does_not_explode() {
    let found = places(Structure::Discontinuous, &[&[1][..]; 60], &[&[1; 30], &[1; 30]]);
    assert_eq!(found, [Vec::from_iter(0..30), Vec::from_iter(1..31)]);
}
