//! Reads JSON records as Arrow columns. A first pass over all records infers column types that lose no value. Arrow's
//! own inference fails on mixed types and rounds large integers.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Fields, Schema, SchemaRef};
use arrow::json::ReaderBuilder;
use serde_json::{Map, Value};

use super::open_input::{OpenInput, RawBatch, batched};
use super::roles::Columns;
use crate::base::error::{Error, Result, RowError};
use crate::base::progress::Tally;
use crate::io::syntax::json::{self, Parsed, Record};
use crate::io::syntax::text::TextFile;
use crate::io::table::schema::optional;

/// An `f64` holds every integer up to this one exactly.
const EXACT_IN_FLOAT: u64 = 1 << 53;
/// An object with more keys than this is probably a map and not a struct, so it is kept as JSON text.
const MOST_FIELDS: usize = 256;
/// A file found in a folder is not refused for being all broken JSON if it has at most this many records.
const FEW_ROWS: u64 = 2;
const MOST_COLUMNS: usize = 4096;
/// Parquet readers fail on types nested deeper than this, so deeper values are kept as JSON text.
const DEEPEST_TYPE: usize = 16;

/// The type inferred for a field from its values so far.
enum Shape {
    Null,
    Boolean,
    Integer {
        fits_float: bool,
    },
    Float,
    /// Strings as they are, and any other value as its JSON.
    Text,
    List(Box<Shape>),
    Object(Vec<(String, Shape)>),
}

fn widen_fields(fields: &mut Vec<(String, Shape)>, object: &Map<String, Value>, depth: usize) {
    for (key, value) in object.iter().take(MOST_COLUMNS + 1) {
        let index = fields.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            fields.push((key.clone(), Shape::Null));
            fields.len() - 1
        });
        fields[index].1.widen(value, depth + 1);
    }
}

fn arrow_fields(fields: &[(String, Shape)]) -> Fields {
    fields.iter().map(|(name, shape)| optional(name, shape.data_type())).collect()
}

impl Shape {
    fn widen(&mut self, value: &Value, depth: usize) {
        if let Shape::Null = self {
            *self = match value {
                Value::Null => Shape::Null,
                Value::Bool(_) => Shape::Boolean,
                Value::Number(_) => Shape::Integer { fits_float: true },
                Value::String(_) => Shape::Text,
                _ if depth > DEEPEST_TYPE => Shape::Text,
                Value::Array(_) => Shape::List(Box::new(Shape::Null)),
                Value::Object(_) => Shape::Object(Vec::new()),
            };
        }
        let small = value.as_i64().is_some_and(|integer| integer.unsigned_abs() <= EXACT_IN_FLOAT);
        match (&mut *self, value) {
            (_, Value::Null) | (Shape::Boolean, Value::Bool(_)) => {}
            (Shape::Integer { fits_float }, _) if value.is_i64() => *fits_float &= small,
            (Shape::Integer { fits_float: true } | Shape::Float, _) if small || value.is_f64() => *self = Shape::Float,
            (Shape::List(item), Value::Array(items)) => items.iter().for_each(|value| item.widen(value, depth + 1)),
            (Shape::Object(fields), Value::Object(object)) if fields.len().max(object.len()) <= MOST_FIELDS => {
                widen_fields(fields, object, depth)
            }
            _ => *self = Shape::Text,
        }
    }

    fn data_type(&self) -> DataType {
        match self {
            Shape::Null => DataType::Null,
            Shape::Boolean => DataType::Boolean,
            Shape::Integer { .. } => DataType::Int64,
            Shape::Float => DataType::Float64,
            Shape::List(item) => DataType::new_list(item.data_type(), true),
            Shape::Object(fields) if !fields.is_empty() => DataType::Struct(arrow_fields(fields)),
            // Parquet has no struct without fields.
            Shape::Text | Shape::Object(_) => DataType::Utf8,
        }
    }
}

/// Wherever the column's type is text, replaces a value that is not a string with its JSON text.
fn fit(value: &mut Value, data_type: &DataType) {
    match (&mut *value, data_type) {
        (Value::Null | Value::String(_), _) => {}
        (_, DataType::Utf8) => *value = Value::String(value.to_string()),
        (Value::Array(items), DataType::List(item)) => items.iter_mut().for_each(|value| fit(value, item.data_type())),
        (Value::Object(object), DataType::Struct(fields)) => fit_fields(object, fields),
        _ => {}
    }
}

fn fit_fields(object: &mut Map<String, Value>, fields: &Fields) {
    for field in fields {
        if let Some(value) = object.get_mut(field.name()) {
            fit(value, field.data_type());
        }
    }
}

/// `columns` is `None` when the file is opened for SQL.
pub fn open(text: TextFile, columns: Option<&Columns>) -> Result<OpenInput> {
    let file = text.file.clone();
    let mut fields = Vec::new();
    let mut rows = 0;
    let mut broken = 0;
    let mut first_error = None;
    for record in json::records(&text)? {
        let record = record?;
        let Parsed { object, fault, .. } = record.parse();
        rows += 1;
        widen_fields(&mut fields, &object, 0);
        if fields.len() > MOST_COLUMNS {
            let problem = format!("the records so far have more than {MOST_COLUMNS} different keys");
            return Err(Error::invalid(text.place(record.line), problem, "put keys that vary inside one object"));
        }
        if let Some((reason, fault)) = fault.filter(|_| object.is_empty()) {
            broken += 1;
            first_error.get_or_insert_with(|| (reason, fault.at(text.place(record.line))));
        }
    }
    // A broken record becomes a row with an error, but if all are broken the file is probably not JSON.
    if let Some((reason, error)) = first_error.filter(|_| broken == rows) {
        let is_wrong_file = reason == json::BROKEN && (file.is_named() || rows > FEW_ROWS);
        let Columns { texts, id, .. } = columns.filter(|_| !is_wrong_file).ok_or(error)?;
        let names = texts.iter().cloned().chain(texts.is_empty().then(|| "text".into())).chain(id.clone());
        fields.extend(names.map(|name| (name, Shape::Text)));
    }
    let schema = Arc::new(Schema::new(arrow_fields(&fields)));

    let batch_schema = schema.clone();
    let read = move |wanted: Range<u64>| {
        let schema = batch_schema.clone();
        let file = text.clone();
        let size = |record: &Record| record.bytes.as_ref().map_or(0, Vec::len);
        Ok(batched(json::records(&text)?.skip(wanted.start as usize), size, move |records| {
            build(&records, &schema, &file)
        }))
    };
    Ok(OpenInput::new(file, schema, rows, read).with_partition())
}

fn build(records: &[Record], schema: &SchemaRef, file: &TextFile) -> Result<RawBatch> {
    let mut objects = Vec::new();
    let mut errors = Vec::new();
    let mut notes = Tally::default();
    for record in records {
        let Parsed { mut object, fault, had_lone_surrogate } = record.parse();
        if had_lone_surrogate {
            notes.count(json::SURROGATE_REPAIR, file.place(record.line));
        }
        fit_fields(&mut object, schema.fields());
        objects.push(object);
        errors.push(fault.map(|(reason, fault)| RowError::new(reason, fault.at(file.place(record.line)))));
    }
    let mut decoder = ReaderBuilder::new(schema.clone()).with_batch_size(objects.len()).build_decoder()?;
    decoder.serialize(&objects)?;
    let columns = decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(schema.clone()));
    Ok(RawBatch { columns, errors, notes })
}
