//! Reads CSV and TSV as Arrow columns. For `extract`, every column is text, so `007` and `1e5` pass through
//! unchanged. For SQL, the types are inferred.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Schema};

use super::open_input::{OpenInput, RawBatch, batched};
use super::roles::Columns;
use crate::base::error::{Error, Result, RowError};
use crate::base::progress::Tally;
use crate::io::syntax::delimited::{Delimiter, Dialect, Row};
use crate::io::syntax::formula_guard::{OffsetColumns, has_guard, needs_guard, without_formula_guard};
use crate::io::syntax::options::TextOptions;
use crate::io::syntax::text::{TextFile, not_utf8};
use crate::io::table::columns::strings;
use crate::io::table::conform::cast;
use crate::io::table::schema::{optional, with_distinct_names};

/// An `f64` holds any integer of up to this many digits exactly, and prints with at most two more.
const FLOAT_DIGITS: usize = 15;

/// The type inferred for a column from its values so far.
#[derive(Clone, Copy, PartialEq)]
enum Values {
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

    fn data_type(self) -> DataType {
        match self {
            Self::Booleans => DataType::Boolean,
            Self::Integers { .. } => DataType::Int64,
            Self::Floats => DataType::Float64,
            Self::Empty | Self::Text => DataType::Utf8,
        }
    }
}

fn error_of(row: &Row, width: usize, file: &TextFile) -> Option<RowError> {
    if let Some(byte) = row.damage {
        return Some(RowError::new("not UTF-8", not_utf8(byte).at(file.place(row.line))));
    }
    // Extra fields have no column, so they are kept in the error message.
    let surplus: Vec<&str> = row.fields.iter().skip(width).collect();
    surplus.iter().any(|field| !field.trim().is_empty()).then(|| {
        let problem = format!("the row has fields past the header's {width}: {surplus:?}");
        let remedy = "put quotes around a field that holds the delimiter, with no space before them";
        RowError::new("too many fields", Error::invalid(file.place(row.line), problem, remedy))
    })
}

/// The header, then the rows. Blank rows are skipped if the file has several columns.
fn rows(dialect: Dialect, file: &TextFile) -> Result<impl Iterator<Item = Result<Row>> + Send + use<>> {
    let mut width = None;
    let mut is_spacing =
        move |row: &Row| *width.get_or_insert(row.fields.len()) > 1 && row.fields.as_slice().trim().is_empty();
    Ok(dialect.rows(file)?.filter(move |row| !row.as_ref().is_ok_and(&mut is_spacing)))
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
struct Survey {
    rows: u64,
    /// Without the empty last column that a delimiter at the end of each line makes.
    width: usize,
    types: Vec<Values>,
    has_guards: bool,
    /// We guard every such cell, so in a file that has one, an apostrophe in front is the text's own.
    has_bare_formula: bool,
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

    /// Returns the header too.
    fn of(dialect: Dialect, text: &TextFile, first_type: Values) -> Result<(csv::StringRecord, Self)> {
        let mut scanned = rows(dialect, text)?;
        let header = scanned.next().transpose()?.map(|row| row.fields).unwrap_or_default();
        let mut survey = Self { types: vec![first_type; header.len()], ..Self::default() };
        survey.add(&header);
        for row in scanned {
            let Row { fields, line, .. } = row?;
            survey.rows += 1;
            survey.add(&fields);
            if holds_rows(&fields, header.len(), dialect.delimiter) {
                survey.joined_rows.get_or_insert(line);
            } else if !survey.has_other_quoted_fields {
                survey.has_other_quoted_fields = fields.as_slice().contains(['\n', char::from(dialect.delimiter)]);
            }
            let open = survey.types.iter_mut().zip(&fields).filter(|(so_far, _)| **so_far != Values::Text);
            open.for_each(|(so_far, value)| *so_far = so_far.and(Values::of(value)));
        }
        Ok((header, survey))
    }
}

fn without_guards(fields: &csv::StringRecord, offsets: &OffsetColumns) -> csv::StringRecord {
    let mut cells: Vec<Cow<str>> = fields.iter().map(Cow::from).collect();
    offsets.move_offsets(&mut cells, -1);
    cells.iter().map(|cell| without_formula_guard(cell)).collect()
}

/// `columns` is `None` when the file is opened for SQL, and then numeric and boolean columns get their types.
pub fn open(
    text: TextFile,
    likely: u8,
    options: TextOptions,
    columns: Option<&Columns>,
    notes: &mut Tally,
) -> Result<OpenInput> {
    let file = text.file.clone();
    let is_header = |names: &[&str]| columns.map_or(names.len() > 1, |columns| columns.find_text(names).is_some());
    let delimiter = Delimiter::given_or(options.delimiter, likely);
    let dialect = match options.no_quoting {
        true => Dialect { quoting: false, ..Dialect::of_head(&text.head()?, delimiter, is_header) },
        false => Dialect::detect(&text, delimiter, is_header)?,
    };
    let (mut header, survey) =
        Survey::of(dialect, &text, if columns.is_some() { Values::Text } else { Values::Empty })?;
    if let Some(line) = survey.joined_rows.filter(|_| !survey.has_other_quoted_fields) {
        // Text hardly ever has just as many tabs on each line as a row does.
        if dialect.delimiter == b'\t' {
            return open(text, likely, TextOptions { no_quoting: true, ..options }, columns, notes);
        }
        let remedy = "add --no-quoting if its quotes are ordinary text, or else save the file as JSON Lines or Parquet";
        return Err(Error::invalid(text.place(line), "a quoted field seems to hold whole rows", remedy));
    }
    if dialect.skipped > 0 {
        notes.count("files whose rows above the header were passed over", file.path.display());
    }
    let Survey { rows: count, width, types, has_guards, has_bare_formula, .. } = survey;
    let guarded = (has_guards && !has_bare_formula).then(|| OffsetColumns::among(&Vec::from_iter(&header)));
    if let Some(offsets) = &guarded {
        header = without_guards(&header, offsets);
    }
    let field = |((number, name), values): ((usize, &str), Values)| {
        let name = Some(name.trim()).filter(|name| !name.is_empty()).map_or(format!("column_{number}"), str::to_owned);
        optional(&name, values.data_type())
    };
    let fields = (1..).zip(&header).zip(types).take(width).map(field).collect();
    let schema = Arc::new(Schema::new(if columns.is_some() { fields } else { with_distinct_names(&fields) }));

    let batch_schema = schema.clone();
    let keeps_empty = columns.is_some();
    let read = move |skipped: u64| {
        let schema = batch_schema.clone();
        let file = text.clone();
        let guarded = guarded.clone();
        let build = move |mut rows: Vec<Row>| {
            if let Some(offsets) = &guarded {
                rows.iter_mut().for_each(|row| row.fields = without_guards(&row.fields, offsets));
            }
            let columns = schema.fields().iter().enumerate().map(|(index, field)| {
                let cells = rows.iter().map(|row| row.fields.get(index).filter(|cell| keeps_empty || !cell.is_empty()));
                cast(&strings(cells), field.data_type())
            });
            let columns = RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)?;
            let errors = rows.iter().map(|row| error_of(row, schema.fields().len(), &file)).collect();
            Ok(RawBatch { columns, errors, notes: Tally::default() })
        };
        Ok(batched(rows(dialect, &text)?.skip(1 + skipped as usize), |row| row.fields.as_slice().len(), build))
    };
    Ok(OpenInput::new(file, schema, count, read).with_partition())
}
