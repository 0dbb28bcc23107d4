//! W2NER's JSON: one array of sentences, whose mentions list their tokens.
//!
//! ```text
//! [{"sentence": ["Stiff", "neck", "and", "back"], "ner": [{"index": [0, 3], "type": "ADR"}]}]
//! ```

use serde::Deserialize;
use serde::de::{Deserializer, Error as _, SeqAccess, Visitor};

use super::{BLANK_MENTION, Sink, Tokens};
use crate::error::{Error, Result, quoted};
use crate::files::{InputFile, text};
use crate::mention::{EntitySet, Mention};
use crate::progress::Tally;
use crate::text::CharText;

#[derive(Deserialize)]
struct Record {
    sentence: Vec<String>,
    ner: Vec<Entity>,
}

#[derive(Deserialize)]
struct Entity {
    index: Vec<i64>,
    #[serde(rename = "type")]
    label: String,
}

pub fn recognises(head: &str) -> bool {
    let is_objects = head.trim_start().strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'));
    is_objects && head.contains("\"sentence\"")
}

fn to_row(record: Record, file: &InputFile, position: usize, notes: &mut Tally) -> Result<EntitySet> {
    let place = || format!("{}, sentence {position}", file.path.display());
    let tokens = Tokens::joined(&record.sentence);
    let text = CharText::new(&tokens.text);
    let mut entities = Vec::new();
    for Entity { index, label } in &record.ner {
        let label = label.trim();
        if label.is_empty() {
            return Err(Error::invalid(
                place(),
                format!("the mention of tokens {index:?} has an empty type"),
                "give it one",
            ));
        }
        let fragments = index.iter().map(|&token| {
            usize::try_from(token).ok().and_then(|token| tokens.spans.get(token).copied()).ok_or_else(|| {
                let problem = format!(
                    "a {} mention has token {token}, but there are {} tokens",
                    quoted(label),
                    tokens.spans.len()
                );
                Error::invalid(place(), problem, "`index` counts tokens from 0")
            })
        });
        let fragments: Vec<_> = fragments.collect::<Result<_>>()?;
        match Mention::from_fragments(label, &fragments, &text).map_err(|fault| fault.at(place()))? {
            Some(mention) => entities.push(mention),
            None => notes.count(BLANK_MENTION, place()),
        }
    }
    Ok(EntitySet { entities, ..tokens.into_row(format!("{}#{position}", file.plain_name())) })
}

/// Hands over each record as it is parsed, so that the array is never held. `false` stops it.
struct EachRecord<F>(F);

impl<'de, F: FnMut(Record) -> bool> Visitor<'de> for EachRecord<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an array of sentences")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut records: A) -> Result<(), A::Error> {
        while let Some(record) = records.next_element()? {
            if !self.0(record) {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}

pub fn read(file: &InputFile, notes: &mut Tally, sink: &mut Sink) -> Result<()> {
    let mut parser = serde_json::Deserializer::from_reader(text::TextFile::open(&file.path, notes)?.reader()?);
    let (mut position, mut handled) = (0, Ok(()));
    let parsed = parser.deserialize_seq(EachRecord(|record| {
        position += 1;
        handled = to_row(record, file, position, notes).and_then(|row| sink(row, notes));
        handled.is_ok()
    }));
    handled?;
    parsed.and_then(|()| parser.end()).map_err(|error| {
        let place = format!("{}:{}, sentence {}", file.path.display(), error.line(), position + 1);
        Error::invalid(place, error, r#"write [{"sentence": [tokens], "ner": [{"index": [0, 1], "type": "LABEL"}]}]"#)
    })
}
