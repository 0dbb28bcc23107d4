//! A file, a message or a record that gives one row, and the columns that such a row has.

use std::fmt::Display;
use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::format::Format;
use super::open_input::RawBatch;
use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result, RowError};
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::syntax::options::Charset;
use crate::io::syntax::text;
use crate::io::table::columns::{lists, strings};
use crate::io::table::schema::optional;

pub const TOO_LARGE: &str = "document too large";
pub const NO_SUCH_SHEET: &str = "no such sheet";

/// Its error has no place yet.
pub type Converted<T> = Result<T, RowError>;

/// What a reader would see, and what the format says about it.
#[derive(Default)]
pub struct Document {
    pub text: String,
    pub title: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub cc: Option<String>,
    /// As in RFC 3339.
    pub date: Option<String>,
    pub attachments: Option<Vec<String>>,
    pub http_status: Option<u16>,
}

impl From<String> for Document {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// A message or record as it is stored, before it is converted.
#[cfg_attr(not(feature = "documents"), allow(dead_code, reason = "only WARC has dates and types"))]
pub struct Record {
    pub id: Option<String>,
    pub date: Option<String>,
    pub content_type: String,
    pub bytes: Converted<Vec<u8>>,
}

pub type Records = Box<dyn Iterator<Item = std::io::Result<Record>> + Send>;

/// Where some bytes come from, and how they are to be read.
pub struct Source<'a> {
    pub file: &'a InputFile,
    pub encoding: Option<Charset>,
    pub notes: Tally,
    pub context: &'a Context,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a InputFile, encoding: Option<Charset>, context: &'a Context) -> Self {
        Self { file, encoding, notes: Tally::default(), context }
    }

    /// In the encoding that was given, or else the one that is detected.
    pub fn decode(&mut self, bytes: Vec<u8>) -> Converted<String> {
        text::decode(&self.file.path, bytes, self.encoding, &mut self.notes, self.context).map_err(
            |error| match error {
                Error::Invalid { problem, remedy, .. } => RowError::new("not text", Fault { problem, remedy }),
                other => RowError::new("not text", other),
            },
        )
    }
}

pub fn too_large(fault: Fault) -> RowError {
    RowError::new(TOO_LARGE, fault)
}

pub fn placed(error: RowError, place: impl Display) -> RowError {
    RowError::new(error.reason, format!("{place}: {}", error.message))
}

pub struct Row {
    pub id: Option<String>,
    pub document: Result<Document, RowError>,
    pub notes: Tally,
}

impl Row {
    pub fn of_text(id: Option<String>, text: Result<String, RowError>) -> Self {
        Self { id, document: text.map(Document::from), notes: Tally::default() }
    }

    pub fn size(&self) -> usize {
        self.document.as_ref().map_or(0, |document| document.text.len())
    }
}

/// The columns that a format has beside `id` and `text`.
fn own_columns(format: &Format) -> &'static [&'static str] {
    match format {
        Format::Html => &["title"],
        Format::Email | Format::Mbox => &["from", "to", "cc", "date", "attachments"],
        Format::Warc => &["title", "date", "http_status"],
        _ => &[],
    }
}

pub fn schema<'a>(formats: impl IntoIterator<Item = &'a Format>) -> SchemaRef {
    let mut names = vec!["id", "text"];
    for name in formats.into_iter().flat_map(own_columns) {
        if !names.contains(name) {
            names.push(name);
        }
    }
    let field = |name: &&str| match *name {
        "attachments" => optional(name, DataType::new_list(DataType::Utf8, true)),
        "http_status" => optional(name, DataType::Int64),
        _ => optional(name, DataType::Utf8),
    };
    Arc::new(Schema::new(names.iter().map(field).collect::<Vec<Field>>()))
}

fn column(name: &str, rows: &[Row]) -> ArrayRef {
    let documents = rows.iter().map(|row| row.document.as_ref().ok());
    let texts = |pick: fn(&Document) -> Option<&String>| {
        strings(documents.clone().map(|document| document.and_then(pick).map(String::as_str)))
    };
    match name {
        "id" => strings(rows.iter().map(|row| row.id.as_deref())),
        "title" => texts(|it| it.title.as_ref()),
        "from" => texts(|it| it.from.as_ref()),
        "to" => texts(|it| it.to.as_ref()),
        "cc" => texts(|it| it.cc.as_ref()),
        "date" => texts(|it| it.date.as_ref()),
        "attachments" => {
            let names = documents.map(|document| document?.attachments.as_ref());
            lists(names.clone().map(|it| it.map(Vec::len)), strings(names.flatten().flatten().map(String::as_str)))
        }
        "http_status" => Arc::new(documents.map(|it| it?.http_status.map(i64::from)).collect::<Int64Array>()),
        _ => texts(|it| Some(&it.text)),
    }
}

pub fn batch(schema: &SchemaRef, rows: Vec<Row>) -> Result<RawBatch> {
    let columns = schema.fields().iter().map(|field| column(field.name(), &rows)).collect();
    let mut batch = RawBatch::whole(RecordBatch::try_new(schema.clone(), columns)?);
    for (row, error) in rows.into_iter().zip(&mut batch.errors) {
        *error = row.document.err();
        batch.notes.add(row.notes);
    }
    Ok(batch)
}
