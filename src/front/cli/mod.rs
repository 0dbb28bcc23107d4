//! The command line.

pub(super) mod execute;
pub(super) mod flags;
pub(super) mod pipeline;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::LazyLock;

use clap::Parser;

use super::commands::Commands;
use super::display::terminal::Terminal;
use crate::base::cancellation::Cancellation;
use crate::base::error::Error;
use crate::io::storage::atomic::discard_drafts_and_exit;
use flags::Cli;

const INTERRUPTED: u8 = 130;

/// A process has one handler for Ctrl-C, so its command lines share one cancellation.
static CTRL_C: LazyLock<Cancellation> = LazyLock::new(|| {
    // Without the handler an interrupt still leaves no partial output, only a scratch folder.
    let _ = ctrlc::set_handler(|| {
        if !CTRL_C.interrupt() {
            discard_drafts_and_exit(INTERRUPTED.into())
        }
    });
    Cancellation::default()
});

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
    let mut commands = Commands::new(Terminal::new(cli.everywhere.quiet));
    commands.context.cancellation = CTRL_C.clone();
    let terminal = &commands.terminal;
    let outcome = terminal.watch(|| execute::execute(cli, &commands));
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
