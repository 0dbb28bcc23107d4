//! The formats of `extract`'s inputs.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Parquet, or Arrow, which `arrow` names too.
    #[value(name = "parquet", alias = "arrow")]
    Table,
    #[value(name = "jsonl")]
    Json,
    Csv,
    Tsv,
    /// A document per file.
    Text,
    /// A document per line.
    Lines,
    /// A web page per file.
    Html,
    /// A message per file.
    Email,
    /// A mailbox.
    Mbox,
    /// A Word document per file.
    Docx,
    /// A PDF per file.
    Pdf,
    /// A workbook, which `xls` and `ods` name too.
    #[value(aliases = ["xls", "ods"])]
    Xlsx,
    /// A web archive, or its text as WET.
    Warc,
    /// The values of `--text`.
    #[value(skip)]
    Given(Vec<String>),
    /// A file in a folder or pattern that is in no format above, and why. It gives one row, with that error.
    #[value(skip)]
    Unreadable(String),
}

impl Format {
    /// Whether a file is one row, and is not opened before that row is read.
    pub fn is_row_per_file(&self) -> bool {
        matches!(self, Self::Text | Self::Html | Self::Email | Self::Docx | Self::Pdf)
    }

    /// Whether its text has to be taken out of markup.
    pub fn is_rich(&self) -> bool {
        matches!(self, Self::Html | Self::Email | Self::Mbox | Self::Docx | Self::Pdf | Self::Xlsx | Self::Warc)
    }
}
