//! The flags of the commands that read predictions: `evaluate`, `compare`, `report`, `sql` and `redact`.

use std::path::PathBuf;

use clap::Args;

use super::text::TableTextFlags;
use crate::front::choices::ResultFormat;
use crate::front::values;
use crate::io::storage::Input;
use crate::io::table::output::Output;
use crate::ner::redaction::Replacement;
use crate::stages::{compare, evaluate, redact, report, sql};

#[derive(Args)]
pub struct Evaluate {
    /// Entity sets that `extract` wrote
    #[arg(value_name = "PREDICTIONS")]
    input: PathBuf,
    /// Entity sets or a corpus, with the same ids and texts
    #[arg(long, value_name = "TABLE")]
    gold: PathBuf,
    /// The training data, to score mentions that it lacks apart
    #[arg(long, value_name = "TABLE")]
    train: Option<PathBuf>,
    /// Score these labels alone
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    labels: Option<Vec<String>>,
    /// Write each error as a row of this table
    #[arg(long, short = 'o', value_name = "OUT")]
    errors: Option<PathBuf>,
    /// Decides the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
}

impl Evaluate {
    pub fn options(self) -> evaluate::Options {
        evaluate::Options {
            predictions: self.input.into(),
            gold: self.gold.into(),
            train: self.train.map(Input::Path),
            labels: self.labels,
            output: self.errors,
        }
    }
}

#[derive(Args)]
pub struct Compare {
    /// The entity sets of one run
    before: PathBuf,
    /// Those of another run on the same rows
    after: PathBuf,
    /// Also score both, and test the difference
    #[arg(long, value_name = "TABLE")]
    gold: Option<PathBuf>,
    /// Compare these labels alone
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    labels: Option<Vec<String>>,
    /// Write each change as a row of this table
    #[arg(long, short = 'o', value_name = "OUT")]
    changes: Option<PathBuf>,
    /// Decides the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    pub json: bool,
}

impl Compare {
    pub fn options(self) -> compare::Options {
        compare::Options {
            before: self.before.into(),
            after: self.after.into(),
            gold: self.gold.map(Input::Path),
            labels: self.labels,
            output: self.changes,
        }
    }
}

#[derive(Args)]
pub struct Report {
    /// Entity sets, gold or predicted, or a corpus
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// Score the table against this one, and show both side by side
    #[arg(long, value_name = "TABLE")]
    gold: Option<PathBuf>,
    /// Show and score these labels alone
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    labels: Option<Vec<String>>,
    /// The page
    #[arg(long, short, value_name = "FILE.html")]
    output: PathBuf,
    /// The most rows to draw; the figures cover all
    #[arg(long, default_value_t = report::DEFAULT_EXAMPLES, value_name = "N", value_parser = values::examples())]
    examples: usize,
    /// Decides the sample of rows, and the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Report {
    pub fn options(self) -> report::Options {
        report::Options {
            input: self.input.into(),
            gold: self.gold.map(Input::Path),
            output: self.output,
            labels: self.labels,
            examples: self.examples,
            seed: self.seed,
        }
    }
}

#[derive(Args)]
pub struct Sql {
    /// DataFusion's SQL [default: a prompt, or the statements on standard input]
    pub query: Option<String>,
    /// Parquet, Arrow, CSV or JSON Lines: a file, folder, pattern, s3:// URL or -; may be repeated
    #[arg(long, short, value_name = "NAME=PATH", value_parser = values::assignment)]
    table: Vec<(String, String)>,
    /// [default: table, or what the output's name implies]
    #[arg(long)]
    format: Option<ResultFormat>,
    /// A .parquet, .arrow, .csv or .jsonl file, a folder for Parquet parts, or - for Arrow
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Give the views of entity sets these columns of their table too
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_columns: Vec<String>,
    /// Past this, such as 2GB, sorts and groups spill to temporary files [default: none]
    #[arg(long, value_name = "SIZE", value_parser = values::memory_size)]
    memory_limit: Option<u64>,
    #[command(flatten)]
    text_files: TableTextFlags,
}

impl Sql {
    pub fn destination(&self) -> sql::Destination {
        let output = self.output.clone().map(Output::Path);
        sql::Destination { format: self.format.map(Into::into), output, terminal_width: None }
    }

    pub fn options(self) -> sql::Options {
        sql::Options {
            tables: self.table.into_iter().map(|(name, path)| (name, path.into())).collect(),
            text: self.text_files.options(),
            memory_limit: self.memory_limit,
            keep_columns: self.keep_columns,
        }
    }
}

#[derive(Args)]
pub struct Redact {
    /// Entity sets that `extract` wrote, or a corpus
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// A .parquet, .arrow, .csv or .jsonl file, a folder for Parquet parts, or - for Arrow
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Replace these labels alone [default: all of the table's, and EMAIL, URL, PHONE, IP, IBAN and CARD]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    labels: Option<Vec<String>>,
    /// Search the texts for nothing but the table's mentions, their repeats and their variants
    #[arg(long)]
    only_found: bool,
    /// What takes a mention's place
    #[arg(long, default_value = "label")]
    with: Replacement,
    /// Pass these other columns through, unredacted [default: none]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_columns: Vec<String>,
}

impl Redact {
    pub fn options(self) -> redact::Options {
        redact::Options {
            input: self.input.into(),
            output: Output::Path(self.output),
            labels: self.labels,
            only_found: self.only_found,
            replacement: self.with,
            keep_columns: self.keep_columns,
        }
    }
}
