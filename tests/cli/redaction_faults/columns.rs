//! Nothing of the user's passes unsearched: other columns, ids, and rows with errors, in any format.

use serde_json::{Value, json};

use super::{extract, fault, redacted};
use crate::support::{Scratch, column, parsed};

const BOTH_COLUMNS: [&str; 2] = ["--text-column=subject", "--text-column=body"];

fn column_names(row: &Value) -> Vec<&str> {
    row.as_object().unwrap().keys().map(String::as_str).skip_while(|&name| name != "error").collect()
}

#[test]
fn other_columns_are_dropped_unless_they_are_named() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "id,customer,sent,subject,body\nola@example.com,Ola Berg,today,Hello,Help\n");
    extract(&scratch, &[&["in.csv", "--no-model", "--patterns=email"], &BOTH_COLUMNS[..]].concat());
    let rows = redacted(&scratch, &[]);
    assert_eq!(column_names(&rows[0]), ["error", "confidence", "text_column"]);
    assert_eq!(column(&rows, "text_column"), json!(["subject", "body"]));
    assert!(!json!(rows).to_string().to_lowercase().contains("ola"), "{rows:?}");
    let rows = redacted(&scratch, &["--keep-columns=sent"]);
    assert_eq!(column_names(&rows[0]), ["error", "confidence", "text_column", "sent"]);
}

#[test]
fn a_users_column_does_not_pass_for_having_the_name_of_ours() {
    let scratch = Scratch::new();
    extract(&scratch, &["--text=Help", "--no-model", "--patterns=email"]);
    let query = "SELECT id, text, entities, 'Ola' AS confidence, 'Ola' AS text_column FROM t";
    scratch.save("found.parquet", query, "own.parquet");
    std::fs::rename(scratch.path("own.parquet"), scratch.path("found.parquet")).unwrap();
    assert!(!json!(redacted(&scratch, &[])).to_string().contains("Ola"));
    assert_eq!(redacted(&scratch, &["--keep-columns=text_column"])[0]["text_column"], "Ola");
}

#[test]
fn ids_are_searched_like_the_text() {
    let scratch = Scratch::new();
    extract(&scratch, &[&fault("address-as-id.csv"), "--id-column=email", "--no-model", "--patterns=email"]);
    for flags in [&[][..], &["--only-found"], &["--labels=EMAIL", "--with=mask"]] {
        assert_eq!(column(&redacted(&scratch, flags), "id"), json!(["[EMAIL]#1"]), "{flags:?}");
    }
    scratch.write("in.csv", "id,doc_id,text\n4711,713-555-0142,Patient 4711\nb,713-555-0142,He left.\n");
    extract(&scratch, &["in.csv", "--no-model", r"--pattern=MRN=\d{4}"]);
    let rows = redacted(&scratch, &[]);
    assert_eq!(column(&rows, "id"), json!(["[MRN]#1", "b"]));
    assert_eq!(column(&rows, "doc_id"), json!(["[PHONE]#1", "[PHONE]#1"]));
}

#[test]
fn text_through_a_pipe_is_redacted_as_parquet_is() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nZoë Berg,PER\nOla Berg,PER\n");
    let (bad_byte, subject) = (fault("bad-byte.csv"), fault("subject.csv"));
    let cases: [(&[&str], _); 2] = [
        (
            &[&bad_byte, "--encoding=utf-8"],
            json!(["[PER] wrote from [EMAIL] about the café, déjà vu, naïve, señor.", null]),
        ),
        (&[&subject, BOTH_COLUMNS[0], BOTH_COLUMNS[1]], json!(["re: [PER] invoice", "[PER] has not paid."])),
    ];
    for (input, right) in cases {
        let arguments = [input, &["--no-model", "--terms=terms.csv", "--patterns=email"]].concat();
        extract(&scratch, &arguments);
        let stored = redacted(&scratch, &["--no-model"]);
        assert_eq!(column(&stored, "text"), right);
        for format in ["--to=jsonl", "--to=csv"] {
            let (printed, _) = scratch.ok(&[&["extract", format], &arguments[..]].concat());
            let output = scratch.fed(&["redact", "-", "-o", "piped.parquet", "--no-model"], printed.as_bytes());
            assert!(output.status.success(), "{format}: {}", String::from_utf8_lossy(&output.stderr));
            let piped = scratch.rows("piped.parquet");
            for name in ["id", "text", "entities", "error", "text_column"] {
                assert_eq!(column(&piped, name), column(&stored, name), "{format}: {name}");
            }
        }
    }
}

#[test]
fn an_output_named_as_text_is_text() {
    let scratch = Scratch::new();
    extract(&scratch, &["--text=Ask kari@example.com", "--no-model", "--patterns=email"]);
    let written = |name| {
        scratch.ok(&["redact", "found.parquet", "-o", name]);
        std::fs::read_to_string(scratch.path(name)).unwrap()
    };
    assert_eq!(parsed(written("safe.jsonl").as_bytes())[0]["text"], "Ask [EMAIL]");
    assert!(written("safe.csv").contains(",Ask [EMAIL],"));
}
