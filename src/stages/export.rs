//! Entity sets → other tools' formats.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::progress::{Progress, Tally};
use crate::formats::export::{BratFolder, Format, TextWriter, Writer};
use crate::io::storage::{atomic, store};
use crate::io::table::entity_sets;
use crate::io::table::read::{Table, row_place};

pub struct Options {
    pub input: PathBuf,
    /// `-` is standard output.
    pub output: PathBuf,
    pub format: Format,
    pub flatten: bool,
    pub overwrite: bool,
}

#[derive(Default)]
pub struct Summary {
    pub rows: u64,
    pub mentions: u64,
}

fn write(table: &Table, options: &Options, writer: &mut dyn Writer, progress: &dyn Progress) -> Result<Summary> {
    let mut notes = Tally::default();
    let mut summary = Summary::default();
    progress.begin("export", "rows", 0, Some(table.rows));
    for rows in entity_sets::read_with_words(table) {
        let mut rows = rows?;
        for row in &mut rows {
            let fitted = options.format.capacity().fit(row, options.flatten.then_some(&mut notes));
            fitted.map_err(|fault| fault.at(row_place(&table.path, &row.id)))?;
            summary.mentions += row.entities.len() as u64;
        }
        writer.write(&rows, &mut notes)?;
        summary.rows += rows.len() as u64;
        progress.advance(rows.len() as u64);
    }
    writer.finish()?;
    notes.report(progress);
    Ok(summary)
}

pub fn run(options: &Options, stdout: &mut dyn Write, progress: &dyn Progress) -> Result<Summary> {
    let table = entity_sets::open(&options.input)?;
    let output = &options.output;
    atomic::refuse_replacing_input(output, &[&options.input])?;
    let as_text = |out: &mut dyn Write, place| {
        write(&table, options, &mut TextWriter::new(options.format, out, place)?, progress)
    };
    match (options.format, store::is_standard(output)) {
        (Format::Brat, true) => Err(Error::invalid("--to brat", "it is a folder of files", "name one with -o")),
        (Format::Brat, false) => write(&table, options, &mut BratFolder::create(output, options.overwrite)?, progress),
        (_, true) => as_text(stdout, Path::new("standard output")),
        (_, false) => atomic::write_with(output, |file| as_text(file, output)),
    }
}
