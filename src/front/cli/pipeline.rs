//! `run`: each stage of a pipeline file goes through the same parser as a typed command.

use clap::{CommandFactory, Parser};
use console::style;

use super::arguments::{self, Cli, Command};
use super::commands::execute;
use super::terminal::Terminal;
use crate::base::error::{Error, Result};
use crate::base::limits::Limits;
use crate::stages::pipeline::{self, Stage};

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

fn parse(stage: &Stage) -> Result<Cli> {
    let remedy = format!("a stage's keys are `input` and the long flags in `gner-pipe {} --help`", stage.command);
    let cli = Cli::try_parse_from(arguments_of(stage))
        .map_err(|error| Error::invalid(&stage.place, complaint(&error), &remedy))?;
    if let Command::Run(_) = cli.command {
        return Err(Error::invalid(&stage.place, "a pipeline cannot `run` another", "copy its stages here"));
    }
    Ok(cli)
}

pub fn run(flags: &arguments::Run, offline: bool, terminal: &Terminal) -> Result<()> {
    let stages = pipeline::read(&flags.pipeline, &flags.set)?;
    // A slip in the last stage is found before the first one runs.
    let commands: Vec<Cli> = stages.iter().map(parse).collect::<Result<_>>()?;
    let limits = Limits::current();
    for (number, (stage, cli)) in (1..).zip(stages.iter().zip(commands)) {
        let heading = style(format!("[{number}/{}] {} ", stages.len(), stage.command)).bold().for_stderr();
        terminal.headed(heading, stage.title.as_deref().unwrap_or_default());
        let fingerprint = stage.fingerprint();
        // Its figures are a stage's main result, so it runs even if its table is there.
        let may_skip = !flags.force && !matches!(cli.command, Command::Robustness(_));
        match stage.output().filter(|_| may_skip && stage.is_up_to_date(&fingerprint)) {
            Some(output) => terminal.done(&format!("{} is up to date", output.display())),
            None => {
                cli.limits.over(limits).apply();
                execute(cli.command, offline || cli.offline, terminal)?;
                stage.mark_done(&fingerprint)?;
            }
        }
    }
    Ok(())
}
