//! The columns of each table. `schemas/` documents them, and a test keeps the two in agreement.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};

pub const KIND_KEY: &str = "gner_pipe.kind";
pub const VERSION_KEY: &str = "gner_pipe.format_version";
/// A JSON list of the labels that `extract` looked for, whether or not it found any.
const ASKED_LABELS_KEY: &str = "gner_pipe.asked_labels";
pub const FORMAT_VERSION: u32 = 1;

// Inner fields are nullable, as pyarrow makes them, so that types compare equal there. Readers
// check for nulls themselves.
pub fn span_fields() -> Fields {
    vec![optional("start_char", DataType::Int32), optional("end_char", DataType::Int32)].into()
}

pub fn entity_fields() -> Fields {
    let label = optional("label", DataType::Utf8);
    let text = optional("text", DataType::Utf8);
    vec![label, text, optional("spans", spans_type()), optional("score", DataType::Float32)].into()
}

pub fn span_type() -> DataType {
    DataType::Struct(span_fields())
}

pub fn entity_type() -> DataType {
    DataType::Struct(entity_fields())
}

pub fn spans_type() -> DataType {
    DataType::new_list(span_type(), true)
}

pub fn entities_type() -> DataType {
    DataType::new_list(entity_type(), true)
}

pub fn required(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, false)
}

pub fn optional(name: &str, data_type: DataType) -> Field {
    Field::new(name, data_type, true)
}

pub fn table(kind: &str, fields: Vec<Field>) -> SchemaRef {
    let metadata =
        HashMap::from([(KIND_KEY.to_owned(), kind.to_owned()), (VERSION_KEY.to_owned(), FORMAT_VERSION.to_string())]);
    Arc::new(Schema::new_with_metadata(fields, metadata))
}

/// Gold entity sets, followed by `more`.
pub fn entity_sets(more: impl IntoIterator<Item = Field>) -> SchemaRef {
    let fields = [
        required("id", DataType::Utf8),
        optional("doc_id", DataType::Utf8),
        optional("text", DataType::Utf8),
        optional("words", spans_type()),
        optional("sentences", spans_type()),
        required("entities", entities_type()),
    ];
    table("entity_sets", fields.into_iter().chain(more).collect())
}

/// Entity sets as `extract` writes them, followed by the columns that pass through.
pub fn predictions(passed: impl IntoIterator<Item = Field>) -> SchemaRef {
    entity_sets(
        [optional("error", DataType::Utf8), optional("confidence", DataType::Float32)].into_iter().chain(passed),
    )
}

pub fn with_asked_labels(schema: SchemaRef, labels: &[String]) -> SchemaRef {
    let mut schema = Arc::unwrap_or_clone(schema);
    schema.metadata.insert(ASKED_LABELS_KEY.to_owned(), serde_json::json!(labels).to_string());
    Arc::new(schema)
}

pub fn asked_labels(schema: &Schema) -> Option<Vec<String>> {
    serde_json::from_str(schema.metadata().get(ASKED_LABELS_KEY)?).ok()
}

/// The columns of a table of predictions that passed through from its input.
pub fn passed_fields(schema: &Schema) -> Vec<Field> {
    let ours = predictions([]).fields().len();
    schema.fields().iter().skip(ours).map(|field| Field::clone(field)).collect()
}

fn sample_keys() -> [Field; 3] {
    [
        required("id", DataType::Utf8),
        required("sentence_index", DataType::Int32),
        required("sample_index", DataType::Int32),
    ]
}

pub fn samples() -> SchemaRef {
    let fields = [
        required("kind", DataType::Utf8),
        required("text", DataType::Utf8),
        required("entities", entities_type()),
        optional("context_word", span_type()),
        optional("doc_id", DataType::Utf8),
    ];
    table("samples", sample_keys().into_iter().chain(fields).collect())
}

fn integers_type() -> DataType {
    DataType::new_list(DataType::Int32, true)
}

pub fn mention_words_fields() -> Fields {
    vec![optional("label", DataType::Utf8), optional("words", integers_type())].into()
}

pub fn shards() -> SchemaRef {
    let pieces = |name| required(name, integers_type());
    let fields = [
        required("window_index", DataType::Int32),
        required("kind", DataType::Utf8),
        pieces("input_ids"),
        pieces("decoder_input_ids"),
        pieces("labels"),
        optional("doc_id", DataType::Utf8),
        optional("word_starts", integers_type()),
        optional("mentions", DataType::new_list(DataType::Struct(mention_words_fields()), true)),
    ];
    table("shards", sample_keys().into_iter().chain(fields).collect())
}

/// A type as the documentation and error messages write it.
pub fn describe(data_type: &DataType) -> String {
    match data_type {
        DataType::Utf8 => "string".into(),
        DataType::List(item) => format!("list<{}>", describe(item.data_type())),
        DataType::Struct(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|field| format!("{}: {}", field.name(), describe(field.data_type()))).collect();
            format!("struct<{}>", fields.join(", "))
        }
        other => other.to_string().to_lowercase(),
    }
}

/// A repeated name becomes `name_2`, and so on, since most readers would lose one of the two.
pub fn with_distinct_names(fields: &Fields) -> Fields {
    let mut distinct: Vec<Field> = Vec::new();
    for field in fields {
        let is_free = |name: &String| {
            distinct.iter().all(|it| it.name() != name) && (name == field.name() || fields.find(name).is_none())
        };
        let mut names =
            [field.name().clone()].into_iter().chain((2..).map(|number| format!("{}_{number}", field.name())));
        distinct.push(Field::clone(field).with_name(names.find(is_free).unwrap_or_default()));
    }
    distinct.into()
}

pub fn column_names(schema: &Schema) -> String {
    schema.fields().iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::io::table::differences::{CHANGES, ERRORS};

    #[test]
    fn the_schemas_folder_describes_the_code() {
        for schema in [predictions([]), samples(), shards(), ERRORS.schema().unwrap(), CHANGES.schema().unwrap()] {
            let path = format!("{}/schemas/{}.json", env!("CARGO_MANIFEST_DIR"), schema.metadata()[KIND_KEY]);
            let described: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            assert_eq!(described["format_version"], FORMAT_VERSION);
            let columns = described["columns"].as_array().unwrap().iter();
            let columns: Vec<_> =
                columns.map(|column| json!([column["name"], column["type"], column["nullable"]])).collect();
            let fields = schema.fields().iter();
            let fields: Vec<_> =
                fields.map(|field| json!([field.name(), describe(field.data_type()), field.is_nullable()])).collect();
            assert_eq!(columns, fields);
        }
    }
}
