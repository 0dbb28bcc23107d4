//! CSV and TSV as columns. Documents' are all text, so `007` and `1e5` pass through as they are.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};

use super::{Columns, RawBatch, Source, batched};
use crate::error::{Error, Result, RowError};
use crate::files::InputFile;
use crate::files::delimited::{Dialect, Row};
use crate::files::text::{TextFile, not_utf8};
use crate::progress::Tally;
use crate::table::columns::strings;
use crate::table::conform::cast;
use crate::table::schema::optional;

/// A float holds this many digits.
const FLOAT_DIGITS: usize = 15;

/// The narrowest type that loses nothing of `value`, or of those that made the column `so_far`.
fn widened(so_far: &DataType, value: &str) -> DataType {
    let digits = value.trim_start_matches('-').as_bytes();
    let is_padded = digits.len() > 1 && digits[0] == b'0' && digits[1].is_ascii_digit();
    let is_number = !is_padded && digits.first().is_some_and(u8::is_ascii_digit) && value.parse::<f64>().is_ok();
    let is_fraction = value.contains('.') || value.contains("e-");
    match so_far {
        _ if value.is_empty() => so_far.clone(),
        DataType::Null | DataType::Boolean if matches!(value, "true" | "false" | "True" | "False") => DataType::Boolean,
        DataType::Null | DataType::Int64 if is_number && value.parse::<i64>().is_ok() => DataType::Int64,
        DataType::Null | DataType::Int64 | DataType::Float64 if is_number && is_fraction => DataType::Float64,
        DataType::Float64 if is_number && digits.len() <= FLOAT_DIGITS => DataType::Float64,
        _ => DataType::Utf8,
    }
}

fn error_of(row: &Row, width: usize, file: &TextFile) -> Option<RowError> {
    if let Some(byte) = row.damage {
        return Some(RowError::new("not UTF-8", not_utf8(byte).at(file.place(row.line))));
    }
    // Fields past the header's have no column, so the message keeps them.
    let surplus: Vec<&str> = row.fields.iter().skip(width).collect();
    surplus.iter().any(|field| !field.trim().is_empty()).then(|| {
        let problem = format!("the row has fields past the header's {width}: {surplus:?}");
        let remedy = "put quotes around a field that holds the delimiter";
        RowError::new("too many fields", Error::invalid(file.place(row.line), problem, remedy))
    })
}

/// The header, then the rows. Under several columns, a blank row is spacing and no document.
fn rows(dialect: Dialect, file: &TextFile) -> Result<impl Iterator<Item = Result<Row>> + Send + use<>> {
    let mut width = None;
    let mut is_spacing =
        move |row: &Row| *width.get_or_insert(row.fields.len()) > 1 && row.fields.as_slice().trim().is_empty();
    Ok(dialect.rows(file)?.filter(move |row| !row.as_ref().is_ok_and(&mut is_spacing)))
}

/// With no `columns` to look for, it is a table for SQL, whose numbers are numbers.
pub fn open(file: InputFile, usual_delimiter: u8, columns: Option<&Columns>, notes: &mut Tally) -> Result<Source> {
    let text = TextFile::open_damaged(&file.path, notes)?;
    let is_header = |names: &[&str]| columns.map_or(names.len() > 1, |columns| columns.find_text(names).is_some());
    let dialect = Dialect::detect(&text, usual_delimiter, is_header)?;
    if dialect.skipped > 0 {
        notes.count("files whose rows above the header were passed over", file.path.display());
    }
    let mut scanned = rows(dialect, &text)?;
    let header = scanned.next().transpose()?.map(|row| row.fields).unwrap_or_default();
    // A delimiter at the end of each line makes a column with no name and no values.
    let used = |fields: &csv::StringRecord| {
        (0..fields.len()).rfind(|&index| !fields[index].trim().is_empty()).map_or(0, |last| last + 1)
    };
    let (mut count, mut width) = (0, used(&header));
    let mut types = vec![if columns.is_some() { DataType::Utf8 } else { DataType::Null }; header.len()];
    for row in scanned {
        let Row { fields, .. } = row?;
        (count, width) = (count + 1, width.max(used(&fields)));
        let open = types.iter_mut().zip(&fields).filter(|(so_far, _)| **so_far != DataType::Utf8);
        open.for_each(|(so_far, value)| *so_far = widened(so_far, value));
    }
    let field = |((number, name), data_type): ((usize, &str), DataType)| {
        let name = Some(name.trim()).filter(|name| !name.is_empty()).map_or(format!("column_{number}"), str::to_owned);
        optional(&name, if data_type.is_null() { DataType::Utf8 } else { data_type })
    };
    let schema = Arc::new(Schema::new((1..).zip(&header).zip(types).take(width).map(field).collect::<Vec<_>>()));

    let (batch_schema, keeps_empty) = (schema.clone(), columns.is_some());
    let read = move |skipped: u64| {
        let (schema, file) = (batch_schema.clone(), text.clone());
        let build = move |rows: Vec<Row>| {
            let columns = schema.fields().iter().enumerate().map(|(index, field)| {
                let cells = rows.iter().map(|row| row.fields.get(index).filter(|cell| keeps_empty || !cell.is_empty()));
                cast(&strings(cells), field.data_type())
            });
            let columns = RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)?;
            let errors = rows.iter().map(|row| error_of(row, schema.fields().len(), &file)).collect();
            Ok(RawBatch { columns, errors, notes: Tally::default() })
        };
        Ok(batched(rows(dialect, &text)?.skip(1 + skipped as usize), |row| row.fields.as_slice().len(), build))
    };
    Ok(Source { file, schema, rows: count, sizes: None, read: Box::new(read) })
}
