//! Documents → the sentences that are most worth labelling next, with the model's mentions to correct.

mod ranking;

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64;

use self::ranking::{Candidate, Pool};
use super::annotate::annotate;
use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::base::progress::Tally;
use crate::base::values;
use crate::formats::corpus::{self, UniqueIds};
use crate::formats::documents;
use crate::formats::export::{Format, TextWriter, Writer};
use crate::inference::model_files::ModelFiles;
use crate::inference::options::ModelOptions;
use crate::io::storage::blob::temporary_place;
use crate::io::storage::overwrite::may_hold_corrections;
use crate::io::storage::{Input, atomic, store};
use crate::io::syntax::options::TextOptions;
use crate::io::table::output::Output;
use crate::io::table::{entity_sets, kept, schema};
use crate::ner::mention::EntitySet;
use crate::ner::text::CharText;
use crate::stages::extract;

/// Mentions below the model's threshold show what it is unsure of.
const LOWEST_SCORE: f64 = 0.05;

#[derive(clap::Args)]
pub struct Options {
    /// Documents, as for `extract`
    #[arg(required = true)]
    pub input: Vec<Input>,
    /// A .csv file to correct in a spreadsheet, or a table for `export`
    #[arg(long, short)]
    pub output: Output,
    /// How many sentences to pick
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100, value_parser = values::count::<usize>())]
    pub count: usize,
    /// Labelled data, whose sentences are not picked again; may be repeated
    #[arg(long, value_name = "CORPUS")]
    pub exclude: Vec<Input>,
    /// Decides the picks that are random
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The format of every input, if not the one that its name or content implies
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    pub from: Option<documents::Format>,
    #[command(flatten)]
    pub model: ModelOptions,
    /// [default: the one called text, content, body or the like]
    #[arg(long, value_name = "COLUMN")]
    pub text_column: Option<String>,
    /// [default: the one called id, or else the file's name and the row's number]
    #[arg(long, value_name = "COLUMN")]
    pub id_column: Option<String>,
    #[command(flatten)]
    pub text_files: TextOptions,
}

impl Options {
    fn reading(&self) -> extract::Options {
        let extractor = extract::ExtractorOptions {
            text_columns: Vec::from_iter(self.text_column.clone()),
            id_column: self.id_column.clone(),
            keep_columns: Some(Vec::new()),
            ..Default::default()
        };
        let (input, from) = (self.input.clone(), self.from.clone());
        extract::Options { input, from, extractor, text_files: self.text_files.clone(), ..Default::default() }
    }
}

pub struct Summary {
    pub picked: u64,
    pub sentences: u64,
}

/// Tokenizing a text changes only its white space.
fn fingerprint(sentence: &str) -> u64 {
    xxh3_64(sentence.replace(char::is_whitespace, "").as_bytes())
}

fn excluded(inputs: &[Input], context: &Context) -> Result<HashSet<u64>> {
    let mut known = HashSet::new();
    for input in inputs {
        for rows in entity_sets::read(&corpus::open(input, context)?) {
            for row in rows? {
                let text = CharText::new(&row.text);
                known.insert(fingerprint(&row.text));
                known.extend(row.sentence_spans().into_iter().map(|span| fingerprint(text.slice(span))));
            }
        }
    }
    Ok(known)
}

fn write(rows: &[EntitySet], output: &Output, context: &Context) -> Result<()> {
    if let Some(path) = output.path().filter(|path| store::extension(path) == "csv") {
        return atomic::write_with(path, context, |file| {
            let kept = kept::none_for(rows.len())?;
            let mut writer = TextWriter::new(Format::Csv { all_sentences: true }, kept.schema_ref(), file, path)?;
            writer.write(rows, &kept, &mut Default::default())?;
            writer.finish()
        });
    }
    let mut writer = output.create(schema::entity_sets([]), context)?;
    writer.write(&entity_sets::encode(rows)?)?;
    writer.finish()
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    options.output.refuse_replacing(options.input.iter().chain(&options.exclude), context)?;
    if let Some(path) = options.output.path().filter(|path| store::extension(path) == "csv")
        && store::exists(path, context)?
    {
        return Err(may_hold_corrections(path, "give -o another name"));
    }
    let known = excluded(&options.exclude, context)?;
    let own_threshold = ModelFiles::locate(options.model.model_name())?.trained_spec(context)?.min_score;
    let threshold = options.model.min_score.unwrap_or(own_threshold);
    let scratch = tempfile::tempdir().at(&temporary_place())?;
    let found = scratch.path().join("found.parquet");
    let extractor = ModelOptions { min_score: Some(LOWEST_SCORE.min(threshold)), ..options.model.clone() };
    let sentences = annotate(options.reading(), extractor, &found, context)?.sentences;

    let mut pool = Pool::new(options.count, options.seed);
    for rows in entity_sets::read(&entity_sets::open(&found.into(), context)?) {
        for sentence in rows?.iter().flat_map(EntitySet::sentence_rows) {
            let fingerprint = fingerprint(&sentence.text);
            if !known.contains(&fingerprint) && sentence.text.contains(char::is_alphanumeric) {
                pool.add(Candidate::new(sentence, fingerprint));
            }
        }
    }
    let mut picked = pool.pick();
    let mut ids = UniqueIds::default();
    let mut notes = Tally::default();
    for row in &mut picked {
        ids.make_unique(&mut row.id, &mut notes)?;
        row.entities.retain(|mention| mention.score.is_none_or(|score| f64::from(score) >= threshold));
    }
    notes.tell(&*context.progress);
    if picked.len() < options.count {
        context.progress.note(&format!("only {} distinct sentences are left to pick", picked.len()));
    }
    write(&picked, &options.output, context)?;
    Ok(Summary { picked: picked.len() as u64, sentences })
}
