//! Folders whose files are not the rows of their table.

use std::fs;

use serde_json::json;

use super::by_rules;
use crate::support::{Scratch, column};

fn with_half_a_job() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id,text\n1,ada@example.org\n2,ola@example.org\n");
    scratch.ok(&by_rules(&["a.csv", "-o", "all/out", "--shard=0/2"]));
    scratch
}

fn parts(scratch: &Scratch, folder: &str) -> Vec<String> {
    let names = scratch.names(folder).into_iter().filter(|name| name.starts_with("part-"));
    names.map(|name| format!("{folder}/{name}")).collect()
}

#[test]
fn an_unfinished_job_is_refused_by_every_reader_and_by_any_path_unless_it_is_asked_for() {
    let scratch = with_half_a_job();
    for input in ["all/out", "all", "all/out/*.parquet", "all/*", &parts(&scratch, "all/out")[0]] {
        let table = format!("t={input}");
        let readers: [&[&str]; 8] = [
            &["sql", "FROM t", "-t", &table],
            &["evaluate", input, "--gold", input],
            &["compare", input, input],
            &["report", input, "-o", "report.html"],
            &["export", input, "--to=conll"],
            &["inspect", input],
            &["augment", input, "-o", "samples.parquet"],
            &by_rules(&[input]),
        ];
        readers.iter().for_each(|reader| scratch.refuses(reader, &["all/out is unfinished", "--unfinished"]));
        let rows = scratch.json_lines(&["sql", "SELECT id FROM t", "-t", &table, "--format=jsonl", "--unfinished"]);
        assert_eq!(rows, [json!({"id": "1"})]);
    }
    scratch.refuses(&["redact", "all/out", "-o", "clean.parquet"], &["is unfinished"]);
}

#[test]
fn a_job_with_no_part_yet_is_noticed_beside_a_finished_one() {
    let scratch = with_half_a_job();
    fs::remove_file(scratch.path(&parts(&scratch, "all/out")[0])).unwrap();
    scratch.ok(&by_rules(&["a.csv", "-o", "all/done"]));
    scratch.refuses(&["sql", "FROM t", "-t", "t=all"], &["all/out is unfinished"]);
}

#[test]
fn parts_that_the_shell_lists_stand_for_their_job() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "text\na\nb\nc\n");
    for share in ["--shard=0/3", "--shard=1/3", "--shard=2/3"] {
        scratch.ok(&by_rules(&["a.csv", "-o", "out", share]));
    }
    let parts = parts(&scratch, "out");
    fs::remove_file(scratch.path(&parts[2])).unwrap();
    scratch.refuses(&by_rules(&[&parts[0], &parts[1]]), &["out has lost 1 of its parts"]);
}

#[test]
fn a_plain_table_that_has_lost_its_last_part_is_refused() {
    let scratch = Scratch::with_gold();
    scratch.save("gold.parquet", "FROM t", "all/lost");
    scratch.save("gold.parquet", "FROM t", "all/lost");
    scratch.save("gold.parquet", "FROM t", "all/whole");
    fs::remove_file(scratch.path("all/lost/part-000000.parquet")).unwrap();
    scratch.refuses(&["inspect", "all"], &["all/lost has lost 1 of its parts"]);
}

#[test]
fn a_data_lakes_folder_is_refused_by_name_from_above_and_below() {
    let lakes = [
        ("_delta_log/00000000000000000000.json", "year=2020", "Delta Lake"),
        ("metadata/v1.metadata.json", "data/year=2020", "Iceberg"),
        (".hoodie/hoodie.properties", "year=2020", "Hudi"),
    ];
    for (log, partition, name) in lakes {
        let scratch = Scratch::new();
        let partition = format!("all/lake/{partition}");
        scratch.write(&format!("all/lake/{log}"), "{}");
        scratch.ok(&["sql", "SELECT 'Peru' AS text", "-o", &format!("{partition}/part-0.snappy.parquet")]);
        for input in ["all", "all/lake", "all/lake/**/*.parquet", &partition] {
            scratch.refuses(&["sql", "FROM t", "-t", &format!("t={input}"), "--unfinished"], &[name, "plain Parquet"]);
            scratch.refuses(&by_rules(&[input]), &[name]);
        }
    }
}

#[test]
fn a_file_that_may_hold_rows_is_not_left_out_of_its_folders_table() {
    let scratch = Scratch::with_gold();
    scratch.save("gold.parquet", "FROM t", "in/a.parquet");
    scratch.write("in/README.md", "Gold data");
    assert_eq!(scratch.rows("in"), scratch.rows("gold.parquet"));
    scratch.write("in/b.csv", "id,text\n1,Peru\n");
    scratch.refuses(&["sql", "FROM t", "-t", "t=in"], &["in/b.csv", "*.parquet"]);
    scratch.refuses(&["inspect", "in"], &["in/b.csv"]);
    fs::rename(scratch.path("in/a.parquet"), scratch.path("in/a.sav")).unwrap();
    scratch.refuses(&["sql", "FROM t", "-t", "t=in"], &["in/a.sav", "*.csv"]);

    scratch.save("gold.parquet", "FROM t", "ours");
    scratch.write("ours/summary.csv", "rows\n1\n");
    assert_eq!(column(&scratch.rows("ours"), "id"), column(&scratch.rows("gold.parquet"), "id"));
}

#[test]
fn a_row_that_was_never_annotated_is_not_scored() {
    let scratch = Scratch::with_gold();
    scratch.ok(&by_rules(&["gold.parquet", "-o", "found.parquet", "--max-document-size=60"]));
    let scorers: [&[&str]; 3] = [
        &["evaluate", "found.parquet"],
        &["compare", "found.parquet", "found.parquet"],
        &["report", "found.parquet", "-o", "report.html"],
    ];
    for scorer in scorers {
        scratch.refuses(&[scorer, &["--gold=gold.parquet"]].concat(), &["never annotated", "--max-document-size"]);
    }
}
