//! Commands and flags. Their names are a promise to users' scripts and pipeline files.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use clap_complete::Shell;

use super::corpora::{Convert, Export, Inspect};
use super::extraction::Extract;
use super::predictions::{Compare, Evaluate, Report, Sql};
use super::robustness::Robustness;
use super::values::{assignment, positive, probability, size, window_length};
use crate::base::limits::Limits;
use crate::inference::model_files::DEFAULT_BASE;
use crate::method::spec::DEFAULT_SOURCE_PIECES;

/// Finds flat, nested and discontinuous named entities, and builds the data that trains its models.
#[derive(Parser)]
#[command(name = "gner-pipe", version, after_help = "Try: gner-pipe extract --text \"Ada Lovelace lived in London.\"")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Forbid all downloads
    #[arg(long, global = true, env = "GNER_PIPE_OFFLINE", value_parser = FalseyValueParser::new(), help_heading = "Everywhere")]
    pub offline: bool,
    /// Show no progress or summaries; warnings and errors stay
    #[arg(long, short, global = true, help_heading = "Everywhere")]
    pub quiet: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct LimitFlags {
    /// The largest text of one row [default: 32MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size(1 << 30), help_heading = "Limits", hide_short_help = true)]
    max_document_size: Option<u64>,
    /// The longest line, or record of JSON or CSV [default: 64MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = size(1 << 30), help_heading = "Limits", hide_short_help = true)]
    max_line_size: Option<u64>,
    /// How deep JSON or XML may nest [default: 32]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u32).range(1..=120), help_heading = "Limits", hide_short_help = true)]
    max_nesting: Option<u32>,
    /// How many times its size a compressed file may give, past 256 MiB [default: 500]
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u64).range(1..), help_heading = "Limits", hide_short_help = true)]
    max_expansion: Option<u64>,
}

impl LimitFlags {
    pub fn over(&self, others: Limits) -> Limits {
        Limits {
            document_bytes: self.max_document_size.unwrap_or(others.document_bytes),
            line_bytes: self.max_line_size.unwrap_or(others.line_bytes),
            nesting: self.max_nesting.unwrap_or(others.nesting),
            expansion: self.max_expansion.unwrap_or(others.expansion),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Read a corpus (CoNLL, brat, span JSON, PubTator, BioC, WebAnno and more) into entity sets
    Convert(Convert),
    /// Count what a table holds, and find its problems before training
    Inspect(Inspect),
    /// Turn entity sets into training samples, with the paper's two augmentations
    Augment(Augment),
    /// Turn samples or entity sets into training shards
    Tokenize(Tokenize),
    /// Fine-tune T5 on shards; the same command resumes an interrupted run
    Train(Train),
    /// Find the mentions in documents
    Extract(Extract),
    /// Score predictions against gold entity sets, and show what kinds of error they make
    Evaluate(Evaluate),
    /// Score a model under the paper's two attacks: random words, or random gold mentions, as the decoder's prefix
    Robustness(Robustness),
    /// Show what changed between two runs, and with gold whether it is for the better
    Compare(Compare),
    /// Write one HTML page with the figures, and the documents with their mentions drawn
    Report(Report),
    /// Query tables, at a prompt if no query is given; an entity-set table t brings the views t_sentences and t_mentions
    Sql(Sql),
    /// Write entity sets for an annotation tool, another trainer or a spreadsheet
    Export(Export),
    /// Run the stages of a pipeline file, skipping those that are up to date
    Run(Run),
    /// Show what is installed, and how to get what is missing
    Doctor,
    /// Write the sample data and editable pipelines into a folder
    Init {
        /// Files that it has already are kept
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the script that completes commands and flags in a shell
    #[command(after_help = "In bash: source <(gner-pipe completions bash)")]
    Completions { shell: Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Augmentation {
    /// A mention after a random word (§3.1)
    Intra,
    /// A sentence's mentions in a new order (§3.2)
    Inter,
    /// The originals alone
    #[value(alias = "original")]
    None,
}

#[derive(Args)]
pub struct Augment {
    /// Entity sets
    pub input: PathBuf,
    /// A .parquet file, or a folder for parts [default: INPUT.augmented.parquet]
    #[arg(long, short)]
    pub output: Option<PathBuf>,
    /// The samples to add to the originals
    #[arg(long, value_delimiter = ',', default_value = "intra,inter")]
    pub kinds: Vec<Augmentation>,
    /// Decides every random choice
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    pub seed: i64,
    /// Your own query, in place of pipelines/intra.sql and inter.sql; may be repeated
    #[arg(long, value_name = "FILE")]
    pub sql: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum IntraForm {
    /// The mention's words alone, as the paper prints them
    Bare,
    /// The words and label between the mention's markers
    Marked,
}

#[derive(Args)]
pub struct Tokenize {
    /// Samples or entity sets
    pub input: PathBuf,
    /// The folder for the shards
    #[arg(long, short, value_name = "DIR")]
    pub output: PathBuf,
    /// A folder, a Hugging Face name or `starter`; one of our models also gives its markers and word rule
    #[arg(long, default_value = DEFAULT_BASE)]
    pub tokenizer: String,
    /// How an intra sample's target is written
    #[arg(long, default_value = "bare")]
    pub intra_form: IntraForm,
    /// Put <extra_id_50> in front of inter samples
    #[arg(long)]
    pub mark_inter: bool,
    /// Show the model repeated words as we_1, we_2, as the paper does
    #[arg(long)]
    pub number_repeats: bool,
    /// Longer sentences are read in overlapping windows
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SOURCE_PIECES, value_parser = window_length())]
    pub max_source_pieces: usize,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StorageName {
    Float,
    /// int8 with a scale per row: a quarter of the size
    Int8,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum TrainingPrecision {
    Fp32,
    Bf16,
    /// bf16 where the processor has instructions for it, else fp32
    Auto,
}

#[derive(Args)]
pub struct Train {
    /// A folder that `tokenize` wrote
    #[arg(value_name = "SHARDS")]
    pub input: PathBuf,
    /// The folder for the model
    #[arg(long, short, value_name = "MODEL")]
    pub output: PathBuf,
    /// The model to start from: a folder, a Hugging Face name or `starter`
    #[arg(long, default_value = DEFAULT_BASE)]
    pub base: String,
    /// Entity sets that choose the best epoch; without them the last is kept
    #[arg(long, value_name = "TABLE")]
    pub dev: Option<PathBuf>,
    /// Passes over the shards
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    pub epochs: u32,
    /// The peak of the linear schedule
    #[arg(long, default_value_t = 3e-4, value_parser = positive, value_name = "RATE")]
    pub learning_rate: f64,
    /// Sentences per step, each with all its samples
    #[arg(long, default_value_t = 16, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub batch_size: u32,
    /// Worth setting to 0.1 for runs of many epochs
    #[arg(long, default_value_t = 0.0, value_parser = probability, value_name = "P")]
    pub dropout: f64,
    /// Keep only this many of the base's decoder layers, for a smaller and faster model
    #[arg(long, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub decoder_layers: Option<u32>,
    /// The numbers that matrices are multiplied in; the weights are always kept in fp32
    #[arg(long, default_value = "fp32")]
    pub precision: TrainingPrecision,
    /// How the weights are stored
    #[arg(long, default_value = "float")]
    pub storage: StorageName,
    /// Have `extract` leave out this model's mentions with a lower score
    #[arg(long, default_value_t = 0.0, value_parser = probability, value_name = "P")]
    pub min_score: f64,
    /// Have `extract` give this model windows of this length [default: the shards']
    #[arg(long, value_name = "N", value_parser = window_length())]
    pub max_source_pieces: Option<usize>,
    /// Decides the order of batches, and dropout
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    pub seed: i64,
    /// [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// How often the state for resuming is saved
    #[arg(long, default_value_t = 120.0, value_parser = positive, value_name = "SECONDS")]
    pub checkpoint_seconds: f64,
    /// Discard an unfinished run instead of resuming it
    #[arg(long)]
    pub restart: bool,
}

#[derive(Args)]
pub struct Run {
    /// A TOML file, such as pipelines/quickstart.toml
    pub pipeline: PathBuf,
    /// Give a parameter its value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Run the stages that are up to date too
    #[arg(long)]
    pub force: bool,
}
