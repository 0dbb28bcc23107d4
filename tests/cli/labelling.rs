//! The labelling loop: `pick`, a spreadsheet of mentions, and corrections that come back through `convert`.

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, project};

const HEADER: &str = "id,doc_id,label,text,start_char,end_char,spans,score,sentence_start_char,sentence\n";
/// The exported cells after `end_char`, for "Ann" in a sentence that starts at offset 10.
const REST: &str = r#""[{start_char: 10, end_char: 13}]",0.7,10,"Ann Lee met Bo, and Bo left.""#;

fn all_mentions(rows: &[Value]) -> Vec<(String, String)> {
    rows.iter().flat_map(mentions).collect()
}

/// Each mention as `label text@start`.
fn read_back(lines: &str) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("sheet.csv", format!("{HEADER}{lines}\n"));
    scratch.ok(&["convert", "sheet.csv", "-o", "back.parquet"]);
    let query = "SELECT concat(label, ' ', text, '@', start_char) AS shown FROM t_mentions";
    scratch.query("back.parquet", query).iter().map(|row| row["shown"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_untouched_sheet_gives_the_same_mentions_whatever_their_shape() {
    let scratch = Scratch::with_gold();
    scratch.ok(&["export", "gold.parquet", "--to=csv", "--all-sentences", "-o", "sheet.csv"]);
    scratch.ok(&["convert", "sheet.csv", "-o", "back.parquet"]);
    assert_eq!(all_mentions(&scratch.rows("back.parquet")), all_mentions(&scratch.rows("gold.parquet")));
    let texts = |table| column(&scratch.query(table, "SELECT text FROM t_sentences"), "text");
    assert_eq!(texts("back.parquet"), texts("gold.parquet"));
}

#[test]
fn text_that_looks_like_a_formula_comes_back_as_it_was() {
    let scratch = Scratch::new();
    let texts = ["=SUM(1) wrote", "'=quoted' too", "@ola said"];
    let row = |text: &str| json!({"id": text, "text": text, "spans": [[0, text.find(' '), "-X"]]}).to_string();
    scratch.write("gold.jsonl", texts.map(row).join("\n"));
    scratch.ok(&["export", "gold.jsonl", "--to=csv", "-o", "sheet.csv"]);
    scratch.ok(&["convert", "sheet.csv", "-o", "back.parquet"]);
    let rows = scratch.rows("back.parquet");
    assert_eq!([column(&rows, "id"), column(&rows, "text")], [json!(texts), json!(texts)]);
    assert_eq!(mentions(&rows[1]), [("-X".to_owned(), "'=quoted'".to_owned())]);
}

#[test]
fn either_the_text_or_the_offsets_may_be_corrected() {
    assert_eq!(read_back(&format!("a,,ORG,Ann,10,13,{REST}")), ["ORG Ann@0"]);
    assert_eq!(read_back(&format!("a,,PER,Ann Lee,10,13,{REST}")), ["PER Ann Lee@0"]);
    assert_eq!(read_back(&format!("a,,PER,Ann,10.0,17.0,{REST}")), ["PER Ann Lee@0"]);
    assert_eq!(read_back(&format!("a,,PER,Bo,30,32,{REST}")), ["PER Bo@20"]);
    assert_eq!(read_back(&format!("a,,,Ann,10,13,{REST}\n,,PER,Lee")), ["PER Lee@4"]);
}

#[test]
fn a_correction_that_cannot_be_placed_is_refused_with_its_line() {
    let scratch = Scratch::new();
    for (line, problem) in [
        (format!("a,,PER,Bo,10,13,{REST}"), "\"Bo\" 2 times"),
        (format!("a,,PER,An,,,{REST}"), "does not have the words \"An\""),
        (format!("a,,PER,Ann,10,99,{REST}"), "outside the sentence"),
        (format!("a,,PER,Ann,ten,13,{REST}"), "start_char is \"ten\""),
        ("a,,PER,Ann,,,,,10,Ann left.".into(), "differs from that of an earlier row"),
        ("b,,PER,Ann".into(), "has no sentence"),
    ] {
        scratch.write("sheet.csv", format!("{HEADER}a,,PER,Ann,10,13,{REST}\n{line}\n"));
        scratch.refuses(&["convert", "sheet.csv", "-o", "back.parquet"], &["sheet.csv:3", problem]);
    }
    scratch.write("old.csv", "id,doc_id,label,text,start_char,end_char,spans,score\na,,PER,Ann,0,3,,\n");
    scratch.refuses(&["convert", "old.csv", "-o", "back.parquet"], &["old.csv", "no `sentence`"]);
}

#[test]
fn picked_sentences_go_through_a_sheet_and_are_not_picked_again() {
    let scratch = Scratch::new();
    let pool = project("sample_data/repairs.jsonl");
    let pick = ["pick", &pool, "--labels=tool,bicycle part", "-n", "10"];
    scratch.ok(&[&pick[..], &["-o", "first.csv"]].concat());
    scratch.refuses(&[&pick[..], &["-o", "first.csv"]].concat(), &["first.csv", "may hold corrections"]);
    scratch.ok(&[&pick[..], &["-o", "second.parquet", "--exclude", "first.csv"]].concat());
    scratch.ok(&["convert", "first.csv", "second.parquet", "-o", "both.parquet"]);
    assert_eq!(scratch.query("both.parquet", "SELECT count(DISTINCT text) AS n FROM t")[0]["n"], 20);
}

#[test]
fn commands_that_take_entity_sets_take_a_corpus_too() {
    let scratch = Scratch::new();
    let corpus = project("sample_data/history.conll");
    scratch.ok(&["convert", &corpus, "-o", "gold.parquet"]);
    assert_eq!(scratch.json_lines(&["evaluate", "gold.parquet", "--gold", &corpus, "--json"])[0]["f1"], 1.0);
    assert_eq!(scratch.ok(&["inspect", &corpus]).0, scratch.ok(&["inspect", "gold.parquet"]).0);
    for command in ["augment", "tokenize"] {
        scratch.ok(&[command, &corpus, "-o", "from-corpus"]);
        scratch.ok(&[command, "gold.parquet", "-o", "from-table"]);
        assert_eq!(scratch.rows("from-corpus"), scratch.rows("from-table"));
    }
    assert!(scratch.ok(&["report", &corpus, "--gold", &corpus, "-o", "-"]).0.contains("history.conll"));
    scratch.write("notes.csv", "text\nNo labels here.\n");
    scratch.refuses(&["train", "notes.csv", "-o", "model"], &["notes.csv", "no corpus", "gner-pipe convert"]);
}
