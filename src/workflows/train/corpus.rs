//! Corpus → model: holds out dev data, augments, tokenizes, trains, and scores.

use std::collections::BTreeSet;

use super::card::Card;
use super::data::Data;
use super::options::{Defaults, Options};
use super::rehearsal::Rehearsal;
use super::scratch::Scratch;
use super::{Summary, default_base, scoring};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::inference::model_files::{CARD, LABEL_SCORES};
use crate::io::table::output::Output;
use crate::method::sample::Kind;
use crate::method::spec::{DEFAULT_SOURCE_PIECES, Decoder, Structure};
use crate::stages::fit::{Base, LabelMode};
use crate::stages::{augment, fit, tokenize};

/// Augments a table of entity sets, and tokenizes it as `tokenizing` says.
fn make_shards(
    tokenizing: &tokenize::Options,
    kinds: &[Kind],
    seed: i64,
    context: &Context,
) -> Result<tokenize::Summary> {
    let samples = tokenizing.output.with_file_name("samples.parquet");
    let output = Some(Output::Path(samples.clone()));
    let augmenting =
        augment::Options { input: tokenizing.input.clone(), output, kinds: kinds.into(), seed, sql: vec![] };
    augment::run(&augmenting, context)?;
    tokenize::run(&tokenize::Options { input: samples.into(), ..tokenizing.clone() }, context)
}

pub fn train_on(options: &Options, scratch: &Scratch, context: &Context) -> Result<Summary> {
    let inputs = Vec::from_iter(options.input.iter().chain(&options.dev).cloned());
    fit::check_output(&options.output, &inputs, context)?;
    let data = Data::new(options, scratch, context)?;
    let base = match &options.base {
        Some(name) => Base::open(name, context)?,
        None => default_base::open(options, &data, context)?,
    };
    let (decoder, label_mode) = fit::resolve(&options.design, &base)?;
    let dev_size = data.dev.as_ref().map(|dev| dev.size.clone()).unwrap_or_default();
    let (learned, held_out) = (data.training.size.sentences, dev_size.sentences);
    context.progress.note(&format!("sentences to learn from: {learned}; to score on: {held_out}"));

    // By default there are none, as none has raised a score: see docs/results.md.
    let kinds = options.preparation.kinds.as_deref().unwrap_or_default();
    if decoder == Decoder::Parallel && kinds.iter().any(|kind| !kind.is_whole()) {
        let problem = "the parallel decoder learns nothing from intra and inter samples";
        return Err(Error::invalid("--kinds", problem, "choose among swap and case, or add --decoder sequence"));
    }
    let base_window = base.spec.as_ref().map_or(DEFAULT_SOURCE_PIECES, |spec| spec.limits.max_source_pieces);
    let tokenizings = Vec::from_iter(data.training_parts.iter().map(|part| tokenize::Options {
        input: (&part.path).into(),
        output: part.path.with_file_name("shards"),
        tokenizer: base.name.clone(),
        intra_form: tokenize::IntraForm::Bare,
        mark_inter: false,
        positions_only: label_mode == LabelMode::RunTime,
        number_repeats: false,
        max_source_pieces: options.design.max_source_pieces.unwrap_or(base_window),
    }));
    let tokenized = tokenizings.iter().map(|tokenizing| make_shards(tokenizing, kinds, options.seed, context));
    let tokenized = tokenized.collect::<Result<Vec<_>>>()?;

    let is_rehearsed = label_mode == LabelMode::RunTime && !options.preparation.no_rehearsal;
    let rehearsed = match base.spec.as_ref().filter(|spec| is_rehearsed && spec.prompt().is_some()) {
        Some(spec) => Rehearsal {
            options,
            base: spec,
            vocabulary: &base.vocabulary,
            training: &data.training,
            tokenizing: &tokenizings[0],
            structure: tokenized.iter().fold(Structure::Flat, |widest, part| widest.max(part.spec.structure)),
        }
        .folders(&scratch.folder_for("the rehearsal")?, &context.without_progress())?,
        None => Vec::new(),
    };
    let examples = tokenized.iter().map(|part| part.examples).sum();
    let defaults = Defaults::for_corpus(&base.name, base.spec.is_some(), examples, dev_size.mentions())
        .suited_to(&base, context)?;
    let shards = tokenizings.into_iter().map(|tokenizing| tokenizing.output).collect();
    let mut fitting = options.for_stage(shards, data.dev_parts.clone(), defaults);
    fitting.design.rehearsed_folders = rehearsed.len();
    fitting.shards.extend(rehearsed);
    let mut trained = fit::run(&fitting, context)?;

    let score = |dev| scoring::score(&trained.summary.model, &data, dev, options, &context.without_progress());
    let (threshold, analysis) = data.dev.as_ref().map(score).transpose()?.unzip();
    trained.spec.min_score = threshold.unwrap_or(trained.spec.min_score);
    let card = Card {
        corpora: options.input.iter().map(|input| input.place().to_owned()).collect(),
        dev_corpus: options.dev.as_ref().map(|input| input.place().to_owned()),
        training: data.training.size,
        dev: Some(dev_size).zip(analysis),
        flattery: data.flattery,
        kinds: kinds.iter().copied().filter(|&kind| kind != Kind::Original).collect(),
        added_pieces: BTreeSet::from_iter(tokenized.iter().flat_map(|part| &part.spec.added_pieces)).len(),
        spec: trained.spec.clone(),
        epoch: trained.summary.epoch,
        options: fitting,
    };
    let training = trained.publish(&[(CARD, card.as_markdown()), (LABEL_SCORES, card.label_scores())], context)?;
    Ok(Summary { training, card: Some(card) })
}
