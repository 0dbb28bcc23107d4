//! One file of a corpus, with enough of its start read to detect its format.

use super::list_cells::ListCells;
use super::pairs::looks_like_pairs;
use super::records::{self, Record};
use super::{ImportOptions, argilla, format_names, mention_csv};
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::base::progress::Tally;
use crate::formats::documents::{is_binary_table, is_workbook, open_sheet};
use crate::io::storage::InputFile;
use crate::io::storage::blob::Shelf;
use crate::io::syntax::json::looks_like_json;
use crate::io::syntax::text::TextFile;
use crate::io::table::part::Part;
use crate::io::table::read::is_part;
use crate::io::table::stream::Stream;

const SAMPLE_RECORDS: usize = 50;

enum Content {
    Text(TextFile),
    Table(Part),
}

pub struct CorpusFile {
    pub file: InputFile,
    content: Content,
    /// The start of a text file that is not JSON.
    pub head: String,
    list_cells: Option<ListCells>,
    /// The first records of JSON, Parquet, Arrow, or CSV with lists in its cells.
    pub sample: Vec<Record>,
    /// They bear on what the file is recognised as.
    pub settings: ImportOptions,
}

impl CorpusFile {
    pub fn open(file: &InputFile, settings: &ImportOptions, notes: &mut Tally, context: &Context) -> Result<Self> {
        let (content, head) = if is_part(file) || is_binary_table(file, context)? {
            (Content::Table(Part::open(file, context)?), None)
        } else {
            let text = match is_workbook(file, context)? {
                true => open_sheet(file, settings.text.sheet.as_deref(), &Shelf::default(), notes, context)?,
                false => TextFile::open(file, settings.text.encoding, notes, context)?,
            };
            let head = Some(text.head()?).filter(|head| !looks_like_json(head) && !looks_like_pairs(head));
            (Content::Text(text), head)
        };
        let has_records = head.is_none();
        let mut corpus = Self {
            file: file.clone(),
            content,
            head: head.unwrap_or_default(),
            list_cells: None,
            sample: Vec::new(),
            settings: settings.clone(),
        };
        if let Content::Text(text) = &corpus.content
            && !has_records
            && !mention_csv::recognises(&corpus)
        {
            let text_field = settings.text_field.as_deref();
            corpus.list_cells = ListCells::detect(text, &corpus.head, settings.text.delimiter, text_field);
        }
        if has_records || corpus.list_cells.is_some() {
            corpus.sample = corpus.records()?.take(SAMPLE_RECORDS).flatten().collect();
        }
        Ok(corpus)
    }

    pub fn text(&self) -> Result<TextFile> {
        match &self.content {
            Content::Text(text) => text.clone().undamaged(),
            Content::Table(_) => Err(Error::invalid(self.file.path.display(), "this is a table", "leave out --from")),
        }
    }

    pub fn records(&self) -> Result<Stream<Record>> {
        let name = self.file.plain_name();
        let records = match (&self.content, &self.list_cells) {
            (Content::Text(text), Some(cells)) => records::numbered(cells.objects(text)?, name),
            (Content::Text(text), _) if looks_like_pairs(&text.head()?) => records::of_pairs(text, name)?,
            (Content::Text(text), _) => records::of_json(text, name)?,
            (Content::Table(part), _) => records::of_table(part, name)?,
        };
        let field = self.settings.text_field.clone();
        Ok(Box::new(records.map(move |record| {
            let record = argilla::as_spans(record?, field.is_some())?;
            field.iter().try_fold(record, |record, field| record.with_text_from(field))
        })))
    }

    pub fn metadata(&self, key: &str) -> Option<&String> {
        if let Content::Table(part) = &self.content { part.schema.metadata().get(key) } else { None }
    }

    /// The lines of the head that are not blank.
    pub fn head_lines(&self) -> impl Iterator<Item = &str> + Clone {
        self.head.split(['\n', '\r']).filter(|line| !line.trim().is_empty())
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.file.path.display())
    }

    /// Generates an id for a row that has none. `position` counts from 1.
    pub fn made_id(&self, position: usize) -> String {
        format!("{}#{position}", self.file.plain_name())
    }

    /// The error for a file that no format recognises.
    pub fn unknown(&self) -> Error {
        let shown = match (self.head_lines().next(), self.records().and_then(|mut all| all.next().transpose())) {
            (Some(line), _) => format!("it starts with {}", quoted(line)),
            (None, Ok(Some(record))) => format!("its records have the keys {}", record.keys()),
            (None, Ok(None)) => {
                return Error::invalid(self.file.path.display(), "it is empty", "check the step that made it");
            }
            (None, Err(error)) => return error,
        };
        let remedy = format!("--from shows where it goes wrong as {}", Vec::from_iter(format_names()).join(", "));
        Error::invalid(self.file.path.display(), format!("no corpus in a known format is here: {shown}"), remedy)
    }
}
