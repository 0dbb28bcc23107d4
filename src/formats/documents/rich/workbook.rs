//! One sheet of an `.xlsx`, `.xls` or `.ods` file as CSV, so that it is read just as a CSV file is.

use std::fmt::Write;
use std::io::Cursor;
use std::ops::Range;

use calamine::{Data, ExcelDateTime, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsx};
use quick_xml::events::{BytesStart, Event};

use super::flaws::{damaged, encrypted};
use super::zipped::{self, COMPOUND_FILE, Package};
use crate::base::error::{Fault, RowError, quoted};
use crate::base::limits::Limits;
use crate::formats::documents::document::{Converted, NO_SUCH_SHEET, Source, too_large};

const WHAT: &str = "workbook";
/// OpenDocument's list of its parts.
const MANIFEST: &str = "META-INF/manifest.xml";
/// What the library takes for each cell of an `.xls` or `.ods` sheet, even an empty one.
const CELL_BYTES: u64 = 32;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

fn count_in(tag: &BytesStart, attribute: &str) -> u64 {
    let value = tag.try_get_attribute(attribute).ok().flatten();
    value.and_then(|it| std::str::from_utf8(&it.value).ok()?.parse().ok()).unwrap_or(1)
}

/// A few bytes of OpenDocument can repeat a cell millions of times, and the library would make every copy.
fn check_repeats(package: &mut Package, stored: u64, limits: Limits) -> Converted<()> {
    let (mut rows, mut row_repeats, mut columns, mut cell_repeats) = (0_u64, 1_u64, 0_u64, 1_u64);
    let (mut widest, mut area, mut spent) = (0_u64, 0_u64, 0_u64);
    package.visit_xml("content.xml", |event| {
        let mut filled_bytes = 0;
        match &event {
            Event::Start(tag) => match tag.local_name().as_ref() {
                b"table" => (rows, widest, spent) = (0, 0, spent.saturating_add(std::mem::take(&mut area))),
                b"table-row" => {
                    (row_repeats, columns) = (count_in(tag, "table:number-rows-repeated"), 0);
                    rows = rows.saturating_add(row_repeats);
                }
                b"table-cell" | b"covered-table-cell" => {
                    cell_repeats = count_in(tag, "table:number-columns-repeated");
                    columns = columns.saturating_add(cell_repeats);
                    let has = |name: &[u8]| memchr::memmem::find(tag, name).is_some();
                    filled_bytes = if has(b"value") || has(b"formula") { tag.len() as u64 } else { 0 };
                }
                b"s" => filled_bytes = count_in(tag, "text:c"),
                _ => {}
            },
            Event::Text(text) if !text.trim_ascii().is_empty() && columns > 0 => filled_bytes = text.len() as u64,
            _ => {}
        }
        if filled_bytes > 0 {
            widest = widest.max(columns);
            area = rows.saturating_mul(widest).saturating_mul(CELL_BYTES);
            spent = spent.saturating_add(filled_bytes.saturating_mul(row_repeats).saturating_mul(cell_repeats));
        }
        limits.check_expansion(stored, spent.saturating_add(area)).map_err(too_large)
    })
}

fn open(bytes: &[u8], limits: Limits) -> Converted<Workbook<'_>> {
    let stored = bytes.len() as u64;
    if bytes.starts_with(COMPOUND_FILE) && !zipped::is_encrypted(bytes) {
        let mut options = XlsOptions::default();
        options.max_cells = (limits.expanded_bytes(stored) / CELL_BYTES) as usize;
        return match Xls::new_with_options(Cursor::new(bytes), options) {
            Err(XlsError::Password) => Err(encrypted(WHAT)),
            opened => opened.map(Sheets::Xls).map_err(|error| damaged(WHAT, error)),
        };
    }
    if !bytes.is_empty() && !bytes.starts_with(COMPOUND_FILE) && !bytes.starts_with(b"PK") {
        let remedy = "if it is CSV or HTML under another name, rename it or give --from";
        return Err(RowError::new("damaged", Fault::new("the file is damaged, or is no workbook", remedy)));
    }
    let mut package = Package::open(bytes, WHAT, limits)?;
    package.check_expansion()?;
    if package.has(MANIFEST) {
        package.visit_xml(MANIFEST, |event| match event {
            Event::Start(tag) if tag.local_name().as_ref() == b"encryption-data" => Err(encrypted(WHAT)),
            _ => Ok(()),
        })?;
    }
    if !package.has("content.xml") {
        return Xlsx::new(Cursor::new(bytes)).map(Sheets::Xlsx).map_err(|error| damaged(WHAT, error));
    }
    check_repeats(&mut package, stored, limits)?;
    Ods::new(Cursor::new(bytes)).map(Sheets::Ods).map_err(|error| damaged(WHAT, error))
}

fn write_time(time: &ExcelDateTime, out: &mut String) -> std::fmt::Result {
    if time.is_duration() || (0.0..1.0).contains(&time.as_f64()) {
        let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
        let sign = if time.as_f64() < 0.0 { "-" } else { "" };
        return write!(out, "{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    write!(out, "{year:04}-{month:02}-{day:02}")?;
    if (hour, minute, second) == (0, 0, 0) { Ok(()) } else { write!(out, " {hour:02}:{minute:02}:{second:02}") }
}

/// A sheet's cells that are not empty.
#[derive(Default)]
struct Cells {
    texts: String,
    /// The row and column of each, and where its text lies.
    places: Vec<((u32, u32), Range<usize>)>,
}

impl Cells {
    fn add(&mut self, place: (u32, u32), value: &Data) {
        let start = self.texts.len();
        match value {
            Data::DateTime(time) => write_time(time, &mut self.texts),
            other => write!(self.texts, "{other}"),
        }
        .expect("a string takes any text");
        if self.texts.len() > start {
            self.places.push((place, start..self.texts.len()));
        }
    }

    /// Up to `most` cells of a sheet. `check` is given the bytes so far.
    fn of(
        workbook: &mut Workbook,
        sheet: &str,
        most: usize,
        check: impl Fn(usize) -> Converted<()>,
    ) -> Converted<Self> {
        let mut cells = Self::default();
        // Cell by cell, since two cells far apart would otherwise take the memory of all between them.
        if let Sheets::Xlsx(workbook) = workbook {
            let mut reader = workbook.worksheet_cells_reader(sheet).map_err(|error| damaged(WHAT, error))?;
            while cells.places.len() < most
                && let Some(cell) = reader.next_cell().map_err(|error| damaged(WHAT, error))?
            {
                cells.add(cell.get_position(), &cell.get_value().clone().into());
                check(cells.texts.len())?;
            }
            return Ok(cells);
        }
        let range = workbook.worksheet_range(sheet).map_err(|error| damaged(WHAT, error))?;
        range.used_cells().take(most).for_each(|(row, column, value)| cells.add((row as u32, column as u32), value));
        Ok(cells)
    }

    /// Every row is as wide as the widest, as when a spreadsheet saves CSV. Empty rows are left out.
    fn into_csv(mut self, check: impl Fn(usize) -> Converted<()>) -> Converted<Vec<u8>> {
        self.places.sort_by_key(|(place, _)| *place);
        let columns = self.places.iter().map(|((_, column), _)| *column as usize);
        let (first, last) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        check(last - first)?;
        let mut csv = csv::Writer::from_writer(Vec::new());
        for row in self.places.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let mut fields = vec![""; last - first + 1];
            row.iter().for_each(|((_, column), text)| fields[*column as usize - first] = &self.texts[text.clone()]);
            csv.write_record(fields).map_err(|error| damaged(WHAT, error))?;
            check(csv.get_ref().len())?;
        }
        csv.into_inner().map_err(|error| damaged(WHAT, error))
    }
}

fn listed(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| quoted(name))).join(", ")
}

pub fn sheet_as_csv(bytes: &[u8], wanted: Option<&str>, source: &mut Source) -> Converted<Vec<u8>> {
    let limits = source.context.limits;
    let check = |size: usize| limits.check_expansion(bytes.len() as u64, size as u64).map_err(too_large);
    let mut workbook = open(bytes, limits)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let names = Vec::from_iter(sheets.into_iter().map(|sheet| sheet.name));
    if let Some(wanted) = wanted {
        let Some(name) = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase()) else {
            let problem = format!("the workbook has no sheet {}", quoted(wanted));
            return Err(RowError::new(
                NO_SUCH_SHEET,
                Fault::new(problem, format!("give --sheet one of {}", listed(&names))),
            ));
        };
        return Cells::of(&mut workbook, name, usize::MAX, check)?.into_csv(check);
    }
    let (mut first, mut others) = (None, Vec::new());
    for name in names {
        let cells = Cells::of(&mut workbook, &name, if first.is_none() { usize::MAX } else { 1 }, check)?;
        match first {
            _ if cells.places.is_empty() => {}
            None => first = Some(cells),
            Some(_) => others.push(name),
        }
    }
    if !others.is_empty() {
        let place = format!("{} has {} too", source.file.path.display(), listed(&others));
        source.notes.count("workbooks of which only the first sheet with data is read (--sheet names another)", place);
    }
    let empty = || RowError::new("no text", Fault::new("the workbook is empty", "check the step that made it"));
    first.ok_or_else(empty)?.into_csv(check)
}
