//! Corpus → entity sets.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::base::progress::Tally;
use crate::formats::import::{Reader, Settings};
use crate::io::storage::Input;
use crate::io::syntax;
use crate::io::table::output::Output;
use crate::io::table::seen_ids::SeenIds;
use crate::io::table::{entity_sets, schema};
use crate::ner::mention::{EntitySet, make_set};

const SUFFIXES_KEPT: usize = 100_000;
const BATCH_ROWS: usize = 2048;
const BATCH_TEXT_BYTES: usize = 4 << 20;

pub struct Options {
    pub inputs: Vec<Input>,
    pub output: Output,
    pub settings: Settings,
    /// Empty keeps all.
    pub keep_labels: Vec<String>,
    pub ids: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Summary {
    pub rows: u64,
    pub mentions: u64,
    pub discontinuous: u64,
}

/// Applies `--ids` and `--keep-labels`, and tracks which of their values matched nothing.
struct Selection<'a> {
    options: &'a Options,
    /// Each wanted id, and whether a row had it.
    ids: Option<BTreeMap<String, bool>>,
    labels_seen: BTreeSet<String>,
}

impl<'a> Selection<'a> {
    fn new(options: &'a Options, notes: &mut Tally, context: &Context) -> Result<Self> {
        let listed = options.ids.as_ref().map(|path| syntax::text::read(path, None, notes, context)).transpose()?;
        let ids = listed.map(|text| {
            text.split(['\n', '\r'])
                .map(str::trim)
                .filter(|id| !id.is_empty())
                .map(|id| (id.to_owned(), false))
                .collect()
        });
        Ok(Self { options, ids, labels_seen: BTreeSet::new() })
    }

    fn keep(&mut self, row: &mut EntitySet) -> bool {
        if let Some(ids) = &mut self.ids {
            let keys = [Some(&row.id), row.doc_id.as_ref()].into_iter().flatten();
            let mut is_listed = false;
            for key in keys {
                if let Some(found) = ids.get_mut(key) {
                    *found = true;
                    is_listed = true;
                }
            }
            if !is_listed {
                return false;
            }
        }
        if !self.options.keep_labels.is_empty() {
            self.labels_seen.extend(row.entities.iter().map(|mention| mention.label.clone()));
            row.entities.retain(|mention| self.options.keep_labels.contains(&mention.label));
        }
        true
    }

    fn check(&self, notes: &mut Tally) -> Result<()> {
        if let (Some(ids), Some(path)) = (&self.ids, &self.options.ids) {
            if !ids.values().any(|&found| found) {
                let problem = format!(
                    "no row has any of these ids, such as {}",
                    quoted(ids.keys().next().map_or("", String::as_str))
                );
                return Err(Error::invalid(
                    path.display(),
                    problem,
                    "list an id or doc_id on each line; for brat, the file's stem",
                ));
            }
            ids.iter().filter(|&(_, found)| !found).for_each(|(id, _)| notes.count("listed ids that no row has", id));
        }
        let wanted = &self.options.keep_labels;
        let absent: Vec<&String> = wanted.iter().filter(|&label| !self.labels_seen.contains(label)).collect();
        if absent.len() == wanted.len() && !self.labels_seen.is_empty() {
            let remedy = format!("choose from {}", Vec::from_iter(self.labels_seen.iter().cloned()).join(", "));
            return Err(Error::invalid(
                "--keep-labels",
                format!("no mention is labelled {}", wanted.join(" or ")),
                remedy,
            ));
        }
        absent.into_iter().for_each(|label| notes.count("labels to keep that no mention has", label));
        Ok(())
    }
}

#[derive(Default)]
struct UniqueIds {
    seen: SeenIds,
    last_suffixes: HashMap<String, u64>,
}

impl UniqueIds {
    fn make_unique(&mut self, id: &mut String, notes: &mut Tally) -> Result<()> {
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

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    options.output.refuse_replacing(&options.inputs, context)?;
    let mut notes = Tally::default();
    let mut selection = Selection::new(options, &mut notes, context)?;
    let mut writer = options.output.create(schema::entity_sets([]), context)?;
    let mut ids = UniqueIds::default();
    let mut summary = Summary::default();
    let mut batch = Vec::new();
    let mut batch_bytes = 0;
    context.progress.begin("convert", "rows", 0, None);
    let mut sink = |mut row: EntitySet, notes: &mut Tally| {
        context.cancellation.check()?;
        context.progress.advance(1);
        if !selection.keep(&mut row) {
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
            writer.write(&entity_sets::encode(&std::mem::take(&mut batch))?)?;
            batch_bytes = 0;
        }
        Ok(())
    };
    let mut reader = Reader { settings: &options.settings, context, notes: &mut notes, sink: &mut sink };
    options.inputs.iter().try_for_each(|input| reader.read(input))?;
    selection.check(&mut notes)?;
    writer.write(&entity_sets::encode(&batch)?)?;
    writer.finish()?;
    notes.report(&*context.progress);
    Ok(summary)
}
