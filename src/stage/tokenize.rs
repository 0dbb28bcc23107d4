//! Samples, or plain entity sets, → shards.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::files::atomic::refuse_replacing_input;
use crate::model::ModelFiles;
use crate::progress::{Progress, Tally};
use crate::sample::{Sample, originals};
use crate::source::Codec;
use crate::spec::{Spec, Storage};
use crate::table::read::Table;
use crate::table::write::{TableWriter, is_single_file};
use crate::table::{entity_sets, samples, schema, shards};
use crate::target::{Encoded, TargetStyle, encode};

pub struct Options {
    pub input: PathBuf,
    pub output: PathBuf,
    pub tokenizer: String,
    pub style: TargetStyle,
    pub number_repeats: bool,
    pub max_source_pieces: usize,
    pub offline: bool,
}

pub struct Summary {
    pub examples: u64,
    pub spec: Spec,
}

/// Calls `visit` with each batch of samples.
fn scan(
    table: &Table,
    notes: &mut Tally,
    progress: &dyn Progress,
    mut visit: impl FnMut(&[Sample], &mut Tally) -> Result<()>,
) -> Result<()> {
    if samples::is_samples(table) {
        for batch in samples::read(table) {
            let batch = batch?;
            visit(&batch, notes)?;
            progress.advance(batch.len() as u64);
        }
        return Ok(());
    }
    for rows in entity_sets::read(table) {
        let rows = rows?;
        let batch: Vec<Sample> = rows.iter().flat_map(|row| originals(row, notes)).collect();
        visit(&batch, notes)?;
        progress.advance(rows.len() as u64);
    }
    Ok(())
}

fn make_codec(options: &Options, table: &Table, progress: &dyn Progress) -> Result<Codec> {
    let files = ModelFiles::locate_tokenizer(&options.tokenizer, options.offline)?;
    let vocabulary = files.vocabulary(progress)?;
    let mut spec = match files.spec(progress)? {
        Some(spec) if options.number_repeats && !spec.words.number_repeats => {
            let problem = format!("{} was trained without numbered words", options.tokenizer);
            return Err(Error::invalid("--number-repeats", problem, "leave the flag out, or start from a plain T5"));
        }
        Some(spec) => Spec { storage: Storage::Float, min_score: 0.0, ..spec },
        None => Spec::new(vocabulary.fingerprint()),
    };
    spec.words.number_repeats |= options.number_repeats;
    spec.limits.max_source_pieces = options.max_source_pieces;

    let mut labels = BTreeSet::new();
    progress.begin("find labels", "rows", 0, Some(table.rows));
    scan(table, &mut Tally::default(), progress, |batch, _| {
        let used: BTreeSet<&String> =
            batch.iter().flat_map(|sample| &sample.entities).map(|mention| &mention.label).collect();
        labels.extend(used.into_iter().cloned());
        Ok(())
    })?;
    spec.add_labels(labels).map_err(|fault| fault.at(table.path.display()))?;
    if spec.labels.is_empty() {
        return Err(Error::invalid(table.path.display(), "no row has a mention", "give annotated data to learn from"));
    }
    Codec::new(spec, vocabulary).map_err(|fault| fault.at(&options.tokenizer))
}

pub fn run(options: &Options, progress: &dyn Progress) -> Result<Summary> {
    refuse_replacing_input(&options.output, &[&options.input])?;
    if is_single_file(&options.output) {
        return Err(Error::invalid(
            options.output.display(),
            "shards are a folder, not one file",
            "give -o a name without .parquet",
        ));
    }
    let table = Table::open(&options.input)?;
    table.require(
        &["id", "text", "entities"],
        "samples or entity sets",
        "give a table that `augment` or `convert` wrote",
    )?;
    let codec = make_codec(options, &table, progress)?;
    let mut writer = TableWriter::create(&options.output, schema::shards())?;
    let (mut notes, mut summary) = (Tally::default(), Summary { examples: 0, spec: codec.spec.clone() });
    let mut longest_target = 0;
    progress.begin("tokenize", "rows", 0, Some(table.rows));
    scan(&table, &mut notes, progress, |batch, notes| {
        let encoded: Vec<Encoded> = batch.par_iter().map(|sample| encode(&codec, sample, options.style)).collect();
        let mut rows = Vec::with_capacity(batch.len());
        for (sample, encoded) in batch.iter().zip(&encoded) {
            encoded.losses.iter().for_each(|reason| notes.count(reason, &sample.id));
            summary.spec.structure = summary.spec.structure.max(encoded.structure);
            rows.extend(encoded.examples.iter().map(|example| (sample, example)));
        }
        longest_target = rows.iter().map(|(_, example)| example.labels.len()).fold(longest_target, usize::max);
        summary.examples += rows.len() as u64;
        writer.write(&shards::encode(&rows)?)
    })?;

    // Room for every piece of a window to be a mention of its own, and for any target seen here.
    let limits = &mut summary.spec.limits;
    limits.max_target_pieces = limits.max_target_pieces.max(4 * limits.max_source_pieces).max(longest_target);
    writer.attach(shards::SPEC_FILE, &format!("{:#}\n", serde_json::json!(summary.spec)))?;
    writer.finish()?;
    notes.report(progress);
    Ok(summary)
}
