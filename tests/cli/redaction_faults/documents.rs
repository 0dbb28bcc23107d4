//! The rows of a document share their names, wherever they are and however many.

use serde_json::json;

use super::{extract, redacted};
use crate::support::{Scratch, column};

fn with_found(csv: &str, flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nOla Berg,PER\nKari Dahl,PER\n");
    scratch.write("in.csv", csv);
    extract(&scratch, &[&["in.csv", "--no-model", "--terms=terms.csv"], flags].concat());
    scratch
}

#[test]
fn rows_that_are_apart_share_their_names_and_pseudonyms() {
    let rows = "doc_id,text\nberg,Dahl came.\nb,Berg and Dahl\nberg,Ola Berg met Kari Dahl.\nc,Ola Berg\nb,Kari Dahl\n";
    let rows = redacted(&with_found(rows, &[]), &["--with=pseudonym", "--no-model"]);
    let right = json!(["[PER_1] came.", "Berg and [PER_1]", "[PER_2] met [PER_1].", "[PER_1]", "[PER_1]"]);
    assert_eq!(column(&rows, "text"), right);
    assert_eq!(column(&rows, "doc_id"), json!(["[PER]#1", "b", "[PER]#1", "c", "b"]));
}

#[test]
fn the_text_columns_of_a_row_share_their_names_after_sorting() {
    let rows = "id,subject,body\n1,re: berg,Ola Berg left.\n2,re: berg,Kari Dahl left.\n";
    let scratch = with_found(rows, &["--text-column=subject", "--text-column=body"]);
    scratch.save("found.parquet", "SELECT * FROM t ORDER BY text_column, id", "sorted.parquet");
    scratch.ok(&["redact", "sorted.parquet", "-o", "safe.parquet", "--no-model"]);
    let right = json!(["[PER] left.", "[PER] left.", "re: [PER]", "re: berg"]);
    assert_eq!(column(&scratch.rows("safe.parquet"), "text"), right);
}

#[test]
fn a_document_too_large_to_hold_is_still_redacted_as_one() {
    let scratch = with_found(&format!("doc_id,text\n{}a,Ola Berg\nb,Berg\n", "a,Berg\n".repeat(70_000)), &[]);
    scratch.ok(&["redact", "found.parquet", "-o", "safe.parquet", "--with=pseudonym", "--only-found"]);
    let counts = scratch.query("safe.parquet", "SELECT text, count(*) AS n FROM t GROUP BY 1 ORDER BY 2");
    assert_eq!(counts, [json!({"text": "Berg", "n": 1}), json!({"text": "[PER_1]", "n": 70_001})]);
}
