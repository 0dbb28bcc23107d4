//! Runs the command that was typed, or each command of a pipeline file.

use clap::{Arg, CommandFactory, ValueHint};
use clap_complete::Shell;
use console::style;

use super::flags::{Cli, Command, Run};
use super::pipeline::parse;
use crate::base::error::{AtPath, Result};
use crate::base::values::holds;
use crate::front::commands::Commands;
use crate::io::storage::Input;
use crate::io::table::output::Output;
use crate::stages::pipeline;

/// The command's own limits, `--offline` and `--unfinished` apply to it alone.
pub fn execute(cli: Cli, outer: &Commands) -> Result<()> {
    let mut commands = outer.clone();
    cli.everywhere.apply(&mut commands.context);
    match cli.command {
        Command::Convert(options) => commands.convert(&options),
        Command::Inspect(options) => commands.inspect(&options),
        Command::Export(options) => commands.export(&options),
        Command::Augment(options) => commands.augment(&options),
        Command::Tokenize(options) => commands.tokenize(&options),
        Command::Train(options) => commands.train(&options),
        Command::Pick(options) => commands.pick(&options),
        Command::Extract(options) => commands.extract(&options),
        Command::Labels(options) => commands.labels(&options),
        Command::Robustness(options) => commands.robustness(&options),
        Command::Evaluate(options) => commands.evaluate(&options),
        Command::Compare(options) => commands.compare(&options),
        Command::Report(options) => commands.report(&options),
        Command::Sql(options) => commands.sql(&options),
        Command::Redact(options) => commands.redact(&options),
        Command::Run(flags) => run_pipeline(&commands, &flags),
        Command::Doctor => commands.doctor(),
        Command::InstallCuda => commands.install_cuda(),
        Command::CheckGpu(options) => commands.check_gpu(&options),
        Command::Init { folder } => commands.init(&folder),
        Command::Completions { shell } => commands.terminal.print(&completions(shell)),
    }
}

fn with_path_hint(argument: Arg) -> Arg {
    if holds::<Input>(&argument) || holds::<Output>(&argument) {
        argument.value_hint(ValueHint::AnyPath)
    } else {
        argument
    }
}

fn completions(shell: Shell) -> String {
    // clap_complete would panic if it wrote straight to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::command().mut_subcommands(|it| it.mut_args(with_path_hint)),
        "gner-pipe",
        &mut script,
    );
    // Its script for bash spells the hyphen of our name in two ways, and then matches no command.
    String::from_utf8_lossy(&script).replace("gner__subcmd__pipe", "gner__pipe")
}

fn run_pipeline(commands: &Commands, run: &Run) -> Result<()> {
    let Commands { terminal, context } = commands;
    let stages = pipeline::read(&run.pipeline, &run.set, context)?;
    // A mistake in the last stage is found before the first one runs.
    let parsed: Vec<Cli> = stages.iter().map(parse).collect::<Result<_>>()?;
    for (number, (stage, mut cli)) in (1..).zip(stages.iter().zip(parsed)) {
        let heading = style(format!("[{number}/{}] {} ", stages.len(), stage.command)).bold().for_stderr();
        terminal.headed(heading, stage.title.as_deref().unwrap_or_default());
        let fingerprint = stage.fingerprint(context);
        // The printed figures are the main result of `robustness`, so it runs even if its table exists.
        let may_skip = !run.force && !matches!(cli.command, Command::Robustness(_));
        let state = stage.state(&fingerprint, context);
        if let Some(output) = stage.output().filter(|_| may_skip && state.is_up_to_date) {
            terminal.done(&format!("{} is up to date", output.display()));
            continue;
        }
        match (&mut cli.command, stage.output().filter(|_| state.is_untouched)) {
            (Command::Export(options), Some(_)) => options.overwrite = true,
            (Command::Pick(_), Some(sheet)) if sheet.is_file() => std::fs::remove_file(sheet).at(sheet)?,
            _ => {}
        }
        execute(cli, commands)?;
        stage.mark_done(&fingerprint, context)?;
    }
    Ok(())
}
