//! The columns of a redacted table. Beside the entity sets it has only what cannot hold the user's text, and the
//! columns that the user names.

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow::compute::{concat_batches, nullif};
use arrow::datatypes::{DataType, Field, SchemaRef};

use super::documents::input_id;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::TEXT_COLUMN;
use crate::io::table::columns::{string_at, strings};
use crate::io::table::conform::{column, is_string};
use crate::io::table::entity_sets::{self, COLUMNS_WITH_WORDS};
use crate::io::table::kept::{self, KeptColumns};
use crate::io::table::read::Table;
use crate::io::table::schema;
use crate::ner::mention::EntitySet;

/// The error of `extract` may quote the text.
const WITHHELD: &str = "the text was removed, since `extract` had an error in this row";

/// Whether it is one of the columns that `extract` adds, and no column of the user's with such a name.
fn is_bookkeeping(field: &Field) -> bool {
    match field.name().as_str() {
        "error" => true,
        "confidence" => field.data_type().is_floating() || field.data_type().is_null(),
        TEXT_COLUMN => is_string(field.data_type()),
        _ => false,
    }
}

pub struct Columns {
    /// Those that are read beside the entity sets.
    pub others: KeptColumns,
    pub schema: SchemaRef,
    keeps_text_column: bool,
}

impl Columns {
    pub fn new(table: &Table, keep: &[String], context: &Context) -> Result<Self> {
        kept::check_names(keep, &[table])?;
        let (mut names, mut dropped) = (Vec::new(), Vec::new());
        for field in table.schema.fields().iter().filter(|field| !COLUMNS_WITH_WORDS.contains(&field.name().as_str())) {
            let is_kept = is_bookkeeping(field) || keep.contains(field.name());
            if is_kept { &mut names } else { &mut dropped }.push(field.name().clone());
        }
        if keep.is_empty() && !dropped.is_empty() {
            let dropped = dropped.join(", ");
            context
                .progress
                .note(&format!("columns left out, since they are not redacted: {dropped} (see --keep-columns)"));
        }
        let others = KeptColumns::new(table, &names, &[])?;
        let keeps_text_column = keep.iter().any(|name| name == TEXT_COLUMN);
        let as_written = |field: &Field| match field.name().as_str() {
            name if name == "error" || (name == TEXT_COLUMN && !keeps_text_column) => {
                schema::optional(name, DataType::Utf8)
            }
            _ => field.clone(),
        };
        let schema = schema::entity_sets(others.schema.fields().iter().map(|field| as_written(field)));
        Ok(Self { others, schema, keeps_text_column })
    }

    /// The other columns of `rows`, without what might be the user's text. `rows` still have their own ids.
    pub fn cleaned<'a>(&self, batches: &[RecordBatch], rows: impl Iterator<Item = &'a EntitySet>) -> Result<Cleaned> {
        let others = concat_batches(&self.others.schema, batches)?;
        let errors = others.column_by_name("error");
        let (nulls, messages) =
            (errors.and_then(|it| it.logical_nulls()), column(&others, "error", &DataType::Utf8).ok());
        let has_error = |row: usize| {
            let is_blank = messages.as_ref().is_some_and(|messages| string_at(messages, row) == Some(""));
            errors.is_some() && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) && !is_blank
        };
        let has_error: BooleanArray = (0..others.num_rows()).map(|row| Some(has_error(row))).collect();
        let mut columns = others.columns().to_vec();
        if let Ok(index) = others.schema_ref().index_of("error") {
            columns[index] = strings(has_error.values().iter().map(|has_error| has_error.then_some(WITHHELD)));
        }
        if let Some(index) = others.schema_ref().index_of(TEXT_COLUMN).ok().filter(|_| !self.keeps_text_column) {
            let names = column(&others, TEXT_COLUMN, &DataType::Utf8).map_err(|fault| fault.at(TEXT_COLUMN))?;
            let ours = |(row, set): (usize, &EntitySet)| {
                string_at(&names, row).filter(|&it| input_id(&set.id, Some(it)).is_some())
            };
            columns[index] = strings(rows.enumerate().map(ours));
        }
        Ok(Cleaned { columns, has_error })
    }

    /// A row with an error has a null text.
    pub fn encode(&self, sets: &[EntitySet], others: Cleaned) -> Result<RecordBatch> {
        let mut columns = [entity_sets::encode(sets)?.columns(), &others.columns].concat();
        let text = self.schema.index_of("text")?;
        columns[text] = nullif(&columns[text], &others.has_error)?;
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

pub struct Cleaned {
    columns: Vec<ArrayRef>,
    pub has_error: BooleanArray,
}
