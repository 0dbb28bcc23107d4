//! Tables that could lose a value or a row on their way through.

use serde_json::json;

use crate::support::{Scratch, column};

#[test]
fn an_output_never_replaces_an_input_that_a_folder_or_pattern_found() {
    let scratch = Scratch::new();
    scratch.write("a.jsonl", r#"{"text": "Peru"}"#);
    std::fs::create_dir(scratch.path("in")).unwrap();
    scratch.save("a.jsonl", "SELECT * FROM t", "in/a.parquet");
    for input in ["in", "in/*.parquet"] {
        scratch.refuses(&["extract", input, "-o", "in/a.parquet"], &["would replace an input"]);
    }
    scratch.refuses(&["sql", "COPY (SELECT 1) TO 'b.csv'"], &["COPY", "-o"]);
}

#[test]
fn a_stray_quote_never_joins_rows() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id,text\n1,\"Go\" he said\n2,Peru\n");
    assert_eq!(column(&scratch.json_lines(&["extract", "a.csv"]), "text"), json!(["\"Go\" he said", "Peru"]));
    scratch.write("b.csv", "id,text\n1,\"Lima, Peru\"\n2,\"never closed\n3,\"Chile\"\n");
    scratch.refuses(&["extract", "b.csv"], &["b.csv:3", "quote"]);
}

#[test]
fn a_column_takes_a_type_that_holds_every_file_s_values() {
    let scratch = Scratch::new();
    scratch.write("in/a.jsonl", r#"{"text": "Peru", "size": 1, "code": 7, "more": {"a": 1}}"#);
    scratch.write("in/b.jsonl", r#"{"text": "Lima", "size": 1.5, "code": "x", "more": {"b": 2}}"#);
    for rows in [scratch.json_lines(&["extract", "in"]), scratch.rows("in")] {
        assert_eq!((column(&rows, "size"), column(&rows, "code")), (json!([1.0, 1.5]), json!(["7", "x"])));
        assert_eq!((&rows[0]["more"]["a"], &rows[1]["more"]["b"]), (&json!(1), &json!(2)));
    }
}

#[test]
fn no_digit_and_no_column_is_lost() {
    let scratch = Scratch::new();
    let long = "123456789012345678901234567890";
    scratch.write("a.jsonl", format!(r#"{{"key": {long}}}"#));
    scratch.write("a.csv", format!("key,size\n{long},2\n"));
    assert_eq!(scratch.rows("a.jsonl"), [json!({"key": long})]);
    assert_eq!(scratch.rows("a.csv"), [json!({"key": long, "size": 2})]);
    assert_eq!(scratch.query("a.csv", "SELECT a.size, b.size FROM t a, t b"), [json!({"size": 2, "size_2": 2})]);
}

#[test]
fn arrow_streams_end_to_end_are_not_cut_to_the_first() {
    let scratch = Scratch::new();
    scratch.ok(&["sql", "SELECT 'Peru' AS text", "-o", "a.arrows"]);
    scratch.write("b.arrows", std::fs::read(scratch.path("a.arrows")).unwrap().repeat(2));
    scratch.refuses(&["extract", "b.arrows", "-o", "out.parquet"], &["b.arrows"]);
}
