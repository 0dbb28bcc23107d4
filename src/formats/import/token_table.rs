//! Hugging Face token tables: a list of tokens and a list of tags in each record.
//!
//! ```text
//! {"tokens": ["Nile", "floods"], "ner_tags": [5, 0]}
//! ```

use serde_json::Value;

use super::records::{Record, names};
use super::tag_columns::{Look, choose, name_rank};
use super::tags::{Scheme, TagReader, check_outside, with_usual_outside};
use super::{CorpusFile, Format, Reader};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::io::storage::store;
use crate::ner::mention::EntitySet;

pub(super) const FORMAT: Format = Format { name: "tokens", recognises, read };

const EXAMPLE: &str = r#"{"tokens": ["Lima"], "ner_tags": ["B-LOC"]}"#;

/// The keys that could hold tags, judged from the first records. A list must have one value per token, or `_tags` in
/// its name; other lists are taken to be classes of the whole text.
fn sampled_lists(corpus: &CorpusFile) -> Vec<(String, Look)> {
    let mut lists: Vec<(String, Vec<String>)> = Vec::new();
    for (record, words) in corpus.sample.iter().filter_map(|record| Some((record, record.words()?))) {
        for (key, values) in record.object.iter().filter_map(|(key, values)| Some((key, names(values)?))) {
            if !values.is_empty() && values != words && (values.len() == words.len() || key.contains("_tags")) {
                let known = lists.iter().position(|(known, _)| known == key).unwrap_or(lists.len());
                if known == lists.len() {
                    lists.push((key.clone(), Vec::new()));
                }
                lists[known].1.extend(values);
            }
        }
    }
    lists.into_iter().map(|(key, values)| (key, Look::of(&values, &corpus.settings))).collect()
}

fn recognises(corpus: &CorpusFile) -> bool {
    sampled_lists(corpus)
        .iter()
        .any(|(key, look)| name_rank(key).is_some() || (look.is_tags && look.scheme == Scheme::Prefixed))
}

fn names_below(feature: &Value) -> Option<Vec<String>> {
    names(&feature["names"])
        .or_else(|| [&feature["feature"], &feature[0]].into_iter().filter(|it| !it.is_null()).find_map(names_below))
}

/// The names of integer tags, from the table's metadata or from the `dataset_info.json` beside it.
fn stored_names(corpus: &CorpusFile, key: &str, context: &Context) -> Result<Vec<String>> {
    let json = match corpus.metadata("huggingface") {
        Some(json) => Some(json.clone().into_bytes()),
        None => store::read(&corpus.file.path.with_file_name("dataset_info.json"), context)?,
    };
    let info: Value = json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    Ok([&info["info"], &info].into_iter().find_map(|info| names_below(&info["features"][key])).unwrap_or_default())
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let lists = sampled_lists(corpus);
    let path = corpus.file.path.display();
    let mut columns = Vec::new();
    let tags_of = |record: &Record, key: &str| names(record.object.get(key)?);
    if let Some(record) = corpus.sample.first().filter(|_| lists.is_empty()) {
        return Err(record.lacks("list of tags beside one of tokens", EXAMPLE));
    }
    for key in choose(&lists, &path, reader)?.into_iter().map(|index| &lists[index].0) {
        // The scheme is detected from the whole file, because the sample may hold no mention.
        let tags = corpus.records()?.map_while(Result::ok).filter_map(|it| tags_of(&it, key)).flatten();
        let outside_tag = reader.settings.outside_tag.as_deref();
        let scheme = Scheme::of(tags.map(|tag| with_usual_outside(&tag, outside_tag).to_owned()));
        let sampled: Vec<String> = corpus.sample.iter().filter_map(|record| tags_of(record, key)).flatten().collect();
        check_outside(&sampled, reader.settings).map_err(|fault| fault.at(&path))?;
        let given = Some(reader.settings.tag_names.clone()).filter(|names| !names.is_empty());
        let tag_reader = TagReader::new(
            scheme,
            &given.map_or_else(|| stored_names(corpus, key, reader.context), Ok)?,
            reader.settings,
        );
        columns.push((key, tag_reader.map_err(|fault| fault.at(format!("the tag names of {path}")))?));
    }
    for record in corpus.records()? {
        let record = record?;
        if reader.leaves_out(record.is_unreviewed, &record.place) {
            continue;
        }
        let mut entities = Vec::new();
        let tokens = record.tokens().ok_or_else(|| record.lacks("list of tokens", EXAMPLE))?;
        for (key, tag_reader) in &columns {
            let tags =
                tags_of(&record, key).ok_or_else(|| record.lacks(&format!("list of tags in `{key}`"), EXAMPLE))?;
            if tags.len() != tokens.spans.len() {
                let problem = format!("the record has {} tokens and {} tags", tokens.spans.len(), tags.len());
                return Err(record.invalid(problem, "give each token one tag"));
            }
            let tags: Result<Vec<_>, _> = tags.iter().map(|tag| tag_reader.read(tag)).collect();
            let tags = tags.map_err(|fault| fault.at(&record.place))?;
            entities.extend(tokens.mentions(&tags, |_| record.place.clone(), reader.notes)?);
        }
        record.repairs.iter().for_each(|repair| reader.notes.count(repair, &record.place));
        reader.emit(EntitySet { doc_id: record.doc_id(), entities, ..tokens.into_row(record.id()) })?;
    }
    Ok(())
}
