//! Entity sets → one HTML page.

mod page;
mod sample;

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::context::Context;
use crate::base::error::{AtPath, Result};
use crate::base::values;
use crate::formats::corpus;
use crate::io::storage::Input;
use crate::io::storage::overwrite::refuse_replacing_input;
use crate::io::storage::{atomic, store};
use crate::io::table::entity_sets;
use crate::io::table::join::join;
use page::Report;

const DEFAULT_EXAMPLES: usize = 2000;

#[derive(clap::Args)]
pub struct Options {
    /// Entity sets, gold or predicted, or a corpus
    #[arg(value_name = "TABLE")]
    pub input: Input,
    /// Score the table against this one, and show both side by side
    #[arg(long, value_name = "TABLE")]
    pub gold: Option<Input>,
    /// Show and score these labels alone
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub labels: Option<Vec<String>>,
    /// The page
    #[arg(long, short, value_name = "FILE.html")]
    pub output: PathBuf,
    /// The most rows to draw; the figures cover all
    #[arg(long, default_value_t = DEFAULT_EXAMPLES, value_name = "N", value_parser = values::within::<usize>(0, 100_000))]
    pub examples: usize,
    /// Decides the sample of rows, and the bootstrap's resamples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

pub struct Summary {
    pub rows: u64,
    pub examples: u64,
}

pub fn run(options: &Options, stdout: &mut dyn Write, context: &Context) -> Result<Summary> {
    let table = corpus::open(&options.input, context)?;
    let gold = options.gold.as_ref().map(|gold| corpus::open(gold, context)).transpose()?;
    refuse_replacing_input(&options.output, [&options.input].into_iter().chain(&options.gold), context)?;
    let tables = Vec::from_iter([&table].into_iter().chain(&gold));
    if gold.is_some() {
        tables.iter().copied().try_for_each(entity_sets::check_annotated)?;
    }
    let filter = entity_sets::label_filter(options.labels.as_deref(), &tables)?;
    let examples = table.rows.min(options.examples as u64);
    let mut report = Report::new(examples as usize, gold.is_some(), options.seed);
    context.progress.begin("report", "rows", 0, Some(table.rows));
    let mut add = |row: &_, gold: Option<&_>| {
        report.add_row(row, gold);
        context.progress.advance(1);
    };
    match &gold {
        Some(gold) => join(&[gold, &table], context, |rows| {
            let rows = filter.apply(rows);
            add(&rows[1], Some(&rows[0]));
            Ok(())
        })?,
        None => entity_sets::read(&table)
            .try_for_each(|rows| rows.map(|rows| filter.apply(&rows).iter().for_each(|row| add(row, None))))?,
    }
    // The page is made to be passed on, so it names no folders.
    let name = |path: &Path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    let page =
        report.into_page(&name(&table.path), gold.map(|gold| name(&gold.path)), entity_sets::count_errors(&table)?);
    match store::is_standard(&options.output) {
        true => stdout.write_all(page.as_bytes()).at(Path::new("standard output"))?,
        false => atomic::write(&options.output, page.as_bytes(), context)?,
    }
    Ok(Summary { rows: table.rows, examples })
}
