//! Reads a Python call's keywords with the command line's parser, so that the two have the same options and errors.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, ArgAction, Command, FromArgMatches};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::errors::InputError;
use super::tables;
use crate::base::values::holds;
use crate::front::cli::pipeline::complaint;
use crate::io::storage::memory::Batches;
use crate::io::storage::{Input, InputFile};
use crate::io::table::output::Output;

/// No path starts with this, so on a command line it can stand for a table in memory.
const IN_MEMORY: &str = "\0";

/// An item of a keyword's list, as `python/gner_pipe/_keywords.py` prepares it.
#[derive(FromPyObject)]
enum Item<'py> {
    Text(OsString),
    /// A table in memory, with its name.
    Table(String, Bound<'py, PyAny>),
}

/// What Python needs to know of an option.
#[derive(IntoPyObject)]
pub struct Keyword {
    name: String,
    kind: &'static str,
    help: String,
    heading: String,
    separator: Option<char>,
}

fn keyword_name(argument: &Arg) -> String {
    match argument.get_long().unwrap_or(argument.get_id().as_str()) {
        // Both are reserved words in Python.
        "from" => "format".to_owned(),
        "with" => "with_".to_owned(),
        name => name.replace('-', "_"),
    }
}

pub fn described(command: &Command) -> Vec<Keyword> {
    let keyword = |argument: &Arg| {
        let kind = match argument.get_action() {
            ArgAction::SetTrue => "switch",
            ArgAction::Append if holds::<Input>(argument) => "tables",
            _ if holds::<Input>(argument) => "table",
            _ => "value",
        };
        let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        let choices = Vec::from_iter(argument.get_possible_values().iter().map(|it| it.get_name().to_owned()));
        if !choices.is_empty() {
            help += &format!(" [one of: {}]", choices.join(", "));
        }
        let defaults = Vec::from_iter(argument.get_default_values().iter().map(|it| it.to_string_lossy()));
        if !defaults.is_empty() {
            help += &format!(" [default: {}]", defaults.join(","));
        }
        let heading = argument.get_help_heading().unwrap_or_default().to_owned();
        Keyword { name: keyword_name(argument), kind, help, heading, separator: argument.get_value_delimiter() }
    };
    command.get_arguments().filter(|argument| !argument.is_hide_set()).map(keyword).collect()
}

pub fn parse_arguments<T: FromArgMatches>(command: Command, arguments: Vec<OsString>) -> PyResult<T> {
    let options = command.no_binary_name(true).try_get_matches_from(arguments).and_then(|it| T::from_arg_matches(&it));
    options.map_err(|error| InputError::new_err(complaint(&error)))
}

/// A call's keywords as a command line.
#[derive(Default)]
pub struct Call {
    flags: Vec<OsString>,
    positional: Vec<OsString>,
    /// By the text that stands for each on the command line.
    tables: HashMap<OsString, InputFile>,
    /// The term list, if it is in memory. The public options have only paths for it.
    pub terms: Option<InputFile>,
    /// Filled with the stage's table, if the call names no output for it.
    pub result: Arc<OnceLock<Batches>>,
}

impl Call {
    pub fn new(command: &Command, keywords: &Bound<PyDict>) -> PyResult<Self> {
        let mut call = Self::default();
        for argument in command.get_arguments() {
            let name = keyword_name(argument);
            match keywords.get_item(&name)? {
                Some(items) => items.extract::<Vec<Item>>()?.into_iter().try_for_each(|it| call.add(argument, it))?,
                None if name == "json" => call.flags.push("--json".into()),
                None if holds::<Output>(argument) => call.add(argument, Item::Text(IN_MEMORY.into()))?,
                None => {}
            }
        }
        Ok(call)
    }

    fn add(&mut self, argument: &Arg, item: Item) -> PyResult<()> {
        let value = match item {
            Item::Text(text) => text,
            Item::Table(name, table) => {
                let table = InputFile::in_memory(&name, tables::import(&table)?);
                if argument.get_id() == "terms" {
                    self.terms = Some(table);
                    return Ok(());
                }
                let stand_in = format!("{IN_MEMORY}{}", self.tables.len());
                self.tables.insert(stand_in.clone().into(), table);
                if holds::<Input>(argument) { stand_in } else { format!("{name}={stand_in}") }.into()
            }
        };
        match argument.get_long() {
            None => self.positional.push(value),
            Some(long) if matches!(argument.get_action(), ArgAction::SetTrue) => {
                self.flags.push(format!("--{long}").into())
            }
            Some(long) => self.flags.push([format!("--{long}=").into(), value].into_iter().collect()),
        }
        Ok(())
    }

    /// Makes `command` take this call's tables in memory, and each item of a list whole, commas and all.
    pub fn adapt(&self, command: Command) -> Command {
        let tables = Arc::new(self.tables.clone());
        let input = move |path: PathBuf| tables.get(path.as_os_str()).cloned().map_or(Input::Path(path), Input::Memory);
        command.mut_args(|argument| {
            let (input, result) = (input.clone(), self.result.clone());
            let argument = argument.value_delimiter(None);
            if holds::<Input>(&argument) {
                argument.value_parser(PathBufValueParser::new().map(input))
            } else if holds::<(String, Input)>(&argument) {
                let named = move |(name, table): (String, Input)| (name, input(table.place().to_owned()));
                argument.value_parser(crate::stages::sql::named_table.map(named))
            } else if holds::<Output>(&argument) {
                let output = move |path: PathBuf| match path.as_os_str() == IN_MEMORY {
                    true => Output::Memory(result.clone()),
                    false => Output::Path(path),
                };
                argument.value_parser(PathBufValueParser::new().map(output))
            } else {
                argument
            }
        })
    }

    pub fn arguments(&self) -> Vec<OsString> {
        [&self.flags[..], &["--".into()], &self.positional].concat()
    }
}
