//! A spreadsheet with a text on each row and lists in its cells, as Label Studio and pandas write it. Its rows become
//! the objects that JSON would have had.
//!
//! ```text
//! text,label
//! Oslo,"[{""start"": 0, ""end"": 4, ""labels"": [""LOC""]}]"
//! Lima,"[(0, 4, 'LOC')]"
//! ```

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::records::is_text_key;
use crate::base::error::{Error, Result, quoted};
use crate::io::syntax::delimited::{Delimiter, Dialect, Row};
use crate::io::syntax::formula_guard::{OffsetColumns, without_formula_guard};
use crate::io::syntax::json::Object;
use crate::io::syntax::text::TextFile;

const SAMPLE_ROWS: usize = 200;

static PYTHON_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[()]|None|True|False"#).expect("a test reads this format")
});
static PYTHON_ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\.|""#).expect("a test reads this format"));

/// A list or dict as Python prints it, in JSON.
fn python_as_json(literal: &str) -> String {
    let escape = |found: &Captures| match &found[0] {
        "\"" => "\\\"".to_owned(),
        "\\'" => "'".to_owned(),
        "\\x" => "\\u00".to_owned(),
        other => other.to_owned(),
    };
    let token = |found: &Captures| match &found[0] {
        "(" => "[".to_owned(),
        ")" => "]".to_owned(),
        "None" => "null".to_owned(),
        word @ ("True" | "False") => word.to_lowercase(),
        string => format!("\"{}\"", PYTHON_ESCAPE.replace_all(&string[1..string.len() - 1], escape)),
    };
    PYTHON_TOKEN.replace_all(literal, token).into_owned()
}

fn list_in(cell: &str) -> Option<Value> {
    let cell = Some(cell.trim()).filter(|cell| cell.starts_with(['[', '{']))?;
    serde_json::from_str(cell).or_else(|_| serde_json::from_str(&python_as_json(cell))).ok()
}

#[derive(Clone)]
pub struct ListCells {
    dialect: Dialect,
    /// Each column's name, and whether it holds lists.
    columns: Vec<(String, bool)>,
    /// Set if we wrote the file, with a guard before each text that starts like a formula.
    guarded: Option<OffsetColumns>,
}

impl ListCells {
    /// `None` unless the header names a text or tokens, and most of some column's cells are lists.
    pub fn detect(file: &TextFile, head: &str, delimiter: Option<u8>, text_field: Option<&str>) -> Option<Self> {
        let is_header = |names: &[&str]| names.iter().any(|&name| is_text_key(name) || Some(name) == text_field);
        let dialect =
            Dialect::of_head(head.contains('[').then_some(head)?, Delimiter::given_or(delimiter, b','), is_header);
        let rows: Vec<Row> = dialect.rows(file).ok()?.take(SAMPLE_ROWS).map_while(Result::ok).collect();
        let (header, rows) = rows.split_first().filter(|(header, _)| is_header(&Vec::from_iter(&header.fields)))?;
        let holds_lists = |column: usize| {
            let cells = rows.iter().filter_map(|row| row.fields.get(column)).filter(|cell| !cell.trim().is_empty());
            cells.clone().filter_map(list_in).count() * 2 > cells.count()
        };
        let columns = header.fields.iter().enumerate().map(|(column, name)| (name.trim().into(), holds_lists(column)));
        let columns: Vec<(String, bool)> = columns.collect();
        let has_lists = columns.len() > 1 && columns.iter().any(|&(_, holds_lists)| holds_lists);
        let dialect = Dialect::detect(file, Delimiter::Given(dialect.delimiter), is_header).unwrap_or(dialect);
        let names = Vec::from_iter(&header.fields);
        let has_our_spans = rows.iter().flat_map(|row| &row.fields).any(|cell| cell.contains(r#"[{"start_char":"#));
        let has = |wanted: &[&str]| wanted.iter().all(|name| names.contains(name));
        let is_ours = has_our_spans || has(&["confidence"]) || has(&["doc_id", "words", "sentences"]);
        let guarded = (is_ours && has(&["entities"])).then(|| OffsetColumns::among(&names));
        has_lists.then_some(Self { dialect, columns, guarded })
    }

    fn object(&self, row: &Row, place: &str) -> Result<Object> {
        if row.fields.iter().skip(self.columns.len()).any(|cell| !cell.trim().is_empty()) {
            let problem = format!("the row has more cells than the header's {}", self.columns.len());
            return Err(Error::invalid(place, problem, "put quotes around a cell that holds the separator"));
        }
        let mut cells: Vec<Cow<str>> = row.fields.iter().map(Cow::from).collect();
        self.guarded.iter().for_each(|offsets| offsets.move_offsets(&mut cells, -1));
        let cells = cells.iter().map(|cell| if self.guarded.is_some() { without_formula_guard(cell) } else { cell });
        let entry = |((name, holds_lists), cell): (&(String, bool), &str)| {
            let no_list = || Error::invalid(place, format!("{name} is {}", quoted(cell)), "write a list, in JSON");
            let value = match holds_lists {
                true if cell.trim().is_empty() => Value::Array(Vec::new()),
                true => list_in(cell).ok_or_else(no_list)?,
                false => cell.into(),
            };
            Ok((name.clone(), value))
        };
        self.columns.iter().zip(cells).map(entry).collect()
    }

    /// Each row that is not blank, with its place.
    pub fn objects(&self, file: &TextFile) -> Result<impl Iterator<Item = Result<(String, Object)>> + Send + use<>> {
        let (cells, file) = (self.clone(), file.clone().undamaged()?);
        let is_blank = |row: &Result<Row>| row.as_ref().is_ok_and(|row| row.fields.as_slice().trim().is_empty());
        Ok(self.dialect.rows(&file)?.skip(1).filter(move |row| !is_blank(row)).map(move |row| {
            let row = row?;
            let place = file.place(row.line);
            cells.object(&row, &place).map(|object| (place, object))
        }))
    }
}
