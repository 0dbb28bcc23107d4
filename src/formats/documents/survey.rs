//! One pass over a CSV or TSV file, which settles its encoding and quoting, and counts and measures its rows.

use arrow::datatypes::DataType;

use super::roles::Columns;
use super::shares::Shares;
use crate::base::error::{Error, Result};
use crate::io::syntax::delimited::{Dialect, Row};
use crate::io::syntax::formula_guard::{has_guard, needs_guard};
use crate::io::syntax::quoting::QuoteWatcher;
use crate::io::syntax::text::TextFile;

/// An `f64` holds any integer of up to this many digits exactly, and prints with at most two more.
const FLOAT_DIGITS: usize = 15;

/// The type inferred for a column from its values so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Empty,
    Booleans,
    Integers { fit_float: bool },
    Floats,
    Text,
}

impl Values {
    fn of(value: &str) -> Self {
        let unsigned = value.strip_prefix('-').unwrap_or(value);
        let is_padded = unsigned.len() > 1 && unsigned.starts_with('0') && unsigned.as_bytes()[1].is_ascii_digit();
        let digits = unsigned.split('e').next().unwrap_or_default().replace('.', "").trim_matches('0').len();
        match value {
            "" => Self::Empty,
            "true" | "false" | "True" | "False" => Self::Booleans,
            _ if is_padded || !unsigned.starts_with(|c: char| c.is_ascii_digit()) => Self::Text,
            _ if value.parse::<i64>().is_ok() => Self::Integers { fit_float: unsigned.len() <= FLOAT_DIGITS },
            _ if (value.contains('.') || value.contains("e-"))
                && digits <= FLOAT_DIGITS + 2
                && value.parse::<f64>().is_ok() =>
            {
                Self::Floats
            }
            _ => Self::Text,
        }
    }

    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Empty, it) | (it, Self::Empty) => it,
            (Self::Integers { fit_float: a }, Self::Integers { fit_float: b }) => Self::Integers { fit_float: a && b },
            (Self::Integers { fit_float: true }, Self::Floats) | (Self::Floats, Self::Integers { fit_float: true }) => {
                Self::Floats
            }
            _ => {
                if self == other {
                    self
                } else {
                    Self::Text
                }
            }
        }
    }

    pub fn data_type(self) -> DataType {
        match self {
            Self::Booleans => DataType::Boolean,
            Self::Integers { .. } => DataType::Int64,
            Self::Floats => DataType::Float64,
            Self::Empty | Self::Text => DataType::Utf8,
        }
    }
}

/// Blank rows are skipped if the file has several columns.
pub fn without_spacing<R: Iterator<Item = Result<Row>>>(rows: R) -> impl Iterator<Item = Result<Row>> + use<R> {
    let mut width = None;
    let mut is_spacing =
        move |row: &Row| *width.get_or_insert(row.fields.len()) > 1 && row.fields.as_slice().trim().is_empty();
    rows.filter(move |row| !row.as_ref().is_ok_and(&mut is_spacing))
}

/// Whether each later line of some field has as many delimiters as a row, as when a stray quote has joined rows.
fn holds_rows(fields: &csv::StringRecord, width: usize, delimiter: u8) -> bool {
    let is_row = |line: &str| line.bytes().filter(|&byte| byte == delimiter).count() + 1 == width;
    // Prose has commas by chance, so one line proves little.
    let fewest = if delimiter == b'\t' { 1 } else { 3 };
    let has_rows = |field: &str| field.lines().skip(1).all(is_row) && field.lines().count() > fewest;
    width > 1 && fields.as_slice().contains('\n') && fields.iter().any(has_rows)
}

/// What one pass over the rows shows.
#[derive(Default)]
pub struct Survey {
    pub header: csv::StringRecord,
    /// The bytes of text in each row.
    pub sizes: Shares,
    /// Without the empty last column that a delimiter at the end of each line makes.
    pub width: usize,
    pub types: Vec<Values>,
    pub has_guards: bool,
    /// We guard every such cell, so in a file that has one, an apostrophe in front is the text's own.
    pub has_bare_formula: bool,
    /// The first line with a quoted field that seems to hold whole rows.
    joined_rows: Option<usize>,
    has_other_quoted_fields: bool,
}

impl Survey {
    fn add(&mut self, fields: &csv::StringRecord) {
        let used = (0..fields.len()).rfind(|&index| !fields[index].trim().is_empty()).map_or(0, |last| last + 1);
        self.width = self.width.max(used);
        for cell in fields.iter().filter(|cell| needs_guard(cell) && *cell != "-inf") {
            self.has_guards |= has_guard(cell);
            self.has_bare_formula |= !has_guard(cell);
        }
    }

    /// `None` if the file's encoding needs a closer look. Without `columns`, the types are inferred.
    pub fn of(
        rows: impl Iterator<Item = Result<Row>>,
        delimiter: u8,
        text: &TextFile,
        columns: Option<&Columns>,
    ) -> Result<Option<Self>> {
        let mut rows = without_spacing(rows);
        let header = rows.next().transpose()?.map(|row| row.fields).unwrap_or_default();
        let text_columns = columns.map_or(Vec::new(), |columns| columns.find_texts(&Vec::from_iter(&header)));
        let types = vec![if columns.is_some() { Values::Text } else { Values::Empty }; header.len()];
        let mut survey = Self { types, sizes: Shares::of_one_input(), ..Self::default() };
        survey.add(&header);
        for row in rows {
            let Row { fields, line, .. } = row?;
            if text.may_be_misread(fields.as_slice()) {
                return Ok(None);
            }
            survey
                .sizes
                .add(text_columns.iter().filter_map(|&index| fields.get(index)).map(|it| it.len() as u64).sum());
            survey.add(&fields);
            if holds_rows(&fields, header.len(), delimiter) {
                survey.joined_rows.get_or_insert(line);
            } else if !survey.has_other_quoted_fields {
                survey.has_other_quoted_fields = fields.as_slice().contains(['\n', char::from(delimiter)]);
            }
            let open = survey.types.iter_mut().zip(&fields).filter(|(so_far, _)| **so_far != Values::Text);
            open.for_each(|(so_far, value)| *so_far = so_far.and(Values::of(value)));
        }
        Ok((!text.may_be_misread(header.as_slice())).then_some(Self { header, ..survey }))
    }

    /// Guesses the quoting from `head` and checks it on the way, so that only a wrong guess costs a second pass.
    pub fn with_quoting(
        dialect: &mut Dialect,
        head: &str,
        text: &TextFile,
        columns: Option<&Columns>,
    ) -> Result<Option<Self>> {
        let delimiter = dialect.delimiter;
        let again = |dialect: &Dialect| Self::of(dialect.rows(text)?, delimiter, text, columns);
        let guess = !QuoteWatcher::new(head.as_bytes(), delimiter).has_stray_quote();
        dialect.quoting = guess;
        let mut watcher = QuoteWatcher::new(text.reader()?, delimiter);
        let mut survey = Self::of(dialect.rows_from(&mut watcher, text), delimiter, text, columns);
        if matches!(survey, Ok(None)) {
            return survey;
        }
        dialect.quoting = watcher.finish(text)?;
        if dialect.quoting != guess {
            survey = again(dialect);
        }
        let survey = survey?;
        match survey.as_ref().and_then(|it| it.joined_rows.filter(|_| !it.has_other_quoted_fields)) {
            None => Ok(survey),
            // Text hardly ever has just as many tabs on each line as a row does.
            Some(_) if delimiter == b'\t' => {
                dialect.quoting = false;
                again(dialect)
            }
            Some(line) => {
                let remedy =
                    "add --no-quoting if its quotes are ordinary text, or else save the file as JSON Lines or Parquet";
                Err(Error::invalid(text.place(line), "a quoted field seems to hold whole rows", remedy))
            }
        }
    }
}
