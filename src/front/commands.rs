//! Runs a stage with its options, and says what it did. The command line and Python share these.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use console::style;

use super::display::highlight::highlighted;
use super::display::tables::{count, counted};
use super::display::terminal::Terminal;
use super::display::{self, changes, damage, findings, scores};
use super::prompt::Prompt;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::store::is_standard;
use crate::io::table::print::printable;
use crate::method::sample::Kind;
use crate::stages::{
    augment, check_gpu, compare, convert, doctor, evaluate, export, extract, init, inspect, install_cuda, labels,
    report, robustness, sql, tokenize,
};
use crate::workflows::sql_models::SqlModels;
use crate::workflows::{pick, redact, train};

#[derive(Clone)]
pub struct Commands {
    pub terminal: Arc<Terminal>,
    /// Its progress goes to the terminal.
    pub context: Context,
}

impl Commands {
    pub fn new(terminal: Terminal) -> Self {
        let terminal = Arc::new(terminal);
        Self { context: Context::new(terminal.clone()), terminal }
    }

    /// Ends with the summary that `work` returns, and the time that it took.
    fn timed(&self, work: impl FnOnce() -> Result<String>) -> Result<()> {
        let started = Instant::now();
        let summary = work()?;
        self.terminal.done(&format!("{summary} ({:.1} s)", started.elapsed().as_secs_f64()));
        Ok(())
    }

    /// Prints nothing if the stage's table goes to standard output.
    fn show(&self, output: Option<&Path>, figures: impl FnOnce() -> String) -> Result<()> {
        self.terminal.end_task();
        if output.is_some_and(is_standard) { Ok(()) } else { self.terminal.print(&figures()) }
    }

    pub fn convert(&self, options: &convert::Options) -> Result<()> {
        self.timed(|| {
            let summary = convert::run(options, &self.context)?;
            let rows = counted(summary.rows, "row");
            let mut mentions = counted(summary.mentions, "mention");
            if summary.discontinuous > 0 {
                mentions += &format!(" ({} discontinuous)", count(summary.discontinuous));
            }
            Ok(format!("{rows} with {mentions} → {}", options.output.place().display()))
        })
    }

    pub fn inspect(&self, options: &inspect::Options) -> Result<()> {
        let found = inspect::run(options, &self.context)?;
        self.show(None, || match options.json {
            false => findings::as_tables(&found, self.terminal.width()),
            true => findings::as_json(&found),
        })
    }

    pub fn export(&self, options: &export::Options) -> Result<()> {
        self.timed(|| {
            let export::Summary { rows, mentions } = export::run(options, &mut &*self.terminal, &self.context)?;
            Ok(format!("{} with {} → {}", counted(rows, "row"), counted(mentions, "mention"), options.output.display()))
        })
    }

    pub fn augment(&self, options: &augment::Options) -> Result<()> {
        self.timed(|| {
            let counts = augment::run(options, &self.context)?;
            let samples = counted(counts.values().sum(), "sample");
            let shown = Kind::ALL.into_iter().filter(|kind| *kind <= Kind::Inter || counts.contains_key(kind));
            let described = |kind: Kind| format!("{} {}", count(*counts.get(&kind).unwrap_or(&0)), kind.name());
            let kinds: Vec<_> = shown.map(described).collect();
            Ok(format!("{samples} ({}) → {}", kinds.join(", "), options.output().place().display()))
        })
    }

    pub fn tokenize(&self, options: &tokenize::Options) -> Result<()> {
        self.timed(|| {
            let tokenize::Summary { examples, labels, spec } = tokenize::run(options, &self.context)?;
            let examples = counted(examples, "example");
            let labels = counted(labels as u64, "label");
            let structure = format!("{:?}", spec.structure).to_lowercase();
            Ok(format!("{examples} for a {structure} model with {labels} → {}", options.output.display()))
        })
    }

    pub fn train(&self, options: &train::Options) -> Result<()> {
        self.timed(|| {
            let train::Summary { training, card } = train::run(options, &self.context)?;
            let mut f1 = training.dev_f1.get(training.epoch - 1).copied();
            if let Some(card) = &card {
                f1 = card.dev.as_ref().map(|(_, analysis)| analysis.scores.overall.f1());
                self.show(None, || match options.json {
                    false => display::training::as_tables(card),
                    true => display::training::as_json(card),
                })?;
            }
            let score = f1.map(|f1| format!(", dev F1 {:.2}", 100.0 * f1)).unwrap_or_default();
            let epochs = training.dev_f1.len().max(training.epoch);
            Ok(format!("epoch {} of {epochs}{score} → {}", training.epoch, options.output.display()))
        })
    }

    pub fn pick(&self, options: &pick::Options) -> Result<()> {
        self.timed(|| {
            let pick::Summary { picked, sentences } = pick::run(options, &self.context)?;
            Ok(format!(
                "{} of {} → {}",
                count(picked),
                counted(sentences, "sentence"),
                options.output.place().display()
            ))
        })
    }

    pub fn extract(&self, options: &extract::Options) -> Result<()> {
        let is_read_by_a_person = options.input.is_empty() && self.terminal.shows_output() && options.to.is_none();
        let mut stdout = &*self.terminal;
        let mut as_text =
            options.to.unwrap_or(extract::TextFormat::Jsonl).printer(&mut stdout, Path::new("standard output"));
        let mut print = |rows: &_| match is_read_by_a_person {
            true => self.terminal.print_styled(&highlighted(rows)?),
            false => as_text(rows),
        };
        self.timed(|| {
            let summary = extract::run(options, &mut print, &self.context)?;
            let mentions = counted(summary.mentions, "mention");
            let rows = counted(summary.rows, "row");
            // Rules alone leave most rows unsplit.
            let mut line = match options.extractor.no_model || summary.sentences < summary.rows - summary.errors {
                true => format!("{mentions} in {rows}"),
                false => format!("{mentions} in {} of {rows}", counted(summary.sentences, "sentence")),
            };
            if summary.errors > 0 {
                let reasons = summary.errors_by_reason.iter().map(|(reason, count)| format!("{reason}: {count}"));
                line += &format!(", {} with an error ({})", count(summary.errors), Vec::from_iter(reasons).join(", "));
            }
            if let Some(output) = &options.output {
                line += &format!(" → {}", output.place().display());
            }
            Ok(line)
        })
    }

    pub fn labels(&self, options: &labels::Options) -> Result<()> {
        let found = labels::run(options, &self.context)?;
        self.show(None, || match options.json {
            false => display::labels::as_tables(&found, self.terminal.width()),
            true => format!("{:#}\n", serde_json::json!(found)),
        })
    }

    pub fn robustness(&self, options: &robustness::Options) -> Result<()> {
        let found = robustness::run(options, &self.context)?;
        self.show(options.output.as_deref(), || match options.json {
            false => damage::as_tables(&found, options.strength),
            true => damage::as_json(&found, options.strength),
        })
    }

    pub fn evaluate(&self, options: &evaluate::Options) -> Result<()> {
        let found = evaluate::run(options, &self.context)?;
        self.show(options.errors.as_deref(), || match options.json {
            false => scores::as_tables(&found, options.seed),
            true => format!("{:#}\n", found.to_json(options.seed)),
        })
    }

    pub fn compare(&self, options: &compare::Options) -> Result<()> {
        let found = compare::run(options, &self.context)?;
        self.show(options.changes.as_deref(), || match options.json {
            false => changes::as_tables(&found, options.seed),
            true => changes::as_json(&found, options.seed),
        })
    }

    pub fn report(&self, options: &report::Options) -> Result<()> {
        self.timed(|| {
            let report::Summary { rows, examples } = report::run(options, &mut &*self.terminal, &self.context)?;
            Ok(format!("{}, {} of them drawn → {}", counted(rows, "row"), count(examples), options.output.display()))
        })
    }

    pub fn redact(&self, options: &redact::Options) -> Result<()> {
        let mut stdout = &*self.terminal;
        let format = options.reading.to.unwrap_or(extract::TextFormat::Jsonl);
        let mut print = format.printer(&mut stdout, Path::new("standard output"));
        self.timed(|| {
            let summary = redact::run(options, &mut print, &self.context)?;
            let mut line = format!("{} in {}", counted(summary.replaced, "replacement"), counted(summary.rows, "row"));
            let mut kinds = Vec::from_iter(summary.by_label);
            kinds.sort_by_key(|&(_, number)| std::cmp::Reverse(number));
            let kinds = Vec::from_iter(kinds.iter().map(|(label, number)| format!("{label} {}", count(*number))));
            line.extend((!kinds.is_empty()).then(|| format!(" ({})", kinds.join(", "))));
            line.extend(options.reading.output.iter().map(|output| format!(" → {}", output.place().display())));
            Ok(line)
        })
    }

    /// With no query, it reads statements from standard input.
    pub fn sql(&self, options: &sql::Options) -> Result<()> {
        let query = options.query.as_deref();
        let destination =
            sql::Destination { format: options.format, output: options.output.clone(), terminal_width: None };
        if query.is_none() && options.tables.iter().any(|(_, table)| is_standard(table.place())) {
            return Err(Error::invalid("-", "standard input cannot be both a table and the query", "give the query"));
        }
        let session = sql::Session::open(options, Arc::new(SqlModels::new(options, &self.context)?), &self.context)?;
        let mut prompt = Prompt { session, destination, terminal: &self.terminal, context: &self.context };
        match query {
            Some(query) if query.trim().is_empty() => {
                Err(Error::invalid("SQL", "the query is empty", "leave it out for a prompt"))
            }
            Some(query) => prompt.statements(query).map(drop),
            None => prompt.run(),
        }
    }

    pub fn init(&self, folder: &Path) -> Result<()> {
        self.timed(|| {
            let files = counted(init::run(folder, &self.context)?, "file");
            Ok(format!("{files} → {}; in it, try: gner-pipe run pipelines/quickstart.toml", folder.display()))
        })
    }

    pub fn install_cuda(&self) -> Result<()> {
        self.timed(|| Ok(format!("→ {}; try: gner-pipe check-gpu", install_cuda::run(&self.context)?.display())))
    }

    pub fn check_gpu(&self, options: &check_gpu::Options) -> Result<()> {
        let found = check_gpu::run(options, &self.context)?;
        self.show(None, || display::devices::as_table(&found, self.terminal.width()))?;
        check_gpu::verdict(&found)
    }

    pub fn doctor(&self) -> Result<()> {
        for doctor::Finding { subject, outcome } in doctor::run(&self.context) {
            let (mark, text) = match outcome {
                Ok(text) => (style("ok").green(), text),
                Err(text) => (style("missing").yellow(), text),
            };
            self.terminal.print_styled(&format!("{mark:<8}{subject:<19}{}\n", printable(&text)))?;
        }
        Ok(())
    }
}
