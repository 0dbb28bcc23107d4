//! Corpora in the forms that people have, and the flags that overrule a reader's guess.

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, project};

fn data(name: &str) -> String {
    project(&format!("tests/data/{name}"))
}

/// The rows, and what `convert` said.
fn converted(scratch: &Scratch, input: &str, flags: &[&str]) -> (Vec<Value>, String) {
    let (_, said) = scratch.ok(&[&["convert", input, "-o", "out.parquet"], flags].concat());
    (scratch.rows("out.parquet"), said)
}

fn labelled(rows: &[Value]) -> String {
    rows.iter().flat_map(mentions).map(|(label, text)| format!("{label} {text}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn each_form_is_recognised_and_gives_its_mentions() {
    for (name, expected) in [
        ("faults/spacy-pairs.json", "PER Mira, LOC Oslo"),
        ("faults/tags-in-misc.conllu", "PER Kari Moen, LOC Bergen"),
        ("faults/sentence-per-line.iob", "PER Mira Dael, LOC Oslo, LOC Turin"),
        ("faults/nested.v4_gold_conll", "ORG The Peru Bank, GPE Peru, DATE Today"),
        ("faults/muc.name", "ORG Bank of Perú, GPE Perú, PER Mira\nDael, MONEY $ 5"),
        ("faults/line-break-in-token.csv", "PER Ada\nsecond line Lovelace, LOC London, PER Bill Gates, ORG Microsoft"),
    ] {
        assert_eq!(labelled(&converted(&Scratch::new(), &data(name), &[]).0), expected, "{name}");
    }
}

#[test]
fn inline_tags_leave_the_text_and_name_the_document() {
    let (rows, _) = converted(&Scratch::new(), &data("faults/muc.name"), &[]);
    assert_eq!(
        column(&rows, "text"),
        json!(["Bank of Perú & friends met Mira\nDael .", " AT&T paid $ 5 , and 1 < 2 "])
    );
    assert_eq!(column(&rows, "doc_id"), json!(["a1", "a1"]));
}

#[test]
fn pairs_may_be_on_lines_and_a_word_may_hold_its_separator() {
    let scratch = Scratch::new();
    scratch.write("pairs.jsonl", "[\"Oslo\", {\"entities\": [[0, 4, \"LOC\"]]}]\n[\"Rain\", {\"entities\": []}]\n");
    assert_eq!(column(&converted(&scratch, "pairs.jsonl", &[]).0, "text"), json!(["Oslo", "Rain"]));
    scratch.write("slashes.txt", "AC/DC/B-ORG played/O 1/2/O of/O it/O\n");
    let (rows, _) = converted(&scratch, "slashes.txt", &[]);
    assert_eq!((labelled(&rows), &rows[0]["text"]), ("ORG AC/DC".into(), &json!("AC/DC played 1/2 of it")));
}

#[test]
fn parts_of_speech_and_page_titles_are_passed_over() {
    let scratch = Scratch::new();
    let parts_of_speech = data("faults/pos-column-first.tsv");
    let (rows, said) = converted(&scratch, &parts_of_speech, &[]);
    assert!(rows[0]["text"] == "Mira Dael left Oslo ." && !said.contains("warning"), "{said}");
    let (rows, said) = converted(&scratch, &data("faults/link-column.tsv"), &[]);
    assert!(labelled(&rows) == "PER Mira Dael, LOC Oslo, LOC Turin" && said.contains("page titles"), "{said}");
}

#[test]
fn an_outside_tag_that_is_not_o_must_be_named() {
    let scratch = Scratch::new();
    scratch.write("columns.txt", "Mira PERSON\nDael PERSON\nleft OTHER\nfor OTHER\nOslo LOCATION\nagain OTHER\n");
    let tags = r#"["PERSON", "PERSON", "OTHER", "OTHER", "LOCATION", "OTHER"]"#;
    scratch
        .write("table.jsonl", format!(r#"{{"tokens": ["Mira", "Dael", "left", "for", "Oslo", "."], "tags": {tags}}}"#));
    let csv = data("faults/outside-tag-other.csv");
    for (input, chosen) in
        [(&*csv, "--tag-columns=tag"), ("table.jsonl", "--tag-columns=tags"), ("columns.txt", "--tag-columns=2")]
    {
        let format = if input == "columns.txt" { "--from=conll" } else { "--quiet" };
        scratch.refuses(&["convert", input, "-o", "new.parquet", format], &["--outside-tag"]);
        scratch.refuses(&["convert", input, "-o", "new.parquet", format, chosen], &["--outside-tag", "OTHER"]);
        assert_eq!(
            labelled(&converted(&scratch, input, &["--outside-tag=OTHER"]).0),
            "PERSON Mira Dael, LOCATION Oslo"
        );
    }
}

#[test]
fn label_studios_tasks_need_their_plain_text() {
    let scratch = Scratch::new();
    let refuses = |name: &str, parts: &[&str]| scratch.refuses(&["convert", &data(name), "-o", "new.parquet"], parts);
    refuses("faults/label-studio-url.json", &["address", "/data/upload"]);
    refuses("faults/label-studio-html.json", &["XPaths"]);
    refuses("faults/label-studio-two-fields.json", &["--text-field", "\"title\", \"note\""]);
    let (rows, _) = converted(&scratch, &data("faults/label-studio-two-fields.json"), &["--text-field=note"]);
    assert_eq!(labelled(&rows), "LOC Oslo");
}

#[test]
fn an_error_blames_the_line_that_is_wrong() {
    let scratch = Scratch::new();
    for (name, content, place) in [
        ("label.txt", "Mira B-First Name\nleft O\nOla B-First Name\nKari B-First Name\n", "label.txt:1"),
        ("token.txt", "left O\nNew York B-LOC\n", "token.txt:2"),
        ("open.txt", "a\n<ENAMEX TYPE=\"PER\">Mira\nleft\n", "open.txt:2"),
        (
            "bracket.txt",
            "d 0 0 a - * - - - - * -\nd 0 1 b - * - - - - (PER* -\nd 0 2 c - * - - - - * -\n",
            "bracket.txt:2",
        ),
    ] {
        scratch.write(name, content);
        let format = if content.contains("B-") { "--from=conll" } else { "--quiet" };
        scratch.refuses(&["convert", name, "-o", "out.parquet", format], &[place]);
    }
}

#[test]
fn narrow_wrapping_and_false_stops_do_not_end_a_sentence() {
    let scratch = Scratch::new();
    for name in ["faults/narrow-wrap.jsonl", "faults/false-stops.jsonl"] {
        for row in scratch.json_lines(&["extract", &data(name)]) {
            assert_eq!(row["sentences"].as_array().unwrap().len(), 1, "{row}");
        }
    }
}
