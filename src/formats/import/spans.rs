//! Span JSON, as Prodigy, doccano, spaCy, GLiNER and `extract` write it.
//!
//! ```text
//! {"text": "Oslo", "spans": [{"start": 0, "end": 4, "label": "LOC"}]}
//! {"tokenized_text": ["Oslo"], "ner": [[0, 0, "LOC"]]}
//! ```

use std::collections::HashSet;

use serde_json::Value;

use super::offsets::{RawMention, RawRow, Usual, read_rows};
use super::records::{Record, find, integer, name, names, shown, values};
use super::tags::Scheme;
use super::tokens::Tokens;
use super::{CorpusFile, Format, Reader};
use crate::base::error::{Fault, Result, quoted};
use crate::base::progress::Tally;
use crate::io::syntax::json::Object;
use crate::ner::mention::{EntitySet, Mention, check_sentences, check_span};
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

pub(super) const FORMAT: Format = Format { name: "spans", recognises, read };

const LIST_KEYS: [&str; 12] = [
    "spans",
    "privacy_mask",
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
const START_KEYS: [&str; 9] = [
    "start",
    "start_char",
    "start_offset",
    "startOffset",
    "char_start",
    "begin",
    "start_idx",
    "start_index",
    "start_position",
];
const END_KEYS: [&str; 8] =
    ["end", "end_char", "end_offset", "endOffset", "char_end", "end_idx", "end_index", "end_position"];
const TOKEN_START_KEYS: [&str; 2] = ["token_start", "start_token"];
const TOKEN_END_KEYS: [&str; 2] = ["token_end", "end_token"];
const LABEL_KEYS: [&str; 8] = ["label", "labels", "type", "entity_type", "entity_group", "tag", "category", "entity"];
const STATED_KEYS: [&str; 7] = ["text", "word", "mention", "surface", "value", "entity_value", "entity"];
const FRAGMENT_KEYS: [&str; 4] = ["spans", "offsets", "fragments", "span"];
/// The keys of `LIST_KEYS` that never hold classes of the whole text.
const MENTION_KEYS: [&str; 5] = ["spans", "entities", "ents", "ner", "ners"];
const EXAMPLE: &str = r#"{"text": "Oslo", "spans": [{"start": 0, "end": 4, "label": "LOC"}]}"#;

/// The lists of mentions in a JSON value, in any of the known layouts. Plain strings are document-level
/// classes, and are ignored. An unrecognised value is returned as an item, so that it causes an error instead
/// of being lost.
fn lists_in(value: &Value) -> Vec<Vec<Value>> {
    let is_plain = |item: &Value| !item.is_array() && !item.is_object();
    match value {
        Value::String(text) if text.trim_start().starts_with('[') => {
            serde_json::from_str(text).map_or_else(|_| vec![vec![value.clone()]], |inner| lists_in(&inner))
        }
        _ if parse(value).is_some() && !value[2].is_number() => vec![vec![value.clone()]],
        Value::Array(items) if items.is_empty() || !items.iter().all(is_plain) => vec![items.clone()],
        // Hugging Face's form of a list of objects: a list for each key.
        Value::Object(columns) if find(columns, &START_KEYS, Value::as_array).is_some() => {
            let length = columns.values().filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0);
            vec![
                (0..length).map(|index| columns.iter().map(|(key, all)| (key, all[index].clone())).collect()).collect(),
            ]
        }
        // spaCy's span groups: a list for each group name.
        Value::Object(groups) if groups.values().all(Value::is_array) => groups.values().flat_map(lists_in).collect(),
        Value::Object(_) => vec![vec![value.clone()]],
        _ => Vec::new(),
    }
}

/// The lists of mentions under the usual keys, and under any other key whose first item is a span with
/// `labels`, as Label Studio writes for a second labelling control.
fn lists(object: &Object) -> impl Iterator<Item = Vec<Value>> {
    let is_usual = |key: &str| LIST_KEYS.iter().any(|usual| usual.eq_ignore_ascii_case(key.trim()));
    let is_control = |value: &Value| value[0]["labels"].is_array() && parse(&value[0]).is_some();
    object.iter().filter(move |(key, value)| is_usual(key) || is_control(value)).flat_map(|(_, value)| lists_in(value))
}

fn recognises(corpus: &CorpusFile) -> bool {
    let has_text = |record: &Record| record.text().is_some() || record.words().is_some();
    let has_mentions = |record: &Record| lists(&record.object).next().is_some() || listed_tags(record).is_some();
    corpus.sample.iter().any(|record| has_text(record) && has_mentions(record))
}

/// A tag for each token in place of offsets, as spaCy allows.
fn listed_tags(record: &Record) -> Option<Vec<String>> {
    let are_tags = |tags: &Vec<String>| tags.iter().all(|tag| Scheme::Prefixed.levels(tag).is_some());
    find(&record.object, &LIST_KEYS, |list| names(list).filter(|tags| !tags.is_empty() && are_tags(tags)))
}

/// The mentions of a record that has no list of offsets. Anything else in their place is refused, not lost.
fn tagged_mentions(record: &Record, row: &EntitySet) -> Result<Vec<Mention>> {
    let Some(tags) = listed_tags(record) else {
        let is_filled = |value: &Value| !value[0].is_null() || value.as_str().is_some_and(|it| !it.trim().is_empty());
        let Some((key, value)) = values(&record.object, &MENTION_KEYS).find(|(_, value)| is_filled(value)) else {
            return Ok(Vec::new());
        };
        let problem = format!("{} has {}, which is neither offsets nor tags", quoted(key), shown(value));
        return Err(record.invalid(problem, format!("write {EXAMPLE}")));
    };
    let by_spaces = Tokens::found_in(&row.text, &Vec::from_iter(row.text.split_whitespace())).map(|it| it.spans);
    let mut splits = [row.words.clone(), by_spaces, Some(split_words(&row.text))].into_iter().flatten();
    let spans = splits.find(|words| words.len() == tags.len()).ok_or_else(|| {
        record
            .invalid(format!("its {} tags are not one for each word", tags.len()), "list its `tokens`, or give offsets")
    })?;
    let tags = Vec::from_iter(tags.iter().filter_map(|tag| Scheme::Prefixed.levels(tag)));
    Tokens { text: row.text.clone(), spans }.mentions(&tags, |_| record.place.clone(), &mut Tally::default())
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
        let is_label = label.is_string() || item.as_array()?.len() == 3;
        return Some(vec![mention(name(label).filter(|_| is_label)?, vec![(integer(start)?, integer(end)?)])]);
    }
    let object = item.as_object()?;
    let several =
        |list: &Value| list.as_array()?.iter().map(ends).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
    let fragments = find(object, &FRAGMENT_KEYS, |value| several(value).or_else(|| Some(vec![ends(value)?])));
    let fragments = fragments.or_else(|| Some(vec![ends(item)?]))?;
    let labels = find(object, &LABEL_KEYS, |value| name(value).map(|label| vec![label]).or_else(|| names(value)));
    // The key `entity` is the mention's text only if another key gives the label.
    let stated_keys = &STATED_KEYS[..STATED_KEYS.len() - usize::from(values(object, &LABEL_KEYS).count() < 2)];
    let stated =
        find(object, stated_keys, |value| name(value).or_else(|| Some(names(value)?.join(" ")))).unwrap_or_default();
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

/// The words or sentences that the record lists, if they are valid spans of its text.
fn given_spans(record: &Record, keys: &[&str], fits: impl Fn(&[Span]) -> Result<(), Fault>) -> Option<Vec<Span>> {
    let span = |item: &Value| {
        ends(item).and_then(|(start, end)| Some(Span::new(start.try_into().ok()?, end.try_into().ok()?)))
    };
    let spans = values(&record.object, keys)
        .find_map(|(_, list)| list.as_array()?.iter().map(span).collect::<Option<Vec<_>>>());
    spans.filter(|spans| !spans.is_empty() && fits(spans).is_ok())
}

/// Prodigy's answers other than `accept`.
fn is_declined(answer: &str) -> bool {
    ["reject", "ignore"].iter().any(|it| it.eq_ignore_ascii_case(answer))
}

/// Label Studio's CSV and short JSON have a row for a task without an annotation too.
fn is_unreviewed(record: &Record) -> bool {
    record.is_unreviewed || record.object.get("annotation_id").is_some_and(|id| id.is_null() || id == "")
}

/// Such a row of `extract` would say that its text has no mentions.
fn has_failed(record: &Record) -> bool {
    let error = record.object.get("error").and_then(Value::as_str);
    record.object.contains_key("confidence") && error.is_some_and(|error| !error.is_empty())
}

fn raw_row(record: Record) -> Result<RawRow> {
    let mut mentions = Vec::<RawMention>::new();
    let mut rejected = Vec::new();
    let mut known = HashSet::new();
    let lists: Vec<_> = lists(&record.object).collect();
    let mut earlier = 0;
    for list in &lists {
        // spaCy lists a mention in both `ents` and `spans`, so those of earlier lists are skipped.
        known.extend(mentions[earlier..].iter().map(|it| (it.label.clone(), it.fragments.clone())));
        earlier = mentions.len();
        for item in list {
            if item["answer"].as_str().is_some_and(is_declined) {
                rejected.push("mentions left out because their answer is \"reject\" or \"ignore\"");
                continue;
            }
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
    let is_left_out = find(&record.object, &["answer"], Value::as_str).is_some_and(is_declined);
    let entities = if lists.is_empty() { tagged_mentions(&record, &row)? } else { Vec::new() };
    let has_failed = has_failed(&record) && !row.text.is_empty();
    let is_unreviewed = is_unreviewed(&record);
    let row = EntitySet { doc_id: record.doc_id(), entities, ..row };
    let Record { place, mut repairs, .. } = record;
    repairs.extend(rejected);
    repairs.extend(is_left_out.then_some("rows left out because their answer is \"reject\" or \"ignore\""));
    repairs.extend(has_failed.then_some("rows left out because `extract` had an error in them"));
    Ok(RawRow { row, tokens, mentions, place, repairs, is_left_out: is_left_out || has_failed, is_unreviewed })
}

/// The offset conventions that are possible for a record of this shape.
fn usual(record: &Record) -> Usual {
    let mut items = lists(&record.object).flatten();
    let names_characters = |key: &String| key.contains("char") || key.contains("offset");
    let counts_characters = items.any(|item| item.as_object().is_some_and(|item| item.keys().any(names_characters)));
    match (record.text(), record.words().filter(|words| !words.is_empty())) {
        _ if record.object.get("offset_unit").is_some_and(|unit| unit == "utf16") => Usual::UTF_16,
        (Some(_), None) => Usual::CHARACTERS,
        _ if record.object.contains_key("tokenized_text") => Usual::INCLUSIVE_TOKENS,
        (None, _) => Usual::TOKENS,
        _ if counts_characters => Usual::CHARACTERS,
        _ => Usual::EITHER,
    }
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let has_mentions = |record: &&Record| lists(&record.object).any(|list| !list.is_empty());
    let typical = corpus.sample.iter().find(has_mentions).or(corpus.sample.first());
    if let Some(record) = typical.filter(|_| !recognises(corpus)) {
        return Err(record.lacks("text with a list of mentions", EXAMPLE));
    }
    let rows = || Ok(corpus.records()?.map(|record| raw_row(record?)));
    read_rows(corpus.file.path.display(), typical.map_or(Usual::CHARACTERS, usual), reader, rows)
}
