//! Tables as Spark, DuckDB and pandas write them. `python/tests/test_round_trips.py` has random ones.

use serde_json::{Value, json};

use crate::support::{Scratch, column, project};

fn fault(name: &str) -> String {
    project(&format!("tests/data/faults/{name}"))
}

/// As `sql` reads the table, as `extract` prints it, and as a job stores it.
fn readings(table: &str) -> [Vec<Value>; 3] {
    let scratch = Scratch::new();
    let extract = ["extract", table, "--no-model", "--patterns=email"];
    scratch.ok(&[&extract[..], &["-o", "out"]].concat());
    [scratch.rows(table), scratch.json_lines(&extract), scratch.rows("out")]
}

#[test]
fn the_files_of_a_folder_get_types_that_hold_all_their_values() {
    for rows in readings(&fault("mixed-types")) {
        assert_eq!(column(&rows, "price"), json!([1.0, 2.0, 0.99, 19.75]));
        assert_eq!(rows[3]["meta"]["b"], "x");
    }
}

#[test]
fn partition_folders_become_columns() {
    for rows in readings(&fault("partitioned")) {
        assert_eq!(column(&rows, "lang"), json!(["en", "en", "no"]));
        assert_eq!(column(&rows, "year"), json!([2020, 2021, 2021]));
    }
    let scratch = Scratch::new();
    for folder in ["007", "7", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"] {
        scratch.write(&format!("in/code={folder}/a.jsonl"), r#"{"text": "Peru"}"#);
    }
    for rows in readings(scratch.path("in").to_str().unwrap()) {
        assert_eq!(column(&rows, "code"), json!(["007", "7", null, "a/b"]));
    }
}

#[test]
fn int96_times_keep_their_years() {
    for rows in readings(&fault("int96.parquet")) {
        let days: Vec<&str> = rows.iter().map(|row| &row["ts"].as_str().unwrap()[..10]).collect();
        assert_eq!(days, ["2024-01-01", "9999-12-31", "0001-01-01", "1600-01-01"]);
    }
}

#[test]
fn a_value_that_would_change_is_refused_by_its_columns_name() {
    let (scratch, table) = (Scratch::new(), fault("duckdb-types.parquet"));
    scratch.refuses(&["extract", &table, "-o", "out"], &["`iv`", "months", "--keep-columns"]);
    scratch.refuses(&["extract", &table, "--keep-columns=inft"], &["`inft`"]);
    let named = format!("t={table}");
    scratch.refuses(&["sql", "SELECT * FROM t", "-t", &named, "-o", "all.parquet"], &["`iv`", "months", "EXCLUDE"]);
    scratch.ok(&["sql", "SELECT * EXCLUDE (iv) FROM t", "-t", &named, "-o", "others.parquet"]);
    assert_eq!(scratch.query(&table, "SELECT text FROM t"), scratch.query("others.parquet", "SELECT text FROM t"));
    scratch.refuses(&["sql", "SELECT inft FROM t", "-t", &named, "--format=table"], &["`inft`"]);
}

#[test]
fn a_uuid_is_an_id() {
    let scratch = Scratch::new();
    let table = fault("uuid-ids.parquet");
    for flags in [&[][..], &["--id-column=id"]] {
        let rows = scratch.json_lines(&[&["extract", &table], flags].concat());
        assert_eq!(
            column(&rows, "id"),
            json!(["01577d1f-9071-4740-846e-6d7cb908c075", "56c8806a-ab2f-4d38-a28f-867869d15fa1"])
        );
    }
}

#[test]
fn row_groups_may_have_more_categories_together_than_their_keys_can_number() {
    for rows in readings(&fault("categories.parquet")) {
        let distinct: std::collections::HashSet<_> = rows.iter().map(|row| row["cat"].to_string()).collect();
        assert_eq!((rows.len(), distinct.len()), (200, 200));
    }
}

#[test]
fn a_page_that_fails_its_checksum_is_refused() {
    let (scratch, table) = (Scratch::new(), fault("bad-checksum.parquet"));
    scratch.refuses(&["extract", &table], &["bad-checksum.parquet", "checksum"]);
    scratch.refuses(&["sql", "FROM t", "-t", &format!("t={table}")], &["bad-checksum.parquet", "checksum"]);
}
