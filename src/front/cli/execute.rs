//! Runs the command that was typed, or each command of a pipeline file.

use clap::CommandFactory;
use clap_complete::Shell;
use console::style;

use super::corpora::Inspect;
use super::extraction::{Labels, Robustness};
use super::flags::{Cli, Command, Run};
use super::pipeline::parse;
use super::predictions::{Compare, Evaluate};
use super::training::Train;
use crate::base::error::Result;
use crate::front::commands::{Commands, Layout};
use crate::stages::pipeline;

fn layout(json: bool) -> Layout {
    if json { Layout::Json } else { Layout::Tables }
}

/// The command's own limits, `--offline` and `--unfinished` apply to it alone.
pub fn execute(cli: Cli, outer: &Commands) -> Result<()> {
    let mut commands = outer.clone();
    commands.context.limits = cli.limits.over(outer.context.limits);
    commands.context.offline |= cli.offline;
    commands.context.unfinished |= cli.unfinished;
    match cli.command {
        Command::Convert(flags) => commands.convert(&flags.options()),
        Command::Inspect(flags @ Inspect { json, .. }) => commands.inspect(&flags.options(), layout(json)),
        Command::Export(flags) => commands.export(&flags.options()),
        Command::Augment(flags) => commands.augment(&flags.options()),
        Command::Tokenize(flags) => commands.tokenize(&flags.options()),
        Command::Train(flags @ Train { json, .. }) => commands.train(&flags.options(), layout(json)),
        Command::Pick(flags) => commands.pick(&flags.options()),
        Command::Extract(flags) => commands.extract(&flags.options()),
        Command::Labels(flags @ Labels { json, .. }) => commands.labels(&flags.options(), layout(json)),
        Command::Robustness(flags @ Robustness { json, .. }) => commands.robustness(&flags.options(), layout(json)),
        Command::Evaluate(flags @ Evaluate { seed, json, .. }) => {
            commands.evaluate(&flags.options(), seed, layout(json))
        }
        Command::Compare(flags @ Compare { seed, json, .. }) => commands.compare(&flags.options(), seed, layout(json)),
        Command::Report(flags) => commands.report(&flags.options()),
        Command::Sql(mut flags) => {
            let query = flags.query.take();
            let destination = flags.destination();
            commands.sql(&flags.options(), query.as_deref(), destination)
        }
        Command::Redact(flags) => commands.redact(&flags.options()),
        Command::Run(flags) => run_pipeline(&commands, &flags),
        Command::Doctor => commands.doctor(),
        Command::InstallCuda => commands.install_cuda(),
        Command::CheckGpu(flags) => commands.check_gpu(&flags.options()),
        Command::Init { folder } => commands.init(&folder),
        Command::Completions { shell } => commands.terminal.print(&completions(shell)),
    }
}

fn completions(shell: Shell) -> String {
    // clap_complete would panic if it wrote straight to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gner-pipe", &mut script);
    // Its script for bash spells the hyphen of our name in two ways, and then matches no command.
    String::from_utf8_lossy(&script).replace("gner__subcmd__pipe", "gner__pipe")
}

pub fn run_pipeline(commands: &Commands, run: &Run) -> Result<()> {
    let Commands { terminal, context } = commands;
    let stages = pipeline::read(&run.pipeline, &run.set, context)?;
    // A mistake in the last stage is found before the first one runs.
    let parsed: Vec<Cli> = stages.iter().map(parse).collect::<Result<_>>()?;
    for (number, (stage, cli)) in (1..).zip(stages.iter().zip(parsed)) {
        let heading = style(format!("[{number}/{}] {} ", stages.len(), stage.command)).bold().for_stderr();
        terminal.headed(heading, stage.title.as_deref().unwrap_or_default());
        let fingerprint = stage.fingerprint(context);
        // The printed figures are the main result of `robustness`, so it runs even if its table exists.
        let may_skip = !run.force && !matches!(cli.command, Command::Robustness(_));
        match stage.output().filter(|_| may_skip && stage.is_up_to_date(&fingerprint, context)) {
            Some(output) => terminal.done(&format!("{} is up to date", output.display())),
            None => {
                execute(cli, commands)?;
                stage.mark_done(&fingerprint, context)?;
            }
        }
    }
    Ok(())
}
