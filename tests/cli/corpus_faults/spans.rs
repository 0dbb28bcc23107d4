//! Mentions that are given by offsets or by inline tags.

use serde_json::json;

use super::{converted, refused, sample};

const MIRA: [&str; 1] = ["Mira Dael left Oslo.: PER Mira Dael, LOC Oslo"];

#[test]
fn inline_tags_keep_their_margins_and_the_text_its_angle_brackets() {
    let expected = ["pre-Tokyo and Paris-based firms: GPE Tokyo, GPE Paris", "Ann says a<b and c>d holds.: PERSON Ann"];
    assert_eq!(converted(sample("offsets.sgml"), &[]), expected);
    let code = "<s><ENAMEX TYPE=\"ORG\">AT&T &amp; Co</ENAMEX> has a List<String></s>\n";
    assert_eq!(converted(code, &[]), ["AT&T & Co has a List<String>: ORG AT&T & Co"]);
    refused("<ENAMEX TYPE=\"GPE\" S_OFF=\"9\">Tokyo</ENAMEX>\n", &["a:1", "S_OFF"]);
}

#[test]
fn tags_in_place_of_offsets_are_read_or_refused() {
    assert_eq!(converted(sample("biluo-mixed.json"), &[]), ["Ana flew to Lima: PER Ana", "Bo ran: PER Bo"]);
    let after_offsets = |entities| json!([["Ana", {"entities": [[0, 3, "PER"]]}], ["Bo ran", {"entities": entities}]]);
    refused(after_offsets(json!(["U-PER", "O", "O"])).to_string(), &["record 2", "3 tags"]);
    refused(after_offsets(json!(["Bo"])).to_string(), &["record 2", "neither offsets nor tags"]);
}

#[test]
fn argilla_ner_annotator_and_lists_in_cells_are_read() {
    for name in ["argilla-2.json", "ner-annotator.json", "spans-in-csv.csv"] {
        assert_eq!(converted(sample(name), &[]), MIRA, "{name}");
    }
    assert_eq!(converted("text;entities\nMira Dael left Oslo.;[(0, 9, 'PER'), (15, 19, 'LOC')]\n", &[]), MIRA);
    let tokens = "tokens,ner_tags\n\"['Oslo', \"\"'s\"\"]\",\"['B-LOC', 'O']\"\n";
    assert_eq!(converted(tokens, &[]), ["Oslo 's: LOC Oslo"]);
}

#[test]
fn offsets_that_miss_their_stated_text_are_mended_or_refused() {
    let with = |start: u32, end: u32, stated: &str| {
        let first = json!({"start": 0, "end": 9, "label": "PER", "text": "Mira Dael"});
        json!({"text": "Mira Dael left Oslo.", "spans": [first, {"start": start, "end": end, "label": "LOC", "text": stated}]})
            .to_string()
    };
    assert_eq!(converted(with(13, 17, "Oslo"), &[]), MIRA);
    assert_eq!(converted(with(15, 19, "Christiania"), &[]), MIRA);
    refused(with(10, 14, "Oslo"), &["a:1", "\"Oslo\" hold \"left\"", "--offsets"]);
    let insisted = converted(with(10, 14, "Oslo"), &["--offsets=code-points", "--end=exclusive"]);
    assert_eq!(insisted, ["Mira Dael left Oslo.: PER Mira Dael, LOC left"]);
}

#[test]
fn offsets_that_fit_two_conventions_equally_are_refused() {
    let after_an_emoji = json!({"text": "🙂他在杭州工作", "label": [[4, 6, "LOC"]]}).to_string();
    refused(&after_an_emoji, &["UTF-16", "--offsets"]);
    assert_eq!(converted(&after_an_emoji, &["--offsets=utf16"]), ["🙂他在杭州工作: LOC 杭州"]);
    let ending_at =
        |end: u32| format!("{}\n", json!({"tokenized_text": ["Ola", "Berg", "left"], "ner": [[0, end, "PER"]]}));
    refused(ending_at(2).repeat(10), &["--end"]);
    assert_eq!(converted(ending_at(1).repeat(10), &[])[0], "Ola Berg left: PER Ola Berg");
}
