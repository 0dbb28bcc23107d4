//! Shows progress and diagnostics: as a bar on a terminal, as plain lines in a log, or as messages to a host program
//! such as Python.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use console::style;
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::base::error::{AtPath, Result};
use crate::base::progress::Progress;
use crate::io::table::print::{is_control, printable};

/// Work that ends sooner shows no bar.
const BAR_DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
const SETTLED: Duration = Duration::from_secs(20);
const FIRST_LOG_LINE: Duration = Duration::from_secs(5);
const LONGEST_LOG_PAUSE: Duration = Duration::from_secs(60);

struct Task {
    name: String,
    unit: String,
    status: String,
    /// Units that an earlier run finished. The rate leaves them out.
    inherited: u64,
    done: u64,
    total: Option<u64>,
    started: Instant,
    next_report: Duration,
    bar: Option<ProgressBar>,
}

impl Task {
    fn figures(&self) -> String {
        let elapsed = self.started.elapsed();
        let new = self.done - self.inherited;
        let of = self.total.map(|total| format!(" of {}", HumanCount(total))).unwrap_or_default();
        let mut parts = vec![format!("{}{of} {}", HumanCount(self.done), self.unit)];
        // The first results come late, so a rate taken from very few of them is far too low.
        if new == 0 || (elapsed < SETTLED && self.total.is_some_and(|total| new * 20 < total)) {
            parts.push(format!("{} so far", HumanDuration(elapsed)));
        } else {
            let rate = new as f64 / elapsed.as_secs_f64();
            parts.push(format!("{rate:.*}/s", usize::from(rate < 10.0)));
            let left = self
                .total
                .and_then(|total| Duration::try_from_secs_f64(total.saturating_sub(self.done) as f64 / rate).ok());
            parts.extend(left.map(|left| format!("{} left", HumanDuration(left))));
        }
        parts.extend(Some(self.status.clone()).filter(|status| !status.is_empty()));
        parts.join(", ")
    }

    fn draw(&mut self) {
        let figures = self.figures();
        let bar = self.bar.get_or_insert_with(|| {
            let template = if self.total.is_some() {
                "{prefix:.bold} {bar:24.cyan/dim} {wide_msg}"
            } else {
                "{prefix:.bold} {wide_msg}"
            };
            let look = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("━╸─");
            ProgressBar::with_draw_target(self.total, ProgressDrawTarget::stderr())
                .with_style(look)
                .with_prefix(self.name.clone())
        });
        bar.set_position(self.done);
        bar.set_message(figures);
    }
}

/// What a host program gets in place of standard error and standard output.
#[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only the Python module is a host"))]
pub enum Message {
    Note(String),
    Warning(String),
    Output(Vec<u8>),
    /// The work has ended.
    Finished,
}

pub struct Terminal {
    host: Option<Sender<Message>>,
    quiet: bool,
    interactive: bool,
    task: Mutex<Option<Task>>,
    /// Suppresses repeats, since several threads may report the same problem, such as an S3 outage.
    last_warning: Mutex<String>,
}

impl Terminal {
    pub fn new(quiet: bool) -> Self {
        let interactive = io::stderr().is_terminal();
        Self { host: None, quiet, interactive, task: Mutex::default(), last_warning: Mutex::default() }
    }

    #[cfg(feature = "python")]
    pub fn for_host(host: Sender<Message>) -> Self {
        Self { host: Some(host), interactive: false, ..Self::new(false) }
    }

    /// A closed stderr must not stop the work.
    fn write_line(&self, line: &str) {
        match &self.host {
            Some(host) => drop(host.send(Message::Note(console::strip_ansi_codes(line).into_owned()))),
            None => drop(writeln!(io::stderr(), "{line}")),
        }
    }

    fn write_output(&self, bytes: &[u8]) -> io::Result<()> {
        match &self.host {
            Some(host) => host.send(Message::Output(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe.into()),
            None => self.beside_bar(|| io::stdout().write_all(bytes)),
        }
    }

    fn task(&self) -> MutexGuard<'_, Option<Task>> {
        self.task.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reports progress on a timer while `work` runs, so that a step with nothing to count still shows that it is
    /// running.
    pub fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_running, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.report();
                }
            });
            work()
        })
    }

    /// Returns whether the warning before this one was the same.
    fn remember_warning(&self, text: &str) -> bool {
        let mut last = self.last_warning.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *last, text.to_owned()) == text
    }

    fn report(&self) {
        let mut task = self.task();
        let Some(task) = task.as_mut().filter(|task| task.started.elapsed() >= task.next_report) else { return };
        if self.interactive {
            return task.draw();
        }
        task.next_report += task.next_report.min(LONGEST_LOG_PAUSE);
        if task.total != Some(task.done) {
            self.write_line(&format!("{}: {}", task.name, task.figures()));
        }
    }

    fn beside_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        match self.task().as_ref().and_then(|task| task.bar.clone()) {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    fn say(&self, prefix: impl std::fmt::Display, text: &str) {
        let lines: Vec<String> = text.lines().map(printable).collect();
        self.beside_bar(|| self.write_line(&format!("{prefix}{}", lines.join("\n"))));
    }

    pub fn end_task(&self) {
        self.remember_warning("");
        if let Some(bar) = self.task().take().and_then(|task| task.bar) {
            bar.finish_and_clear();
        }
    }

    pub fn error(&self, text: &str) {
        self.say(style("error: ").red().bold().for_stderr(), text);
    }

    pub fn headed(&self, heading: impl std::fmt::Display, text: &str) {
        self.end_task();
        if !self.quiet {
            self.say(heading, text);
        }
    }

    /// The closing line of a command.
    pub fn done(&self, text: &str) {
        self.end_task();
        self.note(text);
    }

    pub fn width(&self) -> Option<u16> {
        console::Term::stdout().size_checked().map(|(_, columns)| columns)
    }

    pub fn shows_output(&self) -> bool {
        self.host.is_none() && io::stdout().is_terminal()
    }

    /// Keeps colour codes, so the caller must have escaped the control characters of users' text.
    pub fn print_styled(&self, text: &str) -> Result<()> {
        self.write_output(text.as_bytes()).at(Path::new("standard output"))
    }

    pub fn print(&self, text: &str) -> Result<()> {
        (&mut &*self).write_all(text.as_bytes()).at(Path::new("standard output"))
    }
}

/// Escapes control characters the way JSON does, so that printed JSON keeps its meaning.
fn without_controls(bytes: &[u8]) -> Vec<u8> {
    let mut shown = String::new();
    for c in String::from_utf8_lossy(bytes).chars() {
        match is_control(c) && c != '\n' && c != '\t' {
            true => shown += &format!("\\u{:04x}", c as u32),
            false => shown.push(c),
        }
    }
    shown.into_bytes()
}

/// Writes to standard output without garbling the progress bar. On a terminal, which would act on control characters,
/// they are escaped.
impl Write for &Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let shown = self.shows_output().then(|| without_controls(bytes));
        self.write_output(shown.as_deref().unwrap_or(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

impl Progress for Terminal {
    fn begin(&self, task: &str, unit: &str, done: u64, total: Option<u64>) {
        self.end_task();
        *self.task() = (!self.quiet).then(|| Task {
            name: task.to_owned(),
            unit: unit.to_owned(),
            status: String::new(),
            inherited: done,
            done,
            total,
            started: Instant::now(),
            next_report: if self.interactive { BAR_DELAY } else { FIRST_LOG_LINE },
            bar: None,
        });
    }

    fn advance(&self, units: u64) {
        if let Some(task) = self.task().as_mut() {
            task.done += units;
        }
    }

    fn status(&self, text: &str) {
        if let Some(task) = self.task().as_mut() {
            text.clone_into(&mut task.status);
        }
    }

    fn note(&self, text: &str) {
        if !self.quiet {
            self.say("", text);
        }
    }

    fn warn(&self, text: &str) {
        if self.remember_warning(text) {
            return;
        }
        match &self.host {
            Some(host) => drop(host.send(Message::Warning(printable(text)))),
            None => self.say(style("warning: ").yellow().bold().for_stderr(), text),
        }
    }
}
