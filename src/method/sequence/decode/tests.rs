use fastrand::Rng;

use super::*;
use crate::method::sequence::oracle::follow_gold;
use crate::ner::text::CharText;
use crate::testing::{codec, mention};

fn unscored(found: Found) -> Vec<Mention> {
    found.mentions.into_iter().map(|mention| Mention { score: None, ..mention }).collect()
}

#[test]
fn gold_targets_decode_to_exact_offsets_even_through_unknown_pieces() {
    let codec = codec(["A", "B"], Structure::Discontinuous);
    let gold = [
        mention("A", &[(2, 6), (16, 20)]),
        mention("A", &[(11, 20)]),
        mention("B", &[(11, 15)]),
        mention("B", &[(21, 23)]),
    ];
    assert_eq!(unscored(follow_gold(&codec, "🙂 neck and bäck pain 東京", &gold)), gold);
}

#[test]
fn a_long_sentence_loses_no_mention_and_repeats_none() {
    let mut codec = codec(["A"], Structure::Nested);
    codec.spec.limits.max_source_pieces = 48;
    let text: String = (100..400).map(|number| format!("{number} men ")).collect();
    let gold: Vec<Mention> = (0..300).map(|index| mention("A", &[(8 * index, 8 * index + 7)])).collect();
    assert!(SequenceDecoding::of_sentence(&codec, &text, 0).count() > 20);
    assert_eq!(unscored(follow_gold(&codec, &text, &gold)), gold);
}

#[test]
fn any_scores_on_any_text_give_well_formed_mentions() {
    let long_word = "ﷺx".repeat(120);
    let parts =
        ["a", "a ", " ", "\n", "Paris ", "é", "e\u{301}", "東", "🙂", "\u{200b}", "</s>", ".", "\0", &long_word];
    let mut codec = codec(["A", "B"], Structure::Flat);
    codec.spec.limits.max_source_pieces = 96;
    for seed in 0..240 {
        let mut rng = Rng::with_seed(seed);
        let structure = [Structure::Flat, Structure::Nested, Structure::Discontinuous][seed as usize % 3];
        codec.spec.structure = structure;
        let text: String = (0..rng.usize(..40)).map(|_| parts[rng.usize(..parts.len())]).collect();
        let windows = SequenceDecoding::of_sentence(&codec, &text, 0).map(|mut decoding| {
            assert!(decoding.source().pieces.len() <= 96);
            while !decoding.is_finished() {
                let logit = |&piece: &Piece| rng.f32() - if piece == codec.markers.end { 0.4 } else { 0.0 };
                decoding.choose(&decoding.question().choices.iter().map(logit).collect::<Vec<_>>());
            }
            decoding.found()
        });
        let mentions = SequenceDecoding::merge(windows.collect(), &codec).mentions;
        for (index, found) in mentions.iter().enumerate() {
            let normal = Mention::from_fragments(&found.label, &found.spans, &CharText::new(&text)).unwrap().unwrap();
            assert_eq!(normal.spans, found.spans, "seed {seed}");
            assert!(found.score.is_some_and(|score| (0.0..=1.0).contains(&score)));
            assert!(structure == Structure::Discontinuous || !found.is_discontinuous());
            assert!(
                structure != Structure::Flat || mentions[..index].iter().all(|other| !other.overlaps(found)),
                "seed {seed}"
            );
        }
    }
}

/// Makes each choice of `script` with its probability.
fn choose_all(decoding: &mut SequenceDecoding, script: &[(Piece, f32)]) {
    for &(wanted, probability) in script {
        let others = (1.0 - probability) / (decoding.question().choices.len() - 1) as f32;
        let logit = |&piece: &Piece| if piece == wanted { probability.ln() } else { others.ln() };
        decoding.choose(&decoding.question().choices.iter().map(logit).collect::<Vec<_>>());
    }
}

fn scripted(codec: &Codec, script: &[(Piece, f32)]) -> Found {
    let mut decoding = SequenceDecoding::of_sentence(codec, "Paris Rome", 0).next().unwrap();
    choose_all(&mut decoding, script);
    assert!(decoding.is_finished());
    decoding.found()
}

#[test]
fn scores_multiply_and_finished_mentions_outlive_the_step_limit() {
    let mut codec = codec(["A"], Structure::Flat);
    let markers = codec.markers.clone();
    let paris = codec.vocabulary.piece("▁Paris").unwrap();
    let script = |last| [(markers.mention_start, 0.9), (paris, 0.8), (markers.labels[0], 0.7), last];

    let found = scripted(&codec, &script((markers.end, 0.6)));
    assert!((found.mentions[0].score.unwrap() - 0.9 * 0.8 * 0.7).abs() < 1e-5);
    assert!((found.confidence.unwrap() - 0.6).abs() < 1e-5);
    assert_eq!(found.error, None);

    codec.spec.min_score = 0.51;
    assert_eq!(scripted(&codec, &script((markers.end, 0.6))).mentions, []);
    codec.spec.min_score = 0.5;

    assert_eq!(scripted(&codec, &script((markers.end, f32::NAN))).error, Some(NOT_FINITE));

    codec.spec.limits.max_target_pieces = 6;
    let found = scripted(&codec, &script((markers.mention_start, 0.6)));
    assert_eq!(found.error, Some(STEP_LIMIT));
    assert_eq!(unscored(found), [mention("A", &[(0, 5)])]);
}

#[test]
fn a_repeat_adds_no_mention_and_lowers_no_score() {
    let codec = codec(["A"], Structure::Flat);
    let markers = &codec.markers;
    let [paris, rome] = [0, 1].map(|word| codec.words("Paris Rome")[word].pieces[0]);
    let first = [(markers.mention_start, 0.9), (paris, 0.8), (markers.labels[0], 0.7)];
    let again = [(markers.mention_start, 0.6), (paris, 0.6)];
    let mut decoding = SequenceDecoding::of_sentence(&codec, "Paris Rome", 0).next().unwrap();
    choose_all(&mut decoding, &[&first[..], &again].concat());
    choose_all(&mut decoding, &[(markers.mention_start, 0.9)]);
    assert!(decoding.question().unread.contains(&rome), "Paris has had its one repeat, so Rome is forced");
    let scored = |it: &Mention| (it.extent().start, (100.0 * it.score.unwrap()).round());
    assert_eq!(Vec::from_iter(decoding.found().mentions.iter().map(scored)), [(0, 50.0), (6, 90.0)]);
}

#[test]
fn a_prefix_is_read_first_and_its_mentions_keep_their_places() {
    let codec = codec(["A"], Structure::Flat);
    let text = "cat and cat";
    let markers = &codec.markers;
    let padding = codec.vocabulary.padding;
    let [cat, and] = [0, 1].map(|word| codec.words(text)[word].pieces[0]);
    let start = |prefix| SequenceDecoding::after_prefix(&codec, text, 0, &prefix).next().unwrap();
    assert_eq!(
        start(Prefix::Words(vec![Span::new(4, 7), Span::new(0, 3)])).question().unread,
        [padding, and, cat, markers.start]
    );

    let mut decoding = start(Prefix::Mentions(vec![mention("A", &[(8, 11)])])).restarted();
    let written = [markers.mention_start, cat, markers.labels[0], markers.mention_end];
    assert_eq!(decoding.question().unread, [&[padding, markers.start], &written[..]].concat());
    for wanted in [markers.mention_start, cat, markers.labels[0], markers.end] {
        decoding
            .choose(&decoding.question().choices.iter().map(|&piece| f32::from(piece == wanted)).collect::<Vec<_>>());
    }
    assert_eq!(unscored(decoding.found()), [mention("A", &[(0, 3)])]);
    assert!(start(Prefix::Mentions(vec![mention("A", &[(0, 11)])])).is_finished());
}

#[test]
fn punctuation_alone_is_a_mention_only_if_the_training_data_may_have_such() {
    let mut codec = codec(["A"], Structure::Flat);
    let gold = [mention("A", &[(0, 1)]), mention("A", &[(2, 5)])];
    for (in_training, expected) in [(None, &gold[..]), (Some(true), &gold[..]), (Some(false), &gold[1..])] {
        codec.spec.punctuation_mentions = in_training;
        assert_eq!(unscored(follow_gold(&codec, ", - 2", &gold)), expected);
    }
}
