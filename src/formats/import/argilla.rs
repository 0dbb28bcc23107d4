//! Argilla's records, which become the objects that span JSON has.
//!
//! ```text
//! {"text": "Oslo", "annotation": [{"start": 0, "end": 4, "label": "LOC"}], "status": "Validated"}
//! {"fields": {"text": "Oslo"}, "responses": {"ents": [{"value": [{"start": 0, "end": 4, "label": "LOC"}]}]}}
//! {"text": "Oslo", "ents.responses": [[{"start": 0, "end": 4, "label": "LOC"}]], "ents.responses.status": […]}
//! ```

use std::collections::BTreeMap;

use serde_json::Value;

use super::records::{Record, listed_keys};
use crate::base::error::Result;
use crate::io::syntax::json::Object;

const VERSION_1_STATUSES: [&str; 4] = ["Validated", "Default", "Edited", "Discarded"];

/// A person's or a model's answer to one question.
struct Answer<'a> {
    question: &'a str,
    value: &'a Value,
    status: Option<&'a str>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn responses(object: &Object) -> Vec<Answer<'_>> {
    let listed = object.get("responses").unwrap_or(&Value::Null);
    let mut answers = Vec::new();
    for (question, given) in entries(listed) {
        answers.extend(items(given).map(|it| Answer { question, value: &it["value"], status: it["status"].as_str() }));
    }
    // The server lists them by user.
    for user in items(listed) {
        let status = user["status"].as_str();
        answers.extend(entries(&user["values"]).map(|(question, it)| Answer { question, value: &it["value"], status }));
    }
    for (key, given) in object {
        let Some(question) = key.strip_suffix(".responses") else { continue };
        let status = |user: usize| object.get(&format!("{key}.status"))?[user].as_str();
        answers.extend(items(given).enumerate().map(|(user, value)| Answer { question, value, status: status(user) }));
    }
    answers
}

fn suggestions(object: &Object) -> Vec<Answer<'_>> {
    let listed = object.get("suggestions").unwrap_or(&Value::Null);
    let nested = entries(listed).map(|(question, it)| (question.as_str(), &it["value"]));
    let flat = object.iter().filter_map(|(key, value)| Some((key.strip_suffix(".suggestion")?, value)));
    nested.chain(flat).map(|(question, value)| Answer { question, value, status: None }).collect()
}

/// The last answer to each question that asks for spans.
fn spans_of(answers: &[&Answer]) -> Value {
    let is_spans = |value: &Value| value.is_array() && items(value).all(|span| !span["start"].is_null());
    let last: BTreeMap<_, _> =
        answers.iter().filter(|it| is_spans(it.value)).map(|it| (it.question, it.value)).collect();
    last.into_values().flat_map(items).cloned().collect()
}

fn of_version_2(mut record: Record, has_named_text: bool) -> Result<Record> {
    let is_open = record.object.get("status").is_some_and(|status| status == "pending" || status == "discarded");
    let (responses, suggestions) = (responses(&record.object), suggestions(&record.object));
    let submitted = Vec::from_iter(responses.iter().filter(|it| it.status.map_or(!is_open, |it| it == "submitted")));
    let is_unreviewed = submitted.is_empty();
    let spans = spans_of(&if is_unreviewed { suggestions.iter().chain(&responses).collect() } else { submitted });
    record.is_unreviewed = is_unreviewed;
    record.object.insert("spans".into(), spans);
    if let Some(Value::Object(fields)) = record.object.remove("fields") {
        let texts = Vec::from_iter(fields.values().filter_map(Value::as_str));
        let text = fields.get("text").and_then(Value::as_str).or(texts.first().copied().filter(|_| texts.len() == 1));
        if text.is_none() && !has_named_text {
            let remedy = format!("give --text-field one of {}", listed_keys(&fields));
            return Err(record.invalid("nothing says which of its `fields` holds the text", remedy));
        }
        record.named_text = text.map(str::to_owned);
        record.object.insert("data".into(), fields.into());
    }
    Ok(record)
}

fn of_version_1(mut record: Record) -> Record {
    let status = record.object.get("status").and_then(Value::as_str);
    let is_annotated = !record.object["annotation"].is_null();
    record.is_unreviewed = status.map_or(!is_annotated, |status| !status.eq_ignore_ascii_case("validated"));
    if !is_annotated {
        let predicted = record.object.get("prediction").filter(|it| record.is_unreviewed && it.is_array()).cloned();
        record.object.insert("annotation".into(), predicted.unwrap_or(Value::Array(Vec::new())));
    }
    record
}

/// Any other record is returned as it is.
pub fn as_spans(record: Record, has_named_text: bool) -> Result<Record> {
    let has = |key: &str| record.object.contains_key(key);
    let is_flattened = record.object.keys().any(|key| key.ends_with(".responses") || key.ends_with(".suggestion"));
    let has_status = record.object.get("status").is_some_and(|it| VERSION_1_STATUSES.iter().any(|known| it == known));
    if is_flattened || has("fields") && (has("responses") || has("suggestions")) {
        of_version_2(record, has_named_text)
    } else if has("annotation") && (has_status || has("annotation_agent") || has("prediction")) {
        Ok(of_version_1(record))
    } else {
        Ok(record)
    }
}
