//! Which rows of a table make one document: those with one `doc_id`, or from the text columns of one input row.

use std::collections::{HashMap, HashSet};

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;

use crate::base::error::Result;
use crate::formats::documents::TEXT_COLUMN;
use crate::io::table::columns::string_at;
use crate::io::table::conform::column;
use crate::io::table::entity_sets::COLUMNS_WITH_WORDS;
use crate::io::table::kept::KeptColumns;
use crate::io::table::read::Table;
use crate::io::table::seen_ids::SeenIds;
use crate::ner::mention::EntitySet;
use crate::ner::redaction::Document;

/// The rows of a larger document are not held in memory together.
const MOST_HELD_BYTES: usize = 16 << 20;
/// What a row is reckoned to take beside its text.
const ROW_BYTES: usize = 256;

/// The input row's id, with the `/` that `extract` put between it and the name of the text column.
pub fn input_id<'a>(id: &'a str, text_column: Option<&str>) -> Option<&'a str> {
    id.strip_suffix(text_column?).filter(|rest| rest.ends_with('/'))
}

/// What the rows of one document have in common. `None` if the row stands alone.
fn key<'a>(id: &'a str, doc_id: Option<&'a str>, text_column: Option<&str>) -> Option<&'a str> {
    doc_id.filter(|doc_id| !doc_id.is_empty()).or_else(|| input_id(id, text_column))
}

/// The keys of the documents whose rows are apart, or too many to hold. Their names must be learned beforehand.
pub fn spread_keys(table: &Table) -> Result<HashSet<String>> {
    const READ: [&str; 4] = ["id", "doc_id", TEXT_COLUMN, "text"];
    let (mut spread, mut seen) = (HashSet::new(), SeenIds::default());
    let (mut last, mut bytes) = (None::<String>, 0);
    for batch in table.batches(|name| READ.contains(&name)) {
        let batch = batch?;
        // A column of the wrong type is refused when the rows are decoded.
        let columns = READ.map(|name| column(&batch, name, &DataType::Utf8).ok());
        for row in 0..batch.num_rows() {
            let [id, doc_id, text_column, text] = columns.each_ref().map(|it| string_at(it.as_ref()?, row));
            let key = key(id.unwrap_or_default(), doc_id, text_column);
            let goes_on = key == last.as_deref();
            if !goes_on {
                (last, bytes) = (key.map(str::to_owned), 0);
            }
            bytes += ROW_BYTES + text.map_or(0, str::len);
            let Some(key) = key.filter(|&key| !spread.contains(key)) else { continue };
            let is_spread = if goes_on { bytes > MOST_HELD_BYTES } else { !seen.insert(key)? };
            if is_spread {
                spread.insert(key.to_owned());
            }
        }
    }
    Ok(spread)
}

pub struct Row {
    pub set: EntitySet,
    /// Its position in the table.
    pub position: u64,
    /// The position of its document's first row.
    pub document: Document,
    pub is_spread: bool,
}

/// Consecutive rows, and their other columns.
#[derive(Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub others: Vec<RecordBatch>,
}

/// Gives rows their documents, and holds back those whose document may go on.
struct Grouper<'a> {
    spread_keys: &'a HashSet<String>,
    spread_documents: HashMap<&'a str, Document>,
    /// The last row's key and document, if that is being held.
    open: Option<(String, Document)>,
    position: u64,
    held: Rows,
}

impl Grouper<'_> {
    fn place(&mut self, set: EntitySet, text_column: Option<&str>) -> Row {
        let position = self.position;
        self.position += 1;
        let key = key(&set.id, set.doc_id.as_deref(), text_column);
        if let Some(key) = key.and_then(|key| self.spread_keys.get(key)) {
            self.open = None;
            return Row {
                set,
                position,
                document: *self.spread_documents.entry(key).or_insert(position),
                is_spread: true,
            };
        }
        if key != self.open.as_ref().map(|(open, _)| open.as_str()) {
            self.open = key.map(|key| (key.to_owned(), position));
        }
        Row {
            document: self.open.as_ref().map_or(position, |&(_, document)| document),
            set,
            position,
            is_spread: false,
        }
    }

    /// Adds a batch, and returns the rows that need not wait for later ones.
    fn push(&mut self, sets: Vec<EntitySet>, others: RecordBatch) -> Rows {
        let text_columns = column(&others, TEXT_COLUMN, &DataType::Utf8).ok();
        let first = self.position;
        for (row, set) in sets.into_iter().enumerate() {
            let row = self.place(set, text_columns.as_ref().and_then(|names| string_at(names, row)));
            self.held.rows.push(row);
        }
        let first_waiting = self.open.as_ref().map_or(self.position, |&(_, document)| document);
        let Some(ready) = first_waiting.checked_sub(first) else {
            self.held.others.push(others);
            return Rows::default();
        };
        let (ready, waiting) = (ready as usize, (self.position - first_waiting) as usize);
        self.held.others.push(others.slice(0, ready));
        let rows = self.held.rows.split_off(self.held.rows.len() - waiting);
        std::mem::replace(&mut self.held, Rows { rows, others: vec![others.slice(ready, waiting)] })
    }
}

/// The table's rows, in groups that cut no document but those of `spread_keys`.
pub fn read<'a>(
    table: &Table,
    kept: &KeptColumns,
    spread_keys: &'a HashSet<String>,
) -> impl Iterator<Item = Result<Rows>> + Send + use<'a> {
    let mut batches = kept.read(table, &COLUMNS_WITH_WORDS).fuse();
    let spread_documents = HashMap::new();
    let mut grouper = Some(Grouper { spread_keys, spread_documents, open: None, position: 0, held: Rows::default() });
    let groups = std::iter::from_fn(move || match (batches.next(), &mut grouper) {
        (Some(batch), Some(grouper)) => Some(batch.map(|(sets, others)| grouper.push(sets, others))),
        _ => grouper.take().map(|grouper| Ok(grouper.held)),
    });
    groups.filter(|group| !group.as_ref().is_ok_and(|group| group.rows.is_empty()))
}
