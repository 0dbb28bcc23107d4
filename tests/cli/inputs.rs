//! Where documents come from, how they are packed, and the limits on them.

use serde_json::{Value, json};

use crate::support::{Scratch, column, gzip, parsed, project};

const LINES: &str = "{\"id\": \"a\", \"text\": \"Peru\"}\n{\"id\": \"b\", \"text\": \"Zoë left.\"}\n";

fn errors(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["error"].as_str().unwrap_or_default()).collect()
}

#[test]
fn every_packing_of_the_same_rows_gives_the_same_result() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", LINES);
    let expected = scratch.json_lines(&["extract", "a.jsonl"]);
    let (first, second) = LINES.split_at(10);
    scratch.write("a.jsonl.gz", [gzip(first.as_bytes()), gzip(second.as_bytes())].concat());
    scratch.write("a.csv.zst", zstd::encode_all("id,text\na,Peru\nb,Zoë left.\n".as_bytes(), 1).unwrap());
    scratch.write("a.json", format!("{:#}", Value::from(parsed(LINES.as_bytes()))));
    let tables = ["a.parquet", "a.arrow", "a.arrows"];
    tables.iter().for_each(|name| scratch.save("a.jsonl", "SELECT * FROM t", name));
    scratch.write("a.parquet.gz", gzip(&std::fs::read(scratch.path("a.parquet")).unwrap()));
    for name in ["a.jsonl.gz", "a.csv.zst", "a.json", "a.parquet.gz"].into_iter().chain(tables) {
        assert_eq!(scratch.json_lines(&["extract", name]), expected, "{name}");
        let piped = scratch.fed(&["extract", "-"], &std::fs::read(scratch.path(name)).unwrap());
        assert_eq!(parsed(&piped.stdout), expected, "{name}, piped");
    }
    let lines = parsed(&scratch.fed(&["extract", "-", "--from", "lines"], b"Peru\r\n\r\nChile").stdout);
    assert_eq!(column(&lines, "text"), json!(["Peru", "", "Chile"]));
    assert_eq!(lines[2]["id"], "stdin#3");
}

#[test]
fn stages_pipe_arrow_to_each_other_and_a_stream_that_is_cut_short_is_refused() {
    let scratch = Scratch::with_gold();
    let gold = scratch.fed(&["sql", "SELECT * FROM t", "-t", "t=gold.parquet", "-o", "-"], b"").stdout;
    let samples = scratch.fed(&["augment", "-"], &gold).stdout;
    scratch.ok(&["augment", "gold.parquet"]);
    let piped = scratch.fed(&["sql", "SELECT * FROM t", "-t", "t=-", "--format=jsonl"], &samples).stdout;
    assert_eq!(parsed(&piped), scratch.rows("gold.augmented.parquet"));
    let found = scratch.fed(&["extract", "-", "-o", "-"], &gold).stdout;
    assert!(scratch.fed(&["evaluate", "-", "--gold", "gold.parquet"], &found).status.success());

    scratch.write("cut.arrows", &gold[..gold.len() - 8]);
    scratch.refuses(&["augment", "cut.arrows"], &["cut.arrows", "cut short"]);
}

#[test]
fn a_pattern_matches_files_and_folders_and_a_real_name_is_never_one() {
    let scratch = Scratch::new();
    for name in ["in/2024/a.log", "in/2025/b.log", "in/2025/_c.log", "in/2025/d.txt", "in/[x].txt"] {
        scratch.write(name, "Peru");
    }
    let ids = |input| column(&scratch.json_lines(&["extract", input]), "id");
    assert_eq!(ids("./in/**/*.log"), json!(["2024/a.log", "2025/b.log"]));
    let as_typed_here = scratch.path("in").join("**").join("*.log");
    assert_eq!(ids(as_typed_here.to_str().unwrap()), json!(["2024/a.log", "2025/b.log"]));
    assert_eq!(ids("in/202[5]"), json!(["2025/b.log", "2025/d.txt"]));
    assert_eq!(ids("in/[x].txt"), json!(["[x].txt"]));
    scratch.refuses(&["extract", "in/*.csv"], &["in/*.csv", "matches"]);
}

#[test]
fn a_truncated_file_is_refused_before_any_work() {
    let scratch = Scratch::with_gold();
    let (packed, table) = (gzip(LINES.repeat(50).as_bytes()), std::fs::read(scratch.path("gold.parquet")).unwrap());
    scratch.write("a.jsonl.gz", &packed[..packed.len() - 12]);
    scratch.write("b.parquet", &table[..table.len() / 2]);
    scratch.refuses(&["extract", "gold.parquet", "a.jsonl.gz", "-o", "out"], &["a.jsonl.gz", "cut short"]);
    scratch.refuses(&["extract", "gold.parquet", "b.parquet", "-o", "out"], &["b.parquet", "whole Parquet file"]);
}

#[test]
fn damaged_bytes_and_unreadable_files_cost_their_own_row_only() {
    let scratch = Scratch::new();
    scratch.write("in/a.csv", b"id,text\n1,Zo\xc3\xab\n2,bad \xff\n3,\xc3\xa9t\xc3\xa9\n");
    scratch.write("in/b.jsonl", r#"{"id": "4", "text": "\ud83d in Peru \ud83d\ude42"}"#);
    scratch.write("in/c.txt", "%PDF-1.4");
    #[cfg(unix)]
    std::os::unix::fs::symlink("gone", scratch.path("in/d.txt")).unwrap();
    scratch.ok(&["extract", "in", "-o", "out"]);
    let rows = scratch.rows("out");
    assert!(matches!(errors(&rows)[..5], ["", csv, "", "", pdf] if csv.contains("a.csv:3") && pdf.contains("PDF")));
    assert_eq!((&rows[1]["id"], &rows[3]["text"]), (&json!("2"), &json!("\u{fffd} in Peru 🙂")));
    let summary = &parsed(&std::fs::read(scratch.path("out/_summary.json")).unwrap())[0];
    #[cfg(unix)]
    assert_eq!(summary["errors_by_reason"], json!({"not UTF-8": 1, "not text": 1, "unreadable file": 1}));
}

#[test]
fn past_a_limit_the_row_is_kept_with_the_flag_that_raises_it() {
    let scratch = Scratch::new();
    let deep = format!("{{\"text\": \"Peru\", \"x\": {}{}}}", "[".repeat(40), "]".repeat(40));
    let sized = |length| json!({"text": " ".repeat(length)});
    scratch.write("a.jsonl", format!("{}\n{}\n{deep}\n{}\n", sized(2000), sized(200), sized(2)));
    let rows = scratch.json_lines(&["extract", "a.jsonl", "--max-line-size=1kB", "--max-document-size=100"]);
    let flags = ["--max-line-size", "--max-document-size", "--max-nesting"];
    assert!(errors(&rows).iter().zip(flags).all(|(error, flag)| error.contains(flag)) && rows[3]["error"].is_null());
    assert_eq!(errors(&scratch.json_lines(&["extract", "a.jsonl", "--max-nesting=50"])), [""; 4]);

    scratch.write("b.csv", format!("id,text\n1,ok\n2,\"{}", "never closed\n".repeat(9000)));
    scratch.refuses(&["extract", "b.csv", "--max-line-size=1kB"], &["b.csv:3", "--max-line-size"]);
    scratch.write("c.jsonl.zst", zstd::encode_all(&vec![b' '; 1 << 20][..], 1).unwrap().repeat(300));
    scratch.refuses(&["extract", "c.jsonl.zst"], &["c.jsonl.zst", "--max-expansion"]);
}

#[test]
fn a_closed_pipe_ends_the_run_with_a_word_and_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Scratch::new().command(&["extract", &project("sample_data/articles.csv")]).stdout(writer).output();
    let output = output.unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("output was closed"));
}

#[test]
fn s3_with_no_credentials_is_refused_without_asking_anyone() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&["extract", "s3://bucket/in.jsonl"]);
    // Were the guard to fail, these keep every request on this machine.
    let nowhere = ["AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"].map(|name| (name, "http://127.0.0.1:9"));
    let output = command.env_clear().envs(nowhere).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("no credentials were found; set AWS_ACCESS_KEY_ID"));
}
