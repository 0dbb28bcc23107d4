use serde_json::json;

use super::by_rules;
use super::making::{docx, mail, mbox, of_each_format, paragraph};
use crate::support::{Scratch, column, gzip, names, parsed, project};

const TEXT: &str = "Write to ola@norvik.example today.";

#[test]
fn every_format_is_read_by_its_name_its_content_or_a_flag_and_when_compressed() {
    let scratch = Scratch::new();
    let formats = ["html", "email", "mbox", "docx", "pdf", "xlsx", "warc"];
    for ((name, bytes), format) in of_each_format(TEXT).into_iter().zip(formats) {
        scratch.write(&format!("plain/{name}"), &bytes);
        scratch.write(&format!("packed/{name}.gz"), gzip(&bytes));
        scratch.write(&format!("{format}/unnamed"), &bytes);
        assert_eq!(column(&scratch.json_lines(&by_rules(&[format, "--from", format])), "text"), json!([TEXT]));
        assert_eq!(column(&parsed(&scratch.fed(&by_rules(&["-"]), &bytes).stdout), "text"), json!([TEXT]), "{format}");
    }
    let rows = scratch.json_lines(&by_rules(&["plain"]));
    let ids = json!(["a.html", "b.eml", "c.mbox#1", "d.docx", "e.pdf", "f.xlsx#1", "http://a.example/"]);
    assert_eq!(column(&rows, "id"), ids);
    assert!(rows.iter().all(|row| names(row) == ["ola@norvik.example"]));
    assert_eq!(scratch.json_lines(&by_rules(&["packed"])), rows);
}

#[test]
fn the_files_that_other_programs_wrote_are_read() {
    let scratch = Scratch::new();
    for name in ["html", "email", "mbox", "docx/note.docx", "pdf", "xlsx/*.xls*", "warc"] {
        let rows = scratch.json_lines(&by_rules(&[&project(&format!("tests/data/formats/{name}"))]));
        assert!(!rows.is_empty() && rows.iter().all(|row| row["text"] == "Zoë Berg left Oslo."), "{rows:?}");
    }
}

#[test]
fn named_columns_are_those_of_the_tables_among_the_documents() {
    let scratch = Scratch::new();
    scratch.write("in/a.docx", docx(&paragraph("Oslo")));
    scratch.refuses(&by_rules(&["in", "--text-column", "note"]), &["`note`", "--text-column"]);
    scratch.write("in/b.csv", "key,subject,note\nk,Lima,Quito\n");
    let rows = scratch.json_lines(&by_rules(&["in", "--text-column=subject", "--text-column=note", "--id-column=key"]));
    assert_eq!(column(&rows, "id"), json!(["a.docx", "k/subject", "k/note"]));
    assert_eq!(column(&rows, "text"), json!(["Oslo", "Lima", "Quito"]));
}

#[test]
fn shares_and_threads_give_the_rows_of_one_run_and_a_changed_file_is_noticed() {
    let scratch = Scratch::new();
    of_each_format(TEXT).iter().for_each(|(name, bytes)| scratch.write(&format!("in/{name}"), bytes));
    scratch.write("in/many.mbox", mbox(&Vec::from_iter((0..1500).map(|n| mail("To: a@b.example", &n.to_string())))));
    scratch.ok(&by_rules(&["in", "-o", "whole.parquet", "--threads", "1"]));
    for share in ["2/3", "0/3", "1/3"] {
        scratch.ok(&by_rules(&["in", "-o", "job", "--shard", share, "--threads", "3"]));
    }
    assert_eq!(scratch.rows("job").len(), 1507);
    assert_eq!(scratch.rows("job"), scratch.rows("whole.parquet"));
    scratch.write("in/d.docx", docx(&paragraph("Oslo")));
    scratch.refuses(&by_rules(&["in", "-o", "job", "--shard", "0/3"]), &["d.docx has changed"]);
}

/// The bytes that a command reads, by the count that Linux keeps for the shell that waited for it.
#[cfg(target_os = "linux")]
fn bytes_read(scratch: &Scratch, arguments: &[&str]) -> f64 {
    let mut command = std::process::Command::new("bash");
    command.args(["-c", "\"$@\" && grep rchar /proc/$$/io && true", "bash", env!("CARGO_BIN_EXE_gner-pipe")]);
    let output = command.args(by_rules(arguments)).current_dir(scratch.path("")).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim_start_matches("rchar:").trim().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_job_reads_a_csv_twice_before_its_work() {
    let scratch = Scratch::new();
    let rows = "1,\"A line, with enough plain words in it to be a row.\"\n".repeat(100_000);
    let stray = "1\t\"Go\" he said, with enough plain words to be a row.\n".repeat(100_000);
    let files = [
        ("ascii.csv", format!("id,text\n{rows}").into_bytes()),
        ("late.csv", format!("id,text\n{rows}2,Tromsø\n").into_bytes()),
        ("latin.csv", [b"id,text\n2,Die sch\xf6ne Stra\xdfe f\xfchrt nach M\xfcnchen.\n", rows.as_bytes()].concat()),
        ("stray.tsv", format!("id\ttext\n{stray}").into_bytes()),
    ];
    for (name, bytes) in files {
        scratch.write(name, &bytes);
        let passes =
            bytes_read(&scratch, &[name, "-o", &name.replace('.', "-"), "--shard", "0/100"]) / bytes.len() as f64;
        assert!((2.0..2.5).contains(&passes), "{name}: {passes}");
    }
}
