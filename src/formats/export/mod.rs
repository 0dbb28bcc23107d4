//! Writes entity sets in other tools' formats.

mod brat;
mod conll;
mod flatten;
mod json;
mod mention_csv;
mod segments;

use std::io::{self, Write};
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use serde_json::{Map, Value};

use crate::base::error::{AtPath, Result};
use crate::base::progress::Tally;
use crate::ner::mention::EntitySet;
pub use brat::BratFolder;
pub use flatten::Capacity;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Conll {
        bioes: bool,
        comments: bool,
    },
    Brat,
    /// Prodigy's format, which most tools that read span JSON accept.
    Spans,
    Spacy,
    Doccano,
    LabelStudio,
    W2ner,
    Csv {
        all_sentences: bool,
    },
}

impl Format {
    pub fn capacity(self) -> Capacity {
        Capacity {
            overlaps: !matches!(self, Self::Conll { .. }),
            gaps: matches!(self, Self::Brat | Self::W2ner | Self::Csv { .. }),
            any_label: !matches!(self, Self::Conll { .. } | Self::Brat),
        }
    }

    /// The keys or columns that the format uses, and that `convert` would take for its own.
    pub fn own_names(self) -> &'static [&'static str] {
        match self {
            Self::Csv { .. } => &mention_csv::COLUMNS,
            _ => &json::KEYS,
        }
    }

    fn is_array(self) -> bool {
        matches!(self, Self::LabelStudio | Self::W2ner)
    }
}

/// What an export counts.
#[derive(Default)]
pub struct Counts {
    /// What was left out or changed, or will be by the tool that reads it.
    pub warnings: Tally,
    /// How the rows were laid out.
    pub news: Tally,
}

/// Writes one format. The rows must already have passed `Capacity::fit`.
pub trait Writer {
    /// `kept` has the user's own columns for each of `rows`.
    fn write(&mut self, rows: &[EntitySet], kept: &RecordBatch, counts: &mut Counts) -> Result<()>;
    fn finish(&mut self) -> Result<()>;
}

/// Writes the formats that are a single text file, which is all of them but brat.
pub struct TextWriter<'a> {
    format: Format,
    out: io::BufWriter<&'a mut dyn Write>,
    place: &'a Path,
    records: u64,
    doc_id: Option<String>,
}

impl<'a> TextWriter<'a> {
    pub fn new(format: Format, kept: &SchemaRef, out: &'a mut dyn Write, place: &'a Path) -> Result<Self> {
        if matches!(format, Format::Csv { .. }) {
            mention_csv::write_header(kept, out, place)?;
        }
        Ok(Self { format, out: io::BufWriter::new(out), place, records: 0, doc_id: None })
    }

    fn write_row(&mut self, row: &EntitySet, kept: Map<String, Value>, counts: &mut Counts) -> io::Result<()> {
        let records = match self.format {
            Format::Conll { bioes, comments } => {
                let starts_document = comments && self.doc_id != row.doc_id;
                if starts_document {
                    self.doc_id = row.doc_id.clone();
                }
                let style = conll::Style { bioes, comments, starts_document };
                return conll::write(row, style, &mut self.out, &mut counts.news);
            }
            Format::Spans => vec![json::spans(row)],
            Format::Spacy => vec![json::spacy(row, &mut counts.news)],
            Format::Doccano => vec![json::doccano(row, &mut counts.warnings)],
            Format::LabelStudio => vec![json::label_studio(row)],
            Format::W2ner => json::w2ner(row, &mut counts.news),
            Format::Brat | Format::Csv { .. } => unreachable!("they are not written row by row"),
        };
        for mut record in records {
            let home = if self.format == Format::LabelStudio { &mut record["data"] } else { &mut record };
            if let Value::Object(home) = home {
                home.extend(kept.clone());
            }
            match (self.format.is_array(), self.records) {
                (false, _) => writeln!(self.out, "{record}")?,
                (true, 0) => write!(self.out, "[{record}")?,
                (true, _) => write!(self.out, ",\n{record}")?,
            }
            self.records += 1;
        }
        Ok(())
    }
}

impl Writer for TextWriter<'_> {
    fn write(&mut self, rows: &[EntitySet], kept: &RecordBatch, counts: &mut Counts) -> Result<()> {
        match self.format {
            Format::Csv { all_sentences } => mention_csv::write(rows, kept, all_sentences, &mut self.out, self.place),
            _ => {
                let mut rows = rows.iter().zip(json::objects(kept)?);
                rows.try_for_each(|(row, kept)| self.write_row(row, kept, counts)).at(self.place)
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        if self.format.is_array() {
            writeln!(self.out, "{}]", if self.records == 0 { "[" } else { "" }).at(self.place)?;
        }
        self.out.flush().at(self.place)
    }
}
