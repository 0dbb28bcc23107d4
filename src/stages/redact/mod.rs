//! Entity sets → the same texts with their mentions replaced.

mod columns;
mod documents;
mod targets;

use arrow::array::RecordBatch;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::parallel::map_in_order;
use crate::formats::corpus;
use crate::io::storage::Input;
use crate::io::table::output::Output;
use crate::ner::mention::EntitySet;
use crate::ner::redaction::{Policy, Redactor, Replacement, Visit};
use columns::Columns;
use documents::{Row, Rows};
use targets::Targets;

#[derive(clap::Args)]
pub struct Options {
    /// Entity sets that `extract` wrote, or a corpus
    #[arg(value_name = "TABLE")]
    pub input: Input,
    /// A .parquet, .arrow, .csv or .jsonl file, a folder for Parquet parts, or - for Arrow
    #[arg(long, short, value_name = "OUT")]
    pub output: Output,
    /// Replace these labels alone [default: all of the table's, and EMAIL, URL, PHONE, IP, IBAN and CARD]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub labels: Option<Vec<String>>,
    /// Search the texts for nothing but the table's mentions, their repeats and their variants
    #[arg(long)]
    pub only_found: bool,
    /// What takes a mention's place
    #[arg(long = "with", value_name = "WITH", default_value = "label")]
    pub replacement: Replacement,
    /// Pass these other columns through, unredacted [default: none]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub keep_columns: Vec<String>,
}

#[derive(Default)]
pub struct Summary {
    pub rows: u64,
    pub replaced: u64,
    withheld: u64,
}

/// A row with an error may have mentions that were not found, so it loses its text. A file is often named after the
/// person in it, so it loses its name too.
fn withheld(Row { set, position, .. }: Row) -> EntitySet {
    let is_extension = |it: &str| it.starts_with(char::is_alphabetic) && it.chars().all(char::is_alphanumeric);
    let is_file = set.id.rsplit_once('.').is_some_and(|(_, ending)| is_extension(ending));
    let id = if is_file { format!("[FILE]#{}", position + 1) } else { set.id };
    EntitySet { id, doc_id: set.doc_id, ..EntitySet::default() }
}

struct Stage<'a> {
    targets: &'a Targets,
    columns: &'a Columns,
    policy: Policy<'a>,
    /// For the documents whose rows do not come together.
    spread: Redactor<'a>,
}

impl Stage<'_> {
    /// The row's number keeps ids apart that differed only in what is hidden.
    fn hide_in_ids(&self, row: &mut Row, redactor: &Redactor) {
        let ids = [(&mut row.set.id, row.position)].into_iter().chain(row.set.doc_id.as_mut().zip(Some(row.document)));
        for (id, position) in ids {
            if let Some(hidden) = redactor.hide_in_id(row.document, id, &self.targets.find_in_id(id)) {
                *id = format!("{hidden}#{}", position + 1);
            }
        }
    }

    fn redact(&self, Rows { mut rows, others }: Rows) -> Result<(RecordBatch, Summary)> {
        let others = self.columns.cleaned(&others, rows.iter().map(|row| &row.set))?;
        rows.iter_mut().for_each(|row| self.targets.add_found(&mut row.set));
        let whole = Redactor::learn(self.policy, |visit| {
            rows.iter().filter(|row| !row.is_spread).for_each(|row| visit(row.document, &row.set));
            Ok(())
        })?;
        let redact = |(mut row, has_error): (Row, bool)| {
            let redactor = if row.is_spread { &self.spread } else { &whole };
            self.hide_in_ids(&mut row, redactor);
            if has_error { withheld(row) } else { redactor.redact(row.document, row.set) }
        };
        let sets: Vec<EntitySet> = rows.into_iter().zip(others.has_error.values()).map(redact).collect();
        drop(whole);
        let replaced =
            sets.iter().flat_map(|set| &set.entities).filter(|it| self.targets.filter.keeps(&it.label)).count();
        let withheld = others.has_error.true_count() as u64;
        let summary = Summary { rows: sets.len() as u64, replaced: replaced as u64, withheld };
        Ok((self.columns.encode(&sets, others)?, summary))
    }
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    let table = corpus::open(&options.input, context)?;
    options.output.refuse_replacing([&options.input], context)?;
    let targets = Targets::new(&table, options)?;
    let columns = Columns::new(&table, &options.keep_columns, context)?;
    let mut writer = options.output.create(columns.schema.clone(), context)?;
    if options.labels.is_none() && !targets.labels.is_empty() {
        context.progress.note(&format!("replacing {}", Vec::from_iter(targets.labels.iter().cloned()).join(", ")));
    }
    context.progress.begin("redact", "rows", 0, Some(table.rows));

    let policy = Policy { is_chosen: &|label| targets.filter.keeps(label), replacement: options.replacement };
    let spread_keys = documents::spread_keys(&table)?;
    let read = || documents::read(&table, &columns.others, &spread_keys);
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
    let stage = Stage { targets: &targets, columns: &columns, policy, spread: Redactor::learn(policy, read_spread)? };

    let mut total = Summary::default();
    let write = |(batch, summary): (RecordBatch, Summary)| {
        total.rows += summary.rows;
        total.replaced += summary.replaced;
        total.withheld += summary.withheld;
        context.progress.advance(summary.rows);
        writer.write(&batch)
    };
    map_in_order(read(), |rows| stage.redact(rows), write)?;
    writer.finish()?;
    if total.withheld > 0 {
        context.progress.warn(&format!("{} row(s) had an error in `extract`, and lost their text", total.withheld));
    }
    Ok(total)
}
