//! Extraction with the parallel decoder.

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, project};

/// With the stored format-2 model as `model`, set to read several sentences at once, and its data as `gold.parquet`.
fn with_model() -> Scratch {
    let scratch = Scratch::new();
    let read = |name: &str| std::fs::read(project(&format!("tests/data/format-2/model/{name}"))).unwrap();
    for name in ["config.json", "model.safetensors", "tokenizer.json"] {
        scratch.write(&format!("model/{name}"), read(name));
    }
    let mut spec: Value = serde_json::from_slice(&read("gner.json")).unwrap();
    spec["parallel"]["context"] = json!(true);
    scratch.write("model/gner.json", spec.to_string());
    scratch.ok(&["convert", &project("sample_data/biology.json"), "-o", "gold.parquet"]);
    scratch
}

/// Writes sentences of the gold data as rows with these `doc_id`s.
fn write_rows(scratch: &Scratch, name: &str, rows: impl Iterator<Item = (usize, Option<usize>)>) {
    let gold = scratch.rows("gold.parquet");
    let line = |(number, doc_id): (usize, Option<usize>)| {
        let text = format!("{} {number}", gold[number % gold.len()]["text"].as_str().unwrap());
        format!("{}\n", json!({"id": number.to_string(), "doc_id": doc_id.map(|it| it.to_string()), "text": text}))
    };
    scratch.write(name, rows.map(line).collect::<String>());
}

fn extract(scratch: &Scratch, arguments: &[&str]) -> Vec<Value> {
    scratch.json_lines(&[&["extract", "-m", "model"], arguments].concat())
}

#[test]
fn a_row_depends_on_its_document_but_not_on_threads_batches_shards_or_other_documents() {
    let scratch = with_model();
    // Short documents, and then one that is cut into several groups.
    let doc_id = |row: usize| Some((row / 7).min(5));
    write_rows(&scratch, "all.jsonl", (0..300).map(|row| (row, doc_id(row))));
    let all = extract(&scratch, &["all.jsonl", "--threads=1", "--batch-tokens=1"]);
    assert!(all.iter().flat_map(mentions).count() > 100);
    assert!(all.iter().all(|row| row["error"].is_null() && row["confidence"].is_number()));
    assert_eq!(extract(&scratch, &["all.jsonl", "--threads=3"]), all);

    let shards = (0..5).flat_map(|index| extract(&scratch, &["all.jsonl", "--shard", &format!("{index}/5")]));
    assert_eq!(shards.collect::<Vec<_>>(), all);
    for shard in ["1/2", "0/2"] {
        scratch.ok(&["extract", "all.jsonl", "-m", "model", "-o", "job", "--shard", shard]);
    }
    assert_eq!(column(&scratch.rows("job"), "entities"), column(&all, "entities"));

    write_rows(&scratch, "some.jsonl", (35..300).chain(7..14).map(|row| (row, doc_id(row))));
    assert_eq!(extract(&scratch, &["some.jsonl"]), [&all[35..], &all[7..14]].concat());

    write_rows(&scratch, "alone.jsonl", (0..7).map(|row| (row, None)));
    assert_ne!(column(&extract(&scratch, &["alone.jsonl"]), "confidence"), column(&all[..7], "confidence"));
}

#[test]
fn rows_of_one_document_are_read_as_the_sentences_of_one_row_are() {
    let scratch = with_model();
    write_rows(&scratch, "rows.jsonl", (0..6).map(|row| (row, Some(0))));
    let rows = extract(&scratch, &["rows.jsonl"]);
    let text = Vec::from_iter(rows.iter().map(|row| row["text"].as_str().unwrap())).join("\n\n");
    let joined = extract(&scratch, &["--text", &text]);
    let scores = |rows: &[Value]| -> Vec<Value> {
        rows.iter().flat_map(|row| row["entities"].as_array().unwrap()).map(|it| it["score"].clone()).collect()
    };
    assert!(!scores(&rows).is_empty());
    assert_eq!(scores(&rows), scores(&joined));
    assert_eq!(rows.iter().flat_map(mentions).collect::<Vec<_>>(), mentions(&joined[0]));
}

#[test]
fn awkward_documents_come_back_with_exact_offsets() {
    let scratch = with_model();
    let rows = extract(&scratch, &[&project("tests/data/documents.jsonl"), "--min-score=0"]);
    assert!(rows.len() == 19 && rows.iter().flat_map(mentions).count() > 0);
    assert!(rows.iter().all(|row| row["error"].is_string() == row["text"].is_null()));
}

#[test]
fn the_attacks_do_no_damage_and_robustness_says_why() {
    let scratch = with_model();
    let arguments = ["robustness", "gold.parquet", "-m", "model", "-k1"];
    let figures = &scratch.json_lines(&[&arguments[..], &["--json"]].concat())[0];
    assert_eq!(figures["immune_by_construction"], true);
    for attack in ["pre_context", "entity_order"] {
        assert!(figures[attack]["attacked"]["correct"].as_u64().unwrap() > 0);
        assert_eq!(figures[attack]["attacked"], figures[attack]["unattacked"]);
    }
    assert!(scratch.ok(&arguments).0.contains("no damage, by construction"));
}

#[test]
#[ignore = "needs a WebGPU adapter; see docs/architecture.md"]
fn webgpu_finds_the_mentions_that_the_cpu_does() {
    let scratch = with_model();
    let found = |flags: &[&str]| -> Vec<_> {
        extract(&scratch, &[&["gold.parquet"], flags].concat()).iter().map(mentions).collect()
    };
    let expected = found(&["--device=cpu", "--precision=fp32"]);
    assert!(expected.concat().len() > 10);
    assert_eq!(found(&["--device=webgpu"]), expected);
    assert_eq!(found(&["--device=webgpu", "--precision=fp16", "--batch-tokens=100"]), expected);
}
