//! The options of `redact`: those of `extract`, and how to replace what is found.

use std::path::{Path, PathBuf};

use clap::Arg;
use serde_json::json;

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::store;
use crate::ner::redaction::{Key, Replacement};
use crate::stages::extract::{self, job::Share};
use crate::stages::redact::Settings;

/// The flags of `extract` that mean something for entity sets too.
const FOR_ANY_INPUT: [&str; 8] =
    ["labels", "keep-columns", "no-model", "overwrite", "device", "precision", "threads", "batch-tokens"];
/// A larger file is some other file, named by mistake.
const LONGEST_KEY_BYTES: u64 = 64 << 10;

fn described(help: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |argument| argument.help(help)
}

#[derive(clap::Args)]
#[group(id = "redact")]
#[command(
    mut_arg("input", described("Documents, as `extract` takes them; or entity sets that it wrote, or a corpus")),
    mut_arg("output", |it| it.value_name("OUT").help(
        "A .parquet, .arrow, .csv or .jsonl file; a folder for Parquet parts, which from documents resumes; or - for Arrow [default: print JSON Lines]"
    )),
    mut_arg("labels", described(
        "Replace these labels alone [default: a table's own, and PER, LOC, ADDRESS, POSTCODE, DATE, EMAIL, PHONE, USERNAME, URL, IP, CARD, IBAN, ID, NUMBER and SECRET]"
    )),
    mut_arg("keep_columns", described("Pass these other columns through, unredacted [default: none]")),
    mut_arg("to", described("Print this format")),
    mut_arg("model", described("Use this model alone beside the patterns [default: both built-in models]")),
    mut_arg("min_score", described("Leave a model's mentions with a lower score [default: low, and by the label]")),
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
    /// A secret of 16 bytes or more, with which a value has the same pseudonym in every document and run
    #[arg(long, value_name = "FILE", help_heading = "Replacing")]
    pub key_file: Option<PathBuf>,
}

pub(super) fn read_key(path: &Path, context: &Context) -> Result<Key> {
    let file = store::open(path, context)?;
    if file.size > LONGEST_KEY_BYTES {
        return Err(Error::invalid(
            path.display(),
            "it is too large to be a key",
            "give --key-file a file of one line",
        ));
    }
    Key::of_file(&file.bytes_at(0, file.size).at(path)?).map_err(|fault| fault.at(path.display()))
}

impl Options {
    pub(super) fn check(&self) -> Result<()> {
        if self.reading.to.is_some() && self.reading.output.is_some() {
            return Err(Error::invalid("--to", "the output's name sets its format", "write -o safe.csv or the like"));
        }
        if self.key_file.is_some() && self.replacement != Replacement::Pseudonym {
            return Err(Error::invalid("--key-file", "it is for pseudonyms", "add --with pseudonym"));
        }
        Ok(())
    }

    pub(super) fn key(&self, context: &Context) -> Result<Option<Key>> {
        let Some(path) = &self.key_file else { return Ok(None) };
        self.reading.output.iter().try_for_each(|output| output.refuse_replacing([&path.into()], context))?;
        read_key(path, context).map(Some)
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

    pub(super) fn for_table(&self, context: &Context) -> Result<Settings> {
        Ok(Settings {
            has_models: !self.only_found && !self.reading.extractor.no_model,
            key: self.key(context)?,
            labels: self.reading.extractor.labels.clone(),
            only_found: self.only_found,
            replacement: self.replacement,
            keep_columns: self.reading.extractor.keep_columns.clone().unwrap_or_default(),
        })
    }
}
