//! How text files are read: `--encoding`, `--delimiter`, and what needs neither.

use encoding_rs::{SHIFT_JIS, WINDOWS_1251};
use serde_json::json;

use crate::support::{Scratch, column, names};

#[test]
fn every_reader_takes_the_encoding_that_it_is_told() {
    let scratch = Scratch::new();
    let files = [
        ("a.csv", "id,text\n1,Юрий в Москве\n"),
        ("a.jsonl", "{\"text\": \"Юрий в Москве\"}\n"),
        ("a.txt", "Юрий в Москве"),
        ("a.conll", "Юрий B-PER\nв O\nМоскве B-LOC\n"),
        ("brat/a.txt", "Юрий в Москве"),
        ("brat/a.ann", "T1\tPER 0 4\tЮрий\nT2\tLOC 7 13\tМоскве\n"),
    ];
    files.iter().for_each(|(name, text)| scratch.write(name, WINDOWS_1251.encode(text).0));
    let expected = json!(["Юрий в Москве"]);
    for name in ["a.csv", "a.jsonl", "a.txt"] {
        assert_eq!(column(&scratch.json_lines(&["extract", name, "--encoding=cp1251"]), "text"), expected, "{name}");
    }
    for name in ["a.conll", "brat"] {
        scratch.ok(&["convert", name, "--encoding=Windows-1251", "-o", "gold.parquet"]);
        assert_eq!(names(&scratch.rows("gold.parquet")[0]), ["Юрий", "Москве"], "{name}");
    }
    let query = ["sql", "SELECT text FROM t", "-t", "t=a.csv", "--format=jsonl", "--encoding=windows_1251"];
    assert_eq!(column(&scratch.json_lines(&query), "text"), expected);
    assert!(scratch.ok(&["extract", "a.csv"]).1.contains("read as windows-1251"));
}

#[test]
fn a_byte_order_mark_overrules_the_flag_and_a_wrong_encoding_is_refused() {
    let scratch = Scratch::new();
    scratch.write("marked.txt", "\u{feff}café");
    assert_eq!(scratch.json_lines(&["extract", "marked.txt", "--encoding=latin-1"])[0]["text"], "café");
    scratch.write("a.conll", [&SHIFT_JIS.encode("東京 B-LOC\n").0[..], b"\x81 O\n"].concat());
    scratch.refuses(&["convert", "a.conll", "--encoding=shift_jis", "-o", "a.parquet"], &["a.conll:2", "Shift_JIS"]);
    scratch.refuses(&["convert", "a.conll", "--encoding=utf-8", "-o", "a.parquet"], &["a.conll:1", "not UTF-8"]);
    let unknown = scratch.fed(&["extract", "marked.txt", "--encoding=klingon"], b"");
    assert!(unknown.status.code() == Some(2) && String::from_utf8_lossy(&unknown.stderr).contains("such as utf-8"));
}

#[test]
fn a_given_delimiter_is_the_only_one_that_is_tried() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id~text\n7~Peru, Chad; Mali\n");
    let rows = scratch.json_lines(&["extract", "a.csv", "--delimiter=~"]);
    assert_eq!((&rows[0]["id"], &rows[0]["text"]), (&json!("7"), &json!("Peru, Chad; Mali")));
    scratch.write("b.csv", "a,b\tc\n1,2\t3\n");
    let rows = scratch.json_lines(&["sql", "SELECT * FROM t", "-t", "t=b.csv", "--format=jsonl", "--delimiter=tab"]);
    assert_eq!(rows[0]["a,b"], "1,2");
    scratch.write("c.conll", "in^O\nNew York^B-LOC\n");
    scratch.ok(&["convert", "c.conll", "--delimiter=^", "-o", "c.parquet"]);
    assert_eq!(names(&scratch.rows("c.parquet")[0]), ["New York"]);
    let long = scratch.fed(&["extract", "a.csv", "--delimiter=::"], b"");
    assert!(long.status.code() == Some(2) && String::from_utf8_lossy(&long.stderr).contains("one ASCII character"));
}

#[test]
fn a_job_is_not_resumed_with_another_encoding() {
    let scratch = Scratch::new();
    scratch.write("a.csv", b"text\ncaf\xe9\n");
    scratch.ok(&["extract", "a.csv", "-o", "found"]);
    scratch
        .refuses(&["extract", "a.csv", "-o", "found", "--encoding=cp1251"], &["had --encoding unset", "--overwrite"]);
}

#[test]
fn files_that_strict_parsers_misread_need_no_flag() {
    let scratch = Scratch::new();
    scratch.write("dumped.json", r#"[{"text": "a", "n": NaN}, {"text": "b", "n": 1.5}]"#);
    assert_eq!(column(&scratch.json_lines(&["extract", "dumped.json"]), "text"), json!(["a", "b"]));
    scratch.write("quotes.csv", "sentence,token,tag\n1,\",O\n1,Peru,B-LOC\n1,\",\",O\n");
    scratch.ok(&["convert", "quotes.csv", "-o", "quotes.parquet"]);
    assert_eq!(scratch.rows("quotes.parquet")[0]["text"], "\" Peru ,");
}
