//! Records from JSON, Parquet and Arrow files. Corpora name the same field in many ways, so each has a list of keys.

use std::fmt::Display;

use serde_json::Value;

use super::pairs;
use super::tokens::{Tokens, are_characters};
use crate::base::error::{Error, Result, quoted};
use crate::io::syntax::json::{self, Object};
use crate::io::syntax::text::TextFile;
use crate::io::table::part::Part;
use crate::io::table::print::json_lines;
use crate::io::table::stream::Stream;

const ID_KEYS: [&str; 6] = ["id", "sent_id", "sentence_id", "doc_key", "uid", "guid"];
const DOCUMENT_KEYS: [&str; 4] = ["doc_id", "document_id", "doc_key", "document"];
const TOKEN_KEYS: [&str; 6] = ["tokens", "tokenized_text", "words", "sentence", "token", "text"];
const TEXT_KEYS: [&str; 7] = ["text", "sentence", "full_text", "content", "data", "raw_text", "source_text"];
const SPACE_KEYS: [&str; 4] = ["space_after", "trailing_whitespace", "spaces", "whitespace"];

pub struct Record {
    pub object: Object,
    pub place: String,
    made_id: String,
    pub repairs: Vec<&'static str>,
    /// The value of the key that `--text-field` names.
    pub named_text: Option<String>,
    /// Whether an annotation tool says that nobody has vouched for its mentions.
    pub is_unreviewed: bool,
}

/// Whether a key may hold a record's text or its tokens.
pub fn is_text_key(key: &str) -> bool {
    TEXT_KEYS.iter().chain(&TOKEN_KEYS).any(|known| known.eq_ignore_ascii_case(key.trim()))
}

/// The values that `object` has under `names`, in any letter case, in the order of `names`.
pub fn values<'a>(object: &'a Object, names: &'a [&'a str]) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let found = names.iter().filter_map(|name| object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)));
    found.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.as_str(), value))
}

/// The first value under `names` that `read` accepts.
pub fn find<'a, T>(object: &'a Object, names: &'a [&'a str], read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
    values(object, names).find_map(|(_, value)| read(value))
}

/// Spreadsheets and pandas write integers as `3.0` and `"3"`.
pub fn integer(value: &Value) -> Option<i64> {
    let whole = || value.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 1e15).map(|it| it as i64);
    value.as_i64().or_else(whole).or_else(|| value.as_str()?.trim().parse().ok())
}

/// A string, or a number as it is written.
pub fn name(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

pub fn names(value: &Value) -> Option<Vec<String>> {
    value.as_array()?.iter().map(name).collect()
}

pub fn shown(value: &Value) -> String {
    let text = value.to_string();
    if text.len() > 120 { quoted(&text) } else { text }
}

pub fn listed_keys(object: &Object) -> String {
    object.keys().take(20).map(|key| quoted(key)).collect::<Vec<_>>().join(", ")
}

impl Record {
    fn new(object: Object, place: String, made_id: String) -> Self {
        Self { object, place, made_id, repairs: Vec::new(), named_text: None, is_unreviewed: false }
    }

    /// A record for each of its pairs, if it is only a wrapper around spaCy's pairs.
    fn unwrapped(self) -> Vec<Result<Self>> {
        let Some(pairs) = pairs::listed_in(&self.object).filter(|_| self.text().is_none()) else {
            return vec![Ok(self)];
        };
        let record = |(position, pair): (usize, &Value)| {
            let place = format!("{}, pair {position}", self.place);
            Ok(Self::new(pairs::object_of(pair.clone(), &place)?, place, format!("{}.{position}", self.made_id)))
        };
        // NER Annotator writes a null for a text that was skipped.
        (1..).zip(pairs).filter(|(_, pair)| !pair.is_null()).map(record).collect()
    }

    pub fn invalid(&self, problem: impl Display, remedy: impl Display) -> Error {
        Error::invalid(&self.place, problem, remedy)
    }

    pub fn keys(&self) -> String {
        listed_keys(&self.object)
    }

    pub fn lacks(&self, what: &str, example: &str) -> Error {
        self.invalid(format!("the record has no {what} among its keys ({})", self.keys()), format!("write {example}"))
    }

    pub fn id(&self) -> String {
        find(&self.object, &ID_KEYS, name).filter(|id| !id.is_empty()).unwrap_or_else(|| self.made_id.clone())
    }

    pub fn doc_id(&self) -> Option<String> {
        find(&self.object, &DOCUMENT_KEYS, name).filter(|id| (1..256).contains(&id.len()))
    }

    pub fn text(&self) -> Option<&str> {
        self.named_text.as_deref().or_else(|| find(&self.object, &TEXT_KEYS, Value::as_str))
    }

    /// The field is the record's own, or one of its `data`.
    pub fn with_text_from(self, field: &str) -> Result<Self> {
        let home = self.object.get("data").and_then(Value::as_object).unwrap_or(&self.object);
        let Some(text) = home.get(field).or(self.object.get(field)).and_then(Value::as_str) else {
            let remedy = format!("give --text-field one of {}", listed_keys(home));
            return Err(self.invalid(format!("the record has no text in {}", quoted(field)), remedy));
        };
        Ok(Self { named_text: Some(text.to_owned()), ..self })
    }

    pub fn words(&self) -> Option<Vec<String>> {
        find(&self.object, &TOKEN_KEYS, names)
    }

    /// The tokens, located in the record's text if possible. Otherwise a text is built from them, with the record's
    /// own spacing if it has any.
    pub fn tokens(&self) -> Option<Tokens> {
        let words = self.words()?;
        let flag = |value: &Value| value.as_bool().or_else(|| value.as_str().map(|space| !space.is_empty()));
        let spaces =
            find(&self.object, &SPACE_KEYS, |value| value.as_array()?.iter().map(flag).collect::<Option<Vec<_>>>());
        let spaced = || spaces.filter(|it| it.len() == words.len()).map(|it| Tokens::spaced(&words, |index| it[index]));
        let found = self.text().and_then(|text| Tokens::found_in(text, &words)).or_else(spaced);
        let is_characters = || are_characters(words.iter().map(String::as_str));
        Some(found.unwrap_or_else(|| {
            if is_characters() { Tokens::spaced(&words, |_| false) } else { Tokens::joined(&words) }
        }))
    }
}

pub fn of_json(file: &TextFile, name: &str) -> Result<Stream<Record>> {
    let records = json::records(file)?;
    let file = file.clone();
    let name = name.to_owned();
    let records = (1..).zip(records).map(move |(position, record)| {
        let record = record?;
        let parsed = record.parse();
        let mut place = file.place(record.line);
        if record.line != position {
            place += &format!(", record {position}");
        }
        if let Some((_, fault)) = parsed.fault {
            return Err(fault.at(&place));
        }
        let repairs = Vec::from_iter(parsed.had_lone_surrogate.then_some(json::SURROGATE_REPAIR));
        Ok(Record { repairs, ..Record::new(parsed.object, place, format!("{name}#{position}")) })
    });
    Ok(Box::new(records.flat_map(|record| record.map_or_else(|error| vec![Err(error)], Record::unwrapped))))
}

/// Each of `objects` comes with its place. `name` is the file's.
pub fn numbered(
    objects: impl Iterator<Item = Result<(String, Object)>> + Send + 'static,
    name: &str,
) -> Stream<Record> {
    let name = name.to_owned();
    Box::new((1..).zip(objects).map(move |(position, placed): (usize, _)| {
        placed.map(|(place, object)| Record::new(object, place, format!("{name}#{position}")))
    }))
}

pub fn of_pairs(file: &TextFile, name: &str) -> Result<Stream<Record>> {
    Ok(numbered(pairs::objects(file)?, name))
}

pub fn of_table(part: &Part, name: &str) -> Result<Stream<Record>> {
    let path = part.path().display().to_string();
    let objects = part.read(0, &|_, _| true)?.flat_map(|batch| match batch.and_then(|batch| json_lines(&batch)) {
        Err(error) => vec![Err(error)],
        Ok(lines) => {
            let objects = serde_json::Deserializer::from_slice(&lines).into_iter::<Object>();
            objects.map(|object| object.map_err(|error| Error::engine("Arrow", error))).collect()
        }
    });
    Ok(numbered((1u64..).zip(objects).map(move |(row, object)| Ok((format!("{path}, row {row}"), object?))), name))
}
