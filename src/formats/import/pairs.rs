//! spaCy's training pairs, which become the objects that span JSON has. An array of pairs is held in memory.
//!
//! ```text
//! [["Oslo", {"entities": [[0, 4, "LOC"]]}]]
//! {"classes": ["LOC"], "annotations": [["Oslo", {"entities": [[0, 4, "LOC"]]}]]}
//! ```

use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::io::syntax::json::Object;
use crate::io::syntax::text::TextFile;

const REMEDY: &str = r#"write JSON with each example as ["Oslo", {"entities": [[0, 4, "LOC"]]}]"#;

pub fn looks_like_pairs(head: &str) -> bool {
    let inside = head.trim_start_matches(|c: char| c == '[' || c.is_whitespace());
    head.trim_start().starts_with('[') && inside.starts_with('"') && inside.contains("\"entities\"")
}

/// The first list of pairs among an object's values.
pub fn listed_in(object: &Object) -> Option<&Vec<Value>> {
    let is_pair = |pair: &Value| pair[0].is_string() && pair[1]["entities"].is_array();
    object.values().filter_map(Value::as_array).find(|list| list.iter().find(|it| !it.is_null()).is_some_and(is_pair))
}

pub fn object_of(pair: Value, place: &str) -> Result<Object> {
    let unpaired = |_| Error::invalid(place, "it is not a text and an object", REMEDY);
    let (text, mut object): (String, Object) = serde_json::from_value(pair).map_err(unpaired)?;
    object.insert("text".to_owned(), text.into());
    Ok(object)
}

/// Each with its place. The file is one array of pairs, or a pair on each line.
pub fn objects(file: &TextFile) -> Result<impl Iterator<Item = Result<(String, Object)>> + Send + use<>> {
    let path = file.path().display().to_string();
    let values = serde_json::Deserializer::from_reader(file.reader()?).into_iter::<Value>();
    let pairs = values.flat_map(|value| match value {
        Ok(Value::Array(pairs)) if !pairs.first().is_some_and(Value::is_string) => pairs.into_iter().map(Ok).collect(),
        other => vec![other],
    });
    Ok((1..).zip(pairs).map(move |(position, pair): (usize, _)| {
        let pair = pair.map_err(|error| Error::invalid(&path, format!("it is not JSON ({error})"), REMEDY))?;
        let place = format!("{path}, record {position}");
        object_of(pair, &place).map(|object| (place, object))
    }))
}
