//! The commands, and the flags that all of them have. A command's own flags are the fields of its `Options`.

use std::path::PathBuf;

use clap::builder::FalseyValueParser;
use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use crate::base::context::Context;
use crate::base::values;
use crate::stages::{
    augment, check_gpu, compare, convert, evaluate, export, extract, inspect, labels, report, robustness, sql, tokenize,
};
use crate::workflows::{pick, redact, train};

/// Finds flat, nested and discontinuous named entities, and builds the data that trains its models.
#[derive(Parser)]
#[command(name = "gner-pipe", version, after_help = "Try: gner-pipe extract --text \"Ada Lovelace lived in London.\"")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub everywhere: Everywhere,
}

#[derive(Args, Default)]
pub struct Everywhere {
    /// Forbid all downloads
    #[arg(long, global = true, env = "GNER_PIPE_OFFLINE", value_parser = FalseyValueParser::new(), help_heading = "Everywhere")]
    pub offline: bool,
    /// Read a job that is unfinished, or a table that has lost parts
    #[arg(long, global = true, help_heading = "Everywhere")]
    pub unfinished: bool,
    /// Show no progress or summaries; warnings and errors stay
    #[arg(long, short, global = true, help_heading = "Everywhere")]
    pub quiet: bool,
    /// The largest text of one row [default: 32MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::input_size, help_heading = "Limits", hide_short_help = true)]
    max_document_size: Option<u64>,
    /// The longest line, or record of JSON or CSV [default: 64MiB]
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::input_size, help_heading = "Limits", hide_short_help = true)]
    max_line_size: Option<u64>,
    /// How deep JSON or XML may nest [default: 32]
    #[arg(long, global = true, value_name = "N", value_parser = values::within::<u32>(1, 120), help_heading = "Limits", hide_short_help = true)]
    max_nesting: Option<u32>,
    /// How many times its size a compressed file may give, past 256 MiB [default: 500]
    #[arg(long, global = true, value_name = "N", value_parser = values::count::<u64>(), help_heading = "Limits", hide_short_help = true)]
    max_expansion: Option<u64>,
}

impl Everywhere {
    /// What these flags do not set stays as it is, so a pipeline's stage inherits from `run`.
    pub fn apply(&self, context: &mut Context) {
        context.offline |= self.offline;
        context.unfinished |= self.unfinished;
        let limits = &mut context.limits;
        limits.document_bytes = self.max_document_size.unwrap_or(limits.document_bytes);
        limits.line_bytes = self.max_line_size.unwrap_or(limits.line_bytes);
        limits.nesting = self.max_nesting.unwrap_or(limits.nesting);
        limits.expansion = self.max_expansion.unwrap_or(limits.expansion);
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Read a corpus (CoNLL, brat, span JSON, PubTator, BioC, WebAnno and more) into entity sets
    Convert(convert::Options),
    /// Count what a table holds, and find its problems before training
    Inspect(inspect::Options),
    /// Turn entity sets into training samples, with the paper's two augmentations or others
    Augment(augment::Options),
    /// Turn samples or entity sets into training shards
    Tokenize(tokenize::Options),
    /// Train a model on a labelled corpus, or on shards; the same command resumes an interrupted run
    Train(train::Options),
    /// Find the mentions in documents
    Extract(extract::Options),
    /// Choose the sentences to label next: those that a model is unsure of, and unlike each other
    Pick(pick::Options),
    /// List the labels that a model knows, with the F1 that was measured for each
    Labels(labels::Options),
    /// Score predictions against gold entity sets, and show what kinds of error they make
    Evaluate(evaluate::Options),
    /// Score a model under the paper's two attacks: random words, or random gold mentions, as the decoder's prefix
    Robustness(robustness::Options),
    /// Show what changed between two runs, and with gold whether it is for the better
    Compare(compare::Options),
    /// Write one HTML page with the figures, and the documents with their mentions drawn
    Report(report::Options),
    /// Query tables, at a prompt if no query is given; an entity-set table t brings the views t_sentences, t_mentions, t_contexts and t_entities
    Sql(sql::Options),
    /// Replace the personal data in documents, or the mentions of entity sets, with a label, a pseudonym or a mask
    Redact(redact::Options),
    /// Write entity sets for an annotation tool, another trainer or a spreadsheet
    Export(export::Options),
    /// Run the stages of a pipeline file, skipping those that are up to date
    Run(Run),
    /// Show what is installed, and how to get what is missing
    Doctor,
    /// Install what an NVIDIA GPU needs, in the versions that suit its driver
    InstallCuda,
    /// Compare a GPU's mentions and speed with the CPU's
    CheckGpu(check_gpu::Options),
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
