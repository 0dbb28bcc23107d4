//! What `tokenize` stores for the parallel decoder, and what `train` refuses before it needs Python.

use serde_json::{Value, json};

use crate::support::{Scratch, column, project};

fn model(format: u32) -> String {
    project(&format!("tests/data/format-{format}/model"))
}

fn tokenize(scratch: &Scratch, name: &str, conll: &str) {
    scratch.write("corpus.conll", conll);
    scratch.ok(&["convert", "corpus.conll", "-o", "corpus.parquet"]);
    scratch.ok(&["augment", "corpus.parquet", "--kinds=intra", "-o", "samples.parquet"]);
    scratch.ok(&["tokenize", "samples.parquet", "-o", name, "--tokenizer", &model(2)]);
}

fn spec(scratch: &Scratch, shards: &str) -> Value {
    serde_json::from_slice(&std::fs::read(scratch.path(shards).join("_gner.json")).unwrap()).unwrap()
}

#[test]
fn shards_have_documents_and_the_positions_of_original_samples() {
    let scratch = Scratch::new();
    tokenize(&scratch, "shards", "# newdoc id = d\nred O\nblood B-cell\ncells I-cell\n");
    let rows = scratch.rows("shards");
    assert_eq!(column(&rows, "doc_id"), json!(["d", "d"]));
    assert_eq!(column(&rows, "word_starts"), json!([[0, 1, 2], null]));
    assert_eq!(column(&rows, "mentions"), json!([[{"label": "cell", "words": [1, 2]}], null]));

    // They serve both decoders, although their tokenizer came from a parallel model.
    let found = spec(&scratch, "shards");
    assert_eq!([&found["format_version"], &found["parallel"]], [&json!(1), &Value::Null]);
    assert_eq!(found["punctuation_mentions"], false);
    tokenize(&scratch, "stops", "cells O\n. B-stop\n");
    assert_eq!(spec(&scratch, "stops")["punctuation_mentions"], true);
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let scratch = Scratch::new();
    tokenize(&scratch, "a", "red B-colour\n");
    tokenize(&scratch, "b", "bone B-organ\ncells B-Organ\n");
    let cases: [(u32, &[&str], &[&str]); 7] = [
        (2, &["--decoder=sequence"], &["--decoder sequence", "is a parallel model", "plain T5"]),
        (1, &["--label-mode=run-time"], &["--label-mode run-time", "add --decoder parallel"]),
        (2, &["--wording=colour=hue"], &["--wording", "--label-mode run-time"]),
        (1, &["b"], &["b", "labels or their markers differ", "--decoder parallel"]),
        (2, &["--label-mode=run-time", "--wording=color=hue"], &["--wording", "color", "colour"]),
        (2, &["--label-mode=run-time", "--default-labels=PER"], &["--default-labels", "PER", "colour"]),
        (2, &["b", "--label-mode=run-time"], &["Organ and organ are both worded", "--wording"]),
    ];
    for (format, flags, parts) in cases {
        scratch.refuses(&[&["train", "-o", "model", "--base", &model(format), "a"], flags].concat(), parts);
        assert!(!scratch.path("model.training").exists());
    }
}

#[test]
fn positions_that_lie_outside_their_source_are_refused() {
    let scratch = Scratch::new();
    tokenize(&scratch, "shards", "red B-colour\n");
    scratch.save("shards", "SELECT * REPLACE ([0, 7] AS word_starts) FROM t", "edited");
    scratch.write("edited/_gner.json", spec(&scratch, "shards").to_string());
    scratch.refuses(&["train", "edited", "-o", "model", "--base", &model(2)], &["edited", "word_starts [0, 7]"]);
}

#[test]
fn flags_for_a_corpus_are_refused_with_shards() {
    let scratch = Scratch::new();
    tokenize(&scratch, "shards", "red B-colour\n");
    let cases: [(&str, &[&str]); 3] = [
        ("--kinds=swap", &["--kinds", "give the corpus"]),
        ("--patience=2", &["--patience", "add --dev"]),
        ("corpus.conll", &["corpus.conll", "not a folder of shards"]),
    ];
    for (argument, parts) in cases {
        scratch.refuses(&["train", "shards", argument, "-o", "model", "--base", &model(2)], parts);
    }
}
