//! The commands as Python calls them.

use std::sync::{LazyLock, OnceLock};

use clap::{Args, Command, CommandFactory};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::errors::InputError;
use super::extractor::ExtractorFlags;
use super::keywords::{Call, Keyword, described, parse_arguments};
use super::supervise::supervised;
use super::tables;
use crate::front::cli::execute::execute;
use crate::front::cli::flags::{self, Cli, Everywhere};
use crate::workflows::redact;

/// The stages share a pool of threads, which a fork does not copy.
pub fn refuse_after_fork() -> PyResult<()> {
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    let message = "this process was forked from one that had run a stage; use multiprocessing's \"spawn\" start method";
    Err(InputError::new_err(message))
}

/// A command's own flags, and those that every command has.
fn flags_of(name: &str) -> PyResult<Command> {
    static COMMAND_LINE: LazyLock<Command> = LazyLock::new(Cli::command);
    let command = COMMAND_LINE.find_subcommand(name).cloned().map(Everywhere::augment_args);
    command.ok_or_else(|| PyValueError::new_err(format!("there is no stage `{name}`")))
}

/// The options of a command, or with `None` those of an extractor.
#[pyfunction]
pub fn keywords(command: Option<&str>) -> PyResult<Vec<Keyword>> {
    Ok(described(&command.map_or_else(|| Ok(ExtractorFlags::command()), flags_of)?))
}

/// Returns what the stage printed, and the table that it made if it had no `output`.
#[pyfunction]
pub fn run<'py>(command: &str, keywords: &Bound<'py, PyDict>) -> PyResult<(String, Option<Bound<'py, PyAny>>)> {
    refuse_after_fork()?;
    let mut call = Call::new(&flags_of(command)?, keywords)?;
    let parser = Cli::command().mut_subcommand(command, |command| call.adapt(command));
    let mut cli: Cli = parse_arguments(parser, [vec![command.into()], call.arguments()].concat())?;
    if let flags::Command::Extract(options) | flags::Command::Redact(redact::Options { reading: options, .. }) =
        &mut cli.command
    {
        options.extractor.term_table = call.terms.take();
    }
    let ((), printed) = supervised(keywords.py(), &Everywhere::default(), |commands| execute(cli, commands))?;
    let table = call.result.get().map(|table| tables::export(keywords.py(), table.clone())).transpose()?;
    Ok((String::from_utf8_lossy(&printed).into_owned(), table))
}
