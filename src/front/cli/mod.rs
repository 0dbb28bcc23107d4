//! The command line: the only code that prints.

mod arguments;
mod changes;
mod commands;
mod corpora;
#[cfg(feature = "python")]
pub mod embedded;
mod extraction;
mod findings;
mod highlight;
mod predictions;
mod prompt;
mod robustness;
mod run;
mod scores;
mod tables;
mod terminal;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use crate::base::cancellation;
use crate::base::error::Error;
use crate::base::limits::Limits;
use crate::io::storage::atomic::discard_drafts_and_exit;
use arguments::Cli;
use terminal::Terminal;

const INTERRUPTED: u8 = 130;

/// Runs `gner-pipe` with these arguments, the program's name first, and returns its exit status:
/// 0 done, 1 failed, 2 wrong usage. It takes over the process's handling of interrupts.
pub fn run_command_line(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    exit_status(arguments).into()
}

pub fn exit_status(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return usage.exit_code() as u8;
        }
    };
    // Without the handler an interrupt still leaves no partial output, only a scratch folder.
    let _ = ctrlc::set_handler(|| {
        if !cancellation::request() {
            discard_drafts_and_exit(INTERRUPTED.into())
        }
    });
    cli.limits.over(Limits::DEFAULT).apply();
    let terminal = Terminal::new(cli.quiet);
    let outcome = terminal.watch(|| commands::execute(cli.command, cli.offline, &terminal));
    terminal.end_task();
    match outcome {
        Ok(()) => 0,
        // As after `| head`: the reader has what it wanted.
        Err(error) if error.is_closed_pipe() => {
            terminal.done("stopped early, because standard output was closed");
            0
        }
        Err(error) => {
            terminal.error(&error.to_string());
            if matches!(error, Error::Interrupted) { INTERRUPTED } else { 1 }
        }
    }
}
