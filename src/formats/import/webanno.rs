//! WebAnno TSV 3, as INCEpTION writes it: a column for each feature of each layer.
//!
//! ```text
//! #FORMAT=WebAnno TSV 3.2
//! #T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value
//!
//! #Text=Bank of Peru
//! 1-1<tab>0-4<tab>Bank<tab>*[1]<tab>ORG[1]
//! ```

use std::collections::{BTreeMap, HashSet};

use super::tokens::Tokens;
use super::{BLANK_MENTION, CorpusFile, Format, Reader};
use crate::base::error::{Error, Fault, Result, quoted};
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::{CharText, Span};

pub(super) const FORMAT: Format = Format { name: "webanno", recognises, read };

const LABEL_FEATURES: [&str; 6] = ["value", "label", "entity", "type", "tag", "category"];
const GRAMMAR_LAYERS: [&str; 5] = ["POS", "Lemma", "MorphologicalFeatures", "SurfaceForm", "Chunk"];
/// A token's number, its offsets and its text come first.
const FIXED_COLUMNS: usize = 3;

fn recognises(corpus: &CorpusFile) -> bool {
    corpus.head_lines().take(5).any(|line| line.to_lowercase().contains("#format=webanno tsv"))
}

struct Layer {
    name: String,
    features: Vec<String>,
    first_column: usize,
}

/// Chooses the column that holds the labels. Also returns its layer's name, which is the label of spans that
/// have none. `wanted` is `LAYER` or `LAYER:FEATURE`.
fn choose(layers: &[Layer], wanted: Option<&str>) -> Result<(usize, String), Fault> {
    let (name, feature) = match wanted.and_then(|wanted| wanted.split_once(':')) {
        Some((name, feature)) => (Some(name), Some(feature)),
        None => (wanted, None),
    };
    let named = layers.iter().find(|layer| layer.name.eq_ignore_ascii_case(name.unwrap_or("NamedEntity")));
    let others: Vec<&Layer> = layers.iter().filter(|layer| !GRAMMAR_LAYERS.contains(&&*layer.name)).collect();
    let layer = named.or(others.first().copied().filter(|_| others.len() == 1 && name.is_none()));
    let found = layer.and_then(|layer| {
        let position = |name: &str| layer.features.iter().position(|feature| feature.eq_ignore_ascii_case(name));
        let usual = || LABEL_FEATURES.into_iter().find_map(position).or((layer.features.len() == 1).then_some(0));
        Some((layer.first_column + feature.map_or_else(usual, position)?, layer.name.clone()))
    });
    found.ok_or_else(|| {
        let choices = layers.iter().flat_map(|layer| layer.features.iter().map(|it| format!("{}:{it}", layer.name)));
        let remedy = format!("choose from {} with --layer", choices.collect::<Vec<_>>().join(", "));
        let remedy = if layers.is_empty() { "export a document that has a layer of spans" } else { &remedy };
        Fault::new("it is not clear which column holds the mentions' labels", remedy)
    })
}

/// Splits a cell of stacked annotations at each unescaped `|`.
fn stacked(cell: &str) -> impl Iterator<Item = &str> {
    let mut escaped = false;
    cell.split(move |c| {
        let cuts = c == '|' && !escaped;
        escaped = c == '\\' && !escaped;
        cuts
    })
}

fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        plain.push(match chars.next_if(|next| c == '\\' && "\\[]|_-;*tnrfb".contains(*next)) {
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\u{c}',
            Some('b') => '\u{8}',
            other => other.unwrap_or(c),
        });
    }
    plain
}

/// A token, or a part of one given by UTF-16 offsets relative to the token's start.
struct Fragment {
    sentence: usize,
    token: usize,
    part: Option<(u32, u32)>,
}

#[derive(Default)]
struct Sentence {
    id: Option<String>,
    lines: Vec<String>,
    tokens: Vec<String>,
    /// The start offset of the latest token, which the offsets of its parts are made relative to.
    start: u32,
}

/// Identifies an annotation. Those of several tokens are numbered, as in `ORG[1]`; one of a single token need
/// not be.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Numbered(u64),
    Alone { line: usize, level: usize },
}

/// A file is one document, and a mention may continue in any later sentence.
#[derive(Default)]
struct Document {
    sentences: Vec<Sentence>,
    /// Each annotation's label, first line number and fragments.
    mentions: BTreeMap<Key, (String, usize, Vec<Fragment>)>,
}

impl Document {
    fn add_token(&mut self, number: usize, line: &str, (column, layer): &(usize, String)) -> Result<(), Fault> {
        let fields: Vec<&str> = line.split('\t').map(|field| field.trim_matches(' ')).collect();
        let offsets =
            fields.get(1).and_then(|it| it.split_once('-')).and_then(|(a, b)| a.parse().ok().zip(b.parse().ok()));
        let index = self.sentences.len() - 1;
        let is_part = fields[0].contains('.');
        let sentence = &mut self.sentences[index];
        let is_whole = |_: &(u32, u32)| fields.len() > *column && !(is_part && sentence.tokens.is_empty());
        let (start, end) = offsets.filter(is_whole).ok_or_else(|| {
            let remedy =
                format!("write a number, offsets, a token and its labels in {} columns between tabs", column + 1);
            Fault::new(format!("{} is not a token's line", quoted(line)), remedy)
        })?;
        if !is_part {
            sentence.tokens.push(unescaped(fields[2]));
            sentence.start = start;
        }
        let part = is_part.then(|| (start.saturating_sub(sentence.start), end.saturating_sub(sentence.start)));
        for (level, value) in stacked(fields[*column]).enumerate().filter(|(_, value)| !matches!(*value, "_" | "")) {
            let numbered = value
                .strip_suffix(']')
                .and_then(|it| it.rsplit_once('['))
                .and_then(|(a, b)| Some((a, b.parse().ok()?)));
            let (label, key) = numbered
                .map_or((value, Key::Alone { line: number, level }), |(label, key)| (label, Key::Numbered(key)));
            let label = Some(unescaped(label).trim().to_owned()).filter(|it| label != "*" && !it.is_empty());
            let (.., fragments) =
                self.mentions.entry(key).or_insert_with(|| (label.unwrap_or(layer.clone()), number, Vec::new()));
            fragments.push(Fragment { sentence: index, token: sentence.tokens.len() - 1, part });
        }
        Ok(())
    }

    /// Emits a row for each sentence. Sentences that share a mention become one row.
    fn emit(self, corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
        let mut mentions: Vec<_> = self.mentions.into_values().collect();
        mentions.sort_by_key(|(.., fragments)| std::cmp::Reverse(fragments[0].sentence));
        let mut first = 0;
        let mut position = 0;
        while first < self.sentences.len() {
            let mut last = first;
            let mut own = Vec::new();
            while let Some(mention) = mentions.pop_if(|(.., fragments)| fragments[0].sentence <= last) {
                last = mention.2.iter().map(|fragment| fragment.sentence).fold(last, usize::max);
                own.push(mention);
            }
            let group = &self.sentences[first..=last];
            let words: Vec<&String> = group.iter().flat_map(|sentence| &sentence.tokens).collect();
            let text = group.iter().map(|sentence| sentence.lines.join("\n")).collect::<Vec<_>>().join(" ");
            let tokens = Tokens::found_in(&text, &words).unwrap_or_else(|| Tokens::joined(&words));
            let text = CharText::new(&tokens.text);
            let widths = tokens.text.chars().map(char::len_utf16).chain([0]);
            let units = Vec::from_iter(widths.scan(0, |sum, width| Some(std::mem::replace(sum, *sum + width))));
            let mut entities = Vec::new();
            let lengths = group.iter().map(|sentence| sentence.tokens.len());
            let before = Vec::from_iter(lengths.scan(0, |sum, length| Some(std::mem::replace(sum, *sum + length))));
            let span = |fragment: &Fragment| {
                let token = tokens.spans[before[fragment.sentence - first] + fragment.token];
                let point =
                    |offset: u32| units.partition_point(|&at| at < units[token.start as usize] + offset as usize);
                let point = |offset: u32| token.end.min(point(offset) as u32);
                fragment.part.map_or(token, |(start, end)| Span::new(point(start), point(end)))
            };
            for (label, line, fragments) in own {
                // An annotation on part of a token is also listed on the whole token's line. Only the part
                // counts.
                let parted: HashSet<_> =
                    fragments.iter().filter(|it| it.part.is_some()).map(|it| (it.sentence, it.token)).collect();
                let is_covered = |it: &Fragment| it.part.is_none() && parted.contains(&(it.sentence, it.token));
                let spans: Vec<Span> = fragments.iter().filter(|it| !is_covered(it)).map(span).collect();
                match Mention::from_fragments(&label, &spans, &text).map_err(|fault| fault.at(corpus.place(line)))? {
                    Some(mention) => entities.push(mention),
                    None => reader.notes.count(BLANK_MENTION, corpus.place(line)),
                }
            }
            if !words.is_empty() {
                position += 1;
                let id = group[0].id.clone().unwrap_or_else(|| corpus.made_id(position));
                reader.emit(EntitySet {
                    entities,
                    doc_id: Some(corpus.file.plain_name().to_owned()),
                    ..tokens.into_row(id)
                })?;
            }
            first = last + 1;
        }
        Ok(())
    }
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let mut document = Document::default();
    let mut layers = Vec::<Layer>::new();
    let mut chosen = None;
    let mut bytes = 0;
    for line in corpus.text()?.lines()? {
        let (number, line) = line?;
        let is_new = |sentence: &Sentence| sentence.tokens.is_empty();
        let (key, value) = line.strip_prefix('#').map_or(("", ""), |rest| rest.split_once('=').unwrap_or((rest, "")));
        if document.sentences.last().is_none_or(|it| !is_new(it) && matches!(key, "Text" | "Sentence.id")) {
            document.sentences.push(Sentence::default());
        }
        let sentence = document.sentences.last_mut().expect("one was just added");
        match key {
            "FORMAT" if !value.contains("TSV 3") => {
                return Err(Error::invalid(
                    corpus.place(number),
                    format!("this is {}", quoted(value)),
                    "export WebAnno TSV 3",
                ));
            }
            "T_SP" => {
                let mut names = value.trim_end().split('|');
                let name = names.next().and_then(|name| name.rsplit('.').next()).filter(|name| !name.trim().is_empty());
                let name = name.unwrap_or("Span").trim().to_owned();
                let mut features: Vec<String> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
                features.resize(features.len().max(1), "value".into());
                let first_column = layers.last().map_or(FIXED_COLUMNS, |it| it.first_column + it.features.len());
                layers.push(Layer { name, features, first_column });
            }
            "Text" => sentence.lines.push(unescaped(value)),
            "Sentence.id" => sentence.id = Some(value.trim().to_owned()).filter(|id| !id.is_empty()),
            _ if line.starts_with('#') || line.trim().is_empty() || (layers.is_empty() && !line.contains('\t')) => {}
            _ => {
                let column = chosen.take().map_or_else(|| choose(&layers, reader.settings.layer.as_deref()), Ok);
                let column = chosen.insert(column.map_err(|fault| fault.at(corpus.file.path.display()))?);
                bytes += line.len() as u64;
                let added = reader
                    .context
                    .limits
                    .check_document(bytes / 8)
                    .and_then(|()| document.add_token(number, &line, column));
                added.map_err(|fault| fault.at(corpus.place(number)))?;
            }
        }
    }
    document.emit(corpus, reader)
}
