//! The commands that look into predictions: `evaluate`, `compare`, `report` and `sql`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};

use super::prompt::Prompt;
use super::tables::{count, counted};
use super::terminal::Terminal;
use super::values::{assignment, size};
use super::{changes, scores};
use crate::base::error::{Error, Result};
use crate::io::storage::store::is_standard;
use crate::stages::{compare, evaluate, report, sql};

/// A table that goes to standard output leaves no room there for the figures.
pub fn show(figures: impl FnOnce() -> String, output: Option<&Path>, terminal: &Terminal) -> Result<()> {
    terminal.end_task();
    if output.is_some_and(is_standard) { Ok(()) } else { terminal.print(&figures()) }
}

#[derive(Args)]
pub struct Evaluate {
    /// Entity sets that `extract` wrote
    #[arg(value_name = "PREDICTIONS")]
    input: PathBuf,
    /// Entity sets with the same ids and texts
    #[arg(long, value_name = "TABLE")]
    gold: PathBuf,
    /// The training data, to score mentions that it lacks apart
    #[arg(long, value_name = "TABLE")]
    train: Option<PathBuf>,
    /// Write each error as a row of this table
    #[arg(long, short = 'o', value_name = "OUT")]
    errors: Option<PathBuf>,
    /// Decides the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    json: bool,
}

pub fn evaluate(flags: Evaluate, terminal: &Terminal) -> Result<()> {
    let Evaluate { input, gold, train, errors, seed, json } = flags;
    let options = evaluate::Options { predictions: input, gold, train, output: errors };
    let found = evaluate::run(&options, terminal)?;
    let figures = || if json { format!("{:#}\n", found.to_json(seed)) } else { scores::as_tables(&found, seed) };
    show(figures, options.output.as_deref(), terminal)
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
    /// Write each change as a row of this table
    #[arg(long, short = 'o', value_name = "OUT")]
    changes: Option<PathBuf>,
    /// Decides the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print JSON, with scores from 0 to 1
    #[arg(long)]
    json: bool,
}

pub fn compare(flags: Compare, terminal: &Terminal) -> Result<()> {
    let Compare { before, after, gold, changes, seed, json } = flags;
    let options = compare::Options { before, after, gold, output: changes };
    let found = compare::run(&options, terminal)?;
    let figures = || if json { changes::as_json(&found, seed) } else { changes::as_tables(&found, seed) };
    show(figures, options.output.as_deref(), terminal)
}

#[derive(Args)]
pub struct Report {
    /// Entity sets, gold or predicted
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// Score the table against this one, and show both side by side
    #[arg(long, value_name = "TABLE")]
    gold: Option<PathBuf>,
    /// The page
    #[arg(long, short, value_name = "FILE.html")]
    output: PathBuf,
    /// The most rows to draw; the figures cover all
    #[arg(long, default_value_t = 2000, value_name = "N", value_parser = value_parser!(u32).range(..=100_000))]
    examples: u32,
    /// Decides the sample of rows, and the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn report(flags: Report, mut terminal: &Terminal) -> Result<String> {
    let Report { input, gold, output, examples, seed } = flags;
    let options = report::Options { input, gold, output, examples: examples as usize, seed };
    let progress = terminal;
    let report::Summary { rows, examples } = report::run(&options, &mut terminal, progress)?;
    Ok(format!("{}, {} of them drawn → {}", counted(rows, "row"), count(examples), options.output.display()))
}

#[derive(Clone, Copy, ValueEnum)]
enum ResultFormat {
    Table,
    Csv,
    Jsonl,
}

#[derive(Args)]
pub struct Sql {
    /// DataFusion's SQL [default: a prompt, or the statements on standard input]
    query: Option<String>,
    /// Parquet, Arrow, CSV or JSON Lines: a file, folder, pattern, s3:// URL or -; may be repeated
    #[arg(long, short, value_name = "NAME=PATH", value_parser = assignment)]
    table: Vec<(String, String)>,
    /// [default: table, or what the output's name implies]
    #[arg(long)]
    format: Option<ResultFormat>,
    /// A .parquet, .arrow, .csv or .jsonl file, a folder for Parquet parts, or - for Arrow
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Past this, such as 2GB, sorts and groups spill to temporary files [default: none]
    #[arg(long, value_name = "SIZE", value_parser = size(1 << 50))]
    memory_limit: Option<u64>,
}

pub fn sql(flags: Sql, terminal: &Terminal) -> Result<()> {
    let tables: Vec<(String, PathBuf)> = flags.table.into_iter().map(|(name, path)| (name, path.into())).collect();
    if flags.query.is_none() && tables.iter().any(|(_, path)| is_standard(path)) {
        return Err(Error::invalid("-", "standard input cannot be both a table and the query", "give the query"));
    }
    let format = flags.format.map(|format| match format {
        ResultFormat::Table => sql::Format::Table,
        ResultFormat::Csv => sql::Format::Csv,
        ResultFormat::Jsonl => sql::Format::JsonLines,
    });
    let destination = sql::Destination { format, output: flags.output, terminal_width: None };
    let mut prompt =
        Prompt { session: sql::Session::open(&tables, flags.memory_limit, terminal)?, destination, terminal };
    match flags.query {
        Some(query) if query.trim().is_empty() => {
            Err(Error::invalid("SQL", "the query is empty", "leave it out for a prompt"))
        }
        Some(query) => prompt.statements(&query).map(drop),
        None => prompt.run(),
    }
}
