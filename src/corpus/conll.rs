//! CoNLL columns: a token per line, and a blank line after each sentence.
//!
//! ```text
//! -DOCSTART- -X- -X- O        # sent_id = a-1
//!                             1   Lima    B-LOC
//! Rome NNP I-NP I-LOC         2   sleeps  O
//! ```

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::tags::{Scheme, Tag, TagReader, is_outside};
use super::token_csv::split_cells;
use super::tokens::{Tokens, are_characters};
use super::{Format, Reader, Source};
use crate::error::{Error, Fault, Result, quoted};
use crate::mention::EntitySet;

pub(super) const FORMAT: Format =
    Format { name: "conll", recognises: |source| Layout::of(source.head_lines().take(LAYOUT_LINES)).is_some(), read };

pub const LAYOUT_LINES: usize = 5000;
pub const DOCUMENT_START: &str = "-DOCSTART-";
/// The labels of CoNLL-2003's third column, which has the form of entity tags.
const CHUNK_LABELS: [&str; 11] = ["NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"];
const SEPARATORS: [char; 5] = ['\t', ' ', ',', ';', '|'];

struct Layout {
    separator: char,
    columns: usize,
    token: usize,
    /// Several for nested mentions.
    tags: Vec<(usize, Scheme)>,
    is_characters: bool,
}

fn split(line: &str, separator: char) -> Vec<Cow<'_, str>> {
    match separator {
        '\t' if line.contains('\t') => {
            line.trim_end_matches([' ', '\t']).split('\t').map(|field| field.trim_matches(' ').into()).collect()
        }
        // A space is a token too, in a list of characters.
        '\t' | ' ' => {
            let blank = line.starts_with("  ").then_some("").filter(|_| !line.trim().contains([' ', '\t']));
            blank.into_iter().chain(line.split([' ', '\t']).filter(|field| !field.is_empty())).map(Cow::from).collect()
        }
        _ => split_cells(line, separator),
    }
}

/// How a column is tagged, if it holds entity tags.
fn scheme_of(values: &[&str], is_last: bool) -> Option<Scheme> {
    let scheme = Scheme::of(values.iter());
    let tags: Vec<Tag> = values.iter().filter_map(|value| scheme.levels(value)?.pop()).collect();
    let is_chunk = |tag: &&Tag| matches!(tag, Tag::Inside { label, .. } if CHUNK_LABELS.contains(&label.as_str()));
    let is_chunks = !is_last && tags.iter().filter(is_chunk).count() * 3 > tags.len();
    let is_common = |test: fn(&str) -> bool| values.iter().filter(|value| test(value)).count() * 3 >= values.len();
    let fits = match scheme {
        Scheme::Numbered => {
            is_last && is_common(|value| value == "0") && values.iter().all(|it| it.parse::<u8>().is_ok())
        }
        Scheme::Bare => is_common(is_outside) && tags.len() * 2 >= values.len(),
        _ => tags.len() * 2 >= values.len() && !is_chunks,
    };
    fits.then_some(scheme)
}

impl Layout {
    fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Self> {
        let is_token = |line: &&str| !line.trim().is_empty() && !line.starts_with(DOCUMENT_START);
        let (hashed, plain): (Vec<&str>, Vec<&str>) = lines.filter(is_token).partition(|line| line.starts_with('#'));
        let lines = if plain.is_empty() { hashed } else { plain };
        let is_usual =
            |&separator: &char| lines.iter().filter(|it| it.trim_end().contains(separator)).count() * 2 > lines.len();
        let separators = SEPARATORS.into_iter().filter(|separator| *separator == ' ' || is_usual(separator));
        separators.into_iter().find_map(|separator| Self::separated_by(separator, &lines))
    }

    /// Goes by the majority, so that a broken line is later reported as that line.
    fn separated_by(separator: char, lines: &[&str]) -> Option<Self> {
        let mut by_width: BTreeMap<usize, Vec<Vec<Cow<str>>>> = BTreeMap::new();
        for fields in lines.iter().map(|line| split(line, separator)).filter(|fields| !fields.is_empty()) {
            by_width.entry(fields.len()).or_default().push(fields);
        }
        let (columns, rows) = by_width.into_iter().max_by_key(|(_, rows)| rows.len())?;
        let values = |column: usize| rows.iter().map(|row| &*row[column]).collect::<Vec<_>>();

        let numbers: Vec<u64> = rows.iter().filter_map(|row| row.first()?.parse().ok()).collect();
        let counts_up =
            numbers.windows(2).filter(|pair| pair[0].checked_add(1) == Some(pair[1]) || pair[1] <= 1).count();
        let indexed = columns >= 3 && numbers.len() * 10 >= rows.len() * 9 && (counts_up + 1) * 10 >= numbers.len() * 9;
        let tagged = |column: usize| Some((column, scheme_of(&values(column), column + 1 == columns)?));
        let mut token = usize::from(indexed);
        let mut tags: Vec<_> = (token + 1..columns).filter_map(tagged).collect();
        if tags.iter().any(|&(_, scheme)| scheme != Scheme::Numbered) {
            tags.retain(|&(_, scheme)| scheme != Scheme::Numbered);
        }
        // Some corpora put the tag first.
        if tags.is_empty() && columns == 2 && rows.len() * 10 >= lines.len() * 9 {
            (token, tags) = (1, Vec::from_iter(tagged(0).filter(|&(_, scheme)| scheme == Scheme::Prefixed)));
        }
        let is_characters = are_characters(values(token.min(columns - 1)).into_iter());
        (!tags.is_empty()).then_some(Self { separator, columns, token, tags, is_characters })
    }

    fn is_blank(&self, line: &str) -> bool {
        line.trim_matches(|c: char| c.is_whitespace() || c == self.separator || c == '\u{1a}').is_empty()
    }

    /// The token, and the tags of each column.
    fn parse(&self, line: &str, readers: &[TagReader]) -> Result<(String, Vec<Vec<Tag>>), Fault> {
        let fields = split(line, self.separator);
        // Between tabs, empty columns at the end of a line are trimmed away with no harm.
        let last = self.tags.iter().map(|&(column, _)| column).fold(self.token, usize::max);
        let needed = if self.separator == ' ' { self.columns } else { last + 1 };
        if !(needed..=self.columns).contains(&fields.len()) {
            let (line, count) = (quoted(line), fields.len());
            let problem = format!("{line} has {count} column(s), but the file's other lines have {}", self.columns);
            return Err(Fault::new(problem, "give each token the same columns, its tag among them"));
        }
        let tags = self.tags.iter().zip(readers).map(|(&(column, _), reader)| reader.read(&fields[column]));
        Ok((fields[self.token].to_string(), tags.collect::<Result<_, _>>()?))
    }
}

/// The lines of one sentence.
#[derive(Default)]
pub struct Sentence {
    lines: Vec<usize>,
    tokens: Vec<String>,
    /// For each column, each token's tags.
    tags: Vec<Vec<Vec<Tag>>>,
    pub id: Option<String>,
    pub doc_id: Option<String>,
    /// The text before it was tokenized, from a `# text =` line.
    text: Option<String>,
    /// The rows that the file has given.
    count: usize,
}

impl Sentence {
    pub fn push(&mut self, line: usize, token: String, tags: Vec<Vec<Tag>>) {
        self.lines.push(line);
        self.tokens.push(token);
        self.tags.resize(tags.len(), Vec::new());
        self.tags.iter_mut().zip(tags).for_each(|(column, tags)| column.push(tags));
    }

    /// Hands on what has been pushed, if anything, and starts the document's next sentence.
    pub fn end(&mut self, is_characters: bool, source: &Source, reader: &mut Reader) -> Result<()> {
        if self.tokens.is_empty() {
            return Ok(());
        }
        let next = Self { doc_id: self.doc_id.clone(), count: self.count + 1, ..Self::default() };
        let Self { lines, tokens, tags, id, doc_id, text, .. } = std::mem::replace(self, next);
        let place = |token: usize| source.place(lines[token]);
        let untokenized = text.as_ref().and_then(|text| Tokens::found_in(text, &tokens));
        if text.is_some() && untokenized.is_none() {
            reader.notes.count("`# text` lines not used because they differ from their tokens", place(0));
        }
        let tokens = untokenized.unwrap_or_else(|| Tokens::spaced(&tokens, |_| !is_characters));
        let mut entities = Vec::new();
        for column in &tags {
            entities.extend(tokens.mentions(column, place, reader.notes)?);
        }
        reader.emit(EntitySet { doc_id, entities, ..tokens.into_row(id.unwrap_or_else(|| source.made_id(self.count))) })
    }
}

fn read(source: &Source, reader: &mut Reader) -> Result<()> {
    let mut lines = source.text()?.lines()?;
    let head: Vec<(usize, String)> = lines.by_ref().take(LAYOUT_LINES).collect::<Result<_>>()?;
    let layout = Layout::of(head.iter().map(|(_, line)| line.as_str())).ok_or_else(|| {
        let (number, line) = head.iter().find(|(_, line)| !line.trim().is_empty()).cloned().unwrap_or_default();
        let problem = format!("no column of tags is in lines such as {}", quoted(&line));
        Error::invalid(source.place(number.max(1)), problem, "write a token and its tag (O, B-PER, …) on each line")
    })?;
    if layout.tags.len() > 1 {
        reader.notes.count("files with several columns of tags, which were all read", source.file.path.display());
    }
    let readers = layout.tags.iter().map(|&(_, scheme)| TagReader::new(scheme, &reader.settings.tag_names));
    let readers: Vec<_> = readers.collect::<Result<_, _>>().map_err(|fault| fault.at("--tag-names"))?;

    let (mut sentence, mut documents) = (Sentence::default(), 0);
    for line in head.into_iter().map(Ok).chain(lines) {
        let (number, line) = line?;
        let line = line.trim_start_matches('\u{feff}');
        if line.starts_with(DOCUMENT_START) || layout.is_blank(line) {
            sentence.end(layout.is_characters, source, reader)?;
            if line.starts_with(DOCUMENT_START) {
                documents += 1;
                sentence.doc_id = Some(format!("{}#doc{documents}", source.file.plain_name()));
            }
            continue;
        }
        let comment = line.strip_prefix('#').filter(|_| sentence.tokens.is_empty());
        let setting =
            comment.and_then(|comment| comment.split_once('=')).map(|(key, value)| (key.trim(), value.trim()));
        match (setting, layout.parse(line, &readers)) {
            (Some(("sent_id", id)), _) => sentence.id = Some(id.to_owned()).filter(|id| !id.is_empty()),
            (Some(("text", text)), _) => sentence.text = Some(text.to_owned()),
            (Some(("newdoc id", id)), _) => sentence.doc_id = Some(id.to_owned()).filter(|id| !id.is_empty()),
            (_, Ok((token, tags))) if !(line.starts_with('#') && layout.token > 0) => {
                sentence.push(number, token, tags)
            }
            // A lone `#word` is a hashtag that lost its tag.
            (_, Err(fault)) if comment.is_none_or(is_hashtag) => return Err(fault.at(source.place(number))),
            _ => {}
        }
    }
    sentence.end(layout.is_characters, source, reader)
}

fn is_hashtag(comment: &str) -> bool {
    let word = comment.trim_end();
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}
