//! Reads CSV and TSV as Arrow columns. For `extract`, every column is text, so `007` and `1e5` pass through
//! unchanged. For SQL, the types are inferred.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use super::open_input::{OpenInput, RawBatch, batched};
use super::roles::Columns;
use super::survey::{Survey, Values, without_spacing};
use crate::base::context::Context;
use crate::base::error::{Error, Result, RowError};
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::syntax::delimited::{Delimiter, Dialect, Row};
use crate::io::syntax::formula_guard::{OffsetColumns, without_formula_guard};
use crate::io::syntax::options::TextOptions;
use crate::io::syntax::text::{TextFile, not_utf8};
use crate::io::table::columns::strings;
use crate::io::table::conform::cast;
use crate::io::table::schema::{optional, with_distinct_names};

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

fn without_guards(fields: &csv::StringRecord, offsets: &OffsetColumns) -> csv::StringRecord {
    let mut cells: Vec<Cow<str>> = fields.iter().map(Cow::from).collect();
    offsets.move_offsets(&mut cells, -1);
    cells.iter().map(|cell| without_formula_guard(cell)).collect()
}

fn is_header(names: &[&str], columns: Option<&Columns>) -> bool {
    columns.map_or(names.len() > 1, |columns| columns.find_text(names).is_some())
}

/// `columns` is `None` when the file is opened for SQL, and then numeric and boolean columns get their types.
pub fn open(
    file: &InputFile,
    likely: u8,
    options: &TextOptions,
    columns: Option<&Columns>,
    notes: &mut Tally,
    context: &Context,
) -> Result<OpenInput> {
    let mut about_encoding = Tally::default();
    let mut text = TextFile::open_unchecked(file, options.encoding, &mut about_encoding, context)?;
    loop {
        let head = text.head()?;
        let delimiter = Delimiter::given_or(options.delimiter, likely);
        let mut dialect =
            Dialect { quoting: false, ..Dialect::of_head(&head, delimiter, |names| is_header(names, columns)) };
        let survey = match options.no_quoting {
            true => Survey::of(dialect.rows(&text)?, dialect.delimiter, &text, columns)?,
            false => Survey::with_quoting(&mut dialect, &head, &text, columns)?,
        };
        if let Some(survey) = survey {
            notes.add(about_encoding);
            return surveyed(text, dialect, survey, columns, notes);
        }
        about_encoding = Tally::default();
        text = TextFile::open(file, options.encoding, &mut about_encoding, context)?;
    }
}

/// For CSV that was made from a workbook, and so has no dialect to detect.
pub fn open_sheet(text: TextFile, columns: Option<&Columns>, notes: &mut Tally) -> Result<OpenInput> {
    let head = text.head()?;
    let dialect = |columns| Dialect::of_head(&head, Delimiter::Given(b','), |names| is_header(names, columns));
    // With no column of text, the error still names the real columns, and not the sheet's title.
    let dialect = Some(dialect(columns)).filter(|it| it.is_recognised).unwrap_or_else(|| dialect(None));
    let survey = Survey::of(dialect.rows(&text)?, b',', &text, columns)?.unwrap_or_default();
    surveyed(text, dialect, survey, columns, notes)
}

fn surveyed(
    text: TextFile,
    dialect: Dialect,
    survey: Survey,
    columns: Option<&Columns>,
    notes: &mut Tally,
) -> Result<OpenInput> {
    let file = text.file.clone();
    if dialect.skipped > 0 {
        notes.count("files whose rows above the header were passed over", file.path.display());
    }
    let Survey { mut header, sizes, width, types, has_guards, has_bare_formula, .. } = survey;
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
    let read = move |wanted: Range<u64>| {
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
        Ok(batched(
            without_spacing(dialect.rows(&text)?).skip(1 + wanted.start as usize),
            |row| row.fields.as_slice().len(),
            build,
        ))
    };
    let input = OpenInput::new(file, schema, sizes.rows, read);
    Ok(OpenInput { sizes: Some(sizes), ..input }.with_partition())
}
