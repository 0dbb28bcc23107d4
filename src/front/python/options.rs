//! Each stage's options, from the keywords of its Python function.

use clap::builder::{EnumValueParser, StringValueParser};
use clap::value_parser;
use pyo3::prelude::*;

use super::errors::InputError;
use super::keywords::{Keywords, Table, required};
use crate::base::limits::Limits;
use crate::eval::attack::Strength;
use crate::formats::documents::{Columns, ReadOptions};
use crate::formats::import;
use crate::front::choices::{
    AttackReading, Augmentation, DecoderKind, DocumentFormat, End, ExportFormat, IntraForm, LabelMode, OffsetUnit,
    TrainingPrecision, WeightStorage, corpus_format,
};
use crate::front::cli::flags::Run;
use crate::front::values;
use crate::inference::model_files::{DEFAULT_BASE, STARTER};
use crate::inference::scheduler;
use crate::io::syntax::options::TextOptions;
use crate::io::table::output::Output;
use crate::method::sequence::target::TargetStyle;
use crate::method::spec::DEFAULT_SOURCE_PIECES;
use crate::stages::extract::job::Share;
use crate::stages::fit::{DEFAULT_CHECKPOINT_SECONDS, Design};
use crate::stages::{
    augment, compare, convert, evaluate, export, extract, inspect, labels, redact, report, robustness, sql, tokenize,
};
use crate::workflows::{pick, train};

/// The limits that the keywords set, and `others` for the rest.
pub fn limits(given: &Keywords, others: Limits) -> PyResult<Limits> {
    Ok(Limits {
        document_bytes: given.value("max_document_size", values::input_size)?.unwrap_or(others.document_bytes),
        line_bytes: given.value("max_line_size", values::input_size)?.unwrap_or(others.line_bytes),
        nesting: given.value("max_nesting", values::nesting())?.unwrap_or(others.nesting),
        expansion: given.value("max_expansion", values::expansion())?.unwrap_or(others.expansion),
    })
}

fn text_files(given: &Keywords) -> PyResult<TextOptions> {
    Ok(TextOptions {
        encoding: given.value("encoding", values::encoding)?,
        delimiter: given.value("delimiter", values::delimiter)?,
        no_quoting: given.switch("no_quoting")?,
    })
}

pub fn seed(given: &Keywords) -> PyResult<u64> {
    Ok(given.value("seed", value_parser!(u64))?.unwrap_or_default())
}

pub fn convert(given: &Keywords, output: Output) -> PyResult<convert::Options> {
    Ok(convert::Options {
        inputs: given.required_tables("inputs")?,
        output,
        settings: import::Settings {
            format: given.value("format", corpus_format())?,
            tag_names: given.texts("tag_names")?.unwrap_or_default(),
            tag_columns: given.texts("tag_columns")?.unwrap_or_default(),
            word_column: given.text("word_column")?,
            outside_tag: given.text("outside_tag")?,
            text_field: given.text("text_field")?,
            unit: given.choice::<OffsetUnit>("offsets")?.map(Into::into),
            inclusive_end: given.choice("end")?.map(|end: End| end == End::Inclusive),
            layer: given.text("layer")?,
            reviewed_only: given.switch("reviewed_only")?,
            text: text_files(given)?,
        },
        keep_labels: given.texts("keep_labels")?.unwrap_or_default(),
        ids: given.path("ids")?,
    })
}

pub fn inspect(given: &Keywords) -> PyResult<inspect::Options> {
    Ok(inspect::Options {
        input: given.required_table("table")?,
        against: given.table("against")?,
        tokenizer: given.text("tokenizer")?,
    })
}

pub fn export(given: &Keywords) -> PyResult<export::Options> {
    let format: ExportFormat = required("to", given.choice("to")?)?;
    Ok(export::Options {
        input: given.required_table("table")?,
        output: given.required_path("output")?,
        format: format.with_switches(given.switch("comments")?, given.switch("all_sentences")?),
        flatten: given.switch("flatten")?,
        keep_columns: given.texts("keep_columns")?.unwrap_or_default(),
        overwrite: given.switch("overwrite")?,
    })
}

pub fn augment(given: &Keywords, output: Output) -> PyResult<augment::Options> {
    let kinds =
        given.values("kinds", EnumValueParser::new())?.unwrap_or(vec![Augmentation::Intra, Augmentation::Inter]);
    Ok(augment::Options {
        input: given.required_table("table")?,
        output,
        kinds: kinds.into_iter().filter_map(Augmentation::kind).collect(),
        seed: given.value("seed", value_parser!(i64))?.unwrap_or_default(),
        sql: given.paths("sql")?,
    })
}

pub fn tokenize(given: &Keywords) -> PyResult<tokenize::Options> {
    Ok(tokenize::Options {
        input: given.required_table("table")?,
        output: given.required_path("output")?,
        tokenizer: given.text("tokenizer")?.unwrap_or(DEFAULT_BASE.into()),
        style: TargetStyle {
            marked_intra: given.choice("intra_form")? == Some(IntraForm::Marked),
            marked_inter: given.switch("mark_inter")?,
            positions_only: given.switch("positions_only")?,
        },
        add_characters: given.switch("add_characters")?.into(),
        number_repeats: given.switch("number_repeats")?,
        max_source_pieces: given.value("max_source_pieces", values::window_length())?.unwrap_or(DEFAULT_SOURCE_PIECES),
    })
}

pub fn train(given: &Keywords) -> PyResult<train::Options> {
    let dev = given.table("dev")?;
    let dev_share = given.value("dev_share", values::probability)?;
    if dev.is_some() && dev_share.is_some() {
        return Err(InputError::new_err("the argument '--dev' cannot be used with '--dev-share'"));
    }
    let kinds = given.values("kinds", EnumValueParser::new())?;
    Ok(train::Options {
        inputs: given.required_tables("shards")?,
        output: given.required_path("output")?,
        base: given.text("base")?,
        dev,
        design: Design {
            decoder: given.choice::<DecoderKind>("decoder")?.map(Into::into),
            label_mode: given.choice::<LabelMode>("label_mode")?.map(Into::into),
            wordings: given.repeated("wording", values::assignment)?,
            taxonomy: given.path("taxonomy")?,
            few_labels: given.value("few_labels", values::probability)?,
            flat_by_default: given.switch("flat_by_default")?,
            default_labels: given.texts("default_labels")?.unwrap_or_default(),
            rehearsed_folders: 0,
            no_context: given.switch("no_context")?,
            min_score: given.value("min_score", values::probability)?,
            max_source_pieces: given.value("max_source_pieces", values::window_length())?,
        },
        preparation: train::Preparation {
            dev_share,
            kinds: kinds.map(|kinds| kinds.into_iter().filter_map(Augmentation::kind).collect()),
            no_rehearsal: given.switch("no_rehearsal")?,
        },
        epochs: given.value("epochs", values::count())?,
        patience: given.value("patience", values::count())?,
        learning_rate: given.value("learning_rate", values::positive)?,
        batch_size: given.value("batch_size", values::count())?,
        dropout: given.value("dropout", values::probability)?,
        scaled_rates: given.switch("scaled_rates")?,
        decoder_layers: given.value("decoder_layers", values::count())?,
        frozen_layers: given.value("frozen_layers", value_parser!(u32))?.unwrap_or_default(),
        seed: given.value("seed", value_parser!(i64))?.unwrap_or_default(),
        bf16: given.choice("precision")?.map(TrainingPrecision::is_bf16),
        storage: given.choice("storage")?.unwrap_or(WeightStorage::Float).into(),
        threads: given.value("threads", values::threads())?,
        checkpoint_seconds: given.value("checkpoint_seconds", values::positive)?.unwrap_or(DEFAULT_CHECKPOINT_SECONDS),
        restart: given.switch("restart")?,
    })
}

pub fn extractor(given: &Keywords) -> PyResult<scheduler::Settings> {
    let (device, gpu_number) = given.value("device", values::DeviceParser)?.unwrap_or_default();
    Ok(scheduler::Settings {
        model: given.text("model")?.unwrap_or(STARTER.into()),
        device,
        gpu_number,
        precision: given.choice("precision")?.unwrap_or_default(),
        min_score: given.value("min_score", values::probability)?,
        threads: given.value("threads", values::threads())?,
        labels: given.texts("labels")?,
        nested: given.switch("nested")?,
        batch_pieces: given.value("batch_tokens", values::count())?.map(|pieces| pieces as usize),
    })
}

pub fn rules(given: &Keywords) -> PyResult<extract::RuleOptions> {
    Ok(extract::RuleOptions {
        patterns: given.texts("patterns")?.unwrap_or_default(),
        own_patterns: given.repeated("pattern", StringValueParser::new())?,
        terms: given.tables("terms")?,
        ignore_case: given.switch("ignore_case")?,
        no_model: given.switch("no_model")?,
        consistent: given.switch("consistent")?,
    })
}

pub fn columns(given: &Keywords) -> PyResult<Columns> {
    let texts = given.repeated("text_column", StringValueParser::new())?;
    Ok(Columns::new(texts, given.text("id_column")?, given.texts("keep_columns")?))
}

pub fn extract(given: &Keywords, output: Output) -> PyResult<extract::Options> {
    let overwrite = given.switch("overwrite")?;
    let append = given.switch("append")?;
    if overwrite && append {
        return Err(InputError::new_err("the argument '--overwrite' cannot be used with '--append'"));
    }
    Ok(extract::Options {
        inputs: given.required_tables("inputs")?,
        texts: Vec::new(),
        reading: ReadOptions {
            format: given.choice::<DocumentFormat>("format")?.map(Into::into),
            text: text_files(given)?,
            columns: columns(given)?,
        },
        output: Some(output),
        extractor: extractor(given)?,
        rules: rules(given)?,
        to: given.choice("to")?,
        share: given.value("shard", values::shard)?.unwrap_or(Share::WHOLE),
        strict: given.switch("strict")?,
        overwrite,
        append,
    })
}

pub fn pick(given: &Keywords, output: Output) -> PyResult<pick::Options> {
    Ok(pick::Options {
        inputs: given.required_tables("inputs")?,
        reading: ReadOptions {
            format: given.choice::<DocumentFormat>("format")?.map(Into::into),
            text: text_files(given)?,
            columns: Columns::new(given.text("text_column")?, given.text("id_column")?, Some(Vec::new())),
        },
        output,
        extractor: extractor(given)?,
        count: given.value("count", values::count())?.unwrap_or(pick::DEFAULT_COUNT) as usize,
        exclude: given.tables("exclude")?,
        seed: seed(given)?,
    })
}

pub fn labels(given: &Keywords) -> PyResult<labels::Options> {
    Ok(labels::Options { model: given.text("model")?.unwrap_or(STARTER.into()) })
}

pub fn robustness(given: &Keywords) -> PyResult<robustness::Options> {
    let default = robustness::DEFAULT_STRENGTH;
    Ok(robustness::Options {
        gold: given.required_table("table")?,
        extractor: extractor(given)?,
        strength: Strength {
            reading: given.choice::<AttackReading>("reading")?.map_or(default.reading, Into::into),
            words: given.value("words", values::prefix_length())?.unwrap_or(default.words),
            mentions: given.value("mentions", values::prefix_length())?.unwrap_or(default.mentions),
            seed: seed(given)?,
        },
        output: given.path("output")?,
    })
}

pub fn evaluate(given: &Keywords) -> PyResult<evaluate::Options> {
    Ok(evaluate::Options {
        predictions: given.required_table("predictions")?,
        gold: given.required_table("gold")?,
        train: given.table("train")?,
        labels: given.texts("labels")?,
        output: given.path("errors")?,
    })
}

pub fn compare(given: &Keywords) -> PyResult<compare::Options> {
    Ok(compare::Options {
        before: given.required_table("before")?,
        after: given.required_table("after")?,
        gold: given.table("gold")?,
        labels: given.texts("labels")?,
        output: given.path("changes")?,
    })
}

pub fn report(given: &Keywords) -> PyResult<report::Options> {
    Ok(report::Options {
        input: given.required_table("table")?,
        gold: given.table("gold")?,
        output: given.required_path("output")?,
        labels: given.texts("labels")?,
        examples: given.value("examples", values::examples())?.unwrap_or(report::DEFAULT_EXAMPLES),
        seed: seed(given)?,
    })
}

pub fn sql(given: &Keywords) -> PyResult<sql::Options> {
    let named: Vec<(String, Table)> = given.get("tables")?.unwrap_or_default();
    let mut tables = Vec::new();
    for (name, table) in named {
        if name.is_empty() {
            return Err(InputError::new_err("tables: a name is empty; give each table one"));
        }
        tables.push((name, table.into_input()?));
    }
    Ok(sql::Options {
        tables,
        text: text_files(given)?,
        memory_limit: given.value("memory_limit", values::memory_size)?,
        keep_columns: given.texts("keep_columns")?.unwrap_or_default(),
    })
}

pub fn redact(given: &Keywords, output: Output) -> PyResult<redact::Options> {
    Ok(redact::Options {
        input: given.required_table("table")?,
        output,
        labels: given.texts("labels")?,
        replacement: given.choice("with")?.unwrap_or_default(),
        keep_columns: given.texts("keep_columns")?,
    })
}

pub fn run(given: &Keywords) -> PyResult<Run> {
    Ok(Run {
        pipeline: given.required_path("pipeline")?,
        set: given.get("parameters")?.unwrap_or_default(),
        force: given.switch("force")?,
    })
}
