//! Entity sets to and from Arrow.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::DataType;

use super::columns::{entity_list_at, entity_lists, span_list_at, span_lists, string_at, strings};
use super::conform::column;
use super::read::{Table, null_in, row_place};
use super::stream::Stream;
use super::{samples, schema};
use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result};
use crate::eval::labels::{LabelFilter, label_names};
use crate::io::storage::Input;
use crate::ner::mention::{EntitySet, check_sentences, check_span, make_set};
use crate::ner::text::CharText;

const REQUIRED: [&str; 3] = ["id", "text", "entities"];
/// The columns that most stages read.
pub const COLUMNS: [&str; 5] = ["id", "doc_id", "text", "sentences", "entities"];
pub const COLUMNS_WITH_WORDS: [&str; 6] = ["id", "doc_id", "text", "words", "sentences", "entities"];

pub fn is_entity_sets(table: &Table) -> bool {
    REQUIRED.iter().all(|column| table.has(column)) && !samples::is_samples(table)
}

pub fn open(input: &Input, context: &Context) -> Result<Table> {
    require(Table::open(input, context)?)
}

/// Refuses a table of anything else.
pub fn require(table: Table) -> Result<Table> {
    let remedy = "give a table that `convert` or `extract` wrote";
    if samples::is_samples(&table) {
        return Err(Error::invalid(table.path.display(), "this is a table of samples, not of entity sets", remedy));
    }
    table.require(&REQUIRED, "entity sets", remedy)?;
    Ok(table)
}

pub fn read(table: &Table) -> Stream<Vec<EntitySet>> {
    let path = table.path.clone();
    Box::new(table.numbered_batches(&COLUMNS).map(move |it| it.and_then(|(batch, first)| decode(&batch, &path, first))))
}

/// Counts the rows that `extract` kept with an error.
pub fn count_errors(table: &Table) -> Result<u64> {
    let mut failed = 0;
    for batch in table.batches(|name| name == "error").take_while(|_| table.has("error")) {
        failed += batch?.columns().iter().map(|errors| errors.len() - errors.logical_null_count()).sum::<usize>();
    }
    Ok(failed as u64)
}

/// Refuses a text that `extract` kept without looking at it, as when it is too large. Scoring it would count its
/// mentions against the model. Such a row has an error and no sentences.
pub fn check_annotated(table: &Table) -> Result<()> {
    const READ: [&str; 4] = ["id", "text", "sentences", "error"];
    if !(table.has("confidence") && table.has("sentences")) || count_errors(table)? == 0 {
        return Ok(());
    }
    for batch in table.batches(|name| READ.contains(&name)) {
        let batch = batch?;
        let column = |name, to| column(&batch, name, &to).map_err(|fault| fault.at(table.path.display()));
        let ids = column("id", DataType::Utf8)?;
        let texts = column("text", DataType::Utf8)?;
        let errors = column("error", DataType::Utf8)?;
        let sentences = column("sentences", schema::spans_type())?;
        let is_unseen = |&row: &usize| errors.is_valid(row) && sentences.is_null(row) && texts.is_valid(row);
        if let Some(row) = (0..batch.num_rows()).find(is_unseen) {
            let place = row_place(&table.path, string_at(&ids, row).unwrap_or_default());
            let problem = format!("it was never annotated ({})", string_at(&errors, row).unwrap_or_default());
            return Err(Error::invalid(place, problem, "extract it again, or leave it out of both tables with `sql`"));
        }
    }
    Ok(())
}

/// The distinct texts of a table's mentions.
pub fn mention_texts(table: &Table) -> Result<HashSet<String>> {
    let mut texts = HashSet::new();
    for rows in read(table) {
        for row in rows? {
            let text = CharText::new(&row.text);
            texts.extend(row.entities.iter().map(|mention| mention.text(&text)));
        }
    }
    Ok(texts)
}

/// The labels that a table's `entities` use. Nothing else is read, or checked.
pub fn labels(table: &Table) -> Result<BTreeSet<String>> {
    Ok(label_counts(table)?.into_keys().collect())
}

pub fn label_counts(table: &Table) -> Result<BTreeMap<String, u64>> {
    let wanted = DataType::new_list(DataType::Struct(vec![schema::optional("label", DataType::Utf8)].into()), true);
    let mut labels = BTreeMap::new();
    for batch in table.leaves(|column, leaf| column == "entities" && (leaf == "label" || leaf == column)) {
        let entities = column(&batch?, "entities", &wanted);
        // The column has the wrong type. Reading whole rows gives a better error message.
        let Ok(entities) = entities else { return read(table).try_for_each(|rows| rows.map(drop)).map(|()| labels) };
        for label in entities.as_list::<i32>().values().as_struct().column(0).as_string::<i32>().iter().flatten() {
            match labels.get_mut(label) {
                Some(count) => *count += 1,
                None => labels.extend((!label.is_empty()).then(|| (label.to_owned(), 1))),
            }
        }
    }
    Ok(labels)
}

/// The labels that a table has, and those that the run which wrote it looked for.
pub fn known_labels(table: &Table) -> Result<BTreeSet<String>> {
    Ok(labels(table)?.into_iter().chain(table.asked_labels.iter().flatten().cloned()).collect())
}

/// The filter for `--labels` on these tables.
pub fn label_filter(items: Option<&[String]>, tables: &[&Table]) -> Result<LabelFilter> {
    let Some(items) = items else { return Ok(LabelFilter::default()) };
    let mut known = BTreeSet::new();
    for table in tables {
        known.extend(known_labels(table)?);
    }
    label_names(items, &known).and_then(|names| LabelFilter::new(names, &known)).map_err(|fault| fault.at("--labels"))
}

/// Decodes and validates a batch. `first` is the position of its first row in the table, for error messages.
pub fn decode(batch: &RecordBatch, path: &Path, first: u64) -> Result<Vec<EntitySet>> {
    let column = |name, to| column(batch, name, &to).map_err(|fault| fault.at(path.display()));
    let ids = column("id", DataType::Utf8)?;
    let doc_ids = column("doc_id", DataType::Utf8)?;
    let texts = column("text", DataType::Utf8)?;
    let sentences = column("sentences", schema::spans_type())?;
    let words = column("words", schema::spans_type())?;
    let entities = column("entities", schema::entities_type())?;
    let decode_row = |id: &str, row| -> Result<EntitySet, Fault> {
        let text = string_at(&texts, row).unwrap_or_default();
        let chars = CharText::new(text);
        let sentences = span_list_at(&sentences, row)?;
        check_sentences(sentences.as_deref().unwrap_or_default(), &chars)?;
        let words = span_list_at(&words, row)?;
        words.iter().flatten().try_for_each(|&word| check_span(word, &chars))?;
        let mut entities = entity_list_at(&entities, row, &chars)?;
        make_set(&mut entities);
        let doc_id = string_at(&doc_ids, row).map(str::to_owned);
        Ok(EntitySet { id: id.to_owned(), doc_id, text: text.to_owned(), words, sentences, entities })
    };
    (0..batch.num_rows())
        .map(|row| {
            let id = string_at(&ids, row).ok_or_else(|| null_in("id", path, first + row as u64))?;
            decode_row(id, row).map_err(|fault| fault.at(row_place(path, id)))
        })
        .collect()
}

pub fn encode(rows: &[EntitySet]) -> Result<RecordBatch> {
    let columns = vec![
        strings(rows.iter().map(|row| row.id.as_str())),
        strings(rows.iter().map(|row| row.doc_id.as_deref())),
        strings(rows.iter().map(|row| row.text.as_str())),
        span_lists(rows.iter().map(|row| row.words.as_deref())),
        span_lists(rows.iter().map(|row| row.sentences.as_deref())),
        entity_lists(rows.iter().map(|row| (row.text.as_str(), &row.entities[..]))),
    ];
    Ok(RecordBatch::try_new(schema::entity_sets([]), columns)?)
}
