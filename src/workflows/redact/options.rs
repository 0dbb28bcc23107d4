//! The options of `redact`: those of `extract`, and how to replace what is found.

use clap::Arg;
use serde_json::json;

use crate::base::error::{Error, Result};
use crate::io::table::output::Output;
use crate::ner::redaction::Replacement;
use crate::stages::extract::{self, job::Share};
use crate::stages::redact::Settings;

/// The flags of `extract` that mean something for entity sets too.
const FOR_ANY_INPUT: [&str; 4] = ["labels", "keep-columns", "overwrite", "threads"];

fn described(help: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |argument| argument.help(help)
}

#[derive(clap::Args)]
#[group(id = "redact")]
#[command(
    mut_arg("input", described("Documents, as `extract` takes them; or entity sets that it wrote, or a corpus")),
    mut_arg("output", |it| it.required(true).value_name("OUT").help(
        "A .parquet, .arrow, .csv or .jsonl file; a folder for Parquet parts, which from documents resumes; or - for Arrow"
    )),
    mut_arg("labels", described(
        "Replace these labels alone [default: the model's or the table's, and EMAIL, URL, PHONE, IP, IBAN and CARD]"
    )),
    mut_arg("keep_columns", described("Pass these other columns through, unredacted [default: none]")),
    mut_arg("to", |it| it.hide(true)),
)]
pub struct Options {
    #[command(flatten)]
    pub reading: extract::Options,
    /// Search the texts for nothing but the table's mentions, their repeats and their variants
    #[arg(long, help_heading = "Replacing")]
    pub only_found: bool,
    /// What takes a mention's place
    #[arg(long = "with", value_name = "WITH", default_value = "label", help_heading = "Replacing")]
    pub replacement: Replacement,
}

impl Options {
    pub fn output(&self) -> Result<&Output> {
        let output = self.reading.output.as_ref().filter(|_| self.reading.to.is_none());
        output
            .ok_or_else(|| Error::invalid("--to", "the output's name sets its format", "write -o safe.csv or the like"))
    }

    /// The first flag that was given and says how to read documents or what to find in them.
    pub(super) fn flag_for_documents(&self) -> Option<String> {
        let (given, usual) = (json!(self.reading), json!(extract::Options::default()));
        let mut flags = given.as_object().into_iter().flatten();
        let flag = flags.find(|&(flag, value)| usual[flag] != *value && !FOR_ANY_INPUT.contains(&flag.as_str()));
        let flag = flag.map(|(flag, _)| flag.as_str());
        let flag = flag.or((self.reading.share != Share::WHOLE).then_some("shard"));
        flag.or((!self.reading.text.is_empty()).then_some("text")).map(|flag| format!("--{flag}"))
    }

    pub(super) fn for_table(&self) -> Settings {
        Settings {
            labels: self.reading.extractor.labels.clone(),
            only_found: self.only_found,
            replacement: self.replacement,
            keep_columns: self.reading.extractor.keep_columns.clone().unwrap_or_default(),
        }
    }
}
