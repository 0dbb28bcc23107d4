//! What nobody has reviewed is not gold.

use serde_json::json;

use super::{converted, refused, sample};
use crate::support::Scratch;

#[test]
fn label_studios_predictions_are_left_out_unless_asked_for() {
    let result = json!([{"value": {"start": 0, "end": 4, "labels": ["LOC"]}}]);
    let tasks = json!([
        {"data": {"text": "Oslo"}, "annotations": [{"result": result}]},
        {"data": {"text": "Lima"}, "annotations": [], "predictions": [{"result": result}]},
        {"data": {"text": "Spam"}, "annotations": [{"result": result, "was_cancelled": true}]},
    ]);
    assert_eq!(converted(tasks.to_string(), &[]), ["Oslo: LOC Oslo"]);
    assert_eq!(converted(tasks.to_string(), &["--unreviewed"]), ["Oslo: LOC Oslo", "Lima: LOC Lima"]);
    let sheet = [sample("spans-in-csv.csv"), b",,2,,,Nobody has seen Lima.\n".into()].concat();
    assert_eq!((converted(&sheet, &[]).len(), converted(&sheet, &["--unreviewed"]).len()), (1, 2));
}

#[test]
fn argillas_open_and_discarded_records_are_left_out_and_counted() {
    let scratch = Scratch::new();
    scratch.write("a", sample("argilla-1-status.jsonl"));
    assert!(scratch.ok(&["convert", "a", "-o", "out.parquet"]).1.contains("keeps them): 2"));
    assert_eq!(super::shown(&scratch, "out.parquet"), ["Mira Dael left Oslo: PER Mira Dael, LOC Oslo"]);
    assert_eq!(converted(sample("argilla-1-status.jsonl"), &["--unreviewed"]).len(), 3);

    let span = |label: &str| json!([{"start": 0, "end": 4, "label": label}]);
    let flat = |text: &str, status: &str| json!({"text": text, "e.responses": [span("LOC")], "e.responses.status": [status], "e.suggestion": span("ORG")});
    assert_eq!(
        converted(json!([flat("Oslo", "submitted"), flat("Lima", "draft")]).to_string(), &[]),
        ["Oslo: LOC Oslo"]
    );
    let suggested = json!({"fields": {"body": "Oslo"}, "responses": {}, "suggestions": {"e": {"value": span("ORG")}}});
    refused(suggested.to_string(), &["--unreviewed"]);
    assert_eq!(converted(suggested.to_string(), &["--unreviewed"]), ["Oslo: ORG Oslo"]);
}

#[test]
fn every_command_refuses_a_corpus_that_nobody_has_reviewed() {
    let scratch = Scratch::with_gold();
    scratch.ok(&["export", "gold.parquet", "--to=label-studio", "--flatten", "-o", "tasks.json"]);
    for command in [
        &["convert", "tasks.json", "-o", "out.parquet"][..],
        &["train", "tasks.json", "-o", "model"],
        &["evaluate", "gold.parquet", "--gold", "tasks.json"],
    ] {
        scratch.refuses(command, &["tasks.json", "--unreviewed"]);
    }
}

#[test]
fn a_span_that_label_studio_marks_in_another_way_is_not_lost() {
    let task = |results| json!({"data": {"text": "Oslo"}, "annotations": [{"result": results}]}).to_string();
    let labelled = json!({"value": {"start": 0, "end": 4, "labels": ["LOC"]}});
    let other = json!({"value": {"start": 0, "end": 4, "taxonomy": [["place", "city"]]}});
    assert_eq!(converted(task(json!([labelled, other])), &[]), ["Oslo: LOC Oslo"]);
    refused(task(json!([other])), &["taxonomy", "<Labels>"]);
}
