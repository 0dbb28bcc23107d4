//! JSON Lines. A first pass over all lines finds column types that lose no value: Arrow's own
//! inference fails on mixed values, and rounds large integers.

use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Fields, Schema};
use arrow::json::ReaderBuilder;
use serde_json::{Map, Value};

use super::{RawBatch, Source, batched};
use crate::error::{Error, Result, quoted};
use crate::files::{InputFile, text};
use crate::progress::Tally;
use crate::table::schema::optional;

/// A float holds every integer up to this one.
const EXACT_IN_FLOAT: u64 = 1 << 53;
/// An object with more keys than this is a map from data to data, and is kept as JSON text.
const MOST_FIELDS: usize = 256;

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

fn widen_fields(fields: &mut Vec<(String, Shape)>, object: &Map<String, Value>) {
    for (key, value) in object {
        let index = fields.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            fields.push((key.clone(), Shape::Null));
            fields.len() - 1
        });
        fields[index].1.widen(value);
    }
}

fn arrow_fields(fields: &[(String, Shape)]) -> Fields {
    fields.iter().map(|(name, shape)| optional(name, shape.data_type())).collect()
}

impl Shape {
    fn widen(&mut self, value: &Value) {
        if let Shape::Null = self {
            *self = match value {
                Value::Null => Shape::Null,
                Value::Bool(_) => Shape::Boolean,
                Value::Number(_) => Shape::Integer { fits_float: true },
                Value::String(_) => Shape::Text,
                Value::Array(_) => Shape::List(Box::new(Shape::Null)),
                Value::Object(_) => Shape::Object(Vec::new()),
            };
        }
        let small = value.as_i64().is_some_and(|integer| integer.unsigned_abs() <= EXACT_IN_FLOAT);
        match (&mut *self, value) {
            (_, Value::Null) | (Shape::Boolean, Value::Bool(_)) => {}
            (Shape::Integer { fits_float }, _) if value.is_i64() => *fits_float &= small,
            (Shape::Integer { fits_float: true } | Shape::Float, _) if small || value.is_f64() => *self = Shape::Float,
            (Shape::List(item), Value::Array(items)) => items.iter().for_each(|value| item.widen(value)),
            (Shape::Object(fields), Value::Object(object)) if fields.len().max(object.len()) <= MOST_FIELDS => {
                widen_fields(fields, object)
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

/// Writes as JSON text whatever stands where the column has text.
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

/// Python writes `NaN` and `Infinity`, which JSON lacks, and pandas means a missing value by them.
fn without_nan(mut line: &str) -> String {
    let (mut mended, mut in_string, mut escaped) = (String::new(), false, false);
    while let Some(c) = line.chars().next() {
        let after_word = ["NaN", "-Infinity", "Infinity"].iter().find_map(|word| line.strip_prefix(word));
        if let Some(rest) = after_word.filter(|_| !in_string) {
            mended.push_str("null");
            line = rest;
            continue;
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        mended.push(c);
        line = &line[c.len_utf8()..];
    }
    mended
}

/// A line's object, or why it is none.
type Line = Result<Map<String, Value>>;

/// The lines that are not blank, each with its size.
fn lines(path: &Path, notes: &mut Tally) -> Result<impl Iterator<Item = Result<(Line, usize)>> + Send + use<>> {
    let lines = text::numbered_lines(text::open(path, notes)?, path);
    let place = path.display().to_string();
    let parse = move |(number, line): (usize, String)| {
        let object =
            serde_json::from_str(&line).or_else(|error| serde_json::from_str(&without_nan(&line)).map_err(|_| error));
        let object = object.map_err(|error| {
            let problem = format!("{} is not a JSON object (see column {})", quoted(&line), error.column());
            Error::invalid(
                format!("{place}:{number}"),
                problem,
                r#"write one object on each line, such as {"text": "…"}"#,
            )
        });
        (object, line.len())
    };
    Ok(lines
        .filter(|line| !line.as_ref().is_ok_and(|(_, line)| line.trim().is_empty()))
        .map(move |line| line.map(&parse)))
}

pub fn open(file: InputFile, notes: &mut Tally) -> Result<Source> {
    let (mut fields, mut rows, mut broken, mut first_error) = (Vec::new(), 0, 0, None);
    for line in lines(&file.path, notes)? {
        rows += 1;
        match line?.0 {
            Ok(object) => widen_fields(&mut fields, &object),
            Err(error) => {
                broken += 1;
                first_error.get_or_insert(error);
            }
        }
    }
    // A few broken lines become rows with an error. Mostly broken, it is not JSON Lines at all.
    if let Some(error) = first_error.filter(|_| broken * 2 > rows) {
        return Err(error);
    }
    let schema = Arc::new(Schema::new(arrow_fields(&fields)));

    let (path, batch_schema) = (file.path.clone(), schema.clone());
    let build = move |lines: Vec<(Line, usize)>| {
        let errors = lines.iter().map(|(line, _)| line.as_ref().err().map(Error::to_string)).collect();
        let mut objects: Vec<_> = lines.into_iter().map(|(line, _)| line.unwrap_or_default()).collect();
        objects.iter_mut().for_each(|object| fit_fields(object, batch_schema.fields()));
        let mut decoder = ReaderBuilder::new(batch_schema.clone()).with_batch_size(objects.len()).build_decoder()?;
        decoder.serialize(&objects)?;
        let columns = decoder.flush()?.unwrap_or_else(|| RecordBatch::new_empty(batch_schema.clone()));
        Ok(RawBatch { columns, errors })
    };
    let read = move || Ok(batched(lines(&path, &mut Tally::default())?, |&(_, size)| size, build));
    Ok(Source { file, schema, rows, read: Box::new(read) })
}
