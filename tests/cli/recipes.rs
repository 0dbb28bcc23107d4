//! Runs each query of docs/recipes.md.

use serde_json::{Value, json};

use crate::support::{Scratch, column, mentions, project};

/// Gold data as if predicted: each row's confidence, and its mentions' scores, fall with its length.
const SCORED: &str = "SELECT id, doc_id, text, sentences, 1 - length(text) / 1000.0 AS confidence, \
    array_transform(entities, e -> named_struct('label', e['label'], 'text', e['text'], 'spans', e['spans'], \
    'score', CASE WHEN e['label'] = 'PER' THEN 0.5 ELSE 0.95 END)) AS entities FROM t";

fn labels(rows: &[Value]) -> Vec<String> {
    rows.iter().flat_map(mentions).map(|(label, _)| label).collect()
}

#[test]
fn every_recipe_gives_what_it_says() {
    let scratch = Scratch::with_gold();
    scratch.save("gold.parquet", SCORED, "found.parquet");
    scratch.write("places.csv", "name;country\nparis;France\nWarsaw;Poland\nLyon;France\n");
    let contract =
        "Norvik Corp. and Fjell Inc. agree on the 3rd day of March, 2025 to a fee of $5,000 and a price of $2 million.";
    scratch.write("contracts.csv", format!("id,text\na,\"{contract}\"\n"));
    let (all, page) = (scratch.rows("found.parquet"), std::fs::read_to_string(project("docs/recipes.md")).unwrap());
    let with_label = |rows: &[Value], label: &str| labels(rows).iter().filter(|it| *it == label).count();
    for section in page.split("\n### ").skip(1) {
        let (title, query) = (section.lines().next().unwrap(), section.split("```").nth(1).unwrap());
        let tables = ["-t", "t=found.parquet", "-t", "places=places.csv", "-t", "contracts=contracts.csv"];
        scratch.ok(&[&["sql", query.trim_start_matches("sql"), "-o", "out.parquet"], &tables[..]].concat());
        let rows = scratch.rows("out.parquet");
        let is_right = match title {
            "Top entities" => rows[0] == json!({"label": "LOC", "text": "Paris", "mentions": 2, "documents": 2}),
            "Entities across a collection" => {
                rows[0] == json!({"label": "LOC", "entity": "Paris", "documents": 2, "mentions": 2})
            }
            "Co-occurrence" => {
                rows.contains(&json!({"first": "Ada Lovelace", "second": "Charles Babbage", "documents": 1}))
            }
            "Parties, date and amount of each contract" => {
                let parties = ["Fjell Inc.", "Norvik Corp."];
                rows == [json!({"id": "a", "parties": parties, "date": "2025-03-03", "amount": 2e6, "currency": "$"})]
            }
            "A join with your own table" => column(&rows, "country") == json!(["France", "Poland"]),
            "A name in context" => rows.len() == 2 && rows[0]["context"].as_str().unwrap().contains(" [Paris] "),
            "Sentences with their mentions marked" => {
                rows[0]["sentence"].as_str().unwrap().starts_with("[Ada Lovelace PER] ")
            }
            "Mentions inside others" => {
                rows.contains(&json!({"around": "interferon receptor", "inside": "interferon"}))
            }
            "Filter by score" => labels(&rows).len() == 50 - with_label(&all, "PER") && rows.len() == all.len(),
            "Relabel" => with_label(&rows, "NAME") == with_label(&all, "LOC") + with_label(&all, "ORG"),
            "Split by document" => {
                let is_kept = |row: &Value| rows.iter().any(|kept| kept["doc_id"] == row["doc_id"]);
                !rows.is_empty()
                    && all.iter().filter(|row| !row["doc_id"].is_null()).all(|row| is_kept(row) == rows.contains(row))
            }
            "The least confident rows, to label" => {
                rows.len() == 10 && rows[0]["id"].as_str().unwrap().starts_with("review")
            }
            "Self-training data" => !rows.is_empty() && with_label(&rows, "PER") == 0,
            _ => panic!("no test knows {title:?}"),
        };
        assert!(is_right, "{title}: {rows:?}");
        if rows[0].get("entities").is_some() {
            scratch.ok(&["augment", "out.parquet"]);
            scratch.ok(&["export", "out.parquet", "--to=w2ner"]);
            scratch.ok(&["evaluate", "out.parquet", "--gold", "out.parquet"]);
        }
    }
}
