//! What `extract` prints is the same table as what it saves.

use crate::support::{Scratch, column};

/// With `found.parquet`, and the same rows as `found.jsonl` and `found.csv`. The first row has an error.
fn with_found() -> Scratch {
    let scratch = Scratch::new();
    let rows = "1.0,,re,kari@example.com,2,surplus\n007,d,1.50,\"=Zoë, zoe@example.com\",01\n";
    scratch.write("mail.csv", format!("id,doc_id,subject,body,code\n{rows}"));
    let extract =
        ["extract", "mail.csv", "--patterns=email", "--no-model", "--text-column=subject", "--text-column=body"];
    scratch.ok(&[&extract[..], &["-o", "found.parquet"]].concat());
    for format in ["jsonl", "csv"] {
        scratch.write(&format!("found.{format}"), scratch.ok(&[&extract[..], &["--to", format]].concat()).0);
    }
    scratch
}

#[test]
fn json_lines_and_csv_keep_every_column() {
    let scratch = with_found();
    let exported = |table| {
        let columns = "--keep-columns=error,confidence,text_column,code,input_id";
        scratch.json_lines(&["export", table, "--to=jsonl", columns])
    };
    let stored = exported("found.parquet");
    assert!(stored[1]["error"].is_string() && stored[3]["spans"][0]["text"] == "zoe@example.com", "{stored:?}");
    assert_eq!(exported("found.jsonl"), stored);
    // CSV cannot tell an empty `doc_id` from none.
    assert_eq!(exported("found.csv")[2..], stored[2..]);
    assert_eq!(column(&exported("found.csv"), "error"), column(&stored, "error"));
}

#[test]
fn every_file_of_a_folder_is_read_whatever_its_name() {
    let scratch = with_found();
    for name in ["all/letters.csv", "all/notices.csv"] {
        scratch.write(name, std::fs::read(scratch.path("found.csv")).unwrap());
    }
    scratch.write("all/README.md", "Two copies.");
    assert_eq!(scratch.json_lines(&["export", "all", "--to=jsonl", "--keep-columns=error"]).len(), 8);
}

#[test]
fn a_row_with_an_error_does_not_pass_for_one_without_mentions() {
    let scratch = with_found();
    for table in ["found.parquet", "found.jsonl", "found.csv"] {
        let exported = scratch.json_lines(&["export", table, "--to=jsonl"]);
        assert_eq!(column(&exported, "id"), serde_json::json!(["007/subject", "007/body"]), "{table}");
        assert!(scratch.ok(&["convert", table, "-o", "out.parquet"]).1.contains("had an error in them: 2"), "{table}");
        assert_eq!(super::shown(&scratch, "out.parquet")[1], super::shown(&scratch, "found.parquet")[3], "{table}");
    }
}

#[test]
fn what_convert_and_sql_write_as_text_converts_to_the_same_rows() {
    let scratch = Scratch::new();
    let rows = [
        r#"{"id": "007", "text": "=Ola met Kari", "spans": [{"start": 1, "end": 4, "label": "PER"}]}"#,
        r#"{"id": "-b", "text": "'@no one", "spans": []}"#,
    ];
    scratch.write("gold.jsonl", rows.join("\n"));
    scratch.ok(&["convert", "gold.jsonl", "-o", "gold.parquet"]);
    for name in ["all.csv", "all.tsv", "all.jsonl"] {
        scratch.ok(&["convert", "gold.jsonl", "-o", name]);
    }
    scratch.save("gold.parquet", "SELECT id, text, entities FROM t", "some.csv");
    for name in ["all.csv", "all.tsv", "all.jsonl", "some.csv"] {
        scratch.ok(&["convert", name, "-o", "again.parquet"]);
        assert_eq!(scratch.rows("again.parquet"), scratch.rows("gold.parquet"), "{name}");
    }
}
