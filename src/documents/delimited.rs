//! CSV and TSV. Every column is read as text, so `007` and `1e5` pass through as they are.

use std::cmp::Reverse;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};
use csv::{ReaderBuilder, StringRecord};

use super::{Columns, RawBatch, Source, batched};
use crate::error::{AtPath, Error, Result};
use crate::files::{InputFile, text};
use crate::progress::Tally;
use crate::table::columns::strings;
use crate::table::schema::optional;

const HEAD_BYTES: u64 = 1 << 16;
/// How far down a header may stand, below titles and notes.
const HEADER_ROWS: usize = 10;
/// Follows the last line, where a quote that was never closed swallows it.
const END_MARK: &str = "\u{1}end of file\u{1}";

#[derive(Clone, Copy)]
struct Dialect {
    delimiter: u8,
    quoting: bool,
    crlf: bool,
    /// Rows above the header.
    skipped: usize,
}

impl Dialect {
    fn parse<R: Read>(self, reader: R) -> csv::StringRecordsIntoIter<R> {
        ReaderBuilder::new()
            .delimiter(self.delimiter)
            .quoting(self.quoting)
            .has_headers(false)
            .flexible(true)
            .from_reader(reader)
            .into_records()
    }

    /// The first and widest row that names a text column. A title above it must be narrower, or a
    /// cell that says "review" would make a header of its row.
    fn detect(file: &InputFile, columns: &Columns) -> Result<Self> {
        let mut head = Vec::new();
        text::open(&file.path, &mut Tally::default())?.take(HEAD_BYTES).read_to_end(&mut head).at(&file.path)?;
        let crlf = head.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"));
        let usual = Dialect {
            delimiter: if file.extension() == "tsv" { b'\t' } else { b',' },
            quoting: true,
            crlf,
            skipped: 0,
        };
        let mut candidates = Vec::new();
        for delimiter in [usual.delimiter, b',', b';', b'\t', b'|'] {
            let (dialect, mut widest_above) = (Dialect { delimiter, ..usual }, 0);
            for (skipped, row) in dialect.parse(&head[..]).take(HEADER_ROWS).map_while(Result::ok).enumerate() {
                let filled: Vec<&str> = row.iter().filter(|field| !field.trim().is_empty()).collect();
                let is_header = filled.len() > widest_above && columns.find_text(&filled).is_some();
                if is_header || skipped == 0 {
                    candidates.push(((!is_header, skipped, Reverse(row.len())), Dialect { skipped, ..dialect }));
                }
                widest_above = widest_above.max(filled.len());
            }
        }
        Ok(candidates.into_iter().min_by_key(|&(rank, _)| rank).map_or(usual, |(_, dialect)| dialect))
    }

    /// The header, then the rows. Under several columns, a blank row is spacing and no document.
    fn records(
        self,
        path: &Path,
        notes: &mut Tally,
    ) -> Result<impl Iterator<Item = Result<StringRecord>> + Send + use<>> {
        let reader = text::open(path, notes)?.chain(std::io::Cursor::new(format!("\n{END_MARK}")));
        let (path, mut width) = (path.to_owned(), None);
        Ok(self.parse(reader).skip(self.skipped).filter_map(move |record| match record {
            Err(error) => Some(Err(Error::invalid(path.display(), error, "check that the file is CSV"))),
            Ok(record) if record.iter().eq([END_MARK]) => None,
            Ok(record) if record.as_slice().ends_with(END_MARK) => {
                let remedy = "close it, and double any quote inside a field";
                Some(Err(Error::invalid(
                    self.place(&path, &record),
                    "a quote opens in this row and never closes",
                    remedy,
                )))
            }
            Ok(record) if *width.get_or_insert(record.len()) > 1 && record.as_slice().trim().is_empty() => None,
            Ok(record) => Some(Ok(record)),
        }))
    }

    fn place(self, path: &Path, record: &StringRecord) -> String {
        // The parser ends a record at its CR, so the next one seems to start on the same line.
        let line = record.position().map_or(0, |start| start.line() + u64::from(self.crlf && start.byte() > 0));
        format!("{}:{line}", path.display())
    }

    /// Fields past the header's have no column, so the message keeps them.
    fn surplus_error(self, path: &Path, record: &StringRecord, width: usize) -> Option<String> {
        let surplus: Vec<&str> = record.iter().skip(width).collect();
        surplus.iter().any(|field| !field.is_empty()).then(|| {
            let problem = format!("the row has fields past the header's {width}: {surplus:?}");
            Error::invalid(self.place(path, record), problem, "put quotes around a field that holds the delimiter")
                .to_string()
        })
    }
}

/// Most TSV is written with no quoting, so a text there may well begin with a quote. It is quoted
/// only if every field that opens one closes it right at its end.
fn is_quoted_tsv(path: &Path) -> Result<bool> {
    let mut open = false;
    for line in text::numbered_lines(text::open(path, &mut Tally::default())?, path) {
        for field in line?.1.split('\t') {
            let Some(inside) = (if open { Some(field) } else { field.strip_prefix('"') }) else { continue };
            let unescaped = inside.replace("\"\"", "");
            open = !unescaped.ends_with('"');
            if unescaped.trim_end_matches('"').contains('"') {
                return Ok(false);
            }
        }
    }
    Ok(!open)
}

pub fn open(file: InputFile, columns: &Columns, notes: &mut Tally) -> Result<Source> {
    let mut dialect = Dialect::detect(&file, columns)?;
    dialect.quoting = dialect.delimiter != b'\t' || is_quoted_tsv(&file.path)?;
    if dialect.skipped > 0 {
        notes.count("files whose rows above the header were passed over", file.path.display());
    }
    let mut records = dialect.records(&file.path, notes)?;
    let header = records.next().transpose()?.unwrap_or_default();
    // A delimiter at the end of each line makes a column with no name and no values.
    let used = |record: &StringRecord| {
        (0..record.len()).rfind(|&index| !record[index].trim().is_empty()).map_or(0, |last| last + 1)
    };
    let (mut rows, mut width) = (0, used(&header));
    for record in records {
        (rows, width) = (rows + 1, width.max(used(&record?)));
    }
    let field = |(index, name): (usize, &str)| match name.trim() {
        "" => optional(&format!("column_{}", index + 1), DataType::Utf8),
        name => optional(name, DataType::Utf8),
    };
    let schema = Arc::new(Schema::new(header.iter().take(width).enumerate().map(field).collect::<Vec<_>>()));

    let (path, batch_schema) = (file.path.clone(), schema.clone());
    let read = move || {
        let records = dialect.records(&path, &mut Tally::default())?.skip(1);
        Ok(batched(
            records,
            |record| record.as_slice().len(),
            move |records| {
                let width = batch_schema.fields().len();
                let columns = (0..width).map(|index| strings(records.iter().map(|record| record.get(index)))).collect();
                let errors = records.iter().map(|record| dialect.surplus_error(&path, record, width)).collect();
                Ok(RawBatch { columns: RecordBatch::try_new(batch_schema.clone(), columns)?, errors })
            },
        ))
    };
    Ok(Source { file, schema, rows, read: Box::new(read) })
}
