//! What `tokenize` and `augment` must not lose.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Scratch, column, project};

fn added_pieces(scratch: &Scratch, conll: &str) -> Value {
    scratch.write("corpus.conll", conll);
    let said = scratch.ok(&["tokenize", "corpus.conll", "-o", "shards"]).1;
    assert!(!said.contains("warning"), "{said}");
    let spec = std::fs::read(scratch.path("shards/_gner.json")).unwrap();
    serde_json::from_slice::<Value>(&spec).unwrap()["added_pieces"].clone()
}

#[test]
fn characters_that_the_tokenizer_lacks_get_pieces() {
    let scratch = Scratch::new();
    let corpus = "på O\nÆrø B-LOC\n\nfra O\nÆrø B-LOC\n\n北 O\n京 B-LOC\n\n北 O\n京 B-LOC\n";
    assert_eq!(added_pieces(&scratch, corpus), json!(["Æ", "ø", "▁京", "▁北"]));
    // The å occurs only once.
    assert_eq!(scratch.query("shards", "SELECT id FROM t WHERE array_has(input_ids, 2)").len(), 1);
}

#[test]
fn rare_characters_get_pieces_only_if_mentions_or_labels_need_them() {
    let scratch = Scratch::new();
    let english = |end: &str| added_pieces(&scratch, &("it O\nis O\n\n".repeat(500) + &end.repeat(2)));
    assert_eq!(english("Ærø O\nis O\nOslo B-LOC\n\n"), Value::Null);
    assert_eq!(english("Ærø B-LOC\n\n"), json!(["Æ", "ø"]));
    assert_eq!(english("Oslo B-地名\n\n"), json!(["▁名", "▁地"]));
}

#[test]
fn a_mention_that_crosses_a_sentences_end_joins_the_sentences() {
    let scratch = Scratch::new();
    let span = |start: u32, end: u32| json!({"start_char": start, "end_char": end});
    let row = json!({
        "id": "a",
        "text": "We saw Yahoo! Japan grow. Ann left.",
        "sentences": [span(0, 13), span(14, 25), span(26, 35)],
        "entities": [{"label": "ORG", "spans": [span(7, 19)]}, {"label": "PER", "spans": [span(26, 29)]}],
    });
    scratch.write("row.jsonl", row.to_string());
    scratch.save("row.jsonl", "FROM t", "gold.parquet");
    let said = scratch.ok(&["augment", "gold.parquet", "--kinds=intra", "-o", "samples.parquet"]).1;
    assert!(!said.contains("warning"), "{said}");
    let samples = scratch.rows("samples.parquet");
    assert_eq!(column(&samples, "text"), json!(["We saw Yahoo! Japan grow.", "Ann left.", "Ann left."]));
    assert_eq!(column(&samples, "sentence_index"), json!([0, 2, 2]));

    scratch.ok(&["tokenize", "gold.parquet", "-o", "shards"]);
    let mentions = json!([[{"label": "ORG", "words": [2, 3, 4]}], [{"label": "PER", "words": [0]}]]);
    assert_eq!(column(&scratch.rows("shards"), "mentions"), mentions);
}

/// If a new starter has another tokenizer, `ModelFiles::locate_tokenizer` must stop serving it as that of t5-base.
#[test]
fn the_default_tokenizer_is_still_that_of_t5() {
    let scratch = Scratch::new();
    added_pieces(&scratch, "Oslo B-LOC\n");
    assert!(std::fs::read_to_string(scratch.path("shards/_gner.json")).unwrap().contains("7bb45fd2abf24b84"));
    // The fingerprint above is of the pieces, and leaves out their scores and the normaliser.
    let file = Sha256::digest(std::fs::read(project("models/starter/tokenizer.json")).unwrap());
    assert_eq!(file[..8], 0xd2ac_de0d_8d71_dd30_u64.to_be_bytes());
}

#[test]
fn a_corpus_whose_mentions_are_longer_than_a_window_is_refused() {
    let scratch = Scratch::new();
    scratch.write("clauses.conll", format!("it B-clause\n{}", "is I-clause\n".repeat(200)));
    for command in ["tokenize", "train"] {
        let parts = ["clauses.conll: 1 of its 1 mentions fit in no window", "--max-source-pieces"];
        scratch.refuses(&[command, "clauses.conll", "-o", "made"], &parts);
    }
    scratch.ok(&["tokenize", "clauses.conll", "-o", "made", "--max-source-pieces=256"]);
}
