//! A spreadsheet with a token per row, under a header.
//!
//! ```text
//! Sentence #;Word;Tag
//! Sentence: 1;Quito;B-geo
//! ;is;O
//! ```

use std::borrow::Cow;

use super::cells::{separators, split_cells, with_whole_cells};
use super::conll::{DOCUMENT_START, LAYOUT_LINES, Sentence, repeats};
use super::tag_columns::{Look, choose, name_rank, plain_name};
use super::tags::{Tag, TagReader, check_outside, is_outside};
use super::tokens::are_characters;
use super::{CorpusFile, Format, ImportOptions, Reader};
use crate::base::error::{Error, Fault, Result, quoted};

pub(super) const FORMAT: Format = Format {
    name: "csv",
    recognises: |corpus| corpus.head_lines().take(HEADER_LINES).any(|it| Header::of(it, &corpus.settings).is_some()),
    read,
};

/// How many lines are searched for the header, which may come after titles and notes.
pub(super) const HEADER_LINES: usize = 10;
const LONGEST_SENTENCE: usize = 200;
// In order of preference, as `plain_name` gives them.
const TOKEN_NAMES: [&str; 8] = ["word", "words", "token", "tokens", "form", "char", "character", "text"];
const TYPE_NAMES: [&str; 6] = ["enttype", "entitytype", "type", "entity", "label", "class"];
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

struct Header {
    separator: char,
    names: Vec<String>,
    token: usize,
}

impl Header {
    fn of(line: &str, settings: &ImportOptions) -> Option<Self> {
        separators(settings.text.delimiter, [',', ';', '\t', '|', ' ']).into_iter().find_map(|separator| {
            let names: Vec<String> = split_cells(line, separator).into_iter().map(Cow::into_owned).collect();
            let header = Self { separator, names, token: 0 };
            let is_prose = line.starts_with('#') && line.contains('=') || (separator == ' ' && header.names.len() > 4);
            // A line of data, such as `word B-PLAYER`, is no header.
            let is_data =
                header.names.iter().any(|name| name == "O" || name.starts_with("B-") || name.starts_with("I-"));
            let is_tags = |name: &String| {
                let is_named =
                    settings.tag_columns.iter().any(|it| it.eq_ignore_ascii_case(name) && it.parse::<u32>().is_err());
                is_named || name_rank(name).is_some() || plain_name(name) == "entiob"
            };
            let has_tags = header.names.iter().any(is_tags);
            let token = match &settings.word_column {
                Some(wanted) => header.names.iter().position(|name| name.eq_ignore_ascii_case(wanted)),
                None => header.find(&TOKEN_NAMES),
            };
            Some(Self { token: token.filter(|_| has_tags && !is_prose && !is_data)?, ..header })
        })
    }

    fn find(&self, wanted: &[&str]) -> Option<usize> {
        wanted.iter().find_map(|wanted| self.names.iter().position(|name| plain_name(name) == *wanted))
    }

    fn cells<'a>(&self, line: &'a str) -> Vec<Cow<'a, str>> {
        let is_comment = line.starts_with("# ") && line.contains('=');
        if is_comment { Vec::new() } else { split_cells(line, self.separator) }
    }
}

/// The role of each column, inferred from the header and the first rows.
struct Columns {
    header: Header,
    tags: Vec<(usize, TagReader)>,
    /// The column of labels, if the tags are just `B`, `I` and `O`.
    types: Option<usize>,
    sentence: Option<usize>,
    document: Option<usize>,
    is_characters: bool,
}

impl Columns {
    fn of(header: Header, head: &[(usize, String)], corpus: &CorpusFile, reader: &mut Reader) -> Result<Self> {
        let rows = head.iter().map(|(_, line)| header.cells(line)).collect::<Vec<_>>();
        let path = corpus.file.path.display();
        let values = |index: usize| {
            rows.iter().filter_map(|row| row.get(index)).map(|it| &**it).filter(|it| !it.is_empty()).collect::<Vec<_>>()
        };
        let tokens = values(header.token);
        if tokens.iter().filter(|token| token.contains(' ')).count() * 2 > tokens.len() {
            let problem = format!("its rows hold texts, such as {}, and not single tokens", quoted(tokens[0]));
            return Err(Error::invalid(
                &path,
                problem,
                "write a token on each row, or a column of lists of mentions in JSON",
            ));
        }
        let others: Vec<usize> = (0..header.names.len()).filter(|&index| index != header.token).collect();
        let looks: Vec<_> = others
            .iter()
            .map(|&index| (header.names[index].clone(), Look::of(&values(index), reader.settings)))
            .collect();
        let mut tags = Vec::new();
        for chosen in choose(&looks, &path, reader)? {
            check_outside(&values(others[chosen]), reader.settings).map_err(|fault| fault.at(&path))?;
            let tag_reader = TagReader::new(looks[chosen].1.scheme, &reader.settings.tag_names, reader.settings);
            tags.push((others[chosen], tag_reader.map_err(|fault| fault.at("--tag-names"))?));
        }
        let is_unlabelled = values(tags[0].0).iter().all(|tag| tag.len() == 1);
        let is_id = |&index: &usize| plain_name(&header.names[index]).ends_with("id") && repeats(&values(index));
        let has_blank_rows = rows.windows(2).any(|pair| pair[0].is_empty() && !pair[1].is_empty());
        let sentence =
            header.find(&SENTENCE_NAMES).or_else(|| others.iter().copied().rfind(is_id).filter(|_| !has_blank_rows));
        if sentence.is_none() && !has_blank_rows && rows.len() > LONGEST_SENTENCE {
            reader.notes.count("files read as one sentence, since no column or blank row parts them", &path);
        }
        Ok(Self {
            types: header.find(&TYPE_NAMES).filter(|&index| is_unlabelled && index != tags[0].0),
            document: header.find(&DOCUMENT_NAMES),
            is_characters: are_characters(tokens.into_iter()),
            sentence,
            tags,
            header,
        })
    }

    fn read_tags(&self, line: &str, cells: &[Cow<str>]) -> Result<Vec<Vec<Tag>>, Fault> {
        if cells.len() > self.header.names.len() {
            let problem = format!("{} has more cells than the header's {}", quoted(line), self.header.names.len());
            return Err(Fault::new(problem, "put quotes around a cell that holds the separator"));
        }
        let cell = |index: usize| cells.get(index).filter(|cell| !cell.is_empty());
        let read =
            |(level, (index, reader)): (usize, &(usize, TagReader))| match (cell(*index), self.types.and_then(cell)) {
                (Some(tag), Some(label)) if !is_outside(tag) => reader.read(&format!("{tag}-{label}")),
                (Some(tag), _) => reader.read(tag),
                (None, _) if level > 0 => Ok(Vec::new()),
                (None, _) => {
                    Err(Fault::new(format!("{} has no tag", quoted(line)), "write O, or a form such as B-PER"))
                }
            };
        self.tags.iter().enumerate().map(read).collect()
    }
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let mut lines = corpus.text()?.lines()?;
    let path = corpus.file.path.display();
    let mut head: Vec<(usize, String)> = lines.by_ref().take(LAYOUT_LINES).collect::<Result<_>>()?;
    let found =
        head.iter().enumerate().find_map(|(index, (_, line))| Some((index, Header::of(line, &corpus.settings)?)));
    let remedy =
        "start with a header such as sentence,word,tag, or name its columns with --word-column and --tag-columns";
    let (index, header) = found.ok_or_else(|| Error::invalid(&path, "no row names a word and a tag", remedy))?;
    if head[..index].iter().any(|(_, line)| line.contains(char::is_alphanumeric)) {
        reader.news.count("files whose rows above the header were passed over", &path);
    }
    let header_line = head.drain(..=index).next_back().unwrap_or_default().1;
    let mut lines = with_whole_cells(head.into_iter().map(Ok).chain(lines), header.separator);
    let head: Vec<(usize, String)> = lines.by_ref().take(LAYOUT_LINES).collect::<Result<_>>()?;
    let columns = Columns::of(header, &head, corpus, reader)?;

    let mut sentence = Sentence::default();
    let mut key = [None, None];
    for line in head.into_iter().map(Ok).chain(lines) {
        let (number, line) = line?;
        let cells = columns.header.cells(&line);
        let cell = |index: Option<usize>| cells.get(index?).filter(|cell| !cell.is_empty()).map(ToString::to_string);
        let token = cell(Some(columns.header.token)).unwrap_or_default();
        let is_blank = token.is_empty() && cell(Some(columns.tags[0].0)).is_none();
        // If a column numbers the sentences, a blank row does not end one.
        if is_blank || token == DOCUMENT_START || line == header_line {
            if columns.sentence.is_none() || line == header_line {
                sentence.end(columns.is_characters, corpus, reader)?;
            }
            key[1] = key[1].take().filter(|_| cell(columns.sentence).is_none());
            continue;
        }
        let next = [cell(columns.document).or(key[0].clone()), cell(columns.sentence).or(key[1].clone())];
        if next != key {
            sentence.end(columns.is_characters, corpus, reader)?;
            sentence.doc_id = next[0].clone();
            key = next;
        }
        if token.is_empty() {
            reader.notes.count("rows with a tag and no token, as pandas leaves of \"NA\"", corpus.place(number));
        }
        let tags = columns.read_tags(&line, &cells).map_err(|fault| fault.at(corpus.place(number)))?;
        sentence.push(number, token, tags);
    }
    sentence.end(columns.is_characters, corpus, reader)
}
