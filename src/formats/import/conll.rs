//! CoNLL columns: a token per line, and a blank line after each sentence.
//!
//! ```text
//! -DOCSTART- -X- -X- O        # sent_id = a-1
//!                             1   Lima    B-LOC
//! Rome NNP I-NP I-LOC         2   sleeps  O
//! ```

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::cells::{separators, split_cells};
use super::tag_columns::{Look, are_alternatives, are_links};
use super::tags::{Scheme, Tag, TagReader, check_outside, is_outside};
use super::tokens::{Tokens, are_characters};
use super::{CorpusFile, Format, ImportOptions, Reader, word_column};
use crate::base::error::{Error, Fault, Result, quoted};
use crate::ner::mention::EntitySet;
use crate::ner::text::words::is_cjk;

pub(super) const FORMAT: Format = Format {
    name: "conll",
    recognises: |corpus| Layout::of(corpus.head_lines().take(LAYOUT_LINES), &recognising(&corpus.settings)).is_some(),
    read,
};

pub const LAYOUT_LINES: usize = 5000;
pub const DOCUMENT_START: &str = "-DOCSTART-";
const SEPARATORS: [char; 5] = ['\t', ' ', ',', ';', '|'];

/// Column numbers would make a corpus of any text, so they do not count in recognising one.
fn recognising(settings: &ImportOptions) -> ImportOptions {
    ImportOptions { tag_columns: Vec::new(), word_column: None, ..settings.clone() }
}

struct Layout {
    separator: char,
    columns: usize,
    token: usize,
    /// The column whose value changes with each sentence, in a file without blank lines between sentences.
    key: Option<usize>,
    /// What every token starts with, such as WikiANN's `en:`.
    prefix: String,
    /// The tag columns and their schemes. A corpus with nested mentions has several.
    tags: Vec<(usize, Scheme)>,
    /// Whether the tokens are single characters, as in Chinese corpora, and are joined without spaces.
    is_characters: bool,
    /// Whether each character is followed by its position in its word, as in the Weibo corpus.
    has_positions: bool,
    has_links: bool,
    /// Why the columns cannot be chosen without the user.
    doubt: Option<Fault>,
}

fn split(line: &str, separator: char) -> Vec<Cow<'_, str>> {
    match separator {
        '\t' if line.contains('\t') => {
            line.trim_end_matches([' ', '\t']).split('\t').map(|field| field.trim_matches(' ').into()).collect()
        }
        // With one character per line, a space can be a token. Its line then starts with two spaces.
        '\t' | ' ' => {
            let blank = line.starts_with("  ").then_some("").filter(|_| !line.trim().contains([' ', '\t']));
            blank.into_iter().chain(line.split([' ', '\t']).filter(|field| !field.is_empty())).map(Cow::from).collect()
        }
        _ => split_cells(line, separator),
    }
}

/// Whether a column numbers its tokens, or names their sentence or document.
fn is_key(values: &[&str]) -> bool {
    let is_number = |value: &&&str| {
        value.starts_with(|c: char| c.is_ascii_digit()) && value.chars().all(|c| "0123456789.-".contains(c))
    };
    values.iter().filter(is_number).count() * 10 >= values.len() * 9 || repeats(values)
}

/// Whether over a third of the values equal the one before, as sentence and document ids do.
pub fn repeats(values: &[impl PartialEq]) -> bool {
    values.len() > 2 && values.windows(2).filter(|pair| pair[0] == pair[1]).count() * 3 > values.len()
}

/// The character of a token such as `京1`.
fn without_position(token: &str) -> Option<&str> {
    let (character, position) = token.split_at(token.chars().next()?.len_utf8());
    position.parse::<u8>().is_ok().then_some(character)
}

impl Layout {
    fn of<'a>(lines: impl Iterator<Item = &'a str> + Clone, settings: &ImportOptions) -> Option<Self> {
        let has_blank_lines = lines
            .clone()
            .skip_while(|it| it.trim().is_empty())
            .collect::<Vec<_>>()
            .windows(2)
            .any(|it| it[0].trim().is_empty() && !it[1].trim().is_empty());
        let is_token = |line: &&str| !line.trim().is_empty() && !line.starts_with(DOCUMENT_START);
        let (hashed, plain): (Vec<&str>, Vec<&str>) = lines.filter(is_token).partition(|line| line.starts_with('#'));
        let lines = if plain.is_empty() { hashed } else { plain };
        let is_usual =
            |&separator: &char| lines.iter().filter(|it| it.trim_end().contains(separator)).count() * 2 > lines.len();
        let mut candidates = separators(settings.text.delimiter, SEPARATORS)
            .into_iter()
            .filter(|separator| *separator == ' ' || is_usual(separator));
        candidates.find_map(|separator| Self::separated_by(separator, &lines, has_blank_lines, settings))
    }

    /// Infers the layout from the lines with the most common number of columns, so that a malformed line is later
    /// reported by its own number. Between spaces, lines that end in `O` decide first: a label with a space in it
    /// makes the others wider.
    fn separated_by(separator: char, lines: &[&str], has_blank_lines: bool, settings: &ImportOptions) -> Option<Self> {
        let mut by_width: BTreeMap<usize, Vec<Vec<Cow<str>>>> = BTreeMap::new();
        for fields in lines.iter().map(|line| split(line, separator)).filter(|fields| !fields.is_empty()) {
            by_width.entry(fields.len()).or_default().push(fields);
        }
        let is_sound = |row: &&Vec<Cow<str>>| separator == ' ' && row.len() > 1 && is_outside(&row[row.len() - 1]);
        let support = |width: usize, rows: &[Vec<Cow<str>>]| {
            (rows.iter().filter(is_sound).count(), rows.len(), Reverse(width == 1 || separator == ' ' && width > 2))
        };
        let (columns, rows) = by_width.into_iter().max_by_key(|(width, rows)| support(*width, rows))?;
        let values = |column: usize| rows.iter().map(|row| &*row[column]).collect::<Vec<_>>();

        let looks: Vec<Look> = (0..columns).map(|column| Look::of(&values(column), settings)).collect();
        let is_tags = |column: usize| {
            looks[column].is_tags && (looks[column].scheme != Scheme::Numbered || column + 1 == columns)
        };
        let mut token =
            (0..columns).find(|&it| it + 2 >= columns || is_tags(it + 1) || !is_key(&values(it))).unwrap_or(0);
        let numbered = |number: &String| number.parse::<usize>().ok()?.checked_sub(1).filter(|&it| it < columns);
        let mut doubt = None;
        if let Some(wanted) = &settings.word_column {
            token = numbered(wanted)?;
        } else {
            let later = (token + 1..columns).take_while(|&it| !is_tags(it)).map(|it| (it, values(it))).collect();
            let rival;
            (token, rival) = word_column::choose((token, values(token)), later);
            doubt = rival.map(|rival| {
                let shown = |column: usize| format!("{} ({})", column + 1, quoted(&values(column).join(" ")));
                let problem = format!("the words may be column {}, or column {}", shown(token), shown(rival));
                Fault::new(problem, "say which with --word-column")
            });
        }
        let mut tags: Vec<usize> = (token + 1..columns).filter(|&column| is_tags(column)).collect();
        let is_links = |column: &usize| are_links(&values(*column), &values(token));
        let has_links = settings.tag_columns.is_empty() && tags.iter().any(is_links) && !tags.iter().all(is_links);
        tags.retain(|column| !(has_links && is_links(column)));
        let unlikelihood = |column: usize| (looks[column].is_chunks, looks[column].scheme == Scheme::Numbered);
        let least = tags.iter().map(|&column| unlikelihood(column)).min();
        tags.retain(|&column| Some(unlikelihood(column)) == least);
        // Some corpora put the tag first.
        if tags.is_empty()
            && columns == 2
            && rows.len() * 10 >= lines.len() * 9
            && is_tags(0)
            && looks[0].scheme == Scheme::Prefixed
        {
            token = 1;
            tags = vec![0];
        }
        if !settings.tag_columns.is_empty() {
            tags = settings.tag_columns.iter().map(numbered).collect::<Option<_>>()?;
        } else if let Some(pair) = tags.windows(2).find(|pair| are_alternatives(&values(pair[0]), &values(pair[1]))) {
            let problem = format!("columns {} and {} tag the same words in different ways", pair[0] + 1, pair[1] + 1);
            doubt = Some(Fault::new(problem, "name one of them, or both, with --tag-columns"));
        }
        let key = (0..token).rfind(|&column| repeats(&values(column))).filter(|_| !has_blank_lines);
        let tokens = values(token);
        let prefix =
            tokens[0].split_inclusive(':').next().filter(|it| (3..=4).contains(&it.len()) && it.ends_with(':'));
        let prefix = prefix.filter(|prefix| tokens.len() > 1 && tokens.iter().all(|token| token.starts_with(prefix)));
        let prefix = prefix.unwrap_or_default().to_owned();
        let has_positions = tokens.iter().all(|token| without_position(token).is_some())
            && tokens.iter().any(|token| token.starts_with(is_cjk));
        let is_characters = has_positions || are_characters(tokens.iter().map(|token| &token[prefix.len()..]));
        let tags: Vec<_> = tags.into_iter().map(|column| (column, looks[column].scheme)).collect();
        (!tags.is_empty()).then_some(Self {
            separator,
            columns,
            token,
            key,
            prefix,
            tags,
            is_characters,
            has_positions,
            has_links,
            doubt,
        })
    }

    fn is_blank(&self, line: &str) -> bool {
        line.trim_matches(|c: char| c.is_whitespace() || c == self.separator || c == '\u{1a}').is_empty()
    }

    /// The token, and the tags of each column.
    fn parse(&self, line: &str, readers: &[TagReader]) -> Result<(String, Vec<Vec<Tag>>), Fault> {
        let fields = split(line, self.separator);
        // Unless the separator is a space, unused columns at the end of a line may be empty, and so missing here.
        let last = self.tags.iter().map(|&(column, _)| column).fold(self.token, usize::max);
        let needed = if self.separator == ' ' { self.columns } else { last + 1 };
        if !(needed..=self.columns).contains(&fields.len()) {
            let line = quoted(line);
            let count = fields.len();
            let problem = format!("{line} has {count} column(s), but the file's other lines have {}", self.columns);
            return Err(Fault::new(
                problem,
                "give each token the same columns, its tag among them; if a token or a label has a space, put tabs between columns",
            ));
        }
        let tags = self.tags.iter().zip(readers).map(|(&(column, _), reader)| reader.read(&fields[column]));
        let token = fields[self.token].strip_prefix(&self.prefix).unwrap_or(&fields[self.token]);
        let token = without_position(token).filter(|_| self.has_positions).unwrap_or(token);
        Ok((token.to_owned(), tags.collect::<Result<_, _>>()?))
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
    /// How many sentences of the file have been emitted.
    count: usize,
}

impl Sentence {
    pub fn push(&mut self, line: usize, token: String, tags: Vec<Vec<Tag>>) {
        self.lines.push(line);
        self.tokens.push(token);
        self.tags.resize(tags.len(), Vec::new());
        self.tags.iter_mut().zip(tags).for_each(|(column, tags)| column.push(tags));
    }

    /// Emits the sentence, unless it is empty, and starts the next one in the same document.
    pub fn end(&mut self, is_characters: bool, corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
        if self.tokens.is_empty() {
            return Ok(());
        }
        let next = Self { doc_id: self.doc_id.clone(), count: self.count + 1, ..Self::default() };
        let Self { lines, tokens, tags, id, doc_id, text, .. } = std::mem::replace(self, next);
        let place = |token: usize| corpus.place(lines[token]);
        let untokenized = text.as_ref().and_then(|text| Tokens::found_in(text, &tokens));
        if text.is_some() && untokenized.is_none() {
            reader.news.count("`# text` lines not used because they differ from their tokens", place(0));
        }
        let tokens = untokenized.unwrap_or_else(|| Tokens::spaced(&tokens, |_| !is_characters));
        let mut entities = Vec::new();
        for column in &tags {
            entities.extend(tokens.mentions(column, place, reader.notes)?);
        }
        reader.emit(EntitySet { doc_id, entities, ..tokens.into_row(id.unwrap_or_else(|| corpus.made_id(self.count))) })
    }
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    read_lines(corpus.text()?.lines()?, &corpus.settings, corpus, reader)
}

/// `lines` are numbered as in the file.
pub fn read_lines(
    mut lines: impl Iterator<Item = Result<(usize, String)>>,
    settings: &ImportOptions,
    corpus: &CorpusFile,
    reader: &mut Reader,
) -> Result<()> {
    let head: Vec<(usize, String)> = lines.by_ref().take(LAYOUT_LINES).collect::<Result<_>>()?;
    let layout = Layout::of(head.iter().map(|(_, line)| line.as_str()), settings)
        .ok_or_else(|| {
            let (number, line) = head.iter().find(|(_, line)| !line.trim().is_empty()).cloned().unwrap_or_default();
            let problem = format!("no column of tags is in lines such as {}", quoted(&line));
            let remedy = "write a token and its tag (O, B-PER, …) on each line, or give --word-column, --tag-columns (they count from 1) or --outside-tag";
            Error::invalid(corpus.place(number.max(1)), problem, remedy)
        })?;
    let path = corpus.file.path.display();
    if let Some(doubt) = &layout.doubt {
        return Err(doubt.clone().at(path));
    }
    if layout.has_links {
        reader.news.count("files with a column of page titles, which was not read (see --tag-columns)", &path);
    }
    for &(column, _) in &layout.tags {
        let tag_of =
            |(_, line): &(usize, String)| split(line, layout.separator).into_iter().nth(column).map(Cow::into_owned);
        let tags: Vec<String> = head.iter().filter_map(tag_of).collect();
        check_outside(&tags, settings).map_err(|fault| fault.at(&path))?;
    }
    if layout.tags.len() > 1 {
        reader.news.count("files with several columns of tags, which were all read (see --tag-columns)", &path);
    }
    let readers = layout.tags.iter().map(|&(_, scheme)| TagReader::new(scheme, &settings.tag_names, settings));
    let readers: Vec<_> = readers.collect::<Result<_, _>>().map_err(|fault| fault.at("--tag-names"))?;

    if !layout.prefix.is_empty() {
        reader.news.count(&format!("files whose tokens lost the prefix {:?}", layout.prefix), &path);
    }
    let mut sentence = Sentence::default();
    let mut documents = 0;
    let mut key = None;
    for line in head.into_iter().map(Ok).chain(lines) {
        let (number, line) = line?;
        let line = line.trim_start_matches('\u{feff}');
        let parsed = layout.parse(line, &readers);
        let is_tagged = parsed.as_ref().is_ok_and(|(_, tags)| tags.iter().flatten().any(|tag| *tag != Tag::Outside));
        let starts_document = line.starts_with(DOCUMENT_START) && !is_tagged;
        let next_key = layout.key.and_then(|column| Some(split(line, layout.separator).get(column)?.to_string()));
        if starts_document || layout.is_blank(line) || std::mem::replace(&mut key, next_key) != key {
            sentence.end(layout.is_characters, corpus, reader)?;
        }
        if starts_document {
            documents += 1;
            sentence.doc_id = Some(format!("{}#doc{documents}", corpus.file.plain_name()));
        }
        // CoNLL-U lists a multiword token (`1-2 del`) before its words (`1 de`, `2 el`). Only the words are kept.
        let is_contraction = || layout.token > 0 && !is_tagged && is_range(&split(line, layout.separator)[0]);
        if starts_document || layout.is_blank(line) || is_contraction() {
            continue;
        }
        let comment = line.strip_prefix('#').filter(|_| sentence.tokens.is_empty());
        let setting = comment.filter(|it| it.starts_with(' ') || parsed.is_err()).and_then(|it| it.split_once('='));
        match (setting.map(|(key, value)| (key.trim(), value.trim())), parsed) {
            (Some(("sent_id", id)), _) => sentence.id = Some(id.to_owned()).filter(|id| !id.is_empty()),
            (Some(("text", text)), _) => sentence.text = Some(text.to_owned()),
            (Some(("newdoc id", id)), _) => sentence.doc_id = Some(id.to_owned()).filter(|id| !id.is_empty()),
            (_, Ok((token, tags))) if !(line.starts_with('#') && layout.token > 0) => {
                sentence.push(number, token, tags)
            }
            (_, Err(fault)) if comment.is_none_or(|it| layout.token == 0 && is_hashtag(it, layout.columns)) => {
                return Err(fault.at(corpus.place(number)));
            }
            _ => {}
        }
    }
    sentence.end(layout.is_characters, corpus, reader)
}

fn is_range(index: &str) -> bool {
    index
        .split_once('-')
        .is_some_and(|(first, last)| first.parse::<u32>().ok().zip(last.parse().ok()).is_some_and(|(a, b)| a < b))
}

/// Whether a line such as `#word` is a token with a broken or missing tag, and not a comment.
fn is_hashtag(comment: &str, columns: usize) -> bool {
    let is_setting = comment.contains(['=', ':']) || comment.starts_with("begin ") || comment.starts_with("end ");
    comment.starts_with(char::is_alphanumeric) && !is_setting && comment.split_whitespace().count() <= columns
}
