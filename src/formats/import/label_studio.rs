//! Label Studio's tasks.
//!
//! ```text
//! [{"data": {"text": "Oslo"}, "annotations": [{"result": [{"value": {"start": 0, "end": 4, "labels": ["LOC"]}}]}]}]
//! ```

use std::collections::HashSet;

use serde_json::Value;

use super::offsets::{RawRow, Usual, read_rows};
use super::records::{Record, listed_keys, name, shown};
use super::spans::mentions_of;
use super::{CorpusFile, Format, Reader};
use crate::base::error::{Result, quoted};
use crate::ner::mention::EntitySet;

pub(super) const FORMAT: Format = Format { name: "label-studio", recognises, read };

const EXAMPLE: &str = r#"{"data": {"text": "…"}, "annotations": [{"result": […]}]}"#;

fn recognises(corpus: &CorpusFile) -> bool {
    let has_work = |record: &Record| {
        ["annotations", "completions", "predictions"].iter().any(|&it| record.object.contains_key(it))
    };
    corpus.sample.iter().any(|record| record.object.get("data").is_some_and(Value::is_object) && has_work(record))
}

/// The annotations or predictions under `keys` that were not cancelled, skipped or rejected.
fn attempts<'a>(record: &'a Record, keys: &[&str]) -> Vec<&'a Value> {
    let all = keys.iter().filter_map(|&key| record.object.get(key)?.as_array()).flatten();
    let is_withdrawn =
        |it: &Value| it["was_cancelled"] == true || it["skipped"] == true || it["last_action"] == "rejected";
    all.filter(|attempt| !is_withdrawn(attempt) && attempt["result"].is_array()).collect()
}

/// The task's text: the field that the results refer to, or else `text`, or else the only string field, or
/// else the only one that contains a space.
fn text<'a>(data: &'a Value, results: &[&Value]) -> Option<&'a str> {
    let named = results.iter().flat_map(|result| [&result["source"], &result["to_name"]]).filter_map(Value::as_str);
    let found = named.map(|name| name.trim_start_matches('$')).chain(["text"]).find_map(|name| data[name].as_str());
    let texts: Vec<&str> = data.as_object()?.values().filter_map(Value::as_str).collect();
    let with_spaces: Vec<&str> = texts.iter().copied().filter(|text| text.contains(' ')).collect();
    found.or_else(|| [texts, with_spaces].into_iter().find(|texts| texts.len() == 1)?.pop())
}

/// Label Studio can keep a text in a file of its own, and then stores only where it is.
fn is_address(text: &str) -> bool {
    let is_url =
        text.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
    (is_url || text.starts_with("/data/") || text.starts_with("/tasks/")) && !text.contains(char::is_whitespace)
}

fn checked_text<'a>(record: &'a Record, data: &'a Value, spans: &[&Value]) -> Result<&'a str> {
    let undecided = || match data.as_object() {
        Some(data) => {
            let remedy = format!("give --text-field one of {}", listed_keys(data));
            record.invalid("nothing says which key of `data` holds the text", remedy)
        }
        None => record.lacks("`data`", EXAMPLE),
    };
    let text = record.named_text.as_deref().or_else(|| text(data, spans)).ok_or_else(undecided)?;
    let is_quoted_there = |span: &&Value| span["value"]["text"].as_str().is_some_and(|words| text.contains(words));
    if record.named_text.is_none() && is_address(text) && !spans.iter().any(is_quoted_there) {
        let remedy = "put the text itself in `data`, and name its key with --text-field";
        return Err(
            record.invalid(format!("the task holds the text's address, {}, and not the text", quoted(text)), remedy)
        );
    }
    let is_xpath = |start: &&str| start.is_empty() || start.starts_with('/');
    if let Some(xpath) = spans.iter().filter_map(|span| span["value"]["start"].as_str()).find(is_xpath) {
        let problem = format!("its offsets are XPaths into HTML, such as {}", quoted(xpath));
        return Err(record.invalid(problem, "label plain text, with <Text> in place of <HyperText>"));
    }
    Ok(text)
}

fn raw_row(record: Record, keeps_unreviewed: bool) -> Result<RawRow> {
    let annotations = attempts(&record, &["annotations", "completions"]);
    let mut repairs = record.repairs.clone();
    if annotations.len() > 1 {
        repairs.push("tasks with several annotations, of which the ground truth or else the last was read");
    }
    let is_unreviewed = annotations.is_empty();
    // If an annotator saw the task and cancelled it, its prediction is not trusted either.
    let was_seen =
        ["annotations", "completions"].iter().any(|&key| record.object.get(key).is_some_and(|all| !all[0].is_null()));
    if is_unreviewed && was_seen {
        repairs.push("tasks left out because their annotations were cancelled");
        return Ok(RawRow { place: record.place, repairs, is_left_out: true, ..RawRow::default() });
    }
    if is_unreviewed && !keeps_unreviewed {
        return Ok(RawRow { place: record.place, is_unreviewed, ..RawRow::default() });
    }
    let chosen = annotations.iter().copied().max_by_key(|annotation| annotation["ground_truth"] == true);
    let chosen = chosen.or_else(|| attempts(&record, &["predictions"]).pop());
    let results = chosen.and_then(|attempt| attempt["result"].as_array()).into_iter().flatten();
    let regions = results.filter(|result| !result["value"]["start"].is_null());
    let (spans, others): (Vec<&Value>, Vec<&Value>) = regions.partition(|result| !result["value"]["labels"].is_null());
    // Another result on a labelled span, such as a choice or a comment, only describes its mention.
    let extent = |result: &&Value| ["start", "end"].map(|key| result["value"][key].to_string());
    let labelled: HashSet<_> = spans.iter().map(extent).collect();
    if let Some(other) = others.iter().find(|other| !labelled.contains(&extent(other))) {
        let problem = format!("the span {} has no `labels`", shown(&other["value"]));
        return Err(record.invalid(problem, "label plain text, with <Labels> on <Text>"));
    }
    if let Some(other) = spans.iter().find(|result| result["to_name"] != spans[0]["to_name"]) {
        let problem = format!("its spans are on two texts, {} and {}", spans[0]["to_name"], other["to_name"]);
        return Err(record.invalid(problem, "give each task one text"));
    }
    let data = record.object.get("data").unwrap_or(&Value::Null);
    let text = checked_text(&record, data, &spans)?.to_owned();
    let mut mentions = Vec::new();
    for result in spans {
        for mut mention in mentions_of(&result["value"], &record)? {
            mention.score = mention.score.or(result["score"].as_f64().map(|score| score as f32));
            mentions.push(mention);
        }
    }
    let id = name(&data["id"]).unwrap_or_else(|| record.id());
    let doc_id = name(&data["doc_id"]);
    let row = EntitySet { id, doc_id, text, ..EntitySet::default() };
    Ok(RawRow { row, mentions, place: record.place, repairs, ..RawRow::default() })
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let keeps_unreviewed = reader.settings.unreviewed;
    let rows = || Ok(corpus.records()?.map(move |record| raw_row(record?, keeps_unreviewed)));
    read_rows(corpus.file.path.display(), Usual::CHARACTERS, reader, rows)
}
