//! A spreadsheet with a mention per row, as `export --to csv` writes it and a person then corrects it.
//!
//! ```text
//! id,label,text,start_char,end_char,sentence_start_char,sentence
//! n1,LOC,Quito,0,5,0,Quito is high.
//! ```

mod placing;

use std::collections::HashMap;

use super::cells::{separators, split_cells};
use super::tag_columns::plain_name;
use super::token_csv::HEADER_LINES;
use super::{CorpusFile, Format, Reader};
use crate::base::error::{Error, Fault, Result, quoted};
use crate::io::syntax::delimited::{Delimiter, Dialect, Row};
use crate::io::table::print::without_formula_guard;
use crate::ner::mention::EntitySet;
use placing::Typed;

pub(super) const FORMAT: Format = Format { name: "mentions", recognises, read };

/// A row may leave out its sentence only if that is no longer, since each row takes time in proportion to it.
const MOST_SHARED_BYTES: usize = 32 << 10;

/// A file with a token per row may have a label, a text, a sentence and offsets too.
fn is_header(names: &[&str]) -> bool {
    let has = |wanted: &str| names.iter().any(|name| plain_name(name) == plain_name(wanted));
    has("label")
        && has("text")
        && (has("sentence_start_char") || has("spans") && (has("start_char") || has("sentence")))
}

pub fn recognises(corpus: &CorpusFile) -> bool {
    let separators = separators(corpus.settings.text.delimiter, [',', ';', '\t', '|', ' ']);
    let mut rows =
        corpus.head_lines().take(HEADER_LINES).flat_map(|line| separators.iter().map(move |&it| split_cells(line, it)));
    rows.any(|cells| is_header(&Vec::from_iter(cells.iter().map(|cell| &**cell))))
}

/// A row's cells, by the names of the header.
struct Cells<'a> {
    names: &'a [String],
    row: &'a Row,
}

impl<'a> Cells<'a> {
    fn get(&self, name: &str) -> &'a str {
        let column = self.names.iter().position(|known| *known == plain_name(name));
        without_formula_guard(column.and_then(|column| self.row.fields.get(column)).unwrap_or_default())
    }

    fn offset(&self, name: &str) -> Result<Option<u32>, Fault> {
        let cell = self.get(name).trim();
        // pandas writes a column that has empty cells as 3.0.
        let parse = || cell.strip_suffix(".0").unwrap_or(cell).parse();
        let fault = |_| Fault::new(format!("{name} is {}", quoted(cell)), "give a whole number, or clear the cell");
        (!cell.is_empty()).then(parse).transpose().map_err(fault)
    }

    fn typed(&self) -> Result<Typed<'a>, Fault> {
        let numbers = self.get("spans").split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
        Ok(Typed {
            label: self.get("label").trim(),
            text: self.get("text").trim(),
            extent: self.offset("start_char")?.zip(self.offset("end_char")?),
            fragments: Vec::from_iter(numbers).chunks_exact(2).map(|pair| (pair[0], pair[1])).collect(),
        })
    }
}

/// The file's sentences. They are all kept in memory, since its rows may have been sorted.
#[derive(Default)]
struct Sheet {
    /// Each with its offset in its document.
    sentences: Vec<(EntitySet, u32)>,
    by_id_and_offset: HashMap<(String, u32), usize>,
    by_text: HashMap<String, usize>,
    /// The sentence of the row above.
    last: Option<usize>,
}

impl Sheet {
    fn sentence_of(&mut self, cells: &Cells, corpus: &CorpusFile) -> Result<usize, Fault> {
        let id = cells.get("id").trim();
        let text = cells.get("sentence").trim();
        if text.trim().is_empty() {
            let above = self.last.filter(|&last| id.is_empty() || self.sentences[last].0.id == id);
            return above
                .filter(|&last| self.sentences[last].0.text.len() <= MOST_SHARED_BYTES)
                .ok_or_else(|| Fault::new("the row has no sentence", "copy it from a row of the same sentence"));
        }
        let offset = cells.offset("sentence_start_char")?;
        let same_text = self.by_text.get(text).copied();
        if let Some(known) = same_text.filter(|&it| id.is_empty() || offset.is_none() && self.sentences[it].0.id == id)
        {
            return Ok(known);
        }
        let id = if id.is_empty() { corpus.made_id(self.sentences.len() + 1) } else { id.to_owned() };
        let offset = offset.unwrap_or(0);
        let index = *self.by_id_and_offset.entry((id.clone(), offset)).or_insert(self.sentences.len());
        if index == self.sentences.len() {
            let doc_id = Some(cells.get("doc_id").trim()).filter(|it| !it.is_empty()).map(str::to_owned);
            self.sentences.push((EntitySet { id, doc_id, text: text.to_owned(), ..EntitySet::default() }, offset));
        } else if self.sentences[index].0.text != text {
            let problem = format!("its sentence differs from that of an earlier row with the id {}", quoted(&id));
            return Err(Fault::new(problem, "make the two the same, or give one another id"));
        }
        self.by_text.insert(text.to_owned(), index);
        Ok(index)
    }

    /// A document's sentences come together and in order. If it has several, their ids are `ID/1`, `ID/2` and so on.
    fn into_rows(mut self) -> Vec<EntitySet> {
        let mut ranks = HashMap::new();
        for (rank, (row, _)) in self.sentences.iter().enumerate() {
            ranks.entry(row.id.clone()).or_insert(rank);
        }
        self.sentences.sort_by_key(|(row, offset)| (ranks[&row.id], *offset));
        let mut rows: Vec<EntitySet> = self.sentences.into_iter().map(|(row, _)| row).collect();
        for document in rows.chunk_by_mut(|a, b| a.id == b.id).filter(|document| document.len() > 1) {
            for (number, row) in (1..).zip(document) {
                row.doc_id.get_or_insert_with(|| row.id.clone());
                row.id = format!("{}/{number}", row.id);
            }
        }
        rows
    }
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let file = corpus.text()?;
    let mut rows =
        Dialect::detect(&file, Delimiter::given_or(corpus.settings.text.delimiter, b','), is_header)?.rows(&file)?;
    let header = rows.next().transpose()?;
    let names: Vec<String> = header.iter().flat_map(|row| &row.fields).map(plain_name).collect();
    if let Some(missing) = ["label", "text", "sentence"].iter().find(|&wanted| names.iter().all(|name| name != wanted))
    {
        let remedy = "start from what `export --to csv` writes, and keep its columns";
        return Err(Error::invalid(file.path().display(), format!("the header has no `{missing}`"), remedy));
    }
    let mut sheet = Sheet::default();
    for row in rows {
        let row = row?;
        let place = corpus.place(row.line);
        let cells = Cells { names: &names, row: &row };
        if row.fields.iter().skip(names.len()).any(|cell| !cell.trim().is_empty()) {
            let problem = format!("the row has more cells than the header's {}", names.len());
            return Err(Error::invalid(place, problem, "put quotes around a cell that holds the separator"));
        }
        if ["label", "text", "sentence"].iter().all(|name| cells.get(name).trim().is_empty()) {
            continue;
        }
        let index = sheet.sentence_of(&cells, corpus).map_err(|fault| fault.at(&place))?;
        sheet.last = Some(index);
        let (sentence, offset) = &mut sheet.sentences[index];
        let typed = cells.typed().map_err(|fault| fault.at(&place))?;
        if !typed.label.is_empty() {
            sentence.entities.push(typed.placed(&sentence.text, *offset).map_err(|fault| fault.at(&place))?);
        } else if !typed.text.is_empty() && typed.extent.is_none() && typed.fragments.is_empty() {
            let problem = format!("{} was added without a label", quoted(typed.text));
            return Err(Error::invalid(place, problem, "give it one, or clear its text"));
        } else if !typed.text.is_empty() {
            reader.news.count("rows with a text and no label, which were read as no mention", &place);
        }
    }
    sheet.into_rows().into_iter().try_for_each(|row| reader.emit(row))
}
