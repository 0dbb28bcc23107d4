use super::*;
use crate::method::passage::passages;
use crate::method::spec::Structure;
use crate::ner::text::CharText;
use crate::testing;

const IOB: [&str; 5] = ["O", "B-A", "I-A", "B-B", "I-B"];

fn codec(names: &[&str]) -> Codec {
    let mut codec = testing::codec([], Structure::Flat);
    codec.spec.head = HeadSpec::Tagger(TagSet::new(names).unwrap());
    codec.spec.limits.max_source_pieces = 32;
    codec
}

/// `liked` names each word's likeliest tag, and after a slash its next. Gives each mention's label and words.
/// A word that touches the one before has a `+`, or if it is a sign or a full stop, a `,` or a `.`.
fn found(names: &[&str], liked: &str) -> Vec<String> {
    found_by(&codec(names), names, liked)
}

fn found_by(codec: &Codec, names: &[&str], liked: &str) -> Vec<String> {
    let liked = Vec::from_iter(liked.split(' '));
    let text = "a ".repeat(liked.len());
    let decode = |passage: Passage| {
        let of_word = |word: &Word| {
            let liked =
                Vec::from_iter(liked[word.span.start as usize / 2].trim_start_matches(['+', ',', '.']).split('/'));
            names.iter().map(move |name| liked.iter().position(|it| it == name).map_or(0.0, |rank| 9.0 - rank as f32))
        };
        let logits = Vec::from_iter(passage.words.iter().flat_map(of_word));
        let mut decoding = TaggerDecoding::new(codec, passage);
        decoding.choose(&logits);
        decoding.finish().remove(0).found
    };
    let mut words = codec.words(&text);
    for (word, liked) in words.iter_mut().zip(&liked) {
        let marks = [("+", Joint::Touching), (",", Joint::Sign), (".", Joint::Stop)];
        word.joint =
            marks.into_iter().find(|(mark, _)| liked.starts_with(mark)).map_or(Joint::Apart, |(_, joint)| joint);
    }
    let parts = passages(codec, [words].into_iter()).map(decode).collect();
    let shown = |it: &Mention| {
        format!("{} {}+{}", it.label, it.extent().start / 2, it.text(&CharText::new(&text)).len().div_ceil(2))
    };
    TaggerDecoding::merge(parts, codec).mentions.iter().map(shown).collect()
}

#[test]
fn every_scheme_is_read() {
    let expected = ["A 0+3", "A 3+1", "B 5+1"];
    assert_eq!(found(&IOB, "B-A I-A I-A B-A O B-B"), expected);
    assert_eq!(found(&IOB, "I-A I-A I-A B-A O I-B"), expected);
    assert_eq!(found(&["O", "I-A", "B-A", "I-B"], "I-A I-A I-A B-A O I-B"), expected);
    assert_eq!(found(&["O", "I-A", "E-A", "E-B"], "I-A I-A E-A E-A O E-B"), expected);
    assert_eq!(found(&["O", "B-A", "I-A", "E-A", "S-A", "S-B"], "B-A I-A E-A S-A O S-B"), expected);
    assert_eq!(found(&["B_A", "I_A", "L_A", "U_A", "U_B", "O"], "B_A I_A L_A U_A O U_B"), expected);
    assert_eq!(found(&["O", "B-A", "M-A", "E-A", "S-A", "S-B"], "B-A M-A E-A S-A O S-B"), expected);
    assert_eq!(found(&["O", "A-B", "A-I", "B-B", "B-I"], "A-B A-I A-I A-B O B-B"), expected);
    assert_eq!(found(&["O", "PER", "E-MAIL"], "PER PER E-MAIL O PER"), ["PER 0+2", "E-MAIL 2+1", "PER 4+1"]);
    assert_eq!(found(&["O", "B", "I"], "O B I B"), ["ENTITY 1+2", "ENTITY 3+1"]);
}

#[test]
fn an_illegal_sequence_gives_way_to_the_likeliest_legal_one() {
    assert_eq!(found(&IOB, "B-A I-B/I-A O"), ["A 0+2"]);
    assert_eq!(found(&IOB, "B-A O I-B/O"), ["A 0+1"]);
    let bioes = ["O", "B-A", "I-A", "E-A", "S-A"];
    assert_eq!(found(&bioes, "B-A O/I-A E-A B-A/S-A"), ["A 0+3", "A 3+1"]);
    assert_eq!(found(&["[PAD]", "O", "B-A", "I-A", "X", "[SEP]"], "B-A X/I-A [SEP]/O"), ["A 0+2"]);
}

#[test]
fn a_token_of_several_words_is_one_mention_and_no_mention_starts_with_its_sign() {
    assert_eq!(found(&IOB, "B-A ,B-A +B-A I-A B-A +B-B"), ["A 0+4", "A 4+1", "B 5+1"]);
    assert_eq!(found(&["O", "B-A", "E-A", "S-A"], "S-A ,S-A +S-A S-A"), ["A 0+3", "A 3+1"]);
    assert_eq!(found(&IOB, "O .B-A B-A ,B-B/O"), ["A 2+1"]);
    assert_eq!(found(&IOB, "B-A .I-A +I-A .O B-B .O"), ["A 0+4", "B 4+1"]);
}

#[test]
fn no_mention_is_cut_or_lost_at_the_edge_of_a_window() {
    let bioes = ["O", "B-A", "I-A", "E-A", "S-A"];
    for (names, last) in [(&IOB, "I-A"), (&bioes, "E-A")] {
        let codec = codec(names);
        for (start, length) in (0..40).flat_map(|start| [2, 5, 50].map(|length| (start, length))) {
            let liked =
                format!("{}B-A {}{last} B-A {last}{}", "O ".repeat(start), "I-A ".repeat(length - 2), " O".repeat(30));
            assert_eq!(
                found_by(&codec, names, &liked),
                [format!("A {start}+{length}"), format!("A {}+2", start + length)]
            );
        }
    }
}

#[test]
fn a_score_is_the_product_of_its_tags_probabilities() {
    let codec = codec(&["O", "A"]);
    let mut decoding =
        TaggerDecoding::new(&codec, passages(&codec, [codec.words("a b c")].into_iter()).next().unwrap());
    decoding.choose(&[0.0, 3f32.ln(), 0.0, 4f32.ln(), 2f32.ln(), 0.0]);
    let found = decoding.finish().remove(0).found;
    assert!(
        (found.mentions[0].score.unwrap() - 0.6).abs() < 1e-6 && (found.confidence.unwrap() - 2.0 / 3.0).abs() < 1e-6
    );
}

#[test]
fn tags_that_name_no_mentions_are_refused() {
    let problem = |names: &[&str]| TagSet::new(names).unwrap_err().problem;
    assert!(problem(&["LABEL_0", "LABEL_1"]).contains("no names"));
    assert!(problem(&["NOUN", "VERB"]).contains("is O"));
    assert!(problem(&["O", "[PAD]"]).contains("no tag for a mention"));
}
