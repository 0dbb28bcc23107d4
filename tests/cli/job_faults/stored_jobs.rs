//! What earlier releases stored opens whole, and goes on only with the model that began it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, project};

/// With a copy of the fixture at `stored` in `out`, and its input in `in`.
fn with_job(stored: &str) -> Scratch {
    let scratch = Scratch::new();
    for (from, to) in [(stored, "out"), ("format-2/documents", "in")] {
        for entry in fs::read_dir(project(&format!("tests/data/{from}"))).unwrap().map(Result::unwrap) {
            scratch.write(&format!("{to}/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
        }
    }
    scratch
}

fn found(scratch: &Scratch, table: &str) -> Vec<(Value, Vec<(String, String)>)> {
    scratch.query(table, "FROM t ORDER BY id").iter().map(|row| (row["id"].clone(), mentions(row))).collect()
}

#[test]
fn a_stored_table_and_job_open_whole() {
    let scratch = Scratch::new();
    let table = found(&scratch, &project("tests/data/format-2/table"));
    assert_eq!((table.len(), &table[3].1[0]), (6, &("cell".into(), "B cells".into())));
    for other in ["predictions.parquet", "job"] {
        assert_eq!(found(&scratch, &project(&format!("tests/data/format-2/{other}"))), table);
    }
}

#[test]
fn a_stored_job_resumes_and_appends_with_its_own_model_alone() {
    let (own, other) = (project("tests/data/format-2/model"), project("tests/data/format-1/model"));
    for stored in ["format-2/unfinished-job", "format-2/job"] {
        let scratch = with_job(stored);
        let command = |model, flag| ["extract", "in", "-o", "out", "--device=cpu", "-m", model, flag];
        for flag in ["--shard=1/2", "--append"] {
            scratch.refuses(&command(&other, flag), &["--model", "the model that began it", "--overwrite"]);
        }
        scratch.ok(&command(&own, "--shard=1/2"));
        assert_eq!(found(&scratch, "out"), found(&scratch, &project("tests/data/format-2/table")));

        scratch.write("in/new.txt", "B cells");
        scratch.ok(&command(&own, "--append"));
        // The job began without the image, which is now a row with an error.
        let added =
            scratch.query("out", "SELECT id, error IS NULL AS ok FROM t WHERE id NOT LIKE 'biology%' ORDER BY id");
        assert_eq!(added, [json!({"id": "new.txt", "ok": true}), json!({"id": "scan.png", "ok": false})]);
    }
}

#[test]
fn a_ray_job_of_format_1_opens_and_is_replaced_but_not_resumed() {
    let finished = with_job("format-1/ray-job");
    assert!(!finished.rows("out").is_empty());
    let unfinished = with_job("format-1/unfinished-ray-job/out");
    unfinished.refuses(&["inspect", "out"], &["out is unfinished"]);
    assert_eq!(unfinished.json_lines(&["sql", "FROM t", "-t", "t=out", "--format=jsonl", "--unfinished"]).len(), 4);
    for scratch in [finished, unfinished] {
        let command = |flag| super::by_rules(&["--text=Peru", "-o", "out", flag]);
        for flag in ["--strict", "--append"] {
            scratch.refuses(&command(flag), &["format 1", "--overwrite"]);
        }
        scratch.ok(&command("--overwrite"));
        assert_eq!(column(&scratch.rows("out"), "text"), json!(["Peru"]));
    }
}
