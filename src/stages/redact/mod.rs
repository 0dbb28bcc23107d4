//! Entity sets → the same texts with their mentions replaced.

mod columns;
mod documents;
mod targets;

use std::collections::{BTreeMap, BTreeSet};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::parallel::map_in_order;
use crate::io::table::entity_sets::{COLUMNS_WITH_WORDS, known_labels};
use crate::io::table::read::Table;
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::redaction::{Document, Key, Policy, Redactor, Replacement, Visit};
use columns::Columns;
use documents::{Row, Rows};
pub use targets::Targets;

#[derive(Clone, Default)]
pub struct Settings {
    /// With `None`, all of the table's, and the kinds of personal data.
    pub labels: Option<Vec<String>>,
    pub only_found: bool,
    /// Whether the built-in models can still be asked for a label that the table lacks.
    pub has_models: bool,
    pub replacement: Replacement,
    pub key: Option<Key>,
    pub keep_columns: Vec<String>,
}

impl Settings {
    fn policy<'a>(&'a self, is_chosen: &'a (dyn Fn(&str) -> bool + Sync)) -> Policy<'a> {
        Policy { is_chosen, replacement: self.replacement, key: self.key.as_ref() }
    }
}

/// Gives the names in each of some ids.
pub type NamesInIds<'a> = &'a (dyn Fn(&[&str]) -> Result<Vec<Vec<Mention>>> + Sync);

#[derive(Default)]
pub struct Summary {
    pub rows: u64,
    pub replaced: u64,
    /// Empty where it is not known, as for one share of a job.
    pub by_label: BTreeMap<String, u64>,
    pub withheld: u64,
}

impl Summary {
    fn add(&mut self, other: Summary) {
        self.rows += other.rows;
        self.replaced += other.replaced;
        self.withheld += other.withheld;
        other.by_label.into_iter().for_each(|(label, count)| *self.by_label.entry(label).or_default() += count);
    }

    pub fn reported(self, context: &Context) -> Self {
        if self.withheld > 0 {
            context.progress.warn(&format!("{} row(s) had an error in `extract`, and lost their text", self.withheld));
        }
        self
    }
}

/// Whether it ends as a file's name does.
fn is_file(id: &str) -> bool {
    let is_extension = |it: &str| it.starts_with(char::is_alphabetic) && it.chars().all(char::is_alphanumeric);
    id.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending))
}

struct Stage<'a> {
    targets: &'a Targets,
    columns: &'a Columns,
    policy: Policy<'a>,
    /// For the documents whose rows do not come together.
    spread: Redactor<'a>,
    names_in_ids: Option<NamesInIds<'a>>,
}

impl Stage<'_> {
    /// The row's number keeps ids apart that differed only in what is hidden.
    fn hide_in_ids(&self, row: &mut Row, names: &[Vec<Mention>], redactor: &Redactor) {
        let ids = [(&mut row.set.id, row.position)].into_iter().chain(row.set.doc_id.as_mut().zip(Some(row.document)));
        for ((id, position), names) in ids.zip(names) {
            // A row's number may also be a year in its text.
            let is_numbered =
                |(name, row): &(&str, &str)| (is_file(name) || *name == "stdin") && row.parse::<u64>().is_ok();
            let name = id.rsplit_once('#').filter(is_numbered).map_or(&**id, |(name, _)| name);
            let mentions = [self.targets.find_in_id(name), names.clone()].concat();
            if let Some(hidden) = redactor.hide_in_id(row.document, name, &mentions) {
                *id = format!("{hidden}{}#{}", &id[name.len()..], position + 1);
            }
        }
    }

    /// Two lists for each row: of its `id`, and of its `doc_id`.
    fn names_in_ids(&self, rows: &[Row]) -> Result<Vec<Vec<Mention>>> {
        let ids =
            Vec::from_iter(rows.iter().flat_map(|Row { set, .. }| [&*set.id, set.doc_id.as_deref().unwrap_or("")]));
        self.names_in_ids.map_or_else(|| Ok(vec![Vec::new(); ids.len()]), |find| find(&ids))
    }

    fn redact(&self, Rows { mut rows, others }: Rows) -> Result<(RecordBatch, Summary)> {
        let others = self.columns.cleaned(&others, rows.iter().map(|row| &row.set))?;
        rows.iter_mut().for_each(|row| self.targets.add_found(&mut row.set));
        let whole = Redactor::learn(self.policy, |visit| {
            rows.iter().filter(|row| !row.is_spread).for_each(|row| visit(row.document, &row.set));
            Ok(())
        })?;
        let names = self.names_in_ids(&rows)?;
        let redact = |((mut row, has_error), names): ((Row, bool), &[Vec<Mention>])| {
            let redactor = if row.is_spread { &self.spread } else { &whole };
            let is_file = is_file(&row.set.id);
            self.hide_in_ids(&mut row, names, redactor);
            if !has_error {
                return redactor.redact(row.document, row.set);
            }
            // It may have mentions that were not found, so it loses its text. A file is often named after the person
            // in it, so it loses its name too.
            let id = if is_file { format!("[FILE]#{}", row.position + 1) } else { row.set.id };
            EntitySet { id, doc_id: row.set.doc_id, ..EntitySet::default() }
        };
        let sets: Vec<EntitySet> =
            rows.into_iter().zip(others.has_error.values()).zip(names.chunks(2)).map(redact).collect();
        drop(whole);
        let mut by_label = BTreeMap::new();
        for mention in sets.iter().flat_map(|set| &set.entities).filter(|it| self.targets.filter.keeps(&it.label)) {
            *by_label.entry(mention.label.clone()).or_default() += 1;
        }
        let withheld = others.has_error.true_count() as u64;
        let summary = Summary { rows: sets.len() as u64, replaced: by_label.values().sum(), by_label, withheld };
        Ok((self.columns.encode(&sets, others)?, summary))
    }
}

/// Redacts a table in memory, whose rows start at `position` among all. `documents` has for each row the position of
/// its document's first.
pub fn whole_documents(
    table: &Table,
    settings: &Settings,
    position: u64,
    documents: &[Document],
    names_in_ids: NamesInIds,
    context: &Context,
) -> Result<RecordBatch> {
    let targets = Targets::new(known_labels(table)?, settings)?;
    let columns = Columns::new(table, &settings.keep_columns, context)?;
    let is_chosen = |label: &str| targets.filter.keeps(label);
    let policy = settings.policy(&is_chosen);
    let read: Result<(Vec<_>, _)> = columns.others.read(table, &COLUMNS_WITH_WORDS).collect();
    let (sets, others) = read?;
    let row = |((set, position), &document)| Row { set, position, document, is_spread: false };
    let rows = sets.into_iter().flatten().zip(position..).zip(documents).map(row).collect();
    let (spread, names_in_ids) = (Redactor::learn(policy, |_| Ok(()))?, Some(names_in_ids));
    Ok(Stage { targets: &targets, columns: &columns, policy, spread, names_in_ids }.redact(Rows { rows, others })?.0)
}

/// Each text is a document, with the mentions that were found when `labels` were looked for.
pub fn texts(mut rows: Vec<EntitySet>, labels: BTreeSet<String>) -> Result<Vec<String>> {
    let settings = Settings::default();
    let targets = Targets::new(labels, &settings)?;
    rows.iter_mut().for_each(|row| targets.add_found(row));
    let is_chosen = |label: &str| targets.filter.keeps(label);
    let redactor = Redactor::learn(settings.policy(&is_chosen), |visit| {
        (0..).zip(&rows).for_each(|(document, row)| visit(document, row));
        Ok(())
    })?;
    Ok((0..).zip(rows).map(|(document, row)| redactor.redact(document, row).text).collect())
}

pub fn output_schema(table: &Table, settings: &Settings, context: &Context) -> Result<SchemaRef> {
    Ok(Columns::new(table, &settings.keep_columns, context)?.schema)
}

pub fn run(
    table: &Table,
    settings: &Settings,
    write: &mut dyn FnMut(&RecordBatch) -> Result<()>,
    names_in_ids: Option<NamesInIds>,
    context: &Context,
) -> Result<Summary> {
    let targets = Targets::new(known_labels(table)?, settings)?;
    let columns = Columns::new(table, &settings.keep_columns, &context.without_progress())?;
    context.progress.begin("redact", "rows", 0, Some(table.rows));

    let is_chosen = |label: &str| targets.filter.keeps(label);
    let policy = settings.policy(&is_chosen);
    let spread_keys = documents::spread_keys(table)?;
    let read = || documents::read(table, &columns.others, &spread_keys);
    let spread_rows = |Rows { mut rows, .. }| {
        rows.retain(|row| row.is_spread);
        rows.iter_mut().for_each(|row| targets.add_found(&mut row.set));
        Ok(rows)
    };
    let read_spread = |visit: Visit| match spread_keys.is_empty() {
        true => Ok(()),
        false => map_in_order(read(), spread_rows, |rows| {
            rows.iter().for_each(|row| visit(row.document, &row.set));
            Ok(())
        }),
    };
    let spread = Redactor::learn(policy, read_spread)?;
    let stage = Stage { targets: &targets, columns: &columns, policy, spread, names_in_ids };

    let mut total = Summary::default();
    let write = |(batch, summary): (RecordBatch, Summary)| {
        context.progress.advance(summary.rows);
        total.add(summary);
        write(&batch)
    };
    map_in_order(read(), |rows| stage.redact(rows), write)?;
    Ok(total)
}
