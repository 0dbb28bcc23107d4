//! CoNLL columns: a token per line, and a blank line after each sentence.
//!
//! ```text
//! -DOCSTART- -X- -X- O        # sent_id = a-1
//!                             1   Lima    B-LOC
//! Rome NNP I-NP I-LOC         2   sleeps  O
//! ```

use std::collections::BTreeMap;

use super::tags::{Tag, runs};
use super::{BLANK_MENTION, Sink, Tokens};
use crate::error::{Error, Fault, Result, quoted};
use crate::files::{InputFile, text};
use crate::mention::{EntitySet, Mention};
use crate::progress::Tally;
use crate::text::{CharText, Span};

const LAYOUT_LINES: usize = 5000;
const DOCUMENT_START: &str = "-DOCSTART-";
/// The labels of CoNLL-2003's third column, which has the form of entity tags.
const CHUNK_LABELS: [&str; 11] = ["NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"];

struct Layout {
    tabs: bool,
    columns: usize,
    token: usize,
    /// Several for nested mentions.
    tags: Vec<usize>,
}

fn split(line: &str, tabs: bool) -> Vec<&str> {
    if tabs && line.contains('\t') {
        return line.trim_end_matches([' ', '\t']).split('\t').map(|field| field.trim_matches(' ')).collect();
    }
    line.split([' ', '\t']).filter(|field| !field.is_empty()).collect()
}

impl Layout {
    /// Goes by the majority, so that a broken line is later reported as that line.
    fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Self> {
        let is_token = |line: &&str| !line.trim().is_empty() && !line.starts_with(DOCUMENT_START);
        let (hashed, plain): (Vec<&str>, Vec<&str>) = lines.filter(is_token).partition(|line| line.starts_with('#'));
        let lines = if plain.is_empty() { hashed } else { plain };
        let tabs = lines.iter().filter(|line| line.trim_end().contains('\t')).count() * 2 > lines.len();
        let mut by_width: BTreeMap<usize, Vec<Vec<&str>>> = BTreeMap::new();
        for fields in lines.iter().map(|line| split(line, tabs)) {
            by_width.entry(fields.len()).or_default().push(fields);
        }
        let (columns, rows) = by_width.into_iter().max_by_key(|(_, rows)| rows.len())?;

        let numbers: Vec<u64> = rows.iter().filter_map(|row| row.first()?.parse().ok()).collect();
        let counts_up =
            numbers.windows(2).filter(|pair| pair[0].checked_add(1) == Some(pair[1]) || pair[1] <= 1).count();
        let indexed = columns >= 3 && numbers.len() * 10 >= rows.len() * 9 && (counts_up + 1) * 10 >= numbers.len() * 9;
        let token = usize::from(indexed);
        let is_tags = |&column: &usize| {
            let tags: Vec<Tag> = rows.iter().filter_map(|row| Tag::parse(row[column])).collect();
            let is_chunk =
                |tag: &&Tag| matches!(tag, Tag::Inside { label, .. } if CHUNK_LABELS.contains(&label.as_str()));
            let is_chunks = column + 1 < columns && tags.iter().filter(is_chunk).count() * 3 > tags.len();
            tags.len() * 2 >= rows.len() && !is_chunks
        };
        let tags: Vec<usize> = (token + 1..columns).filter(is_tags).collect();
        (!tags.is_empty()).then_some(Self { tabs, columns, token, tags })
    }

    fn parse<'a>(&self, line: &'a str) -> Result<(&'a str, Vec<Tag>), Fault> {
        let fields = split(line, self.tabs);
        // Between tabs, empty columns at the end of a line are trimmed away with no harm.
        let needed = if self.tabs { self.tags[self.tags.len() - 1] + 1 } else { self.columns };
        if !(needed..=self.columns).contains(&fields.len()) {
            let problem = format!(
                "{} has {} column(s), but the file's other lines have {}",
                quoted(line),
                fields.len(),
                self.columns
            );
            return Err(Fault::new(problem, "give each token the same columns, its tag among them"));
        }
        let tags = self.tags.iter().map(|&column| {
            let not_a_tag = || {
                Fault::new(
                    format!("{} is not a tag", quoted(fields[column])),
                    "write O, or a form such as B-PER or I-PER",
                )
            };
            Tag::parse(fields[column].trim()).ok_or_else(not_a_tag)
        });
        Ok((fields[self.token], tags.collect::<Result<_, _>>()?))
    }
}

pub fn recognises(head: &str) -> bool {
    Layout::of(head.split(['\n', '\r'])).is_some()
}

#[derive(Default)]
struct Sentence {
    first_line: usize,
    tokens: Vec<String>,
    /// One list for each tag column.
    tags: Vec<Vec<Tag>>,
    id: Option<String>,
    /// The text before it was tokenized, from a `# text =` line.
    text: Option<String>,
}

impl Sentence {
    fn push(&mut self, line: usize, token: &str, tags: Vec<Tag>) {
        if self.tokens.is_empty() {
            self.first_line = line;
            self.tags = vec![Vec::new(); tags.len()];
        }
        self.tokens.push(token.to_owned());
        self.tags.iter_mut().zip(tags).for_each(|(column, tag)| column.push(tag));
    }

    fn into_row(self, file: &InputFile, position: usize, notes: &mut Tally) -> Result<EntitySet> {
        let place = |token: usize| format!("{}:{}", file.path.display(), self.first_line + token);
        let untokenized = self.text.as_ref().and_then(|text| Tokens::found_in(text, &self.tokens));
        if self.text.is_some() && untokenized.is_none() {
            notes.count("`# text` lines not used because they differ from their tokens", place(0));
        }
        let tokens = untokenized.unwrap_or_else(|| Tokens::joined(&self.tokens));
        let text = CharText::new(&tokens.text);
        let mut entities = Vec::new();
        for (label, run) in self.tags.iter().flat_map(|column| runs(column)) {
            let span = Span::new(tokens.spans[run.start].start, tokens.spans[run.end - 1].end);
            match Mention::from_fragments(label, &[span], &text).map_err(|fault| fault.at(place(run.start)))? {
                Some(mention) => entities.push(mention),
                None => notes.count(BLANK_MENTION, place(run.start)),
            }
        }
        let id = self.id.unwrap_or_else(|| format!("{}#{position}", file.plain_name()));
        Ok(EntitySet { entities, ..tokens.into_row(id) })
    }
}

pub fn read(file: &InputFile, notes: &mut Tally, sink: &mut Sink) -> Result<()> {
    let mut lines = text::TextFile::open(&file.path, notes)?.lines()?;
    let head: Vec<(usize, String)> = lines.by_ref().take(LAYOUT_LINES).collect::<Result<_>>()?;
    let layout = Layout::of(head.iter().map(|(_, line)| line.as_str())).ok_or_else(|| {
        let (number, line) =
            head.iter().find(|(_, line)| !line.trim().is_empty()).cloned().unwrap_or((1, String::new()));
        let problem = format!("no column of tags is in lines such as {}", quoted(&line));
        Error::invalid(
            format!("{}:{number}", file.path.display()),
            problem,
            "write a token and its tag (O, B-PER, …) on each line",
        )
    })?;

    if layout.tags.len() > 1 {
        notes.count("files with several columns of tags, which were all read", file.path.display());
    }

    let mut sentence = Sentence::default();
    let (mut sentences, mut documents, mut doc_id) = (0, 0, None);
    for line in head.into_iter().map(Ok).chain(lines).chain([Ok((0, String::new()))]) {
        let (number, line) = line?;
        let starts_document = line.starts_with(DOCUMENT_START);
        if starts_document || line.trim().is_empty() {
            if !sentence.tokens.is_empty() {
                sentences += 1;
                let row = std::mem::take(&mut sentence).into_row(file, sentences, notes)?;
                sink(EntitySet { doc_id: doc_id.clone(), ..row }, notes)?;
            }
            if starts_document {
                documents += 1;
                doc_id = Some(format!("{}#doc{documents}", file.plain_name()));
            }
            continue;
        }
        match layout.parse(&line) {
            Ok((token, tags)) if !(line.starts_with('#') && layout.token > 0) => sentence.push(number, token, tags),
            // A lone `#word` is a hashtag that lost its tag.
            Err(fault) if !line.starts_with('#') || !sentence.tokens.is_empty() || is_hashtag(&line) => {
                return Err(fault.at(format!("{}:{number}", file.path.display())));
            }
            _ => match line[1..].split_once('=').map(|(key, value)| (key.trim(), value.trim().to_owned())) {
                Some(("sent_id", id)) if !id.is_empty() => sentence.id = Some(id),
                Some(("text", text)) => sentence.text = Some(text),
                Some(("newdoc id", id)) => doc_id = Some(id),
                _ => {}
            },
        }
    }
    Ok(())
}

fn is_hashtag(line: &str) -> bool {
    let word = line[1..].trim_end();
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_')
}
