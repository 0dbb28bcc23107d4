//! The flags of `convert`, `inspect` and `export`.

use std::path::PathBuf;

use clap::Args;

use super::text::TextFlags;
use crate::formats::import::Settings;
use crate::front::choices::{End, ExportFormat, OffsetUnit, corpus_format};
use crate::io::storage::Input;
use crate::io::table::output::Output;
use crate::stages::{convert, export, inspect};

#[derive(Args)]
pub struct Convert {
    /// Corpus files, folders, quoted patterns or s3:// URLs, or - for a pipe
    #[arg(required = true)]
    input: Vec<PathBuf>,
    /// A .parquet or .arrow file, a folder for parts, or - for Arrow
    #[arg(long, short)]
    output: PathBuf,
    /// The format, if not the one detected
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = corpus_format())]
    from: Option<String>,
    /// The names of tags or labels that are numbers, in order from 0
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    tag_names: Vec<String>,
    /// The columns of tags to read, by name, or in CoNLL by number from 1 [default: what the file shows]
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    tag_columns: Vec<String>,
    /// The column of words, by name, or in CoNLL by number from 1 [default: what the file shows]
    #[arg(long, value_name = "COLUMN")]
    word_column: Option<String>,
    /// The tag of the words outside mentions [default: O]
    #[arg(long, value_name = "TAG")]
    outside_tag: Option<String>,
    /// The key that holds the text, in a JSON record or in Label Studio's `data` [default: what the file shows]
    #[arg(long, value_name = "KEY")]
    text_field: Option<String>,
    /// What offsets count [default: what the file shows]
    #[arg(long, value_name = "UNIT")]
    offsets: Option<OffsetUnit>,
    /// Whether a span's end is its last position, or the one after [default: what the file shows]
    #[arg(long)]
    end: Option<End>,
    /// The WebAnno layer that holds the mentions
    #[arg(long, value_name = "LAYER[:FEATURE]")]
    layer: Option<String>,
    /// Keep the tasks that nobody has reviewed, with a model's predictions as their mentions
    #[arg(long)]
    unreviewed: bool,
    /// Keep only mentions with these labels
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_labels: Vec<String>,
    /// Keep only rows whose id or doc_id is a line of this file
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,
    #[command(flatten)]
    text_files: TextFlags,
}

impl Convert {
    pub fn options(self) -> convert::Options {
        convert::Options {
            inputs: self.input.into_iter().map(Input::Path).collect(),
            output: Output::Path(self.output),
            settings: Settings {
                format: self.from,
                tag_names: self.tag_names,
                tag_columns: self.tag_columns,
                word_column: self.word_column,
                outside_tag: self.outside_tag,
                text_field: self.text_field,
                unit: self.offsets.map(Into::into),
                inclusive_end: self.end.map(|end| end == End::Inclusive),
                layer: self.layer,
                unreviewed: self.unreviewed,
                text: self.text_files.options(),
            },
            keep_labels: self.keep_labels,
            ids: self.ids,
        }
    }
}

#[derive(Args)]
pub struct Inspect {
    /// Entity sets, or a corpus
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
    pub json: bool,
}

impl Inspect {
    pub fn options(self) -> inspect::Options {
        inspect::Options { input: self.input.into(), against: self.against.map(Input::Path), tokenizer: self.tokenizer }
    }
}

#[derive(Args)]
pub struct Export {
    /// Entity sets, or a corpus
    #[arg(value_name = "TABLE")]
    input: PathBuf,
    /// The format
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    to: ExportFormat,
    /// A file, or for brat a folder
    #[arg(long, short, default_value = "-")]
    output: PathBuf,
    /// Simplify and count what the format cannot hold, instead of refusing it
    #[arg(long)]
    flatten: bool,
    /// In CoNLL, keep ids and spacing in comments, which not every reader takes
    #[arg(long)]
    comments: bool,
    /// In CSV, give a sentence without mentions a row too, so that missed ones can be added
    #[arg(long)]
    all_sentences: bool,
    /// In CSV and JSON, write these columns of the table too
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    keep_columns: Vec<String>,
    /// Replace a spreadsheet, a CoNLL file, a brat folder or reviewed tasks, and any corrections in them
    #[arg(long)]
    overwrite: bool,
}

impl Export {
    pub fn options(self) -> export::Options {
        export::Options {
            input: self.input.into(),
            output: self.output,
            format: self.to.with_switches(self.comments, self.all_sentences),
            flatten: self.flatten,
            keep_columns: self.keep_columns,
            overwrite: self.overwrite,
        }
    }
}
