//! Patterns, term lists, consistent names, and several text columns.

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, names, project};

fn found(scratch: &Scratch, text: &str, flags: &[&str]) -> Value {
    scratch.json_lines(&[&["extract", "--text", text], flags].concat()).remove(0)
}

fn labelled(row: &Value) -> Vec<String> {
    mentions(row).into_iter().map(|(label, text)| format!("{label} {text}")).collect()
}

#[test]
fn rules_alone_need_no_runtime_and_have_exact_offsets() {
    let scratch = Scratch::new();
    let text = "😀 İ e\u{301}: søren@blå.example paid €5 for WS-12 on 2025-03-03.";
    let mut command =
        scratch.command(&["extract", "--text", text, "--no-model", "--patterns=all", r"--pattern=ORDER=WS-\d+"]);
    let output =
        command.env("ORT_DYLIB_PATH", scratch.path("absent.so")).env("GNER_PIPE_OFFLINE", "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let row = &crate::support::parsed(&output.stdout)[0];
    assert_eq!(labelled(row), ["EMAIL søren@blå.example", "MONEY €5", "ORDER WS-12", "DATE 2025-03-03"]);
    assert!(row["entities"].as_array().unwrap().iter().all(|entity| entity["score"].is_null()));
}

#[test]
fn terms_override_and_block_the_model_whose_other_mentions_keep_their_scores() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nlondon,CAPITAL\nparis,\n");
    let text = "Ada Lovelace lived in London and visited Paris.";
    assert_eq!(
        labelled(&found(&scratch, text, &["--terms=terms.csv"])),
        ["PER Ada Lovelace", "LOC London", "LOC Paris"]
    );
    let row = found(&scratch, text, &["--terms=terms.csv", "--ignore-case"]);
    assert_eq!(labelled(&row), ["PER Ada Lovelace", "CAPITAL London"]);
    assert!(row["entities"][0]["score"].is_number() && row["entities"][1]["score"].is_null());
}

#[test]
fn a_term_list_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    scratch.write("excel.csv", "\u{feff}Label;Term;Note\r\n CODE ;007 ;x\r\nORG;\"Blå, Inc.\";\r\n;;\r\n");
    scratch.write("tabs.txt", "term\tlabel\n007\tCODE\nBlå, Inc.\tORG\n");
    scratch.write(
        "lines.jsonl",
        "{\"term\": \"007\", \"label\": \"CODE\"}\n{\"term\": \"Blå, Inc.\", \"label\": \"ORG\"}\n",
    );
    scratch.write("short.csv", "term,label\n007,CODE\nblocked\n\"Blå, Inc.\",ORG\n");
    scratch.save("lines.jsonl", "SELECT * FROM t", "table.parquet");
    for list in ["excel.csv", "tabs.txt", "lines.jsonl", "short.csv", "table.parquet"] {
        let row = found(&scratch, "7, 007, Blå, Inc.", &["--no-model", "--terms", list]);
        assert_eq!(labelled(&row), ["CODE 007", "ORG Blå, Inc."], "{list}");
    }
}

#[test]
fn mistakes_in_rules_are_named() {
    let scratch = Scratch::new();
    scratch.write("names.txt", "Norvik\nOslo\n");
    scratch.write("unlabelled.csv", "term,kind\nNorvik,ORG\n");
    scratch.write("comma.csv", "term,label\nNorvik, Inc.,ORG\n");
    let refuses = |flags: &[&str], parts: &[&str]| scratch.refuses(&[&["extract", "--text=a"], flags].concat(), parts);
    refuses(&["--pattern=ID=ab(c"], &["ab(c\n", "  ^", "unclosed group"]);
    refuses(&["--pattern=ID=(?<=a)b"], &["look-around", "(?<mention>"]);
    refuses(&[r"--pattern=\d+"], &["LABEL=REGEX"]);
    refuses(&["--patterns=emial"], &["emial", "email, url"]);
    refuses(&["--no-model"], &["--patterns"]);
    refuses(&["--no-model", "--patterns=url", "--labels=PER"], &["--labels", "needs a model"]);
    refuses(&["--ignore-case"], &["--terms"]);
    refuses(&["--terms=names.txt"], &["names.txt", "no column `term`"]);
    refuses(&["--terms=unlabelled.csv"], &["no column `label`"]);
    refuses(&["--terms=comma.csv"], &["comma.csv:2"]);
}

#[test]
fn a_sentence_never_ends_inside_a_rules_mention() {
    let scratch = Scratch::new();
    scratch.write("terms.csv", "term,label\nYahoo! Japan,ORG\n");
    for flags in [&["--terms=terms.csv"][..], &["--terms=terms.csv", "--no-model"]] {
        scratch.ok(&[&["extract", "--text=We left Yahoo! Japan early. It rained.", "-o", "found.parquet"], flags].concat());
        let counts = scratch.query("found.parquet", "SELECT mention_count FROM t_sentences");
        assert_eq!(column(&counts, "mention_count"), json!([1, 0]));
    }
}

#[test]
fn a_job_knows_its_terms_by_their_content() {
    let scratch = Scratch::new();
    scratch.write("in.csv", "text\nNorvik in Oslo\n");
    scratch.write("a.csv", "term,label\nNorvik,ORG\nOslo,LOC\n");
    scratch.write("sorted.tsv", "term\tlabel\nOslo\tLOC\nNorvik\tORG\n");
    scratch.write("changed.csv", "term,label\nNorvik,ORG\nOslo,CITY\n");
    let job = |terms| ["extract", "in.csv", "-o", "job", "--no-model", "--terms", terms];
    scratch.ok(&job("a.csv"));
    assert!(scratch.ok(&job("sorted.tsv")).1.contains("saved already"));
    scratch.refuses(&job("changed.csv"), &["--terms"]);
    scratch.refuses(&["extract", "in.csv", "-o", "job"], &["--model unset"]);
}

#[test]
fn consistent_names_agree_across_the_rows_of_a_document() {
    let scratch = Scratch::new();
    let rows = "doc_id,text\na,Norvik Shipping reported a loss.\na,see: x | Norvik Shipping | 3\nb,It rained.\n";
    scratch.write("in.csv", rows);
    let extract = |flags: &[&str]| scratch.json_lines(&[&["extract", "in.csv", "--model=starter"], flags].concat());
    // Between the two scores, so that the model itself gives only one of the mentions.
    let scores = extract(&["--min-score=0.05"])[..2]
        .iter()
        .map(|row| row["entities"][0]["score"].as_f64().unwrap())
        .sum::<f64>();
    let threshold = format!("--min-score={}", scores / 2.0);
    assert_eq!(extract(&[&threshold]).iter().flat_map(names).count(), 1);
    let agreed: Vec<_> = extract(&[&threshold, "--consistent"]).iter().map(labelled).collect();
    assert_eq!(agreed, [vec!["ORG Norvik Shipping"], vec!["ORG Norvik Shipping"], vec![]]);
}

#[test]
fn several_text_columns_give_a_row_each_in_any_number_of_shards() {
    let scratch = Scratch::new();
    let mail = project("sample_data/mail.csv");
    let extract =
        ["extract", &mail, "--text-column=subject", "--text-column=body", "--no-model", r"--pattern=ORDER=WS-\d+"];
    let whole = scratch.json_lines(&extract);
    assert_eq!(column(&whole[..3], "id"), json!(["m1/subject", "m1/body", "m2/subject"]));
    assert_eq!(column(&whole[..3], "text_column"), json!(["subject", "body", "subject"]));
    assert_eq!(column(&whole[..3], "input_id"), json!(["m1", "m1", "m2"]));
    assert_eq!((whole.len(), &whole[3]["sent"], names(&whole[3])), (10, &json!("2025-03-10"), vec!["WS-1043".into()]));
    for count in [3, 7] {
        let shard = |index| scratch.json_lines(&[&extract[..], &[&format!("--shard={index}/{count}")]].concat());
        assert_eq!((0..count).flat_map(shard).collect::<Vec<_>>(), whole);
    }
    scratch.refuses(&["extract", &mail, "--text-column=body", "--text-column=Body"], &["twice"]);
    scratch.refuses(&["extract", &mail, "--text-column=body", "--text-column=title"], &["`title`", "subject"]);
}

#[test]
fn a_null_text_is_an_error_of_its_own_row_alone() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", "{\"a\": null, \"b\": \"$1\", \"text_column\": 5}\n{\"a\": \"$2\", \"b\": \"\"}\n");
    let rows = scratch.json_lines(&[
        "extract",
        "in.jsonl",
        "--text-column=a",
        "--text-column=b",
        "--no-model",
        "--patterns=money",
    ]);
    assert_eq!(column(&rows, "id"), json!(["in.jsonl#1/a", "in.jsonl#1/b", "in.jsonl#2/a", "in.jsonl#2/b"]));
    assert_eq!(rows.iter().map(|row| row["error"].is_string()).collect::<Vec<_>>(), [true, false, false, false]);
    assert_eq!(rows.iter().flat_map(names).collect::<Vec<_>>(), ["$1", "$2"]);
    assert_eq!(column(&rows, "input_text_column"), json!([5, 5, null, null]));
}
