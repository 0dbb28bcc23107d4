//! Hugging Face token tables: a list of tokens and a list of tags in each record.
//!
//! ```text
//! {"tokens": ["Nile", "floods"], "ner_tags": [5, 0]}
//! ```

use serde_json::Value;

use super::records::{Record, names, values};
use super::tags::{Scheme, TagReader};
use super::{Format, Reader, Source};
use crate::error::Result;
use crate::files::store;
use crate::mention::EntitySet;

pub(super) const FORMAT: Format = Format { name: "tokens", recognises: |source| tag_key(source).is_some(), read };

const TAG_KEYS: [&str; 12] = [
    "ner_tags",
    "ner_tags_str",
    "ner_labels",
    "named_entities",
    "ner",
    "bio_tags",
    "iob_tags",
    "tags",
    "labels",
    "label",
    "entities",
    "bio",
];
const EXAMPLE: &str = r#"{"tokens": ["Lima"], "ner_tags": ["B-LOC"]}"#;

/// Names are better than numbers, where a file has both.
fn tag_key(source: &Source) -> Option<&str> {
    let lists = source.sample.iter().filter(|record| record.words().is_some()).flat_map(|record| {
        let lists = values(&record.object, &TAG_KEYS).filter(|(_, tags)| names(tags).is_some_and(|it| !it.is_empty()));
        lists.map(|(key, tags)| {
            (key, tags[0].is_number(), tags.as_array().map(Vec::len) != record.words().map(|it| it.len()))
        })
    });
    let best = lists.min_by_key(|&(key, is_numbered, is_uneven)| (is_uneven, !key.contains("ner"), is_numbered));
    // A list of another length under a vague name holds the classes of the whole text.
    best.filter(|&(key, _, is_uneven)| !is_uneven || key.contains("tags")).map(|(key, ..)| key)
}

fn names_below(feature: &Value) -> Option<Vec<String>> {
    names(&feature["names"])
        .or_else(|| [&feature["feature"], &feature[0]].into_iter().filter(|it| !it.is_null()).find_map(names_below))
}

/// From the table's own metadata, or the file that `datasets` saves beside it.
fn stored_names(source: &Source, key: &str) -> Result<Vec<String>> {
    let json = match source.metadata("huggingface") {
        Some(json) => Some(json.clone().into_bytes()),
        None => store::read(&source.file.path.with_file_name("dataset_info.json"))?,
    };
    let info: Value = json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    Ok([&info["info"], &info].into_iter().find_map(|info| names_below(&info["features"][key])).unwrap_or_default())
}

fn read(source: &Source, reader: &mut Reader) -> Result<()> {
    let key = tag_key(source).unwrap_or(TAG_KEYS[0]);
    let tags_of = |record: &Record| names(record.object.get(key)?);
    let scheme = Scheme::of(source.records()?.map_while(Result::ok).filter_map(|record| tags_of(&record)).flatten());
    let given = Some(reader.settings.tag_names.clone()).filter(|names| !names.is_empty());
    let tag_reader = TagReader::new(scheme, &given.map_or_else(|| stored_names(source, key), Ok)?);
    let tag_reader =
        tag_reader.map_err(|fault| fault.at(format!("the tag names of {}", source.file.path.display())))?;
    for record in source.records()? {
        let record = record?;
        let tokens = record.tokens().ok_or_else(|| record.lacks("list of tokens", EXAMPLE))?;
        let tags = tags_of(&record).ok_or_else(|| record.lacks(&format!("list of tags in `{key}`"), EXAMPLE))?;
        if tags.len() != tokens.spans.len() {
            let problem = format!("the record has {} tokens and {} tags", tokens.spans.len(), tags.len());
            return Err(record.invalid(problem, "give each token one tag"));
        }
        let tags: Result<Vec<_>, _> = tags.iter().map(|tag| tag_reader.read(tag)).collect();
        let tags = tags.map_err(|fault| fault.at(&record.place))?;
        let entities = tokens.mentions(&tags, |_| record.place.clone(), reader.notes)?;
        record.repairs.iter().for_each(|repair| reader.notes.count(repair, &record.place));
        reader.emit(EntitySet { doc_id: record.doc_id(), entities, ..tokens.into_row(record.id()) })?;
    }
    Ok(())
}
