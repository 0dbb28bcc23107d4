//! A pipe is answered while it is still open.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Scratch, column, gzip, names, parsed};

const BY_RULES: [&str; 4] = ["extract", "-", "--no-model", "--patterns=email"];

struct Conversation {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Conversation {
    /// With no folder for temporary files, a copy of the pipe would fail.
    fn start(scratch: &Scratch, arguments: &[&str]) -> Self {
        let mut command = scratch.command(arguments);
        command.env("TMPDIR", scratch.path("absent")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn answer_to(&mut self, lines: &str) -> Value {
        writeln!(self.child.stdin.as_ref().unwrap(), "{lines}").unwrap();
        let mut answer = String::new();
        self.answers.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).unwrap()
    }

    /// The rows that come once the pipe is closed.
    fn end(mut self) -> Vec<Value> {
        assert!(self.child.wait().unwrap().success());
        self.answers.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
    }
}

#[test]
fn each_line_is_answered_before_the_next_is_written() {
    let scratch = Scratch::new();
    let mut talk = Conversation::start(&scratch, &["extract", "-", "--from=lines"]);
    assert_eq!(names(&talk.answer_to("Ada Lovelace lived in London.")), ["Ada Lovelace", "London"]);
    assert_eq!(talk.answer_to("")["id"], "stdin#2");
    assert_eq!(talk.answer_to("Hello.\r")["text"], "Hello.");
    assert!(talk.end().is_empty());

    let mut talk = Conversation::start(&scratch, &["redact", "-", "--from=lines"]);
    assert_eq!(talk.answer_to("Ingrid Moen is at im@example.com.")["text"], "[PER] is at [EMAIL].");
    assert_eq!(talk.answer_to("Nothing here.")["id"], "stdin#2");
    assert!(talk.end().is_empty());
}

#[test]
fn a_broken_or_overlong_record_is_a_row_with_its_place_and_the_pipe_goes_on() {
    let scratch = Scratch::new();
    let mut talk = Conversation::start(&scratch, &[&BY_RULES[..], &["--max-line-size=1KB"]].concat());
    assert_eq!(talk.answer_to(r#"{"body": "a@b.example", "n": 1}"#)["n"], 1);
    assert!(talk.answer_to("{broken")["error"].as_str().unwrap().starts_with("-:2"));
    assert!(talk.answer_to(&"x".repeat(300_000))["error"].as_str().unwrap().starts_with("-:3"));
    let row = talk.answer_to(r#"{"body": "c@d.example", "new": true}"#);
    assert_eq!((&row["id"], &row["new"], names(&row)), (&json!("stdin#4"), &json!(true), vec!["c@d.example".into()]));
    assert!(talk.end().is_empty());
}

#[test]
fn the_rows_of_a_document_wait_for_its_end() {
    let scratch = Scratch::new();
    let mut talk = Conversation::start(&scratch, &BY_RULES);
    let rows =
        [("a", "1"), ("b", "2"), ("b", "3")].map(|(doc_id, text)| json!({"doc_id": doc_id, "text": text}).to_string());
    assert_eq!(talk.answer_to(&rows.join("\n"))["text"], "1");
    assert_eq!(column(&talk.end(), "text"), json!(["2", "3"]));
}

#[test]
fn a_fast_pipe_gives_the_rows_of_a_file_and_so_does_a_compressed_one() {
    let scratch = Scratch::new();
    let record =
        |row: usize| format!("{}\n", json!({"subject": format!("u{row}@a.example"), "body": "x".repeat(row % 300)}));
    let records = String::from_iter((0..12_000).map(record));
    scratch.write("stdin", records.trim_end());
    scratch.write("stdin.gz", gzip(records.as_bytes()));
    for flags in [&["--from=lines"][..], &["--text-column=subject", "--text-column=body"]] {
        let right = scratch.json_lines(&[&["extract", "stdin"], &BY_RULES[2..], flags].concat());
        for file in ["stdin", "stdin.gz"] {
            let mut command = scratch.command(&[&BY_RULES[..], flags].concat());
            let output = command.stdin(std::fs::File::open(scratch.path(file)).unwrap()).output().unwrap();
            assert!(parsed(&output.stdout) == right, "{file} {flags:?}");
        }
    }
}
