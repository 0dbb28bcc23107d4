//! The words that options choose between, for the command line and for Python.

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::eval::attack::Reading;
use crate::formats::import::{Unit, format_names};
use crate::formats::{documents, export};
use crate::method::sample::Kind;
use crate::method::spec::{Decoder, Storage};
use crate::stages::{fit, sql};

/// The names of tools and dialects that one of the formats reads.
const ALIASES: [(&str, &[&str]); 3] = [
    ("spans", &["prodigy", "doccano", "spacy", "gliner", "jsonl"]),
    ("tokens", &["hf", "huggingface"]),
    ("conll", &["iob", "iob2", "bioes"]),
];

/// Gives the format's own name for any of its aliases.
pub fn corpus_format() -> impl TypedValueParser<Value = String> {
    let aliases = |name| ALIASES.iter().filter(move |(format, _)| *format == name).flat_map(|(_, aliases)| *aliases);
    let names = format_names().map(|name| PossibleValue::new(name).aliases(aliases(name)));
    PossibleValuesParser::new(names).map(|typed| {
        let typed = typed.to_lowercase();
        let format = ALIASES.iter().find(|(_, aliases)| aliases.contains(&typed.as_str()));
        format.map_or(typed, |(format, _)| format.to_string())
    })
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OffsetUnit {
    #[value(alias = "chars", alias = "characters")]
    CodePoints,
    #[value(alias = "utf-16")]
    Utf16,
    Bytes,
    Tokens,
}

impl From<OffsetUnit> for Unit {
    fn from(unit: OffsetUnit) -> Self {
        match unit {
            OffsetUnit::CodePoints => Self::CodePoints,
            OffsetUnit::Utf16 => Self::Utf16,
            OffsetUnit::Bytes => Self::Bytes,
            OffsetUnit::Tokens => Self::Tokens,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum End {
    Exclusive,
    Inclusive,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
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

impl ExportFormat {
    pub fn with_switches(self, comments: bool, all_sentences: bool) -> export::Format {
        match self {
            Self::Conll => export::Format::Conll { bioes: false, comments },
            Self::Bioes => export::Format::Conll { bioes: true, comments },
            Self::Brat => export::Format::Brat,
            Self::Jsonl => export::Format::Spans,
            Self::Spacy => export::Format::Spacy,
            Self::Doccano => export::Format::Doccano,
            Self::LabelStudio => export::Format::LabelStudio,
            Self::W2ner => export::Format::W2ner,
            Self::Csv => export::Format::Csv { all_sentences },
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Augmentation {
    /// A mention after a random word (§3.1)
    Intra,
    /// A sentence's mentions in a new order (§3.2)
    Inter,
    /// Mentions swapped for others of their label
    Swap,
    /// The sentence in lower, upper or title case
    Case,
    /// The originals alone
    #[value(alias = "original")]
    None,
}

impl Augmentation {
    pub fn kind(self) -> Option<Kind> {
        match self {
            Self::Intra => Some(Kind::Intra),
            Self::Inter => Some(Kind::Inter),
            Self::Swap => Some(Kind::Swap),
            Self::Case => Some(Kind::Case),
            Self::None => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum IntraForm {
    /// The mention's words alone, as the paper prints them
    Bare,
    /// The words and label between the mention's markers
    Marked,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DecoderKind {
    /// Writes a sentence's mentions one after another, as in the paper
    Sequence,
    /// Marks where mentions start, and decodes each alone
    Parallel,
}

impl From<DecoderKind> for Decoder {
    fn from(kind: DecoderKind) -> Self {
        match kind {
            DecoderKind::Sequence => Self::Sequence,
            DecoderKind::Parallel => Self::Parallel,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LabelMode {
    /// The model finds the labels that it was trained on
    Fixed,
    /// The model is told its labels in plain words; needs the parallel decoder
    RunTime,
}

impl From<LabelMode> for fit::LabelMode {
    fn from(mode: LabelMode) -> Self {
        match mode {
            LabelMode::Fixed => Self::Fixed,
            LabelMode::RunTime => Self::RunTime,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum WeightStorage {
    Float,
    /// int8 with a scale per row: a quarter of the size
    Int8,
}

impl From<WeightStorage> for Storage {
    fn from(storage: WeightStorage) -> Self {
        match storage {
            WeightStorage::Float => Self::Float,
            WeightStorage::Int8 => Self::Int8Rows,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum AttackReading {
    /// As the paper words them: any words, and any mentions, which count in no score
    Text,
    /// As its tables suggest: words from outside mentions, and the first mentions, which count as found
    Tables,
}

impl From<AttackReading> for Reading {
    fn from(reading: AttackReading) -> Self {
        match reading {
            AttackReading::Text => Self::Text,
            AttackReading::Tables => Self::Tables,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TrainingPrecision {
    Fp32,
    Bf16,
    /// bf16 where the processor has instructions for it, else fp32
    Auto,
}

impl TrainingPrecision {
    /// `None` leaves it to the trainer.
    pub fn is_bf16(self) -> Option<bool> {
        match self {
            Self::Fp32 => Some(false),
            Self::Bf16 => Some(true),
            Self::Auto => None,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DocumentFormat {
    Parquet,
    Arrow,
    #[value(alias = "json")]
    Jsonl,
    Csv,
    Tsv,
    /// A document per file
    Text,
    /// A document per line
    Lines,
}

impl From<DocumentFormat> for documents::Format {
    fn from(format: DocumentFormat) -> Self {
        match format {
            DocumentFormat::Parquet | DocumentFormat::Arrow => Self::Table,
            DocumentFormat::Jsonl => Self::Json,
            DocumentFormat::Csv => Self::Csv,
            DocumentFormat::Tsv => Self::Tsv,
            DocumentFormat::Text => Self::Text,
            DocumentFormat::Lines => Self::Lines,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ResultFormat {
    Table,
    Csv,
    Jsonl,
}

impl From<ResultFormat> for sql::Format {
    fn from(format: ResultFormat) -> Self {
        match format {
            ResultFormat::Table => Self::Table,
            ResultFormat::Csv => Self::Csv,
            ResultFormat::Jsonl => Self::JsonLines,
        }
    }
}
