//! The flags of the commands that run a model: `extract`, `pick`, `robustness` and `check-gpu`; and of `labels`.

use std::path::PathBuf;

use clap::Args;

use super::text::TableTextFlags;
use crate::eval::attack::Strength;
use crate::formats::documents::{Columns, ReadOptions};
use crate::front::choices::{AttackReading, DocumentFormat};
use crate::front::values;
use crate::inference::device::{Device, Precision};
use crate::inference::model_files::STARTER;
use crate::inference::scheduler::Settings;
use crate::io::storage::Input;
use crate::io::table::output::Output;
use crate::stages::extract::job::Share;
use crate::stages::robustness::DEFAULT_STRENGTH;
use crate::stages::{check_gpu, extract, labels, robustness};
use crate::workflows::pick;

#[derive(Args)]
struct ModelFlags {
    /// A folder that `train` wrote, a Hugging Face name, or the built-in `starter`
    #[arg(long, short, default_value = STARTER)]
    model: String,
    /// What to find, in plain words or as NAME=plain words; with a model of fixed labels, some of those [default: the model's own, which `gner-pipe labels` lists]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    labels: Option<Vec<String>>,
    /// Give the mentions inside others too, such as England in Bank of England
    #[arg(long)]
    nested: bool,
    /// Leave out mentions with a lower score; 0 keeps all [default: the model's own]
    #[arg(long, value_parser = values::probability, value_name = "P")]
    min_score: Option<f64>,
    /// Where the model runs; cuda:N names one of several GPUs
    #[arg(long, default_value = "auto", value_parser = values::DeviceParser)]
    device: (Device, u32),
    /// The number format of the matrix multiplications
    #[arg(long, default_value = "auto")]
    precision: Precision,
    /// [default: all cores]
    #[arg(long, value_name = "N", value_parser = values::threads())]
    threads: Option<usize>,
    /// The subword tokens that a thread or GPU decodes at once [default: 2048; on a GPU, what its memory holds]
    #[arg(long, value_name = "N", value_parser = values::count())]
    batch_tokens: Option<u32>,
}

impl ModelFlags {
    fn settings(self) -> Settings {
        let (device, gpu_number) = self.device;
        Settings {
            model: self.model,
            labels: self.labels,
            nested: self.nested,
            min_score: self.min_score,
            device,
            gpu_number,
            precision: self.precision,
            threads: self.threads,
            batch_pieces: self.batch_tokens.map(|pieces| pieces as usize),
        }
    }
}

#[derive(Args)]
struct RuleFlags {
    /// Built-in patterns: email, url, phone, ip, iban, card, date, money, or all
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    patterns: Vec<String>,
    /// A pattern of your own; may be repeated
    #[arg(long, value_name = "LABEL=REGEX")]
    pattern: Vec<String>,
    /// A table with the columns term and label, where an empty label blocks its term; may be repeated
    #[arg(long, value_name = "FILE")]
    terms: Vec<PathBuf>,
    /// Match terms in any case
    #[arg(long)]
    ignore_case: bool,
    /// Run the patterns and terms alone
    #[arg(long)]
    no_model: bool,
    /// Give a name one label throughout a document, and mark the repeats that the model missed
    #[arg(long)]
    consistent: bool,
}

impl RuleFlags {
    fn options(self) -> extract::RuleOptions {
        extract::RuleOptions {
            patterns: self.patterns,
            own_patterns: self.pattern,
            terms: self.terms.into_iter().map(Input::Path).collect(),
            ignore_case: self.ignore_case,
            no_model: self.no_model,
            consistent: self.consistent,
        }
    }
}

#[derive(Args)]
struct RowFlags {
    /// If repeated, there is a row for each input row and column [default: the one called text, content, body or the like]
    #[arg(long, value_name = "COLUMN")]
    text_column: Vec<String>,
    /// [default: the one called id, or else the file's name and the row's number]
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// Pass only these other columns through; "" for none [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_columns: Option<Vec<String>>,
    /// Fail at the first row with an error, instead of keeping it with that error
    #[arg(long)]
    strict: bool,
}

#[derive(Args)]
pub struct Extract {
    /// Parquet, Arrow, JSON Lines, CSV, TSV or text: files, folders, quoted patterns, s3:// URLs, or - for a pipe
    #[arg(required_unless_present = "text")]
    input: Vec<PathBuf>,
    /// A folder for parts, which resumes; a .parquet, .arrow, .jsonl, .csv or .tsv file; or - for Arrow [default: print JSON Lines]
    #[arg(long, short)]
    output: Option<PathBuf>,
    /// Print this format, or write it to the -o file whatever its name; such a run does not resume
    #[arg(long, value_name = "FORMAT", conflicts_with = "append")]
    to: Option<extract::TextFormat>,
    /// A document to annotate; may be repeated
    #[arg(long, allow_hyphen_values = true)]
    text: Vec<String>,
    /// The format of every input, if not the one that its name or content implies
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<DocumentFormat>,
    /// Do share I of N, counting from 0; all shares are written to one folder
    #[arg(long, value_name = "I/N", value_parser = values::shard)]
    shard: Option<Share>,
    #[command(flatten)]
    model: ModelFlags,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    rows: RowFlags,
    #[command(flatten)]
    text_files: TableTextFlags,
    /// Replace the job in the output folder, unless it is this very job and unfinished
    #[arg(long)]
    overwrite: bool,
    /// Add the inputs that are new to the job in the output folder
    #[arg(long, conflicts_with = "overwrite")]
    append: bool,
}

impl Extract {
    pub fn options(self) -> extract::Options {
        let RowFlags { text_column, id_column, keep_columns, strict } = self.rows;
        extract::Options {
            inputs: self.input.into_iter().map(Input::Path).collect(),
            texts: self.text,
            reading: ReadOptions {
                format: self.from.map(Into::into),
                text: self.text_files.options(),
                columns: Columns::new(text_column, id_column, keep_columns),
            },
            output: self.output.map(Output::Path),
            extractor: self.model.settings(),
            to: self.to,
            rules: self.rules.options(),
            share: self.shard.unwrap_or(Share::WHOLE),
            strict,
            overwrite: self.overwrite,
            append: self.append,
        }
    }
}

#[derive(Args)]
pub struct Pick {
    /// Documents, as for `extract`
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// A .csv file to correct in a spreadsheet, or a table for `export`
    #[arg(long, short)]
    output: PathBuf,
    /// How many sentences to pick
    #[arg(long, short = 'n', value_name = "N", default_value_t = pick::DEFAULT_COUNT, value_parser = values::count())]
    count: u32,
    /// Labelled data, whose sentences are not picked again; may be repeated
    #[arg(long, value_name = "CORPUS")]
    exclude: Vec<PathBuf>,
    /// Decides the picks that are random
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The format of every input, if not the one that its name or content implies
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    from: Option<DocumentFormat>,
    #[command(flatten)]
    model: ModelFlags,
    /// [default: the one called text, content, body or the like]
    #[arg(long, value_name = "COLUMN")]
    text_column: Option<String>,
    /// [default: the one called id, or else the file's name and the row's number]
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    #[command(flatten)]
    text_files: TableTextFlags,
}

impl Pick {
    pub fn options(self) -> pick::Options {
        pick::Options {
            inputs: self.input.into_iter().map(Input::Path).collect(),
            reading: ReadOptions {
                format: self.from.map(Into::into),
                text: self.text_files.options(),
                columns: Columns::new(self.text_column, self.id_column, Some(Vec::new())),
            },
            output: Output::Path(self.output),
            extractor: self.model.settings(),
            count: self.count as usize,
            exclude: self.exclude.into_iter().map(Input::Path).collect(),
            seed: self.seed,
        }
    }
}

#[derive(Args)]
pub struct Robustness {
    /// Gold entity sets
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// How to read the paper's account of its attacks
    #[arg(long, default_value = "text")]
    reading: AttackReading,
    /// The random words of its sentence that the pre-context attack forces on the decoder
    #[arg(long, value_name = "N", default_value_t = DEFAULT_STRENGTH.words, value_parser = values::prefix_length())]
    words: usize,
    /// The gold mentions that the entity-order attack forces, in sentences that have more
    #[arg(long, short = 'k', value_name = "K", default_value_t = DEFAULT_STRENGTH.mentions, value_parser = values::prefix_length())]
    mentions: usize,
    /// Decides the draws, and the bootstrap's resamples
    #[arg(long, default_value_t = DEFAULT_STRENGTH.seed)]
    seed: u64,
    /// Write each attacked sentence as a row of this table
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    model: ModelFlags,
}

impl Robustness {
    pub fn options(self) -> robustness::Options {
        robustness::Options {
            gold: self.input.into(),
            extractor: self.model.settings(),
            strength: Strength {
                reading: self.reading.into(),
                words: self.words,
                mentions: self.mentions,
                seed: self.seed,
            },
            output: self.output,
        }
    }
}

#[derive(Args)]
pub struct Labels {
    /// A folder that `train` wrote, a Hugging Face name, or the built-in `starter`
    #[arg(long, short, default_value = STARTER)]
    model: String,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
}

impl Labels {
    pub fn options(self) -> labels::Options {
        labels::Options { model: self.model }
    }
}

#[derive(Args)]
pub struct CheckGpu {
    /// A folder that `train` wrote, a Hugging Face name, or the built-in `starter`
    #[arg(long, short, default_value = STARTER)]
    model: String,
    /// The GPU to check; cuda:N names one of several
    #[arg(long, default_value = "auto", value_parser = values::DeviceParser)]
    device: (Device, u32),
    /// How many documents of four sentences the GPU is timed on
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = values::count())]
    documents: u32,
}

impl CheckGpu {
    pub fn options(self) -> check_gpu::Options {
        let Self { model, device, documents } = self;
        let precision = Precision::Auto;
        let flags = ModelFlags {
            model,
            device,
            precision,
            labels: None,
            nested: false,
            min_score: None,
            threads: None,
            batch_tokens: None,
        };
        check_gpu::Options { extractor: flags.settings(), documents: documents as usize }
    }
}
