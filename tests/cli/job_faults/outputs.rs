//! An output is what its name says, and says what was looked for.

use std::fs;

use serde_json::json;

use super::by_rules;
use crate::support::{Scratch, column, parsed, project};

#[test]
fn the_name_of_a_text_file_gives_that_text() {
    let scratch = Scratch::new();
    let text = "Tab\t, \"quote\"\nand ada@example.org";
    let write = |name| {
        scratch.ok(&by_rules(&["--text", text, "-o", name]));
        fs::read(scratch.path(name)).unwrap()
    };
    let printed = |format| scratch.ok(&by_rules(&["--text", text, "--to", format])).0.into_bytes();
    for name in ["a.jsonl", "a.ndjson", "a.JSON"] {
        assert_eq!(write(name), printed("jsonl"));
    }
    assert_eq!(write("a.csv"), printed("csv"));
    assert_eq!(zstd::decode_all(&write("a.csv.zst")[..]).unwrap(), printed("csv"));
    assert!(write("a.tsv").starts_with(b"id\tdoc_id\ttext\t") && write("a.tsv.gz").starts_with(b"\x1f\x8b"));
    for name in ["a.tsv", "a.tsv.gz"] {
        assert_eq!(column(&scratch.rows(name), "text"), json!([text]));
    }
    scratch.refuses(&by_rules(&["--text=a", "-o", "b.csv", "--append"]), &["not a folder"]);
}

#[test]
fn no_command_makes_a_folder_with_the_name_of_a_file() {
    let scratch = Scratch::with_gold();
    scratch.ok(&by_rules(&["gold.parquet", "-o", "found.parquet"]));
    let (corpus, model) = (project("sample_data/history.conll"), project("tests/data/format-2/model"));
    let writers: [(&[&str], &str); 7] = [
        (&["convert", &corpus, "-o"], "entities"),
        (&["redact", "gold.parquet", "--only-found", "-o"], "entities"),
        (&["evaluate", "found.parquet", "--gold=gold.parquet", "--errors"], "gold_label"),
        (&["compare", "gold.parquet", "found.parquet", "--changes"], "before_label"),
        (&["robustness", "gold.parquet", "-m", &model, "-o"], "attack"),
        (&["sql", "FROM t", "-t", "t=gold.parquet", "-o"], "entities"),
        (&by_rules(&["gold.parquet", "-o"]), "entities"),
    ];
    for (writer, name) in writers {
        scratch.ok(&[writer, &["out.jsonl"]].concat());
        assert!(!parsed(&fs::read(scratch.path("out.jsonl")).unwrap())[0][name].is_null(), "{writer:?}");
        for output in ["out.xlsx", "out.txt", "out.parquet.gz"] {
            scratch.refuses(&[writer, &[output]].concat(), &[output, ".parquet"]);
        }
    }
    scratch.refuses(&["augment", "gold.parquet", "-o", "samples.jsonl"], &["not written as text"]);
}

#[test]
fn a_job_that_began_in_a_folder_with_such_a_name_goes_on() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "text\nPeru\nChad\n");
    scratch.ok(&by_rules(&["a.csv", "-o", "out", "--shard=0/2"]));
    fs::rename(scratch.path("out"), scratch.path("out.jsonl")).unwrap();
    scratch.ok(&by_rules(&["a.csv", "-o", "out.jsonl", "--shard=1/2"]));
    assert_eq!(scratch.rows("out.jsonl").len(), 2);
}

#[test]
fn a_table_names_the_labels_that_were_looked_for() {
    let scratch = Scratch::new();
    for output in ["a.parquet", "a.arrow", "out"] {
        scratch.ok(&by_rules(&["--text=Peru", "--pattern=CODE=x", "-o", output]));
    }
    let part = format!("out/{}", scratch.names("out").pop().unwrap());
    for file in ["a.parquet", "a.arrow", &part] {
        let content = String::from_utf8_lossy(&fs::read(scratch.path(file)).unwrap()).into_owned();
        assert!(content.contains("gner_pipe.asked_labels") && content.contains(r#"["CODE","EMAIL"]"#), "{file}");
    }
}
