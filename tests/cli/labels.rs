//! `--labels` with a model of fixed labels, and on the commands that score.

use serde_json::{Value, json};

use crate::support::{Scratch, mentions, project};

#[test]
fn a_model_of_fixed_labels_keeps_a_subset_and_refuses_others() {
    let scratch = Scratch::new();
    let model = project("tests/data/format-1/model");
    let text = "The insulin gene is active in beta cells .";
    let found = |flags: &[&str]| {
        mentions(&scratch.json_lines(&[&["extract", "--text", text, "-m", &model], flags].concat())[0])
    };
    let (cells, others): (Vec<_>, Vec<_>) = found(&[]).into_iter().partition(|(label, _)| label == "cell");
    assert_eq!((cells.len(), others.len()), (1, 2));
    assert_eq!(found(&["--labels", "DNA, protein"]), others);

    let spec: Value = serde_json::from_slice(&std::fs::read(format!("{model}/gner.json")).unwrap()).unwrap();
    let known = Vec::from_iter(spec["labels"].as_object().unwrap().keys().map(String::as_str)).join(", ");
    scratch.refuses(&["extract", "--text", text, "-m", &model, "--labels", "wine"], &["--labels", "wine", &known]);
}

#[test]
fn a_job_goes_on_only_with_the_labels_that_it_began_with() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "text\nMaria Lopez lives in Peru.\n");
    scratch.ok(&["extract", "a.csv", "-o", "some", "--labels", "PER,LOC"]);
    scratch.ok(&["extract", "a.csv", "-o", "some", "--labels", "LOC", "--labels", "PER"]);
    scratch.refuses(&["extract", "a.csv", "-o", "some", "--labels", "PER"], &["--labels", "--overwrite"]);
    scratch.refuses(&["extract", "a.csv", "-o", "some"], &["--labels", "not unset"]);

    scratch.ok(&["extract", "a.csv", "-o", "all"]);
    assert!(!std::fs::read_to_string(scratch.path("all/_job.json")).unwrap().contains("--labels"));
    scratch.refuses(&["extract", "a.csv", "-o", "all", "--labels", "PER"], &["--labels unset"]);
}

#[test]
fn evaluate_compare_and_report_count_the_named_labels_alone() {
    let scratch = Scratch::with_gold();
    let without_symptoms = "SELECT id, text, array_filter(entities, e -> e['label'] <> 'symptom') AS entities FROM t";
    scratch.save("gold.parquet", without_symptoms, "found.parquet");
    let evaluate = |flags: &[&str]| {
        scratch.json_lines(&[&["evaluate", "found.parquet", "--gold=gold.parquet", "--json"], flags].concat()).remove(0)
    };
    let all = evaluate(&[]);
    let people = evaluate(&["--labels=PER=person"]);
    assert!(all["f1"].as_f64().unwrap() < 1.0);
    assert_eq!((&people["f1"], &people["gold"]), (&json!(1.0), &all["labels"]["PER"]["gold"]));
    assert_eq!(people["labels"], json!({"PER": all["labels"]["PER"]}));

    let compare = |labels| {
        scratch.json_lines(&["compare", "gold.parquet", "found.parquet", "--json", "--labels", labels]).remove(0)
    };
    assert_eq!(compare("PER,LOC")["vanished"], 0);
    assert_eq!(compare("symptom")["vanished"], all["labels"]["symptom"]["gold"]);

    for gold in [&[][..], &["--gold=gold.parquet"]] {
        let (page, _) = scratch.ok(&[&["report", "gold.parquet", "-o", "-", "--labels=PER"], gold].concat());
        assert!(page.contains(r#""label":"PER""#) && !page.contains(r#""label":"LOC""#));
    }

    let mistyped = ["evaluate", "found.parquet", "--gold=gold.parquet", "--labels=Per"];
    scratch.refuses(&mistyped, &["--labels", "Per", "PER"]);
    scratch.refuses(&[&mistyped[..], &["--labels=LOC"]].concat(), &["no mention has the label"]);
}
