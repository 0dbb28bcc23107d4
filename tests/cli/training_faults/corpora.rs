//! Corpora that `train` refuses before it needs Python.

use crate::support::{Scratch, project};

fn with_two_corpora() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("cells.conll", "red O\ncells B-cell\n\nThe O\ngene B-DNA\n");
    scratch.write("genes.conll", "The O\ngene B-DNA\nin O\ncells O\n");
    scratch
}

#[test]
fn a_model_of_fixed_labels_refuses_corpora_with_different_ones() {
    let scratch = with_two_corpora();
    for format in [1, 2] {
        let base = project(&format!("tests/data/format-{format}/model"));
        let refused = |first: &str, second: &str| {
            let problem = format!("{second}: it has no \"cell\" mention, as {first} has");
            let command = ["train", first, second, "-o", "model", "--base", &base];
            scratch.refuses(&command, &[&problem, "--label-mode run-time", "`convert`"]);
        };
        refused("cells.conll", "genes.conll");
        for name in ["cells", "genes"] {
            scratch.ok(&["tokenize", &format!("{name}.conll"), "-o", name, "--tokenizer", &base]);
        }
        refused("cells", "genes");
    }
}

#[test]
fn data_that_was_not_labelled_for_the_task_is_refused() {
    let scratch = with_two_corpora();
    scratch.write("plain.jsonl", r#"{"text": "red cells", "spans": []}"#);
    scratch.refuses(&["train", "cells.conll", "plain.jsonl", "-o", "model"], &["plain.jsonl: no row has a mention"]);
    scratch.write("names.conll", "Ann B-PER\nleft O\n");
    let command = ["train", "cells.conll", "--dev", "names.conll", "-o", "model"];
    scratch.refuses(&command, &["names.conll: it has none of the corpus's labels"]);
}

#[test]
fn an_error_names_the_users_file_and_not_a_temporary_one() {
    let scratch = Scratch::new();
    scratch.write("organs.conll", "bone B-organ\ncells B-Organ\n");
    let command = ["train", "organs.conll", "-o", "model", "--no-rehearsal"];
    scratch.refuses(&command, &["organs.conll: Organ and organ are both worded"]);
}

#[test]
fn the_base_that_was_asked_for_is_never_swapped_for_another() {
    let command = ["train", "cells.conll", "-o", "model", "--base=starter", "--decoder=sequence", "--offline"];
    with_two_corpora().refuses(&command, &["starter is a parallel model", "--base google-t5/t5-small"]);
}

#[test]
fn rows_that_extract_failed_on_are_not_learned_as_having_no_mentions() {
    let scratch = with_two_corpora();
    scratch.ok(&["convert", "cells.conll", "-o", "gold.parquet"]);
    let failed = "SELECT *, CASE WHEN text LIKE 'red%' THEN 'too large' END AS error, 0.5 AS confidence FROM t";
    scratch.save("gold.parquet", failed, "found.parquet");
    for command in ["augment", "tokenize", "train"] {
        scratch.refuses(&[command, "found.parquet", "-o", "made"], &["found.parquet", "mentions: 1", "error IS NULL"]);
    }
    scratch.save("found.parquet", "SELECT * FROM t WHERE error IS NULL", "rest.parquet");
    scratch.ok(&["tokenize", "rest.parquet", "-o", "made"]);
}
