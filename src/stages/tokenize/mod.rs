//! Samples, or plain entity sets, → shards.

mod unknown;

use std::path::PathBuf;

use arrow::array::RecordBatch;

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::parallel::map_in_order;
use crate::base::progress::Tally;
use crate::formats::corpus;
use crate::inference::model_files::DEFAULT_BASE;
use crate::inference::model_files::ModelFiles;
use crate::io::storage::Input;
use crate::io::storage::overwrite::refuse_replacing_input;
use crate::io::table::labelled::require_labelled;
use crate::io::table::read::Table;
use crate::io::table::write::{TableWriter, is_single_file};
use crate::io::table::{entity_sets, samples, schema, shards};
use crate::method::codec::Codec;
use crate::method::sample::{Kind, Sample, originals};
use crate::method::sequence::target::{TOO_LONG, TargetStyle, encode_all};
use crate::method::spec::{DEFAULT_SOURCE_PIECES, Spec, Storage, Structure, window_length};
use unknown::pieces_to_add;

/// Of the mentions. No model can find one that is longer than its window, but a corpus may well have a few.
const MOST_TOO_LONG_SHARE: f64 = 0.02;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum IntraForm {
    /// The mention's words alone, as the paper prints them
    Bare,
    /// The words and label between the mention's markers
    Marked,
}

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Samples, entity sets or a corpus
    pub input: Input,
    /// The folder for the shards
    #[arg(long, short, value_name = "DIR")]
    pub output: PathBuf,
    /// A folder, a Hugging Face name or `starter`; one of our models also gives its markers and word rule
    #[arg(long, default_value = DEFAULT_BASE)]
    pub tokenizer: String,
    /// How an intra sample's target is written
    #[arg(long, default_value = "bare")]
    pub intra_form: IntraForm,
    /// Put <extra_id_50> in front of inter samples
    #[arg(long)]
    pub mark_inter: bool,
    /// Show the model repeated words as we_1, we_2, as the paper does
    #[arg(long)]
    pub number_repeats: bool,
    /// Write no targets for the sequence decoder, which lifts the limit of 95 labels; only T5 has any
    #[arg(long)]
    pub positions_only: bool,
    /// Longer sentences are read in overlapping windows
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SOURCE_PIECES, value_parser = window_length())]
    pub max_source_pieces: usize,
}

pub struct Summary {
    pub examples: u64,
    pub labels: usize,
    pub spec: Spec,
}

/// One batch of the input as shards, with what it showed.
struct Tokenized {
    shards: RecordBatch,
    rows_read: usize,
    structure: Structure,
    has_punctuation_mention: bool,
    longest_target: usize,
    mentions: usize,
    too_long: usize,
    notes: Tally,
}

fn columns(table: &Table) -> &'static [&'static str] {
    if samples::is_samples(table) { &samples::COLUMNS } else { &entity_sets::COLUMNS }
}

/// `first` is the position of the batch's first row.
fn samples_of(batch: &RecordBatch, first: u64, table: &Table) -> Result<Vec<Sample>> {
    if samples::is_samples(table) {
        return samples::decode(batch, &table.path, first);
    }
    Ok(entity_sets::decode(batch, &table.path, first)?.iter().flat_map(originals).map(|it| it.sample).collect())
}

fn tokenize(batch: &RecordBatch, first: u64, table: &Table, codec: &Codec, style: TargetStyle) -> Result<Tokenized> {
    let mut notes = Tally::default();
    let samples = samples_of(batch, first, table)?;
    let mut rows = Vec::with_capacity(samples.len());
    let mut structure = Structure::Flat;
    let mut has_punctuation_mention = false;
    let (mut mentions, mut too_long) = (0, 0);
    for (sample, encoded) in samples.iter().zip(encode_all(codec, &samples, style)) {
        encoded.losses.iter().for_each(|reason| notes.count(reason, &sample.id));
        if sample.kind == Kind::Original {
            mentions += sample.entities.len();
            too_long += encoded.losses.iter().filter(|&&reason| reason == TOO_LONG).count();
        }
        structure = structure.max(encoded.structure);
        has_punctuation_mention |= encoded.has_punctuation_mention;
        rows.extend(encoded.examples.into_iter().map(|example| shards::Row::new(sample, example)));
    }
    Ok(Tokenized {
        shards: shards::encode(&rows)?,
        rows_read: batch.num_rows(),
        structure,
        has_punctuation_mention,
        longest_target: rows.iter().map(|row| row.example.labels.len()).max().unwrap_or(0),
        mentions,
        too_long,
        notes,
    })
}

fn make_codec(options: &Options, table: &Table, context: &Context) -> Result<Codec> {
    let files = ModelFiles::locate_tokenizer(&options.tokenizer)?;
    let mut vocabulary = files.vocabulary(context)?;
    let mut spec = match files.spec(context)? {
        Some(spec) if options.number_repeats && !spec.words.number_repeats => {
            let problem = format!("{} was trained without numbered words", options.tokenizer);
            return Err(Error::invalid("--number-repeats", problem, "leave the flag out, or start from a plain T5"));
        }
        Some(spec) => Spec { storage: Storage::Float, min_score: 0.0, ..spec },
        None => Spec::for_vocabulary(&vocabulary),
    };
    if options.number_repeats && !spec.is_t5() {
        return Err(Error::invalid("--number-repeats", "only T5 reads numbered words", "leave the flag out"));
    }
    // Shards serve both decoders, so the choice is left to `train`.
    spec.set_parallel(None);
    spec.words.number_repeats |= options.number_repeats;
    spec.limits.max_source_pieces = options.max_source_pieces;

    context.progress.begin("find labels", "rows", 0, None);
    let labels = entity_sets::labels(table)?;
    spec.added_pieces = pieces_to_add(table, &labels, &vocabulary, &options.tokenizer)?;
    if !spec.added_pieces.is_empty() {
        let count = spec.added_pieces.len();
        context.progress.note(&format!("pieces added for characters that the tokenizer lacks: {count}"));
        vocabulary = files.vocabulary_with(&spec.added_pieces, context)?.0;
        spec.vocabulary = vocabulary.fingerprint();
    }
    let positions_only = options.positions_only || !spec.is_t5();
    if positions_only {
        spec.labels.clear();
    } else {
        spec.add_labels(labels.clone()).map_err(|fault| fault.at(table.path.display()))?;
    }
    let mut codec = Codec::new(spec, vocabulary).map_err(|fault| fault.at(&options.tokenizer))?;
    if positions_only {
        codec.labels = labels.into_iter().collect();
    }
    if codec.labels.is_empty() {
        return Err(Error::invalid(table.path.display(), "no row has a mention", "give annotated data to learn from"));
    }
    Ok(codec)
}

pub fn run(options: &Options, context: &Context) -> Result<Summary> {
    refuse_replacing_input(&options.output, [&options.input], context)?;
    if is_single_file(&options.output) {
        return Err(Error::invalid(
            options.output.display(),
            "shards are a folder, not one file",
            "give -o the name of a folder",
        ));
    }
    let table = require_labelled(corpus::open_table(&options.input, context)?)?;
    table.require(
        &["id", "text", "entities"],
        "samples or entity sets",
        "give a table that `augment` or `convert` wrote",
    )?;
    let codec = make_codec(options, &table, context)?;
    let mut writer = TableWriter::create(&options.output, schema::shards(), context)?;
    let mut notes = Tally::default();
    let mut summary = Summary { examples: 0, labels: codec.labels.len(), spec: codec.spec.clone() };
    let mut longest_target = 0;
    let (mut mentions, mut too_long) = (0, 0);
    let mut has_punctuation_mention = false;
    context.progress.begin("tokenize", "rows", 0, Some(table.rows));
    let style = TargetStyle {
        marked_intra: options.intra_form == IntraForm::Marked,
        marked_inter: options.mark_inter,
        positions_only: codec.spec.labels.is_empty(),
    };
    let map = |(batch, first)| tokenize(&batch, first, &table, &codec, style);
    map_in_order(table.numbered_batches(columns(&table)), map, |tokenized| {
        notes.add(tokenized.notes);
        summary.spec.structure = summary.spec.structure.max(tokenized.structure);
        has_punctuation_mention |= tokenized.has_punctuation_mention;
        summary.examples += tokenized.shards.num_rows() as u64;
        longest_target = tokenized.longest_target.max(longest_target);
        mentions += tokenized.mentions;
        too_long += tokenized.too_long;
        context.progress.advance(tokenized.rows_read as u64);
        writer.write(&tokenized.shards)
    })?;

    if too_long as f64 > MOST_TOO_LONG_SHARE * mentions as f64 {
        let window = options.max_source_pieces;
        let problem = format!("{too_long} of its {mentions} mentions fit in no window of {window} pieces");
        return Err(Error::invalid(table.path.display(), problem, "raise --max-source-pieces"));
    }
    summary.spec.punctuation_mentions = Some(has_punctuation_mention);
    // Room for every piece of a window to be a mention of its own, and for any target seen here.
    let limits = &mut summary.spec.limits;
    limits.max_target_pieces = limits.max_target_pieces.max(4 * limits.max_source_pieces).max(longest_target);
    writer.attach(shards::SPEC_FILE, &format!("{:#}\n", serde_json::json!(summary.spec)))?;
    writer.finish()?;
    notes.report(&*context.progress);
    Ok(summary)
}
