use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, names, project};

fn is_kind(sample: &Value, kind: &str) -> bool {
    sample["kind"] == kind
}

#[test]
fn each_sentence_has_its_original_an_intra_per_mention_and_an_inter_if_it_has_three() {
    let scratch = Scratch::with_gold();
    scratch.ok(&["augment", "gold.parquet"]);
    let samples = scratch.rows("gold.augmented.parquet");
    let sentences: Vec<_> =
        samples.chunk_by(|a, b| (&a["id"], &a["sentence_index"]) == (&b["id"], &b["sentence_index"])).collect();
    let expected = scratch.query("gold.parquet", "SELECT * FROM t_sentences ORDER BY row_index, sentence_index");
    assert_eq!(sentences.len(), expected.len());
    for (samples, sentence) in sentences.into_iter().zip(&expected) {
        assert_eq!(column(samples, "sample_index"), json!(Vec::from_iter(0..samples.len())));
        assert!(is_kind(&samples[0], "original") && samples.iter().all(|sample| sample["text"] == sentence["text"]));
        assert_eq!(samples[0]["entities"], sentence["entities"]);
        let gold = sentence["entities"].as_array().unwrap();

        let intra: Vec<_> = samples.iter().filter(|sample| is_kind(sample, "intra")).collect();
        assert_eq!(intra.iter().flat_map(|sample| mentions(sample)).collect::<Vec<_>>(), mentions(sentence));
        for sample in intra {
            let start = |span: &Value| span["start_char"].as_u64().unwrap();
            let holds_context = |span: &Value| {
                (start(span)..span["end_char"].as_u64().unwrap()).contains(&start(&sample["context_word"]))
            };
            assert!(!sample["entities"][0]["spans"].as_array().unwrap().iter().any(holds_context));
        }

        let inter: Vec<_> = samples.iter().filter(|sample| is_kind(sample, "inter")).collect();
        assert_eq!(inter.len(), usize::from(gold.len() >= 3));
        for order in inter.iter().map(|sample| sample["entities"].as_array().unwrap()) {
            assert!(order != gold && order.last() == gold.last());
            assert!(order.len() == gold.len() && gold.iter().all(|entity| order.contains(entity)));
        }
    }
}

#[test]
fn the_seed_decides_the_rows_and_the_thread_count_does_not() {
    let scratch = Scratch::with_gold();
    let many = "SELECT id || '/' || value AS id, text, sentences, entities FROM t, range(600)";
    scratch.save("gold.parquet", many, "many.parquet");
    let run = |seed: &str, threads: &str| {
        let mut command = scratch.command(&["augment", "many.parquet", "--seed", seed]);
        assert!(
            command
                .env("TOKIO_WORKER_THREADS", threads)
                .env("RAYON_NUM_THREADS", threads)
                .output()
                .unwrap()
                .status
                .success()
        );
        std::fs::read(scratch.path("many.augmented.parquet")).unwrap()
    };
    let first = run("7", "1");
    assert!(first == run("7", "5") && first != run("8", "1"));
}

#[test]
fn pronouns_and_mentions_with_no_other_word_get_no_intra_sample() {
    let scratch = Scratch::new();
    scratch.write("a.conll", "We B-PER\nleft O\nthe O\nUS B-LOC\n\nLima B-LOC\n");
    scratch.ok(&["convert", "a.conll", "-o", "a.parquet"]);
    scratch.ok(&["augment", "a.parquet", "--kinds", "intra", "-o", "out"]);
    let intra = scratch.query("out", "SELECT * FROM t WHERE kind <> 'original'");
    assert_eq!(intra.iter().flat_map(names).collect::<Vec<_>>(), ["US"]);
}

#[test]
fn an_edited_rule_changes_the_selection() {
    let scratch = Scratch::with_gold();
    let edited = |name: &str, from: &str, to: &str| {
        let sql = std::fs::read_to_string(project(&format!("pipelines/augmentations/{name}"))).unwrap();
        assert!(sql.contains(from));
        scratch.write(name, sql.replace(from, to));
        scratch.ok(&["augment", "gold.parquet", "--sql", name, "-o", "out.parquet"]);
        scratch.query("out.parquet", "SELECT entities[-1]['text'] AS last FROM t WHERE kind <> 'original'")
    };
    assert_eq!(
        column(&edited("intra.sql", "frequency >= 1", "frequency >= 2"), "last"),
        json!(["Warsaw", "Paris", "Warsaw", "Paris"])
    );
    assert_eq!(
        column(&edited("inter.sql", "lowest_rank >= 1", "lowest_rank >= 4"), "last"),
        json!(["Sorbonne", "Robert Scott", "interferon", "mild headache"])
    );
}

#[test]
fn a_users_query_may_change_the_text_and_come_in_any_order() {
    let scratch = Scratch::with_gold();
    let lower = "SELECT row_index, sentence_index, 'original' AS kind, lower(text) AS text, \
        array_transform(entities, e -> named_struct('label', e['label'], 'spans', e['spans'])) AS entities \
        FROM sentences WHERE row_index < 2 ORDER BY row_index DESC;";
    scratch.write("lower.sql", lower);
    scratch.ok(&["augment", "gold.parquet", "--sql", "lower.sql", "-o", "out.parquet"]);
    let firsts: Vec<String> = scratch.rows("out.parquet")[..4].iter().map(|sample| names(sample).remove(0)).collect();
    assert_eq!(firsts, ["Ada Lovelace", "ada lovelace", "Royal Society", "royal society"]);

    let command = ["augment", "gold.parquet", "--sql", "bad.sql"];
    scratch.write("bad.sql", "SELECT text FROM sentences");
    scratch.refuses(&command, &["bad.sql", "no `row_index`"]);
    scratch.write("bad.sql", "SELECT row_index, 9 AS sentence_index, 'inter' AS kind, entities FROM sentences");
    scratch.refuses(&command, &["bad.sql", "sentence_index 9"]);
}

#[test]
fn swapped_mentions_keep_their_labels_and_changed_case_keeps_their_places() {
    let scratch = Scratch::with_gold();
    scratch.ok(&["augment", "gold.parquet", "--kinds=swap,case", "-o", "samples.parquet"]);
    let rows = scratch.rows("samples.parquet");
    let mentions = crate::support::mentions;
    let known: Vec<_> = rows.iter().filter(|row| row["kind"] == "original").flat_map(mentions).collect();
    let mut original = &rows[0];
    for row in &rows {
        let lower = |row: &serde_json::Value| row["text"].as_str().unwrap().to_lowercase();
        match row["kind"].as_str().unwrap() {
            "original" => original = row,
            "swap" => assert!(row["text"] != original["text"] && mentions(row).iter().all(|it| known.contains(it))),
            _ => assert!(row["text"] != original["text"] && lower(row) == lower(original)),
        }
        let labels = |row| Vec::from_iter(mentions(row).into_iter().map(|(label, _)| label));
        assert_eq!(labels(row), labels(original));
    }
    assert!(["swap", "case"].iter().all(|&kind| rows.iter().any(|row| row["kind"] == kind)));

    // Either decoder learns from them.
    scratch.ok(&["tokenize", "samples.parquet", "-o", "shards"]);
    assert!(scratch.query("shards", "SELECT id FROM t WHERE word_starts IS NULL OR empty(labels)").is_empty());
}
