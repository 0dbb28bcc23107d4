//! Inputs and queries whose work could grow faster than they do.

use serde_json::{Value, json};

use crate::support::{Scratch, column};

/// One row of `count` times `piece`, which starts with a mention, in `big.parquet`.
fn with_mentions(piece: &str, count: usize) -> Scratch {
    let scratch = Scratch::new();
    let labels: Value = (0..count).map(|index| json!([index * piece.len(), index * piece.len() + 5, "LOC"])).collect();
    scratch.write("big.jsonl", json!({"id": "big", "text": piece.repeat(count), "label": labels}).to_string());
    scratch.ok(&["convert", "big.jsonl", "-o", "big.parquet"]);
    scratch
}

#[test]
fn each_mention_of_a_long_document_gets_its_context_with_or_without_a_join() {
    let scratch = with_mentions("Paris is the largest city up here. ", 20_000);
    let joined = "SELECT mention_context(t.text, m.spans) AS context FROM t_mentions m JOIN t USING (id)";
    for source in ["t_contexts", &format!("({joined}) AS joined")] {
        let query = format!("SELECT count(*) AS found FROM {source} WHERE context LIKE '%[Paris] is%'");
        assert_eq!(scratch.query("big.parquet", &query), [json!({"found": 20_000})]);
    }
}

#[test]
fn a_sentence_with_very_many_mentions_gets_no_sample_for_each() {
    for (count, intra_samples) in [(500, 500), (4000, 0)] {
        let scratch = with_mentions("Paris and ", count);
        scratch.save(
            "big.parquet",
            "SELECT id, text, entities, [{start_char: 0, end_char: length(text)}] AS sentences FROM t",
            "one.parquet",
        );
        let (_, said) = scratch.ok(&["augment", "one.parquet", "-o", "samples.parquet"]);
        assert_eq!(said.contains("too many mentions"), intra_samples == 0, "{said}");
        let counts =
            "SELECT count(*) FILTER (WHERE kind = 'intra') AS intra, max(cardinality(entities)) AS most FROM t";
        assert_eq!(scratch.query("samples.parquet", counts), [json!({"intra": intra_samples, "most": count})]);
    }
}

#[test]
fn large_rows_side_by_side_in_one_row_group_all_come_through() {
    let scratch = Scratch::new();
    let size = "CASE WHEN value BETWEEN 1000 AND 1139 THEN 200000 ELSE 1 END";
    let rows = format!("SELECT value::text AS id, repeat('word ', {size}) || value AS text FROM range(5000)");
    scratch.ok(&["sql", &rows, "-o", "in.parquet"]);
    scratch.ok(&["extract", "in.parquet", "-o", "out.parquet", "--no-model", "--patterns=email"]);
    let summed = "SELECT count(*) AS rows, sum(length(text) * id::bigint) AS weighted FROM t";
    assert_eq!(scratch.query("out.parquet", summed), scratch.query("in.parquet", summed));
}

#[test]
fn a_very_long_or_deep_query_is_answered_or_refused() {
    let scratch = Scratch::new();
    let any_of = |count: usize| {
        let tests: Vec<String> = (0..count).map(|number| format!("value={}", number * 2)).collect();
        format!("SELECT value FROM range(5) WHERE {};", tests.join(" OR "))
    };
    assert_eq!(column(&scratch.json_lines(&["sql", &any_of(500), "--format=jsonl"]), "value"), json!([0, 2, 4]));
    for query in [any_of(50_000), format!("SELECT {}1{};", "(".repeat(50_000), ")".repeat(50_000))] {
        assert_eq!(scratch.fed(&["sql"], query.as_bytes()).status.code(), Some(1));
    }
}
