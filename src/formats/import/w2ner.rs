//! W2NER's JSON: sentences whose mentions list the indexes of their tokens.
//!
//! ```text
//! [{"sentence": ["Stiff", "neck", "and", "back"], "ner": [{"index": [0, 3], "type": "ADR"}]}]
//! ```

use serde_json::Value;

use super::records::{Record, find, integer, name, names, shown};
use super::{BLANK_MENTION, CorpusFile, Format, Reader};
use crate::base::error::{Result, quoted};
use crate::base::progress::Tally;
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::CharText;

pub(super) const FORMAT: Format = Format { name: "w2ner", recognises, read };

const EXAMPLE: &str = r#"{"sentence": [tokens], "ner": [{"index": [0, 1], "type": "LABEL"}]}"#;

fn listed(record: &Record) -> Option<&Vec<Value>> {
    find(&record.object, &["ner"], Value::as_array)
}

fn recognises(corpus: &CorpusFile) -> bool {
    let mut mentions = corpus.sample.iter().filter_map(listed).flatten();
    let has_keys = |record: &Record| find(&record.object, &["sentence"], names).is_some() && listed(record).is_some();
    mentions.next().map_or_else(|| corpus.sample.iter().any(has_keys), |first| parse(first).is_some())
}

fn parse(item: &Value) -> Option<(String, Vec<i64>)> {
    let indexes = find(item.as_object()?, &["index"], |list| list.as_array()?.iter().map(integer).collect())?;
    Some((find(item.as_object()?, &["type", "label"], name).filter(|label| !label.trim().is_empty())?, indexes))
}

fn to_row(record: &Record, notes: &mut Tally) -> Result<EntitySet> {
    let tokens = record.tokens().ok_or_else(|| record.lacks("list of tokens", EXAMPLE))?;
    let text = CharText::new(&tokens.text);
    let mut entities = Vec::new();
    for item in listed(record).ok_or_else(|| record.lacks("list of mentions", EXAMPLE))? {
        let unreadable = || record.invalid(format!("{} is not a mention", shown(item)), format!("write {EXAMPLE}"));
        let (label, indexes) = parse(item).ok_or_else(unreadable)?;
        let fragments = indexes.iter().map(|&token| {
            usize::try_from(token).ok().and_then(|token| tokens.spans.get(token).copied()).ok_or_else(|| {
                let label = quoted(&label);
                let count = tokens.spans.len();
                let problem = format!("a {label} mention has token {token}, but there are {count} tokens");
                record.invalid(problem, "`index` counts tokens from 0")
            })
        });
        let fragments: Vec<_> = fragments.collect::<Result<_>>()?;
        match Mention::from_fragments(label.trim(), &fragments, &text).map_err(|fault| fault.at(&record.place))? {
            Some(mention) => entities.push(mention),
            None => notes.count(BLANK_MENTION, &record.place),
        }
    }
    record.repairs.iter().for_each(|repair| notes.count(repair, &record.place));
    Ok(EntitySet { entities, doc_id: record.doc_id(), ..tokens.into_row(record.id()) })
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    corpus.records()?.try_for_each(|record| to_row(&record?, reader.notes).and_then(|row| reader.emit(row)))
}
