//! The commands for annotated corpora: `convert`, `inspect` and `export`.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Args, ValueEnum};

use super::findings;
use super::tables::{count, counted};
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::formats::export::Format;
use crate::formats::import::{Settings, Unit, format_names};
use crate::stages::{convert, export, inspect};

/// The names of tools and dialects that one of the formats reads.
const ALIASES: [(&str, &[&str]); 3] = [
    ("spans", &["prodigy", "doccano", "spacy", "gliner", "jsonl"]),
    ("tokens", &["hf", "huggingface"]),
    ("conll", &["iob", "iob2", "bioes"]),
];

fn format_values() -> PossibleValuesParser {
    let aliases = |name| ALIASES.iter().filter(move |(format, _)| *format == name).flat_map(|(_, aliases)| *aliases);
    format_names().map(|name| PossibleValue::new(name).aliases(aliases(name))).collect::<Vec<_>>().into()
}

#[derive(Clone, Copy, ValueEnum)]
enum UnitName {
    #[value(alias = "chars", alias = "characters")]
    CodePoints,
    #[value(alias = "utf-16")]
    Utf16,
    Bytes,
    Tokens,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum End {
    Exclusive,
    Inclusive,
}

#[derive(Args)]
pub struct Convert {
    /// Corpus files, folders, quoted patterns or s3:// URLs, or - for a pipe
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// A .parquet or .arrow file, a folder for parts, or - for Arrow
    #[arg(long, short)]
    output: PathBuf,
    /// The format, if not the one detected
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_values())]
    from: Option<String>,
    /// The names of tags or labels that are numbers, in order from 0
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    tag_names: Vec<String>,
    /// The columns of tags to read, by name, or in CoNLL by number from 1 [default: what the file shows]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    tag_columns: Vec<String>,
    /// What offsets count [default: what the file shows]
    #[arg(long, value_name = "UNIT")]
    offsets: Option<UnitName>,
    /// Whether a span's end is its last position, or the one after [default: what the file shows]
    #[arg(long)]
    end: Option<End>,
    /// The WebAnno layer that holds the mentions
    #[arg(long, value_name = "LAYER[:FEATURE]")]
    layer: Option<String>,
    /// Keep only mentions with these labels
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_labels: Vec<String>,
    /// Keep only rows whose id or doc_id is a line of this file
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
}

pub fn convert(flags: Convert, terminal: &Terminal) -> Result<String> {
    let format = flags.from.map(|name| name.to_lowercase()).map(|name| {
        ALIASES.iter().find(|(_, aliases)| aliases.contains(&&*name)).map_or(name, |(format, _)| format.to_string())
    });
    let unit = flags.offsets.map(|unit| match unit {
        UnitName::CodePoints => Unit::CodePoints,
        UnitName::Utf16 => Unit::Utf16,
        UnitName::Bytes => Unit::Bytes,
        UnitName::Tokens => Unit::Tokens,
    });
    let inclusive_end = flags.end.map(|end| end == End::Inclusive);
    let options = convert::Options {
        inputs: flags.input,
        output: flags.output,
        settings: Settings {
            format,
            tag_names: flags.tag_names,
            tag_columns: flags.tag_columns,
            unit,
            inclusive_end,
            layer: flags.layer,
        },
        keep_labels: flags.keep_labels,
        ids: flags.ids,
    };
    let convert::Summary { rows, mentions, discontinuous } = convert::run(&options, terminal)?;
    let broken = if discontinuous > 0 { format!(" ({} discontinuous)", count(discontinuous)) } else { String::new() };
    Ok(format!("{} with {}{broken} → {}", counted(rows, "row"), counted(mentions, "mention"), options.output.display()))
}

#[derive(Args)]
pub struct Inspect {
    /// Entity sets
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// Also count unknown pieces, and the best F1 that any model could reach: a folder, a Hugging Face name or `starter`
    #[arg(long)]
    tokenizer: Option<String>,
    /// Also count what this other split has too
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn inspect(flags: Inspect, offline: bool, terminal: &Terminal) -> Result<()> {
    let options = inspect::Options { input: flags.input, against: flags.against, tokenizer: flags.tokenizer, offline };
    let found = inspect::run(&options, terminal)?;
    terminal.end_task();
    terminal.print(&if flags.json { findings::as_json(&found) } else { findings::as_tables(&found, terminal.width()) })
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// CoNLL with IOB2 tags
    #[value(alias = "iob2", alias = "conll-iob2")]
    Conll,
    /// CoNLL with BIOES tags
    #[value(alias = "conll-bioes")]
    Bioes,
    /// A folder of .txt and .ann files
    Brat,
    /// JSON Lines with "spans", as Prodigy has them
    #[value(alias = "prodigy", alias = "spans")]
    Jsonl,
    /// JSON Lines for Doc.from_json
    Spacy,
    /// JSON Lines with "label"
    Doccano,
    /// Tasks with predictions
    #[value(alias = "labelstudio")]
    LabelStudio,
    /// JSON with the tokens of each mention
    W2ner,
    /// A row for each mention
    Csv,
}

#[derive(Args)]
pub struct Export {
    /// Entity sets
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// The format
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: Target,
    /// A file, or for brat a folder
    #[arg(long, short, default_value = "-")]
    output: PathBuf,
    /// Simplify and count what the format cannot hold, instead of refusing it
    #[arg(long)]
    flatten: bool,
    /// In CoNLL, keep ids and spacing in comments, which not every reader takes
    #[arg(long)]
    comments: bool,
    /// Replace an earlier brat folder, and any corrections in it
    #[arg(long)]
    overwrite: bool,
}

pub fn export(flags: Export, mut terminal: &Terminal) -> Result<String> {
    let Export { input, to, output, flatten, comments, overwrite } = flags;
    let format = match to {
        Target::Conll => Format::Conll { bioes: false, comments },
        Target::Bioes => Format::Conll { bioes: true, comments },
        Target::Brat => Format::Brat,
        Target::Jsonl => Format::Spans,
        Target::Spacy => Format::Spacy,
        Target::Doccano => Format::Doccano,
        Target::LabelStudio => Format::LabelStudio,
        Target::W2ner => Format::W2ner,
        Target::Csv => Format::Csv,
    };
    let options = export::Options { input, output, format, flatten, overwrite };
    let progress = terminal;
    let export::Summary { rows, mentions } = export::run(&options, &mut terminal, progress)?;
    Ok(format!("{} with {} → {}", counted(rows, "row"), counted(mentions, "mention"), options.output.display()))
}
