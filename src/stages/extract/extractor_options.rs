//! What to find, with which model and rules, and in which columns.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::formats::documents::Columns;
use crate::inference::options::ModelOptions;
use crate::io::storage::{Input, InputFile};

/// The flags of `gner-pipe extract`, with the fields of [`ModelOptions`] among them. Start from `default()`, and set
/// the fields that you need.
#[derive(Debug, Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(rename_all = "kebab-case")]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct ExtractorOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) model_options: ModelOptions,
    /// Built-in patterns: email, url, phone, ip, iban, card, date, money, id, postcode, username, secret, or all
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    pub patterns: Vec<String>,
    /// A pattern of your own; may be repeated
    #[arg(long, value_name = "LABEL=REGEX")]
    pub pattern: Vec<String>,
    /// A table with the columns term and label, where an empty label blocks its term; may be repeated
    #[arg(long, value_name = "FILE")]
    pub terms: Vec<PathBuf>,
    /// Match terms in any case
    #[arg(long)]
    pub ignore_case: bool,
    /// Run the patterns and terms alone
    #[arg(long)]
    pub no_model: bool,
    /// Give a name one label throughout a document, and mark the repeats that the model missed
    #[arg(long)]
    pub consistent: bool,
    /// The column of text. If repeated, there is a row for each input row and column [default: the one called text, content, body or the like]
    #[arg(long = "text-column", value_name = "COLUMN", help_heading = "Rows")]
    #[serde(rename = "text-column")]
    pub text_columns: Vec<String>,
    /// The column of ids [default: the one called id, or else the file's name and the row's number]
    #[arg(long, value_name = "COLUMN", help_heading = "Rows")]
    pub id_column: Option<String>,
    /// Pass only these other columns through; "" for none [default: all]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…", help_heading = "Rows")]
    pub keep_columns: Option<Vec<String>>,
    /// Fail at the first row with an error, instead of keeping it with that error
    #[arg(long, help_heading = "Rows")]
    pub strict: bool,
    /// The most bytes in one text, up to 1 GiB. A larger text gets an error. By default, 32 MiB.
    #[arg(skip)]
    #[serde(skip)]
    pub max_document_size: Option<u64>,
    /// Forbids all downloads, as `GNER_PIPE_OFFLINE=1` does too.
    #[arg(skip)]
    #[serde(skip)]
    pub offline: bool,
    /// Whether it is better to find too much than too little.
    #[arg(skip)]
    #[serde(default)]
    pub(crate) for_redaction: bool,
    /// Terms in the memory of a host program.
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) term_table: Option<InputFile>,
}

impl Deref for ExtractorOptions {
    type Target = ModelOptions;

    fn deref(&self) -> &ModelOptions {
        &self.model_options
    }
}

impl DerefMut for ExtractorOptions {
    fn deref_mut(&mut self) -> &mut ModelOptions {
        &mut self.model_options
    }
}

impl ExtractorOptions {
    pub(crate) fn columns(&self) -> Columns {
        Columns::new(self.text_columns.clone(), self.id_column.clone(), self.keep_columns.clone())
    }

    pub(super) fn term_lists(&self) -> Vec<Input> {
        self.terms.iter().map(Input::from).chain(self.term_table.clone().map(Input::Memory)).collect()
    }
}
