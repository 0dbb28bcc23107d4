//! Span JSON, as Prodigy, doccano, spaCy, GLiNER and `extract` write it.
//!
//! ```text
//! {"text": "Oslo", "spans": [{"start": 0, "end": 4, "label": "LOC"}]}
//! {"tokenized_text": ["Oslo"], "ner": [[0, 0, "LOC"]]}
//! ```

use serde_json::Value;

use super::offsets::{RawMention, RawRow, Usual, read_rows};
use super::records::{Record, find, integer, name, names, shown, values};
use super::{Format, Reader, Source};
use crate::error::{Fault, Result};
use crate::files::json::Object;
use crate::mention::{EntitySet, check_sentences, check_span};
use crate::text::{CharText, Span};

pub(super) const FORMAT: Format = Format { name: "spans", recognises, read };

const LIST_KEYS: [&str; 11] = [
    "spans",
    "entities",
    "ents",
    "entity_mentions",
    "mentions",
    "ner",
    "ners",
    "label",
    "labels",
    "annotations",
    "annotation",
];
const START_KEYS: [&str; 8] =
    ["start", "start_char", "start_offset", "startOffset", "char_start", "begin", "start_idx", "start_index"];
const END_KEYS: [&str; 7] = ["end", "end_char", "end_offset", "endOffset", "char_end", "end_idx", "end_index"];
const TOKEN_START_KEYS: [&str; 2] = ["token_start", "start_token"];
const TOKEN_END_KEYS: [&str; 2] = ["token_end", "end_token"];
const LABEL_KEYS: [&str; 8] = ["label", "labels", "type", "entity_type", "entity_group", "tag", "category", "entity"];
const STATED_KEYS: [&str; 5] = ["text", "word", "mention", "surface", "value"];
const FRAGMENT_KEYS: [&str; 4] = ["spans", "offsets", "fragments", "span"];
const EXAMPLE: &str = r#"{"text": "Oslo", "spans": [{"start": 0, "end": 4, "label": "LOC"}]}"#;

/// Lists of plain values under these keys are the classes of a whole text. spaCy's are in groups.
fn lists(object: &Object) -> impl Iterator<Item = &Vec<Value>> {
    let groups = values(object, &LIST_KEYS).flat_map(|(_, value)| match value.as_object() {
        Some(groups) => groups.values().collect(),
        None => vec![value],
    });
    groups.filter_map(Value::as_array).filter(|list| list.first().is_none_or(|it| it.is_array() || it.is_object()))
}

fn recognises(source: &Source) -> bool {
    let has_text = |record: &Record| record.text().is_some() || record.words().is_some();
    source.sample.iter().any(|record| has_text(record) && lists(&record.object).next().is_some())
}

fn ends(value: &Value) -> Option<(i64, i64)> {
    let between = |starts, ends| find(value.as_object()?, starts, integer).zip(find(value.as_object()?, ends, integer));
    let pair = || integer(&value[0]).zip(integer(&value[1])).filter(|_| value[2].is_null());
    between(&START_KEYS, &END_KEYS).or_else(|| between(&TOKEN_START_KEYS, &TOKEN_END_KEYS)).or_else(pair)
}

fn parse(item: &Value) -> Option<Vec<RawMention>> {
    let mention = |label, fragments| RawMention { label, fragments, ..RawMention::default() };
    if let Some([first, second, third, ..]) = item.as_array().map(Vec::as_slice) {
        let (start, end, label) =
            if integer(first).is_some() { (first, second, third) } else { (second, third, first) };
        return Some(vec![mention(name(label)?, vec![(integer(start)?, integer(end)?)])]);
    }
    let object = item.as_object()?;
    let several =
        |list: &Value| list.as_array()?.iter().map(ends).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
    let fragments = find(object, &FRAGMENT_KEYS, |value| several(value).or_else(|| Some(vec![ends(value)?])));
    let fragments = fragments.or_else(|| Some(vec![ends(item)?]))?;
    let labels = find(object, &LABEL_KEYS, |value| name(value).map(|label| vec![label]).or_else(|| names(value)));
    let stated =
        find(object, &STATED_KEYS, |value| name(value).or_else(|| Some(names(value)?.join(" ")))).unwrap_or_default();
    let score = find(object, &["score"], Value::as_f64).map(|score| score as f32);
    let labelled = |label| RawMention { stated: stated.clone(), score, ..mention(label, fragments.clone()) };
    Some(labels.filter(|labels| !labels.is_empty())?.into_iter().map(labelled).collect())
}

/// A mention for each of the item's labels.
pub fn mentions_of(item: &Value, record: &Record) -> Result<Vec<RawMention>> {
    let remedy =
        r#"give it a start, an end and a label, as in [0, 4, "LOC"] or {"start": 0, "end": 4, "label": "LOC"}"#;
    parse(item).ok_or_else(|| record.invalid(format!("{} is not a mention", shown(item)), remedy))
}

/// The record's own words or sentences, where they are spans that fit its text.
fn given_spans(record: &Record, keys: &[&str], fits: impl Fn(&[Span]) -> Result<(), Fault>) -> Option<Vec<Span>> {
    let span = |item: &Value| {
        ends(item).and_then(|(start, end)| Some(Span::new(start.try_into().ok()?, end.try_into().ok()?)))
    };
    let spans = values(&record.object, keys)
        .find_map(|(_, list)| list.as_array()?.iter().map(span).collect::<Option<Vec<_>>>());
    spans.filter(|spans| !spans.is_empty() && fits(spans).is_ok())
}

fn raw_row(record: Record) -> Result<RawRow> {
    let mut mentions: Vec<RawMention> = Vec::new();
    for list in lists(&record.object) {
        // spaCy has the same mentions in two lists.
        let known: std::collections::HashSet<_> =
            mentions.iter().map(|it| (it.label.clone(), it.fragments.clone())).collect();
        for item in list {
            let is_new =
                |it: &RawMention| known.is_empty() || !known.contains(&(it.label.clone(), it.fragments.clone()));
            mentions.extend(mentions_of(item, &record)?.into_iter().filter(is_new));
        }
    }
    let tokens = record.tokens().filter(|tokens| !tokens.spans.is_empty() || record.text().is_none());
    let row = match (record.text(), &tokens) {
        (Some(text), tokens) if tokens.as_ref().is_none_or(|tokens| tokens.text != text) => {
            let chars = CharText::new(text);
            let words =
                given_spans(&record, &["words", "tokens"], |all| all.iter().try_for_each(|&it| check_span(it, &chars)));
            let sentences = given_spans(&record, &["sentences", "sents"], |all| check_sentences(all, &chars));
            EntitySet { id: record.id(), text: text.to_owned(), words, sentences, ..EntitySet::default() }
        }
        (_, Some(tokens)) => tokens.clone().into_row(record.id()),
        // `extract` keeps a row whose text was null.
        _ if mentions.is_empty() && record.object.contains_key("text") => {
            EntitySet { id: record.id(), ..EntitySet::default() }
        }
        _ => return Err(record.lacks("text or tokens", EXAMPLE)),
    };
    let is_left_out = find(&record.object, &["answer"], Value::as_str).is_some_and(|answer| answer != "accept");
    let (row, Record { place, mut repairs, .. }) = (EntitySet { doc_id: record.doc_id(), ..row }, record);
    repairs.extend(is_left_out.then_some("rows left out because their answer is not \"accept\""));
    Ok(RawRow { row, tokens, mentions, place, repairs, is_left_out })
}

fn usual(record: &Record) -> Usual {
    let mut items = lists(&record.object).flatten().filter_map(Value::as_object);
    let counts_characters = items.any(|item| item.keys().any(|key| key.contains("char") || key.contains("offset")));
    match (record.text(), record.words().filter(|words| !words.is_empty())) {
        (Some(_), None) => Usual::CHARACTERS,
        _ if record.object.contains_key("tokenized_text") => Usual::INCLUSIVE_TOKENS,
        (None, _) => Usual::TOKENS,
        _ if counts_characters => Usual::CHARACTERS,
        _ => Usual::EITHER,
    }
}

fn read(source: &Source, reader: &mut Reader) -> Result<()> {
    let has_mentions = |record: &&Record| lists(&record.object).any(|list| !list.is_empty());
    let typical = source.sample.iter().find(has_mentions).or(source.sample.first());
    let rows = || Ok(source.records()?.map(|record| raw_row(record?)));
    read_rows(source.file.path.display(), typical.map_or(Usual::CHARACTERS, usual), reader, rows)
}
