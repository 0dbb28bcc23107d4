//! Adds the personal data that the built-in models find to the mentions of a table.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::DataType;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::eval::labels::LabelFilter;
use crate::io::table::columns::{string_at, strings};
use crate::io::table::conform::column;
use crate::io::table::entity_sets::{self, COLUMNS_WITH_WORDS, known_labels};
use crate::io::table::kept::KeptColumns;
use crate::io::table::read::Table;
use crate::io::table::schema;
use crate::io::table::spill::Spill;
use crate::method::decoding::Found;
use crate::ner::mention::make_set;
use crate::ner::text::taken::Outermost;
use crate::stages::extract::Annotator;

const ERROR: &str = "error";

/// The table's own errors, of whatever type, and those of the search.
fn errors_of(others: &RecordBatch, found: &[Found]) -> ArrayRef {
    let messages = column(others, ERROR, &DataType::Utf8).ok();
    let own = |row: usize| match &messages {
        Some(messages) => string_at(messages, row).filter(|message| !message.is_empty()),
        None => others.column_by_name(ERROR).filter(|it| it.is_valid(row)).map(|_| ERROR),
    };
    strings(found.iter().enumerate().map(|(row, found)| own(row).or(found.error)))
}

/// A temporary table with the same rows, their `kept` columns, and an `error` for those that the models cannot read.
pub fn searched(
    table: &Table,
    kept: &[String],
    filter: &LabelFilter,
    annotator: &Annotator,
    context: &Context,
) -> Result<Table> {
    let is_own = |name: &String| !COLUMNS_WITH_WORDS.contains(&name.as_str());
    let names = Vec::from_iter(kept.iter().filter(|it| is_own(it)).cloned().chain([ERROR.to_owned()]));
    let others = KeptColumns::new(table, &names, &[])?;
    let passed = Vec::from_iter(others.schema.fields().iter().filter(|it| it.name() != ERROR).map(|it| (**it).clone()));
    let fields = [schema::optional(ERROR, DataType::Utf8)].into_iter().chain(passed.iter().cloned());
    let labels = Vec::from_iter(known_labels(table)?.into_iter().chain(annotator.labels.iter().cloned()));
    let schema = schema::with_asked_labels(schema::entity_sets(fields), &labels);
    let mut spill = Spill::new(&schema)?;
    context.progress.begin("extract", "rows", 0, Some(table.rows));
    for batch in others.read(table, &COLUMNS_WITH_WORDS) {
        let (mut rows, others) = batch?;
        let found = annotator.run_texts(&Vec::from_iter(rows.iter().map(|row| row.text.as_str())), context)?;
        let errors = errors_of(&others, &found);
        for (row, found) in rows.iter_mut().zip(found) {
            // The table's own label says more than ours.
            let own =
                Outermost::of(row.entities.iter().filter(|it| filter.keeps(&it.label)).flat_map(|it| it.spans.clone()));
            row.entities.extend(found.mentions.into_iter().filter(|it| !own.covers(it.extent())));
            make_set(&mut row.entities);
        }
        let passed = passed.iter().filter_map(|field| others.column_by_name(field.name()).cloned());
        let columns = entity_sets::encode(&rows)?.columns().iter().cloned().chain([errors]).chain(passed).collect();
        spill.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
        context.progress.advance(rows.len() as u64);
    }
    spill.into_table(&table.path, context)
}
