//! Entity sets → one HTML page.

mod page;
mod sample;

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::error::{AtPath, Result};
use crate::base::progress::Progress;
use crate::io::storage::{atomic, store};
use crate::io::table::entity_sets;
use crate::io::table::join::join;
use page::Report;

pub struct Options {
    pub input: PathBuf,
    pub gold: Option<PathBuf>,
    /// `-` is standard output.
    pub output: PathBuf,
    /// The most rows that the page shows.
    pub examples: usize,
    pub seed: u64,
}

pub struct Summary {
    pub rows: u64,
    pub examples: u64,
}

pub fn run(options: &Options, stdout: &mut dyn Write, progress: &dyn Progress) -> Result<Summary> {
    let table = entity_sets::open(&options.input)?;
    let gold = options.gold.as_deref().map(entity_sets::open).transpose()?;
    atomic::refuse_replacing_input(
        &options.output,
        &[&options.input].into_iter().chain(&options.gold).collect::<Vec<_>>(),
    )?;
    let examples = table.rows.min(options.examples as u64);
    let mut report = Report::new(examples as usize, gold.is_some(), options.seed);
    progress.begin("report", "rows", 0, Some(table.rows));
    let mut add = |row: &_, gold: Option<&_>| {
        report.add_row(row, gold);
        progress.advance(1);
    };
    match &gold {
        Some(gold) => join(&[gold, &table], |rows| {
            add(&rows[1], Some(&rows[0]));
            Ok(())
        })?,
        None => entity_sets::read(&table)
            .try_for_each(|rows| rows.map(|rows| rows.iter().for_each(|row| add(row, None))))?,
    }
    // The page is made to be passed on, so it names no folders.
    let name = |path: &Path| path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    let page =
        report.into_page(&name(&options.input), options.gold.as_deref().map(name), entity_sets::count_errors(&table)?);
    match store::is_standard(&options.output) {
        true => stdout.write_all(page.as_bytes()).at(Path::new("standard output"))?,
        false => atomic::write(&options.output, page.as_bytes())?,
    }
    Ok(Summary { rows: table.rows, examples })
}
