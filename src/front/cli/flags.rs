//! Commands and flags. Their names are a promise to users' scripts and pipeline files.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use super::corpora::{Convert, Export, Inspect};
use super::extraction::{CheckGpu, Extract, Labels, Pick, Robustness};
use super::predictions::{Compare, Evaluate, Redact, Report, Sql};
use super::training::{Augment, Tokenize, Train};
use crate::base::limits::Limits;
use crate::front::values;

/// Finds flat, nested and discontinuous named entities, and builds the data that trains its models.
#[derive(Parser)]
#[command(name = "gner-pipe", version, after_help = "Try: gner-pipe extract --text \"Ada Lovelace lived in London.\"")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Forbid all downloads
    #[arg(long, global = true, env = "GNER_PIPE_OFFLINE", value_parser = FalseyValueParser::new(), help_heading = "Everywhere")]
    pub offline: bool,
    /// Read a job that is unfinished, or a table that has lost parts
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub unfinished: bool,
    /// Show no progress or summaries; warnings and errors stay
    #[arg(long, short, global = true, help_heading = "Everywhere")]
    pub quiet: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct LimitFlags {
    /// The largest text of one row [default: 32MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::input_size, help_heading = "Limits", hide_short_help = true)]
    max_document_size: Option<u64>,
    /// The longest line, or record of JSON or CSV [default: 64MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::input_size, help_heading = "Limits", hide_short_help = true)]
    max_line_size: Option<u64>,
    /// How deep JSON or XML may nest [default: 32]
    #[arg(long, global = true, value_name = "N", value_parser = values::nesting(), help_heading = "Limits", hide_short_help = true)]
    max_nesting: Option<u32>,
    /// How many times its size a compressed file may give, past 256 MiB [default: 500]
    #[arg(long, global = true, value_name = "N", value_parser = values::expansion(), help_heading = "Limits", hide_short_help = true)]
    max_expansion: Option<u64>,
}

impl LimitFlags {
    /// The limits that these flags set, and `others` for the rest.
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
    /// Turn entity sets into training samples, with the paper's two augmentations or others
    Augment(Augment),
    /// Turn samples or entity sets into training shards
    Tokenize(Tokenize),
    /// Train a model on a labelled corpus, or on shards; the same command resumes an interrupted run
    Train(Train),
    /// Find the mentions in documents
    Extract(Extract),
    /// Choose the sentences to label next: those that a model is unsure of, and unlike each other
    Pick(Pick),
    /// List the labels that a model knows, with the F1 that was measured for each
    Labels(Labels),
    /// Score predictions against gold entity sets, and show what kinds of error they make
    Evaluate(Evaluate),
    /// Score a model under the paper's two attacks: random words, or random gold mentions, as the decoder's prefix
    Robustness(Robustness),
    /// Show what changed between two runs, and with gold whether it is for the better
    Compare(Compare),
    /// Write one HTML page with the figures, and the documents with their mentions drawn
    Report(Report),
    /// Query tables, at a prompt if no query is given; an entity-set table t brings the views t_sentences, t_mentions, t_contexts and t_entities
    Sql(Sql),
    /// Replace mentions, their repeats and their variants with a label, a pseudonym or a mask
    Redact(Redact),
    /// Write entity sets for an annotation tool, another trainer or a spreadsheet
    Export(Export),
    /// Run the stages of a pipeline file, skipping those that are up to date
    Run(Run),
    /// Show what is installed, and how to get what is missing
    Doctor,
    /// Install what an NVIDIA GPU needs, in the versions that suit its driver
    InstallCuda,
    /// Compare a GPU's mentions and speed with the CPU's
    CheckGpu(CheckGpu),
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

#[derive(Args)]
pub struct Run {
    /// A TOML file, such as pipelines/quickstart.toml
    pub pipeline: PathBuf,
    /// Give a parameter its value; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::assignment)]
    pub set: Vec<(String, String)>,
    /// Run the stages that are up to date too
    #[arg(long)]
    pub force: bool,
}
