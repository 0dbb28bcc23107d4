//! `sql` with no query: a prompt on a terminal, or else the statements on standard input.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::Instant;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Editor};

use super::display::tables::{counted, table};
use super::display::terminal::Terminal;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result, quoted};
use crate::base::progress::Progress;
use crate::io::storage::cache_folder;
use crate::io::table::output::Output;
use crate::io::table::schema::describe;
use crate::sql::{FUNCTIONS, MODEL_FUNCTIONS, split_statements};
use crate::stages::sql::{Destination, Format, Session};

const COMMANDS: [(&str, &str); 7] = [
    (".tables", "list the tables and views"),
    (".schema [TABLE]", "list their columns"),
    (".functions [PART]", "list our functions, or all whose names have PART"),
    (".format table|csv|jsonl", "print results like this"),
    (".once FILE", "save the next result, as -o does"),
    (".help", "show this"),
    (".quit", "leave; Ctrl-D does too"),
];
const KEYWORDS: &str = "SELECT FROM WHERE GROUP BY ORDER HAVING LIMIT JOIN LEFT USING DISTINCT WITH CASE WHEN THEN ELSE \
    BETWEEN LIKE ILIKE NULL UNION EXCEPT REPLACE OVER PARTITION DESC CREATE VIEW EXPLAIN UNNEST";

/// What Tab can complete.
struct Words(BTreeSet<String>);

impl Words {
    fn of(session: &Session) -> Self {
        let commands = COMMANDS.iter().filter_map(|(command, _)| command.split(' ').next());
        let mut words: BTreeSet<String> = KEYWORDS.split(' ').chain(commands).map(str::to_owned).collect();
        words.extend(session.engine.function_names().into_iter().map(|name| name + "("));
        for (name, schema) in session.engine.tables() {
            words.extend(schema.fields().iter().map(|field| field.name().clone()).chain([name]));
        }
        // Leaves out names that would need quoting, or that could hold control characters.
        words.retain(|word| word.chars().all(|c| c.is_alphanumeric() || "_.(".contains(c)));
        Self(words)
    }
}

impl rustyline::completion::Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, end: usize, _: &rustyline::Context) -> rustyline::Result<(usize, Vec<String>)> {
        let start = line[..end].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        let start = if &line[..start] == "." { 0 } else { start };
        let typed = line[start..end].to_lowercase();
        let found = self.0.iter().filter(|word| !typed.is_empty() && word.to_lowercase().starts_with(&typed));
        Ok((start, found.cloned().collect()))
    }
}

impl Validator for Words {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if is_complete(context.input()) { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::Helper for Words {}

fn is_command(input: &str) -> bool {
    input.trim_start().starts_with(['.', '\\'])
        || ["exit", "quit", "help"].contains(&input.trim().trim_end_matches(';'))
}

fn is_complete(input: &str) -> bool {
    is_command(input) || split_statements(input).1.is_none()
}

pub struct Prompt<'a> {
    pub session: Session,
    pub destination: Destination,
    pub terminal: &'a Terminal,
    pub context: &'a Context,
}

impl Prompt<'_> {
    fn list(&self, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
        self.terminal.print(&table(headings, rows, self.terminal.width()))
    }

    fn list_columns(&self, wanted: &str) -> Result<()> {
        let mut rows = Vec::new();
        for (name, schema) in
            self.session.engine.tables().iter().filter(|(name, _)| wanted.is_empty() || name == wanted)
        {
            rows.extend(
                schema.fields().iter().map(|it| vec![name.clone(), it.name().clone(), describe(it.data_type())]),
            );
        }
        if rows.is_empty() {
            return Err(Error::invalid(
                ".schema",
                format!("there is no table {}", quoted(wanted)),
                ".tables lists them",
            ));
        }
        self.list(&["table", "column", "type"], rows)
    }

    /// Runs a dot command. Returns `false` to quit.
    fn command(&mut self, line: &str) -> Result<bool> {
        let line = line.trim().trim_start_matches(['.', '\\']).trim_end_matches(';');
        let engine = &self.session.engine;
        let (name, value) = line.split_once(' ').map_or((line, ""), |(a, b)| (a, b.trim()));
        match (name, value) {
            ("quit" | "exit" | "q", _) => return Ok(false),
            ("help" | "?", _) => self.list(&["command", "does"], COMMANDS.map(|(a, b)| vec![a.into(), b.into()]))?,
            ("tables" | "d" | "dt", "") => {
                let rows = engine
                    .tables()
                    .into_iter()
                    .map(|(name, it)| vec![name, crate::io::table::schema::column_names(&it)]);
                self.list(&["table", "columns"], rows)?;
            }
            ("schema" | "d", _) => self.list_columns(&value.to_lowercase())?,
            ("functions" | "df", "") => {
                let with_models = MODEL_FUNCTIONS.iter().map(|it| (it.name, it.parameters, it.summary));
                let ours = with_models.chain(FUNCTIONS.iter().map(|it| (it.name, it.parameters, it.summary)));
                let ours =
                    ours.map(|(name, parameters, summary)| vec![format!("{name}({parameters})"), summary.into()]);
                self.list(&["function", "gives"], ours)?;
                self.terminal.note("DataFusion has many more: try .functions array");
            }
            ("functions" | "df", _) => {
                self.list(
                    &["function"],
                    engine.function_names().into_iter().filter(|it| it.contains(value)).map(|it| vec![it]),
                )?;
            }
            ("format", "table") => self.destination.format = None,
            ("format", "csv") => self.destination.format = Some(Format::Csv),
            ("format", "jsonl") => self.destination.format = Some(Format::JsonLines),
            ("once", file) if !file.is_empty() => self.destination.output = Some(Output::Path(file.into())),
            _ => return Err(Error::invalid(quoted(line), "this is not a command", ".help lists them")),
        }
        Ok(true)
    }

    /// Runs the statements in `text`, and returns the last one's number of rows. Only the last result goes to the
    /// output file, if one is set.
    pub fn statements(&mut self, text: &str) -> Result<u64> {
        let (mut statements, rest) = split_statements(text);
        let mut terminal = self.terminal;
        let mut rows = 0;
        statements.extend(rest);
        for (index, statement) in statements.iter().enumerate() {
            let output = self.destination.output.take_if(|_| index + 1 == statements.len());
            let started = Instant::now();
            let destination = Destination { output, terminal_width: terminal.width(), ..self.destination };
            rows = self.session.run(statement, &destination, &mut terminal, self.context)?;
            if let Some(output) = destination.output {
                terminal.done(&format!(
                    "{} → {} ({:.1} s)",
                    counted(rows, "row"),
                    output.place().display(),
                    started.elapsed().as_secs_f64()
                ));
            }
        }
        Ok(rows)
    }

    /// Runs the statements on standard input, and stops at the first error. The last result goes to `-o`.
    fn script(&mut self) -> Result<()> {
        let mut text = String::new();
        let mut pending = String::new();
        std::io::stdin().read_to_string(&mut text).at(Path::new("standard input"))?;
        let last_output = self.destination.output.take();
        let mut is_open = false;
        for line in text.trim_start_matches('\u{feff}').split_inclusive('\n') {
            if is_open || split_statements(line) == (Vec::new(), None) {
                pending.push_str(line);
                // Reading all of a long statement again at each of its lines would take quadratic time.
                is_open &= !((line.contains(';') || line.contains("*/")) && is_complete(&pending));
                continue;
            }
            self.statements(&std::mem::take(&mut pending))?;
            if !is_command(line) {
                pending.push_str(line);
                is_open = !is_complete(line);
            } else if !self.command(line)? {
                return Ok(());
            }
        }
        self.destination.output = self.destination.output.take().or(last_output);
        self.statements(&pending).map(drop)
    }

    fn answer(&mut self, input: &str) -> Result<bool> {
        if is_command(input) {
            return self.command(input);
        }
        let _cancels_the_query = self.context.cancellation.defer();
        let started = Instant::now();
        let is_printed = self.destination.output.is_none();
        let rows = self.statements(input)?;
        if is_printed {
            self.terminal.done(&format!("{} ({:.2} s)", counted(rows, "row"), started.elapsed().as_secs_f64()));
        }
        Ok(true)
    }

    pub fn run(&mut self) -> Result<()> {
        if !std::io::stdin().is_terminal() {
            return self.script();
        }
        let failed = |error| Error::engine("the prompt", error);
        let config =
            Config::builder().completion_type(CompletionType::List).auto_add_history(true).max_history_size(1000);
        let mut editor = Editor::<Words, FileHistory>::with_config(config.map_err(failed)?.build()).map_err(failed)?;
        // Errors with the history file are ignored, since the prompt works without it.
        let history =
            cache_folder().ok().filter(|it| std::fs::create_dir_all(it).is_ok()).map(|it| it.join("sql-history"));
        let _ = history.as_ref().map(|path| editor.load_history(path));
        let names: Vec<_> = self.session.engine.tables().into_iter().map(|(name, _)| name).collect();
        let tables = if names.is_empty() { "none; name some with -t NAME=PATH".to_owned() } else { names.join(", ") };
        self.terminal
            .note(&format!("Tables: {tables}\nEnd a query with ;  Tab completes, and .help lists the commands."));
        loop {
            editor.set_helper(Some(Words::of(&self.session)));
            let input = match editor.readline("sql> ") {
                Err(ReadlineError::Eof) => return Ok(()),
                Err(ReadlineError::Interrupted) => continue,
                Ok(input) if input.trim().is_empty() => continue,
                input => input.map_err(failed)?,
            };
            let _ = history.as_ref().map(|path| editor.append_history(path));
            let outcome = self.answer(&input);
            self.terminal.end_task();
            match outcome {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(error) => self.terminal.error(&error.to_string()),
            }
        }
    }
}
