//! A spreadsheet with a token per row, under a header.
//!
//! ```text
//! Sentence #;Word;Tag
//! Sentence: 1;Quito;B-geo
//! ;is;O
//! ```

use std::borrow::Cow;

use super::conll::{DOCUMENT_START, LAYOUT_LINES, Sentence};
use super::tags::{Scheme, TagReader};
use super::tokens::are_characters;
use super::{Format, Reader, Source};
use crate::error::{Error, Fault, Result, quoted};

pub(super) const FORMAT: Format = Format {
    name: "csv",
    recognises: |source| source.head_lines().take(HEADER_LINES).any(|it| Header::of(it).is_some()),
    read,
};

/// How far down a header may stand, below titles and notes.
const HEADER_LINES: usize = 10;
// In order of preference, in lower case and with letters only.
const TOKEN_NAMES: [&str; 8] = ["word", "words", "token", "tokens", "form", "char", "character", "text"];
const TAG_NAMES: [&str; 14] = [
    "nertag", "nertags", "ner", "nerlabel", "netag", "ne", "iob", "bio", "biotag", "tag", "tags", "label", "labels",
    "entity",
];
const SENTENCE_NAMES: [&str; 10] = [
    "sentenceid",
    "sentid",
    "sentenceidx",
    "sentenceindex",
    "sentenceno",
    "sentencenumber",
    "sentencenum",
    "sentence",
    "sent",
    "sid",
];
const DOCUMENT_NAMES: [&str; 4] = ["docid", "documentid", "document", "doc"];

/// The cell that a quote opens and what follows it, unless the quote is just a token.
fn quoted_cell(text: &str, separator: char) -> Option<(String, &str)> {
    let (mut cell, mut rest) = (String::new(), text.trim_start_matches(' ').strip_prefix('"')?);
    loop {
        let (inside, after) = rest.split_once('"')?;
        cell.push_str(inside);
        match (after.strip_prefix('"'), after.trim_start_matches(' ')) {
            (Some(more), _) => rest = more,
            (None, after) => return (after.is_empty() || after.starts_with(separator)).then_some((cell, after)),
        }
        cell.push('"');
    }
}

/// One line's cells, without empty ones at its end. A CSV parser would take a lone `"`, which many
/// such files leave unquoted, for the start of a cell that swallows the next lines.
pub fn split_cells(mut line: &str, separator: char) -> Vec<Cow<'_, str>> {
    let mut cells: Vec<Cow<str>> = Vec::new();
    loop {
        let (plain, after) = line.split_at(line.find(separator).unwrap_or(line.len()));
        let (cell, after) =
            quoted_cell(line, separator).map_or((plain.trim().into(), after), |(it, after)| (it.into(), after));
        cells.push(cell);
        let Some(rest) = after.strip_prefix(separator) else { break };
        line = rest;
    }
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

struct Header {
    separator: char,
    width: usize,
    token: usize,
    tag: usize,
    sentence: Option<usize>,
    document: Option<usize>,
    /// A column called just "id", which may count sentences or rows.
    id: Option<usize>,
}

impl Header {
    fn of(line: &str) -> Option<Self> {
        [',', ';', '\t', '|', ' '].into_iter().find_map(|separator| {
            let plain = |cell: &Cow<str>| cell.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
            let cells: Vec<String> = split_cells(line, separator).iter().map(plain).collect();
            let find = |names: &[&str]| names.iter().find_map(|name| cells.iter().position(|cell| cell == name));
            let (token, tag, width) = (find(&TOKEN_NAMES)?, find(&TAG_NAMES)?, cells.len());
            let (sentence, document, id) = (find(&SENTENCE_NAMES), find(&DOCUMENT_NAMES), find(&["id"]));
            let is_prose = line.starts_with('#') && line.contains('=') || (separator == ' ' && width > 4);
            (!is_prose).then_some(Self { separator, width, token, tag, sentence, document, id })
        })
    }

    fn column<'a>(&self, lines: &'a [(usize, String)], index: usize) -> Vec<Cow<'a, str>> {
        lines.iter().filter_map(|(_, line)| split_cells(line, self.separator).into_iter().nth(index)).collect()
    }

    fn check(&self, line: &str, cells: &[Cow<str>]) -> Result<(), Fault> {
        if cells.len() > self.width {
            let problem = format!("{} has more cells than the header's {}", quoted(line), self.width);
            return Err(Fault::new(problem, "put quotes around a cell that holds the separator"));
        }
        if cells.get(self.tag).is_none_or(|tag| tag.is_empty()) {
            return Err(Fault::new(format!("{} has no tag", quoted(line)), "write O, or a form such as B-PER"));
        }
        Ok(())
    }
}

fn read(source: &Source, reader: &mut Reader) -> Result<()> {
    let (mut lines, path) = (source.text()?.lines()?, source.file.path.display());
    let mut head: Vec<(usize, String)> = lines.by_ref().take(LAYOUT_LINES).collect::<Result<_>>()?;
    let found = head.iter().enumerate().find_map(|(index, (_, line))| Some((index, Header::of(line)?)));
    let remedy = "start with a header such as sentence,word,tag";
    let (index, mut header) = found.ok_or_else(|| Error::invalid(&path, "no row names a word and a tag", remedy))?;
    if head[..index].iter().any(|(_, line)| line.contains(char::is_alphanumeric)) {
        reader.notes.count("files whose rows above the header were passed over", &path);
    }
    let header_line = head.drain(..=index).next_back().unwrap_or_default().1;
    let repeats = |&id: &usize| header.column(&head, id).windows(2).any(|pair| pair[0] == pair[1]);
    header.sentence = header.sentence.or(header.id.filter(repeats));
    let tokens = header.column(&head, header.token);
    if tokens.iter().filter(|token| token.contains(' ')).count() * 2 > tokens.len() {
        let problem = format!("its rows hold texts, such as {}, and not single tokens", quoted(&tokens[0]));
        return Err(Error::invalid(&path, problem, "write a token on each row, or save the table as JSON Lines"));
    }
    let is_characters = are_characters(tokens.iter().map(|token| &**token));
    let tags = TagReader::new(Scheme::of(header.column(&head, header.tag).iter()), &reader.settings.tag_names);
    let tags = tags.map_err(|fault| fault.at("--tag-names"))?;

    let (mut sentence, mut key) = (Sentence::default(), [None, None]);
    for line in head.iter().cloned().map(Ok).chain(lines) {
        let (number, line) = line?;
        let cells = split_cells(&line, header.separator);
        let cell = |index: Option<usize>| cells.get(index?).filter(|cell| !cell.is_empty()).map(ToString::to_string);
        let token = cell(Some(header.token)).unwrap_or_default();
        // Where a column numbers the sentences, a blank row is only spacing.
        if (token.is_empty() && cell(Some(header.tag)).is_none()) || token == DOCUMENT_START || line == header_line {
            if header.sentence.is_none() || line == header_line {
                sentence.end(is_characters, source, reader)?;
            }
            key[1] = key[1].take().filter(|_| cell(header.sentence).is_none());
            continue;
        }
        let next = [cell(header.document).or(key[0].clone()), cell(header.sentence).or(key[1].clone())];
        if next != key {
            sentence.end(is_characters, source, reader)?;
            (sentence.doc_id, key) = (next[0].clone(), next);
        }
        let read = header.check(&line, &cells).and_then(|()| tags.read(&cells[header.tag]));
        if token.is_empty() {
            reader
                .notes
                .count("rows with a tag and no token, as pandas leaves of \"NA\" or \"null\"", source.place(number));
        }
        sentence.push(number, token, vec![read.map_err(|fault| fault.at(source.place(number)))?]);
    }
    sentence.end(is_characters, source, reader)
}
