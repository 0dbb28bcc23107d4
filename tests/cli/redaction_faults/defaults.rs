//! What `redact` hides with no flags, and its pseudonyms.

use serde_json::{Value, json};

use super::{extract, fault, redacted_texts};
use crate::support::{Scratch, column, parsed};

fn texts(scratch: &Scratch, arguments: &[&str]) -> Value {
    column(&scratch.json_lines(&[&["redact"], arguments].concat()), "text")
}

#[test]
fn every_kind_of_personal_data_goes_and_is_counted() {
    let scratch = Scratch::new();
    let text = "--text=Dear Ingrid Moen,\nyour parcel for order 77120944 left on 3 March 2025 for 12 Larch Road. \
        The postcode is LS6 2QT. Your user name is @imoen, and your password is Tr0ub4dor!";
    let (printed, told) = scratch.ok(&["redact", text, "--text=Моя сестра Екатерина живёт в Казани."]);
    let rows = parsed(printed.as_bytes());
    let left = rows[0]["text"].as_str().unwrap().split(['[', ']']).step_by(2).collect::<Vec<_>>().join("#");
    let right = "Dear #,\nyour parcel for order # left on # for #. The postcode is #. Your user name is #, and your password is #";
    assert_eq!((&*left, &rows[1]["text"]), (right, &json!("Моя сестра [PER] живёт в [LOC].")));
    assert!(
        ["(PER 2, ", "ADDRESS 1", "DATE 1", "POSTCODE 1", "SECRET 1", "USERNAME 1"].iter().all(|it| told.contains(it)),
        "{told}"
    );
}

#[test]
fn values_are_found_as_text_really_has_them() {
    for case in parsed(&std::fs::read(fault("redaction.jsonl")).unwrap()) {
        let scratch = Scratch::new();
        let rows = case["texts"].as_array().unwrap().iter().map(|text| format!("{}\n", json!({"text": text})));
        scratch.write("a.jsonl", String::from_iter(rows));
        let terms = case["terms"].as_str().map(|terms| (scratch.write("terms.csv", terms), "--terms=terms.csv").1);
        let flags = |command: &str| Vec::from_iter(case[command].as_str().unwrap().split_whitespace());
        extract(&scratch, &[vec!["a.jsonl"], flags("extract"), Vec::from_iter(terms)].concat());
        assert_eq!(redacted_texts(&scratch, &flags("redact")), case["right"], "{}", case["kind"]);
    }
}

#[test]
fn the_models_search_a_table_too_unless_they_are_told_not_to() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nIngrid Moen,LOC\n");
    extract(&scratch, &["--text=We met Ingrid Moen at im@example.com.", "--no-model", "--terms=terms.csv"]);
    assert_eq!(redacted_texts(&scratch, &["--labels=PER"]), json!(["We met [PER] at im@example.com."]));
    scratch.refuses(&["redact", "found.parquet", "--labels=PER", "--no-model"], &["\"PER\""]);

    // Each line ends as one of a corpus does.
    scratch.write("blood.txt", "Ingrid Moen has type O\nHenrik Larsen has type B-plus\nthe rest have type O\n");
    let left = texts(&scratch, &["blood.txt"]).to_string();
    assert!(!left.contains("Ingrid") && !left.contains("Henrik"), "{left}");
}

#[test]
fn with_a_key_a_value_has_one_pseudonym_in_every_run_and_a_job_keeps_to_its_key() {
    let scratch = Scratch::new();
    scratch.write("a.key", "correct horse battery staple\n");
    scratch.write("b.key", "another horse battery staple\n");
    scratch.write("short.key", "secret\n");
    scratch.write("a.csv", "text\nRing 713-555-0142\nRing (713) 555-0143\nRing +1 713 555 0142\n");
    let with = |key: &'static str| ["a.csv", "--no-model", "--with=pseudonym", "--key-file", key];
    let rows = texts(&scratch, &with("a.key"));
    assert!(rows[0] == rows[2] && rows[0] != rows[1] && rows[0] != texts(&scratch, &with("b.key"))[0], "{rows}");

    let job = |key| [&["redact", "-o", "job"], &with(key)[..]].concat();
    assert!(scratch.ok(&job("a.key")).1.contains("(PHONE 3)"));
    assert_eq!(column(&scratch.rows("job"), "text"), rows);
    let record = std::fs::read_to_string(scratch.path("job/_job.json")).unwrap();
    assert!(!record.contains("horse") && !record.contains("a.key"), "{record}");
    scratch.refuses(&job("b.key"), &["--key-file"]);
    scratch.refuses(&job("short.key"), &["short.key", "16"]);
    scratch.refuses(&["redact", "a.csv", "--key-file=a.key"], &["--with pseudonym"]);
}
