//! Corpora whose columns or keys could be mistaken for others.

use crate::support::{Scratch, mentions};

/// Each row's mentions, with `|` between rows.
fn found(content: &str, flags: &[&str]) -> String {
    let scratch = Scratch::new();
    scratch.write("a", content);
    scratch.ok(&[&["convert", "a", "-o", "out.parquet"], flags].concat());
    let listed = |row| mentions(row).iter().map(|(label, text)| format!("{label} {text}")).collect::<Vec<_>>();
    scratch.rows("out.parquet").iter().map(|row| listed(row).join(", ")).collect::<Vec<_>>().join("|")
}

#[test]
fn columns_of_tags_are_known_by_what_they_hold() {
    let cases = [
        ("sentence_id,word,tag,label\n1,Ada,NNP,B-PER\n1,left,VBD,O\n", "PER Ada"),
        ("sent,token,iob,entity\n1,Ada,B,PER\n1,left,O,\n1,Lima,B,LOC\n", "PER Ada, LOC Lima"),
        ("sentence,word,ner,nested_ner\n1,Air,B-ORG,O\n1,Peru,I-ORG,B-LOC\n", "ORG Air Peru, LOC Peru"),
        (r#"{"tokens": ["Ada", "left"], "tags": ["NNP", "VBD"], "labels": ["B-PER", "O"]}"#, "PER Ada"),
        ("1\tAda\tB-PER\n1\tsaw\tO\n1\tit\tO\n2\tLima\tB-LOC\n2\tis\tO\n2\tfar\tO\n", "PER Ada|LOC Lima"),
        ("1\tVa\tO\n2-3\tdel\t_\n2\tde\tO\n3\tel\tO\n4\tPerú\tB-LOC\n", "LOC Perú"),
        ("en:Ada\tB-PER\nen:left\tO\n", "PER Ada"),
    ];
    for (content, expected) in cases {
        assert_eq!(found(content, &[]), expected, "{content}");
    }
    let two_grains = r#"{"tokens": ["Lima"], "ner_tags": ["B-LOC"], "fine_ner_tags": ["B-CITY"]}"#;
    assert_eq!(found(two_grains, &[]), "LOC Lima");
    assert_eq!(found(two_grains, &["--tag-columns", "fine_ner_tags"]), "CITY Lima");
    assert_eq!(found("Ada B-ARG0 B-PER\nleft O O\n", &["--tag-columns", "3"]), "PER Ada");
}

#[test]
fn lists_of_spans_are_read_however_they_are_held() {
    let lists = [
        r#""entities": {"start": [0], "end": [3], "label": ["PER"]}"#,
        r#""spans": "[[0, 3, \"PER\"]]""#,
        r#""spans": [[0, 3, "PER"], {"start": 4, "end": 8, "label": "X", "answer": "reject"}]"#,
        r#""spans": [[0, 3, "PER"]], "answer": "an answer to a question""#,
    ];
    for list in lists {
        assert_eq!(found(&format!(r#"{{"text": "Ada left Lima", {list}}}"#), &[]), "PER Ada", "{list}");
    }
    assert_eq!(found(r#"{"text": "Ada left", "label": [[0, 3, 1]]}"#, &["--tag-names", "LOC,PER"]), "PER Ada");
    let line_ends_as_one =
        r#"{"text": "Hi\r\nthere\r\nAda left Lima now", "label": [[9, 12, "PER"], [18, 22, "LOC"]]}"#;
    assert_eq!(found(line_ends_as_one, &[]), "PER Ada, LOC Lima");
}

#[test]
fn what_cannot_be_read_is_refused_and_not_dropped() {
    let scratch = Scratch::new();
    let cases = [
        (r#"{"text": "Ada left", "entities": {"PER": [[0, 3]]}}"#, "[0,3] is not a mention"),
        ("Ada\tB-PER\nleft\tO\n\n#Lima\tB_\nis\tO\n", "a:4"),
        ("Ada\tB-PER\nleft\tO\nLima\tB-LOC,B-ORG\n", "a:3"),
    ];
    for (content, message) in cases {
        scratch.write("a", content);
        scratch.refuses(&["convert", "a", "-o", "out.parquet"], &[message]);
    }
}
