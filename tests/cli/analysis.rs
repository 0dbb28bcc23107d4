//! What analysts do with predictions: entities, their own columns beside the mentions, and redaction.

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, project};

const TERMS: &str = "term,label\nOla Berg,PER\nMr Berg,PER\nKari Dahl,PER\nNorvik Corp.,ORG\nOslo,LOC\n";

/// With the sample mail's subjects and bodies in `found.parquet`.
fn with_mail() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("terms.csv", TERMS);
    let columns = ["--text-column=subject", "--text-column=body"];
    let rules = ["--no-model", "--terms=terms.csv", "--patterns=email", "-o", "found.parquet"];
    scratch.ok(&[&["extract", &project("sample_data/mail.csv")], &columns[..], &rules].concat());
    scratch
}

fn sql(scratch: &Scratch, query: &str, flags: &[&str]) -> Vec<Value> {
    scratch.json_lines(&[&["sql", query, "-t", "t=found.parquet", "--format=jsonl"], flags].concat())
}

#[test]
fn the_view_of_entities_has_a_row_for_each_thing_that_a_row_names() {
    let rows = sql(&with_mail(), "SELECT * FROM t_entities WHERE label = 'PER' LIMIT 1", &[]);
    let variants = ["Ola Berg", "Mr Berg"];
    let expected = json!({"row_index": 1, "id": "m1/body", "label": "PER", "name": "Ola Berg", "mentions": 2, "variants": variants});
    assert_eq!(rows, [expected]);
}

#[test]
fn a_mention_has_its_context_without_a_join() {
    let scratch = with_mail();
    let joined = "SELECT mention_context(t.text, m.spans) AS context FROM t_mentions m JOIN t USING (id) ORDER BY 1";
    assert_eq!(sql(&scratch, "SELECT context FROM t_contexts ORDER BY 1", &[]), sql(&scratch, joined, &[]));
    let filtered = sql(&scratch, "SELECT text FROM t_contexts WHERE context LIKE '%from [%'", &[]);
    assert_eq!(column(&filtered, "text"), json!(["Oslo"]));
}

#[test]
fn views_carry_the_columns_that_are_asked_for() {
    let scratch = with_mail();
    for view in ["t_mentions", "t_sentences", "t_contexts", "t_entities"] {
        let query = format!("SELECT DISTINCT sent, text_column FROM {view} WHERE id = 'm2/body'");
        let rows = sql(&scratch, &query, &["--keep-columns=sent,text_column"]);
        assert_eq!(rows, [json!({"sent": "2025-03-10", "text_column": "body"})], "{view}");
    }
    let renamed = sql(&scratch, "SELECT text, input_text FROM t_mentions LIMIT 1", &["--keep-columns=text"]);
    assert!(renamed[0]["text"] == "Ola Berg" && renamed[0]["input_text"].as_str().unwrap().starts_with("Ola Berg of"));
    scratch.refuses(&["sql", "SELECT 1", "-t", "t=found.parquet", "--keep-columns=snet"], &["`snet`", "sent"]);
}

#[test]
fn exports_carry_the_columns_that_are_asked_for_and_still_read_back() {
    let scratch = with_mail();
    scratch.save("found.parquet", "SELECT *, '=1+1' AS label, 7 AS rank FROM t WHERE id = 'm2/body'", "one.parquet");
    let export = |to: &str| scratch.ok(&["export", "one.parquet", "--to", to, "--keep-columns=rank,label"]).0;
    let csv = export("csv");
    assert!(
        csv.lines().next().unwrap().ends_with(",rank,input_label") && csv.trim_end().ends_with(",7,'=1+1"),
        "{csv}"
    );
    let doccano: Value = serde_json::from_str(&export("doccano")).unwrap();
    assert_eq!((&doccano["rank"], &doccano["input_label"]), (&json!(7), &json!("=1+1")));
    let tasks: Value = serde_json::from_str(&export("label-studio")).unwrap();
    assert_eq!(tasks[0]["data"]["rank"], 7);
    for (name, content) in [("back.csv", csv), ("back.jsonl", doccano.to_string())] {
        scratch.write(name, content);
        scratch.ok(&["convert", name, "-o", "back.parquet"]);
        assert_eq!(mentions(&scratch.rows("back.parquet")[0]), [("PER".into(), "Kari Dahl".into())]);
    }
    scratch.refuses(&["export", "one.parquet", "--to=brat", "-o", "out", "--keep-columns=rank"], &["CSV or JSON"]);
}

#[test]
fn redaction_covers_all_text_columns_of_a_row_and_names_the_columns_that_it_drops() {
    let scratch = with_mail();
    let redact = ["redact", "found.parquet", "-o", "safe.parquet", "--with=pseudonym", "--labels=PER,ORG,EMAIL"];
    let (_, said) = scratch.ok(&redact);
    assert!(said.contains("input_id, sent") && said.contains("--keep-columns"), "{said}");
    let rows = scratch.rows("safe.parquet");
    assert_eq!(rows[0]["text"], "Order WS-1042 from [ORG_1]");
    let body = rows[1]["text"].as_str().unwrap();
    assert!(
        body.starts_with("[PER_1] of [ORG_1] confirmed") && body.contains("[PER_1] ships them from Oslo, and [ORG_1]")
    );
    assert!(mentions(&rows[1]).contains(&("LOC".into(), "Oslo".into())));
    let written = json!(rows[..2]).to_string().to_lowercase();
    assert!(!written.contains("berg") && !written.contains("norvik"), "{written}");

    let (_, said) = scratch.ok(&[&redact[..], &["--keep-columns="]].concat());
    assert!(!said.contains("warning") && scratch.rows("safe.parquet")[0].get("sent").is_none(), "{said}");
    scratch.refuses(&["redact", "found.parquet", "-o", "found.parquet"], &["found.parquet"]);
    scratch.refuses(&["redact", "found.parquet", "-o", "x.parquet", "--labels=persno"], &["persno", "PER"]);
}

#[test]
fn redaction_leaves_no_name_in_an_id_or_in_a_row_with_an_error() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", TERMS);
    scratch.write("cv/Ola Berg.txt", "Ola Berg");
    scratch.write("cv/Kari Dahl.txt", "Kari Dahl");
    scratch.write("cv/Mira Dael.txt", "Mira Dael, at length");
    let flags = ["--no-model", "--terms=terms.csv", "--max-document-size=12"];
    scratch.ok(&[&["extract", "cv", "-o", "found.parquet"], &flags[..]].concat());
    assert!(
        scratch.ok(&["redact", "found.parquet", "-o", "safe.parquet", "--with=mask"]).1.contains("lost their text")
    );
    let rows = scratch.query("safe.parquet", "SELECT * FROM t ORDER BY id");
    assert_eq!(column(&rows, "id"), json!(["[FILE]#2", "[PER].txt#1", "[PER].txt#3"]));
    assert_eq!(column(&rows, "text"), json!([null, "*********", "********"]));
}

#[test]
fn a_document_is_redacted_as_one_across_batches() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", TERMS);
    scratch.write("in.csv", format!("doc_id,text\n{}a,Ola Berg\nb,Berg\n", "a,Berg\n".repeat(20_000)));
    scratch.ok(&["extract", "in.csv", "-o", "found.parquet", "--no-model", "--terms=terms.csv"]);
    scratch.ok(&["redact", "found.parquet", "-o", "safe.parquet", "--no-model"]);
    let counts = scratch.query("safe.parquet", "SELECT doc_id, text, count(*) AS n FROM t GROUP BY 1, 2 ORDER BY 1");
    assert_eq!(
        counts,
        [json!({"doc_id": "a", "text": "[PER]", "n": 20_001}), json!({"doc_id": "b", "text": "Berg", "n": 1})]
    );
}
