//! CSV and TSV: how a file is written, and its rows.

use std::cmp::Reverse;
use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::lines::Lines;
use super::metered::{BUFFER_BYTES, Metered};
use super::text::TextFile;
use crate::error::{AtPath, Error, Result};

/// How far down a header may stand, below titles and notes.
const HEADER_ROWS: usize = 10;
/// Follows the last line, where a quote that was never closed swallows it.
const END_MARK: &str = "\u{1}end of file\u{1}";

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    quoting: bool,
    crlf: bool,
    /// Rows above the header.
    pub skipped: usize,
    /// Whether a row was recognised as the header, and not just taken for it as the first.
    pub is_recognised: bool,
}

pub struct Row {
    pub line: usize,
    pub fields: StringRecord,
    /// The first byte that is not UTF-8, and so was replaced.
    pub damage: Option<u8>,
}

impl Dialect {
    fn parser<R: Read>(self, reader: R) -> csv::Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.delimiter).quoting(self.quoting).has_headers(false).flexible(true);
        builder.buffer_capacity(BUFFER_BYTES).from_reader(reader)
    }

    /// By the first and widest row that `is_header` accepts. A title above it must be narrower, or
    /// a cell that says "review" would make a header of its row.
    pub fn of_head(head: &str, usual_delimiter: u8, is_header: impl Fn(&[&str]) -> bool) -> Self {
        let crlf = head.split('\n').next().is_some_and(|line| line.ends_with('\r'));
        let usual = Dialect { delimiter: usual_delimiter, quoting: true, crlf, skipped: 0, is_recognised: false };
        let mut candidates = Vec::new();
        for delimiter in [usual.delimiter, b',', b';', b'\t', b'|'] {
            let (dialect, mut widest_above) = (Dialect { delimiter, ..usual }, 0);
            let rows = dialect.parser(head.as_bytes()).into_records().take(HEADER_ROWS).map_while(Result::ok);
            // Excel's own way to name the delimiter.
            for (skipped, row) in rows.enumerate().filter(|(_, row)| !row.as_slice().starts_with("sep=")) {
                let filled: Vec<&str> = row.iter().filter(|field| !field.trim().is_empty()).collect();
                let is_recognised = filled.len() > widest_above && is_header(&filled);
                if is_recognised || widest_above == 0 {
                    let rank = (!is_recognised, skipped, Reverse(row.len()));
                    candidates.push((rank, Dialect { skipped, is_recognised, ..dialect }));
                }
                widest_above = widest_above.max(filled.len());
            }
        }
        candidates.into_iter().min_by_key(|&(rank, _)| rank).map_or(usual, |(_, dialect)| dialect)
    }

    pub fn detect(file: &TextFile, usual_delimiter: u8, is_header: impl Fn(&[&str]) -> bool) -> Result<Self> {
        let dialect = Self::of_head(&file.head()?, usual_delimiter, is_header);
        Ok(Self { quoting: dialect.delimiter != b'\t' || is_quoted_tsv(file)?, ..dialect })
    }

    fn line_at(self, position: &csv::Position) -> usize {
        // The parser ends a record at its CR, so the next one seems to start on the same line.
        position.line() as usize + usize::from(self.crlf && position.byte() > 0)
    }

    /// The header, then the rows. Empty lines are left out.
    pub fn rows(self, file: &TextFile) -> Result<impl Iterator<Item = Result<Row>> + Send + use<>> {
        let file = file.clone();
        let reader = file.reader()?.chain(io::Cursor::new(format!("\n{END_MARK}")));
        let mut parser = self.parser(Metered::new(reader));
        let mut next = move || {
            let (line, mut record) = (self.line_at(parser.position()), ByteRecord::new());
            parser.get_mut().start_record();
            let is_read = parser.read_byte_record(&mut record).map_err(io::Error::other);
            if !is_read.at(file.place(line).as_ref())? || record.iter().eq([END_MARK.as_bytes()]) {
                return Ok(None);
            }
            if record.as_slice().ends_with(END_MARK.as_bytes()) {
                let remedy = "close it, and double any quote inside a field";
                return Err(Error::invalid(file.place(line), "a quote opens in this row and never closes", remedy));
            }
            let damage = record.iter().find_map(|field| Some(field[std::str::from_utf8(field).err()?.valid_up_to()]));
            Ok(Some(Row { line, fields: StringRecord::from_byte_record_lossy(record), damage }))
        };
        Ok(std::iter::from_fn(move || next().transpose()).skip(self.skipped))
    }
}

/// Most TSV is written with no quoting, so a text there may well begin with a quote. It is quoted
/// only if every field that opens one closes it right at its end.
fn is_quoted_tsv(file: &TextFile) -> Result<bool> {
    let mut open = false;
    for line in Lines::new(file.reader()?) {
        for field in String::from_utf8_lossy(&line.at(&file.path)?.1.unwrap_or_default()).split('\t') {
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
