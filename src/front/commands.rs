//! Turns flags into each stage's options, runs it, and says what it did.

use std::path::Path;
use std::time::Instant;

use clap::CommandFactory;
use clap_complete::Shell;
use console::style;
use indicatif::HumanCount;

use super::arguments::{self, Augmentation, Cli, Command, IntraForm, StorageName, TrainingPrecision};
use super::tables::counted;
use super::terminal::Terminal;
use super::{corpora, extraction, predictions, robustness};
use crate::base::error::Result;
use crate::io::table::print::printable;
use crate::method::sample::Kind;
use crate::method::sequence::target::TargetStyle;
use crate::method::spec::Storage;
use crate::stages::{augment, doctor, init, tokenize, train};

pub fn execute(command: Command, offline: bool, terminal: &Terminal) -> Result<()> {
    let started = Instant::now();
    let summary = match command {
        Command::Convert(flags) => corpora::convert(flags, terminal)?,
        Command::Export(flags) => corpora::export(flags, terminal)?,
        Command::Augment(flags) => augment(flags, terminal)?,
        Command::Tokenize(flags) => tokenize(flags, offline, terminal)?,
        Command::Train(flags) => train(flags, offline, terminal)?,
        Command::Extract(flags) => extraction::extract(flags, offline, terminal)?,
        Command::Report(flags) => predictions::report(flags, terminal)?,
        Command::Init { folder } => init(&folder, terminal)?,
        Command::Completions { shell } => return completions(shell, terminal),
        Command::Robustness(flags) => return robustness::robustness(flags, offline, terminal),
        Command::Inspect(flags) => return corpora::inspect(flags, offline, terminal),
        Command::Evaluate(flags) => return predictions::evaluate(flags, terminal),
        Command::Compare(flags) => return predictions::compare(flags, terminal),
        Command::Sql(flags) => return predictions::sql(flags, terminal),
        Command::Run(flags) => return super::run::run(&flags, offline, terminal),
        Command::Doctor => return doctor(offline, terminal),
    };
    terminal.done(&format!("{summary} ({:.1} s)", started.elapsed().as_secs_f64()));
    Ok(())
}

fn augment(flags: arguments::Augment, terminal: &Terminal) -> Result<String> {
    let kinds = flags.kinds.iter().filter_map(|kind| match kind {
        Augmentation::Intra => Some(Kind::Intra),
        Augmentation::Inter => Some(Kind::Inter),
        Augmentation::None => None,
    });
    let output = flags.output.unwrap_or_else(|| augment::default_output(&flags.input));
    let options =
        augment::Options { input: flags.input, output, kinds: kinds.collect(), seed: flags.seed, sql: flags.sql };
    let counts = augment::run(&options, terminal)?;
    let kinds =
        Kind::ALL.map(|kind| format!("{} {}", HumanCount(counts.get(&kind).copied().unwrap_or(0)), kind.name()));
    Ok(format!("{} ({}) → {}", counted(counts.values().sum(), "sample"), kinds.join(", "), options.output.display()))
}

fn tokenize(flags: arguments::Tokenize, offline: bool, terminal: &Terminal) -> Result<String> {
    let options = tokenize::Options {
        input: flags.input,
        output: flags.output,
        tokenizer: flags.tokenizer,
        style: TargetStyle { marked_intra: flags.intra_form == IntraForm::Marked, marked_inter: flags.mark_inter },
        number_repeats: flags.number_repeats,
        max_source_pieces: flags.max_source_pieces,
        offline,
    };
    let tokenize::Summary { examples, spec } = tokenize::run(&options, terminal)?;
    let labels = counted(spec.labels.len() as u64, "label");
    let structure = format!("{:?}", spec.structure).to_lowercase();
    Ok(format!("{} for a {structure} model with {labels} → {}", counted(examples, "example"), options.output.display()))
}

fn train(flags: arguments::Train, offline: bool, terminal: &Terminal) -> Result<String> {
    let options = train::Options {
        shards: flags.input,
        output: flags.output,
        base: flags.base,
        dev: flags.dev,
        settings: train::Settings {
            epochs: flags.epochs,
            learning_rate: flags.learning_rate,
            batch_size: flags.batch_size,
            dropout: flags.dropout,
            decoder_layers: flags.decoder_layers,
            seed: flags.seed,
        },
        bf16: match flags.precision {
            TrainingPrecision::Auto => None,
            TrainingPrecision::Fp32 => Some(false),
            TrainingPrecision::Bf16 => Some(true),
        },
        storage: match flags.storage {
            StorageName::Float => Storage::Float,
            StorageName::Int8 => Storage::Int8Rows,
        },
        min_score: flags.min_score,
        max_source_pieces: flags.max_source_pieces,
        threads: flags.threads.map(usize::from),
        checkpoint_seconds: flags.checkpoint_seconds,
        restart: flags.restart,
        offline,
    };
    let summary = train::run(&options, terminal)?;
    let score =
        summary.dev_f1.get(summary.epoch - 1).map(|f1| format!(", dev F1 {:.2}", 100.0 * f1)).unwrap_or_default();
    Ok(format!("epoch {} of {}{score} → {}", summary.epoch, flags.epochs, options.output.display()))
}

fn init(folder: &Path, terminal: &Terminal) -> Result<String> {
    let written = init::run(folder, terminal)?;
    let next = "in it, try: gner-pipe run pipelines/quickstart.toml";
    Ok(format!("{} → {}; {next}", counted(written, "file"), folder.display()))
}

fn completions(shell: Shell, terminal: &Terminal) -> Result<()> {
    // The library would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "gner-pipe", &mut script);
    // Its script for bash spells the hyphen of our name in two ways, and then matches no command.
    terminal.print(&String::from_utf8_lossy(&script).replace("gner__subcmd__pipe", "gner__pipe"))
}

fn doctor(offline: bool, terminal: &Terminal) -> Result<()> {
    doctor::run(offline, terminal).into_iter().try_for_each(|doctor::Finding { subject, outcome }| {
        let (mark, text) =
            outcome.map_or_else(|text| (style("missing").yellow(), text), |text| (style("ok").green(), text));
        terminal.print_styled(&format!("{mark:<8}{subject:<19}{}\n", printable(&text)))
    })
}
