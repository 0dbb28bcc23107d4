//! Corpora as tables of entity sets.

mod content;
mod printed;

use std::collections::HashMap;

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;

use super::documents::is_binary_table;
use super::import::{self, ImportOptions, Reader};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::io::storage::{self, Input, InputFile};
use crate::io::table::read::{Table, is_part};
use crate::io::table::seen_ids::SeenIds;
use crate::io::table::spill::Spill;
use crate::io::table::{entity_sets, schema};
use crate::ner::mention::{EntitySet, make_set};
pub use content::{Content, content_of};

const SUFFIXES_KEPT: usize = 100_000;
const BATCH_ROWS: usize = 2048;
const BATCH_TEXT_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct UniqueIds {
    seen: SeenIds,
    last_suffixes: HashMap<String, u64>,
}

impl UniqueIds {
    pub fn make_unique(&mut self, id: &mut String, notes: &mut Tally) -> Result<()> {
        if self.seen.insert(id)? {
            return Ok(());
        }
        // Forgetting a suffix is harmless: the search for a free one then starts at ~2 again.
        if self.last_suffixes.len() >= SUFFIXES_KEPT {
            self.last_suffixes.retain(|_, suffix| *suffix > 100);
        }
        notes.count("repeated ids that were given a suffix such as ~2", &id);
        let suffix = self.last_suffixes.entry(id.clone()).or_insert(1);
        *id = loop {
            *suffix += 1;
            let candidate = format!("{id}~{suffix}");
            if self.seen.insert(&candidate)? {
                break candidate;
            }
        };
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Summary {
    pub rows: u64,
    pub mentions: u64,
    pub discontinuous: u64,
}

/// Gives `write` the rows that `keep` accepts, with unique ids and their mentions as sets.
pub fn read(
    inputs: &[Input],
    settings: &ImportOptions,
    mut keep: impl FnMut(&mut EntitySet) -> bool,
    mut write: impl FnMut(&RecordBatch) -> Result<()>,
    notes: &mut Tally,
    context: &Context,
) -> Result<Summary> {
    let mut ids = UniqueIds::default();
    let mut summary = Summary::default();
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    context.progress.begin("convert", "rows", 0, None);
    let mut sink = |mut row: EntitySet, notes: &mut Tally| {
        context.cancellation.check()?;
        context.progress.advance(1);
        if !keep(&mut row) {
            return Ok(());
        }
        context.limits.check_document(row.text.len() as u64).map_err(|fault| fault.at(&row.id))?;
        ids.make_unique(&mut row.id, notes)?;
        let repeats = make_set(&mut row.entities);
        for _ in 0..repeats {
            notes.count("repeated mentions that were kept once", &row.id);
        }
        summary.rows += 1;
        summary.mentions += row.entities.len() as u64;
        summary.discontinuous += row.entities.iter().filter(|mention| mention.is_discontinuous()).count() as u64;
        batch_bytes += row.text.len();
        batch.push(row);
        if batch.len() >= BATCH_ROWS || batch_bytes >= BATCH_TEXT_BYTES {
            write(&entity_sets::encode(&std::mem::take(&mut batch))?)?;
            batch_bytes = 0;
        }
        Ok(())
    };
    let mut reader = Reader::new(settings, context, notes, &mut sink);
    inputs.iter().try_for_each(|input| reader.read(input))?;
    write(&entity_sets::encode(&batch)?)?;
    Ok(summary)
}

/// The readers' remedies name flags that only `convert` has.
fn with_flags_explained(error: Error) -> Error {
    match error {
        Error::Invalid { place, problem, remedy } if remedy.contains("--") => {
            let remedy = format!("{remedy} (that is a flag of `gner-pipe convert`, whose table you can give here)");
            Error::Invalid { place, problem, remedy }
        }
        other => other,
    }
}

fn converted(input: &Input, context: &Context) -> Result<Table> {
    let mut spill = Spill::new(&schema::entity_sets([]))?;
    let mut notes = Tally::default();
    let inputs = std::slice::from_ref(input);
    read(inputs, &ImportOptions::default(), |_| true, |batch| spill.write(batch), &mut notes, context)
        .map_err(with_flags_explained)?;
    notes.report(&*context.progress);
    spill.into_table(input.place(), context)
}

/// Other tools' tables may have our columns too, but their entities have no `spans`.
fn may_be_ours(table: &Table) -> bool {
    let Some((_, entities)) = table.schema.column_with_name("entities") else { return false };
    let (DataType::List(item) | DataType::LargeList(item)) = entities.data_type() else { return true };
    !matches!(item.data_type(), DataType::Struct(fields) if fields.find("spans").is_none())
}

/// The input's files, if none of them is a table.
fn text_files(input: &Input, context: &Context) -> Option<Vec<InputFile>> {
    let is_table =
        |file: &InputFile| is_part(file) || file.is_named() && is_binary_table(file, context).unwrap_or(true);
    storage::list(input, context).ok().filter(|files| !files.is_empty() && !files.iter().any(is_table))
}

/// One of our tables as it is, even as JSON Lines or CSV, or else a corpus as `convert` reads it without flags.
pub fn open_table(input: &Input, context: &Context) -> Result<Table> {
    let mut copy = match Table::open(input, context) {
        Ok(table) if !may_be_ours(&table) && import::recognises(&table.parts[0].file, context) => {
            converted(input, context)?
        }
        Ok(table) => return Ok(table),
        Err(error) => {
            let files = text_files(input, context).ok_or(error)?;
            printed::open(input, &files, context)?.map_or_else(|| converted(input, context), Ok)?
        }
    };
    copy.is_converted = true;
    Ok(copy)
}

/// As `open_table`, for entity sets alone.
pub fn open(input: &Input, context: &Context) -> Result<Table> {
    entity_sets::require(open_table(input, context)?)
}
