//! Reads a stage of a pipeline file with the same parser as a typed command.

use clap::{CommandFactory, Parser};

use super::flags::{Cli, Command};
use crate::base::error::{Error, Result};
use crate::stages::pipeline::Stage;

/// What is wrong, without the lines on usage that follow it.
pub fn complaint(error: &clap::Error) -> String {
    let message = error.to_string();
    let first_paragraph = message.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    first_paragraph.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A parameter is text, so a switch takes "true" and "false" too.
fn arguments_of(stage: &Stage) -> Vec<String> {
    let cli = Cli::command();
    let flags = cli.find_subcommand(&stage.command).into_iter().chain([&cli]).flat_map(|it| it.get_arguments());
    let switches: Vec<_> = flags.filter(|it| !it.get_action().takes_values()).filter_map(|it| it.get_long()).collect();
    ["gner-pipe".to_owned()].into_iter().chain(stage.arguments(&switches)).collect()
}

pub fn parse(stage: &Stage) -> Result<Cli> {
    let remedy = format!("a stage's keys are `input` and the long flags in `gner-pipe {} --help`", stage.command);
    let cli = Cli::try_parse_from(arguments_of(stage))
        .map_err(|error| Error::invalid(&stage.place, complaint(&error), &remedy))?;
    if let Command::Run(_) = cli.command {
        return Err(Error::invalid(&stage.place, "a pipeline cannot `run` another", "copy its stages here"));
    }
    Ok(cli)
}
