//! Runs a call's work on another thread, while Python's thread logs its messages and watches for Ctrl-C.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use super::errors::exception;
use crate::base::error::Result;
use crate::front::cli::flags::Everywhere;
use crate::front::commands::Commands;
use crate::front::display::terminal::{Message, Terminal};

const TICK: Duration = Duration::from_millis(50);
/// As much as a main thread has, since query planning recurses deeply.
const STACK_BYTES: usize = 8 << 20;

fn log(level: &str, text: String) -> PyResult<()> {
    Python::attach(|py| {
        let logger = py.import("logging")?.call_method1("getLogger", ("gner_pipe",))?;
        logger.call_method1(level, ("%s", text)).map(drop)
    })
}

/// Returns what was printed, once the work has ended.
fn attend(messages: &Receiver<Message>) -> PyResult<Vec<u8>> {
    let mut printed = Vec::new();
    let mut checked = Instant::now();
    loop {
        match messages.recv_timeout(TICK) {
            Ok(Message::Output(bytes)) => printed.extend(bytes),
            Ok(Message::Note(text)) => log("info", text)?,
            Ok(Message::Warning(text)) => log("warning", text)?,
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Message::Finished) | Err(RecvTimeoutError::Disconnected) => return Ok(printed),
        }
        if checked.elapsed() >= TICK {
            Python::attach(|py| py.check_signals())?;
            checked = Instant::now();
        }
    }
}

/// Returns the work's result and what it printed. The GIL is free until the work has ended.
/// Ctrl-C stops this call alone, and leaves no partial output.
pub fn supervised<T: Send>(
    py: Python,
    everywhere: &Everywhere,
    work: impl FnOnce(&Commands) -> Result<T> + Send,
) -> PyResult<(T, Vec<u8>)> {
    let (sender, messages) = mpsc::channel();
    let mut commands = Commands::new(Terminal::for_host(sender.clone()));
    everywhere.apply(&mut commands.context);
    let cancellation = commands.context.cancellation.clone();

    let run = move || {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| commands.terminal.watch(|| work(&commands))));
        // The channel does not close by itself, since the result may keep the context.
        let _ = sender.send(Message::Finished);
        outcome
    };
    py.detach(move || {
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
            let printed = attend(&messages);
            if printed.is_err() {
                cancellation.cancel();
            }
            let outcome = worker.join().flatten().unwrap_or_else(|panic| panic::resume_unwind(panic));
            if printed.is_err() {
                // Its last messages say how many rows are saved. A second exception would hide the first.
                let _ = attend(&messages);
            }
            let printed = printed?;
            Ok((outcome.map_err(exception)?, printed))
        })
    })
}
