//! Inputs that cannot be read, that change, or that have to wait.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use super::by_rules;
use crate::support::{Scratch, column, parsed};

fn with_mixed_folder() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in/_index.md", "ada@example.org");
    scratch.write("in/a.txt", "ola@example.org");
    scratch.write("in/b.docx", b"PK\x03\x04");
    scratch.write("in/deep/c.png", b"\x89PNG");
    for name in ["_SUCCESS", ".DS_Store", "Thumbs.db", "~$b.docx", ".git/HEAD", "_meta.json"] {
        scratch.write(&format!("in/{name}"), "no data");
    }
    scratch
}

#[test]
fn each_file_that_cannot_be_read_is_a_row_with_an_error() {
    let scratch = with_mixed_folder();
    for input in ["in", "in/*"] {
        let rows = scratch.json_lines(&by_rules(&[input]));
        assert_eq!(column(&rows, "id"), json!(["_index.md", "a.txt", "b.docx", "deep/c.png"]));
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row["error"].is_string())), [false, false, true, true]);
        scratch.refuses(&by_rules(&[input, "--strict", "-o", "out.parquet"]), &["b.docx"]);
    }
}

#[test]
fn a_job_counts_such_files_in_every_share_and_when_it_is_added_to() {
    let scratch = with_mixed_folder();
    for share in ["--shard=1/2", "--shard=0/2"] {
        scratch.ok(&by_rules(&["in", "-o", "out", share]));
    }
    scratch.write("in/d.pdf", "%PDF-");
    scratch.refuses(&by_rules(&["in", "-o", "out"]), &["d.pdf", "--append"]);
    scratch.ok(&by_rules(&["in", "-o", "out", "--append"]));
    let summary = &parsed(&fs::read(scratch.path("out/_summary.json")).unwrap())[0];
    assert_eq!(
        (&summary["rows"], &summary["errors_by_reason"]),
        (&json!(5), &json!({"damaged": 2, "unknown format": 1}))
    );
    scratch.refuses(&by_rules(&["in", "-o", "out", "--append", "--strict"]), &["3 row(s)"]);
}

#[test]
fn such_a_file_needs_none_of_the_named_columns_and_changes_no_type() {
    let scratch = Scratch::new();
    scratch.write("in/a.jsonl", r#"{"key": 7, "subject": "Hi", "body": "ada@example.org"}"#);
    scratch.write("in/b.png", b"\x89PNG");
    let rows = scratch.json_lines(&by_rules(&["in", "--text-column=subject", "--text-column=body", "--id-column=key"]));
    assert_eq!(column(&rows, "id"), json!(["7/subject", "7/body", "b.png"]));
    assert_eq!(column(&rows, "key"), json!([7, 7, null]));
}

#[test]
fn a_text_file_that_changes_after_it_was_listed_stops_the_job() {
    let scratch = Scratch::new();
    scratch.write("in/a.txt", "Peru");
    scratch.write("in/b.txt", "Chile");
    let mut command = scratch.command(&["extract", "in", "-o", "out", "--no-model", "--terms=-"]);
    let mut job = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The terms are read after the listing, and are too many for the pipe to hold.
    let terms = format!("term,label\n{}", "Peru,LOC\n".repeat(150_000));
    job.stdin.as_mut().unwrap().write_all(terms.as_bytes()).unwrap();
    scratch.write("in/b.txt", "Chile and Peru");
    let output = job.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && said.contains("b.txt: the file changed"), "{said}");
    assert!(!scratch.path("out/_SUCCESS").exists());
}

#[test]
fn an_input_that_may_be_a_finished_one_moved_and_changed_is_not_appended() {
    let scratch = Scratch::new();
    for (day, text) in [("mon", "Peru"), ("tue", "Chile")] {
        scratch.write(&format!("{day}/a.csv"), format!("text\n{text}\n"));
        scratch.ok(&by_rules(&[day, "-o", "out", "--append"]));
    }
    fs::rename(scratch.path("tue"), scratch.path("wed")).unwrap();
    scratch.write("wed/a.csv", "text\nChile\nMali\n");
    scratch.refuses(&by_rules(&["wed", "-o", "out", "--append"]), &["tue/a.csv", "twice", "rename"]);
}

#[test]
fn a_share_that_leaves_inputs_waiting_fails_and_the_job_stays_unfinished() {
    let scratch = Scratch::new();
    let share = |which| by_rules(&["in", "-o", "out", "--append", "--shard", which]);
    scratch.write("in/a.csv", "text\nPeru\nChad\n");
    scratch.ok(&share("0/2"));
    scratch.write("in/b.csv", "text\nMali\nOman\n");
    let output = scratch.command(&share("1/2")).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("other inputs wait"));
    assert!(!scratch.path("out/_SUCCESS").exists());
    scratch.ok(&share("0/2"));
    scratch.ok(&share("1/2"));
    let texts = scratch.query("out", "SELECT text FROM t ORDER BY id");
    assert_eq!(column(&texts, "text"), json!(["Peru", "Chad", "Mali", "Oman"]));
}
