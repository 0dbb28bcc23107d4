//! CSV and TSV: detects a file's delimiter, quoting and header, and reads its rows.

use std::cmp::Reverse;
use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder, StringRecord};

use super::metered::{BUFFER_BYTES, Metered};
use super::quoting::QuoteWatcher;
use super::text::TextFile;
use crate::base::error::{AtPath, Error, Result};

/// How many rows are searched for the header, which may come after titles and notes.
const HEADER_ROWS: usize = 10;
/// Appended to the input. If it ends up inside a field, a quote was never closed.
const END_MARK: &str = "\u{1}end of file\u{1}";

#[derive(Clone, Copy)]
pub enum Delimiter {
    /// Given with `--delimiter`.
    Given(u8),
    /// A default, which is used unless the header shows another delimiter.
    Likely(u8),
}

impl Delimiter {
    pub fn given_or(given: Option<u8>, likely: u8) -> Self {
        given.map_or(Self::Likely(likely), Self::Given)
    }
}

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    pub quoting: bool,
    pub crlf: bool,
    /// Rows above the header.
    pub skipped: usize,
    /// Whether a header was recognised, and the next rows have the same number of fields.
    pub is_recognised: bool,
}

pub struct Row {
    pub line: usize,
    pub fields: StringRecord,
    /// The first invalid UTF-8 byte, if any. `fields` has U+FFFD in its place.
    pub damage: Option<u8>,
}

impl Dialect {
    fn parser<R: Read>(self, reader: R) -> csv::Reader<R> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(self.delimiter).quoting(self.quoting).has_headers(false).flexible(true);
        builder.buffer_capacity(BUFFER_BYTES).from_reader(reader)
    }

    /// Guesses the dialect from the start of a file. It picks the delimiter that gives the earliest row that
    /// `is_header` accepts, and among those the widest. Rows above the header must be narrower than it, or else a
    /// data row with a cell such as "review" would be taken for the header.
    pub fn of_head(head: &str, delimiter: Delimiter, is_header: impl Fn(&[&str]) -> bool) -> Self {
        let crlf = head.split('\n').next().is_some_and(|line| line.ends_with('\r'));
        let delimiters = match delimiter {
            Delimiter::Given(given) => vec![given],
            Delimiter::Likely(likely) => vec![likely, b',', b';', b'\t', b'|'],
        };
        let usual = Dialect { delimiter: delimiters[0], quoting: true, crlf, skipped: 0, is_recognised: false };
        let mut candidates = Vec::new();
        for delimiter in delimiters {
            let dialect = Dialect { delimiter, ..usual };
            let mut widest_above = 0;
            let rows = dialect.parser(head.as_bytes()).into_records().take(HEADER_ROWS).map_while(Result::ok);
            let rows: Vec<StringRecord> = rows.collect();
            // Skips a line such as `sep=;`, with which Excel names the delimiter.
            for (skipped, row) in rows.iter().enumerate().filter(|(_, row)| !row.as_slice().starts_with("sep=")) {
                let filled: Vec<&str> = row.iter().filter(|field| !field.trim().is_empty()).collect();
                let width = (0..row.len()).rfind(|&index| !row[index].trim().is_empty()).map_or(0, |last| last + 1);
                let mut below = rows[skipped + 1..].iter().filter(|row| !row.as_slice().trim().is_empty()).peekable();
                let is_borne_out = below.peek().is_none() || below.any(|next| next.len() >= width);
                let is_recognised = width > widest_above && is_header(&filled) && (is_borne_out || widest_above == 0);
                if is_recognised || widest_above == 0 {
                    let rank = (!is_recognised, skipped, Reverse(row.len()));
                    let is_regular = rows[skipped..].iter().take(3).all(|next| next.len() == row.len());
                    candidates.push((rank, Dialect { skipped, is_recognised: is_recognised && is_regular, ..dialect }));
                }
                widest_above = widest_above.max(width);
            }
        }
        candidates.into_iter().min_by_key(|&(rank, _)| rank).map_or(usual, |(_, dialect)| dialect)
    }

    pub fn detect(file: &TextFile, delimiter: Delimiter, is_header: impl Fn(&[&str]) -> bool) -> Result<Self> {
        let dialect = Self::of_head(&file.head()?, delimiter, is_header);
        Ok(Self { quoting: QuoteWatcher::new(file.reader()?, dialect.delimiter).finish(file)?, ..dialect })
    }

    fn line_at(self, position: &csv::Position) -> usize {
        // With CRLF, the parser stops after the CR and has not yet counted the LF, so its line number is one too low.
        position.line() as usize + usize::from(self.crlf && position.byte() > 0)
    }

    /// The header, then the rows. Empty lines are left out.
    pub fn rows(self, file: &TextFile) -> Result<impl Iterator<Item = Result<Row>> + Send + use<>> {
        Ok(self.rows_from(file.reader()?, file))
    }

    /// As `rows`, where `reader` gives the file's text.
    pub fn rows_from<R: Read + Send>(
        self,
        reader: R,
        file: &TextFile,
    ) -> impl Iterator<Item = Result<Row>> + Send + use<R> {
        let file = file.clone();
        let reader = reader.chain(io::Cursor::new(format!("\n{END_MARK}")));
        let mut parser = self.parser(Metered::new(reader, file.limits()));
        let mut next = move || {
            let line = self.line_at(parser.position());
            let mut record = ByteRecord::new();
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
        std::iter::from_fn(move || next().transpose()).skip(self.skipped)
    }
}
