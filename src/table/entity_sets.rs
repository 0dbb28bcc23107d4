//! Entity sets to and from Arrow.

use std::collections::HashSet;
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use xxhash_rust::xxh3::xxh3_128;

use super::columns::{entity_list_at, entity_lists, span_list_at, span_lists, string_at, strings};
use super::conform::column;
use super::read::{Stream, Table, null_in, row_place};
use super::{samples, schema};
use crate::error::{Error, Fault, Result};
use crate::mention::{EntitySet, check_sentences, make_set};
use crate::text::CharText;

const REQUIRED: [&str; 3] = ["id", "text", "entities"];

pub fn is_entity_sets(table: &Table) -> bool {
    REQUIRED.iter().all(|column| table.has(column)) && !samples::is_samples(table)
}

pub fn open(path: &Path) -> Result<Table> {
    let table = Table::open(path)?;
    let remedy = "give a table that `convert` or `extract` wrote";
    if samples::is_samples(&table) {
        return Err(Error::invalid(path.display(), "this is a table of samples, not of entity sets", remedy));
    }
    table.require(&REQUIRED, "entity sets", remedy)?;
    Ok(table)
}

/// Checked rows, without their `words`, which no stage reads.
pub fn read(table: &Table) -> Stream<Vec<EntitySet>> {
    table.decoded(&["id", "doc_id", "text", "sentences", "entities"], decode)
}

fn decode(batch: &RecordBatch, path: &Path, first: u64) -> Result<Vec<EntitySet>> {
    let column = |name, to| column(batch, name, &to).map_err(|fault| fault.at(path.display()));
    let (ids, doc_ids) = (column("id", DataType::Utf8)?, column("doc_id", DataType::Utf8)?);
    let (texts, sentences) = (column("text", DataType::Utf8)?, column("sentences", schema::spans_type())?);
    let entities = column("entities", schema::entities_type())?;
    let decode_row = |id: &str, row| -> Result<EntitySet, Fault> {
        let text = string_at(&texts, row).unwrap_or_default();
        let chars = CharText::new(text);
        let sentences = span_list_at(&sentences, row)?;
        check_sentences(sentences.as_deref().unwrap_or_default(), &chars)?;
        let mut entities = entity_list_at(&entities, row, &chars)?;
        make_set(&mut entities);
        let doc_id = string_at(&doc_ids, row).map(str::to_owned);
        Ok(EntitySet { id: id.to_owned(), doc_id, text: text.to_owned(), words: None, sentences, entities })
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

/// The ids seen so far, at 16 bytes each however long they are.
#[derive(Default)]
pub struct SeenIds(HashSet<u128>);

impl SeenIds {
    /// Whether `id` is new.
    pub fn insert(&mut self, id: &str) -> bool {
        self.0.insert(xxh3_128(id.as_bytes()))
    }

    pub fn require_new(&mut self, id: &str, path: &Path) -> Result<()> {
        if self.insert(id) {
            return Ok(());
        }
        Err(Error::invalid(row_place(path, id), "this id is repeated", "give each row its own id"))
    }
}
