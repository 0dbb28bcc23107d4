//! Runs work off Python's thread, which meanwhile passes on its messages and watches for Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;

use crate::base::cancellation;
use crate::base::error::{self, Result};
use crate::front::cli::embedded::{Message, Terminal};

pyo3::import_exception!(gner_pipe._errors, Error);
pyo3::import_exception!(gner_pipe._errors, InputError);
pyo3::import_exception!(gner_pipe._errors, FileError);

const TICK: Duration = Duration::from_millis(50);
/// As much as a main thread has, since query planning recurses deeply.
const STACK_BYTES: usize = 8 << 20;

pub fn exception(error: error::Error) -> PyErr {
    let message = error.to_string();
    match error {
        error::Error::Invalid { .. } => InputError::new_err(message),
        error::Error::Io { .. } => FileError::new_err(message),
        error::Error::Engine { .. } | error::Error::Interrupted => Error::new_err(message),
    }
}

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
            Err(RecvTimeoutError::Disconnected) => return Ok(printed),
        }
        if checked.elapsed() >= TICK {
            Python::attach(|py| py.check_signals())?;
            checked = Instant::now();
        }
    }
}

/// The GIL is free until the work has ended. After Ctrl-C that is soon, and leaves no partial output.
pub fn supervised<T: Send>(py: Python, work: impl FnOnce(&Terminal) -> Result<T> + Send) -> PyResult<(T, Vec<u8>)> {
    let supervise = || {
        let (sender, messages) = mpsc::channel();
        thread::scope(|scope| {
            let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let terminal = Terminal::for_host(sender);
                let outcome = terminal.watch(|| work(&terminal));
                terminal.end_task();
                outcome
            })?;
            let printed = attend(&messages);
            let joined = if printed.is_ok() { worker.join() } else { cancellation::cancel_during(|| worker.join()) };
            let outcome = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            // Such as how many rows of a job are saved. The exception that is on its way says more than a new one.
            let _ = printed.is_err().then(|| attend(&messages));
            let printed = printed?;
            Ok((outcome.map_err(exception)?, printed))
        })
    };
    py.detach(supervise)
}
