//! Casts columns that other tools wrote to our exact Arrow types, so that any table with the right columns can be
//! read.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, LargeStringArray, ListArray, RecordBatch, StructArray, new_empty_array, new_null_array,
};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;

use super::schema::describe;
use crate::base::error::Fault;

/// The fields of an entity that can be left out.
const DERIVED_FIELDS: [&str; 2] = ["text", "score"];

pub fn is_string(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_string(values),
        other => matches!(other, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View),
    }
}

pub fn can_conform(from: &DataType, to: &DataType) -> bool {
    conform(&new_empty_array(from), to).is_ok()
}

/// A cast that fails where the usual one would give a null.
pub fn cast(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    // Arrow's cast keeps the offsets of a slice, which overflow 32 bits if its column is over 2 GiB. Copying the
    // slice makes them start at 0.
    if let (Some(large), DataType::Utf8) = (array.as_string_opt::<i64>(), to)
        && large.value_offsets()[large.len()] > i32::MAX.into()
        && large.value_offsets()[0] > 0
    {
        return cast(&(Arc::new(large.iter().collect::<LargeStringArray>()) as ArrayRef), to);
    }
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

pub fn conform(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let from = array.data_type();
    if from == to {
        return Ok(array.clone());
    }
    // Writers give any type to a column that holds only nulls.
    if from.is_null() || (!array.is_empty() && array.logical_null_count() == array.len()) {
        return Ok(new_null_array(to, array.len()));
    }
    let mismatch = || ArrowError::CastError(format!("found {} where {} belongs", describe(from), describe(to)));
    match (from, to) {
        (
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::FixedSizeList(item, _),
            DataType::List(wanted),
        ) => {
            let (_, offsets, values, nulls) =
                cast(array, &DataType::List(item.clone()))?.as_list::<i32>().clone().into_parts();
            Ok(Arc::new(ListArray::try_new(wanted.clone(), offsets, conform(&values, wanted.data_type())?, nulls)?))
        }
        (DataType::Struct(_), DataType::Struct(wanted)) => {
            let array = array.as_struct();
            let columns = wanted.iter().map(|field| match array.column_by_name(field.name()) {
                Some(column) => conform(column, field.data_type()),
                None if DERIVED_FIELDS.contains(&field.name().as_str()) => {
                    Ok(new_null_array(field.data_type(), array.len()))
                }
                None => Err(mismatch()),
            });
            Ok(Arc::new(StructArray::try_new(
                wanted.clone(),
                columns.collect::<Result<_, _>>()?,
                array.nulls().cloned(),
            )?))
        }
        // pandas stores an integer column as floats if it has a null.
        (_, DataType::Int32 | DataType::Int64) if from.is_floating() => {
            let floats = cast(array, &DataType::Float64)?;
            let whole = floats.as_primitive::<Float64Type>().iter().flatten().all(|value| value.fract() == 0.0);
            if whole { cast(array, to) } else { Err(mismatch()) }
        }
        (_, DataType::Int32 | DataType::Int64) if from.is_integer() => cast(array, to),
        (_, DataType::Float32) if from.is_numeric() => cast(array, to),
        (_, DataType::Utf8) if is_string(from) || from.is_integer() => cast(array, to),
        _ => Err(mismatch()),
    }
}

/// The column `name` as type `to`; all null if the batch has no such column.
pub fn column(batch: &RecordBatch, name: &str, to: &DataType) -> Result<ArrayRef, Fault> {
    let Some(array) = batch.column_by_name(name) else { return Ok(new_null_array(to, batch.num_rows())) };
    conform(array, to)
        .map_err(|error| Fault::new(format!("column `{name}`: {error}"), format!("write it as {}", describe(to))))
}
