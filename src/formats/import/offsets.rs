//! Converts a file's mention offsets to code points, from whichever convention the file uses.

mod evidence;
mod stated;

use std::fmt;

use super::tokens::Tokens;
use super::{BLANK_MENTION, Reader};
use crate::base::error::{Fault, Result, quoted};
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::{CharText, Span};
pub use evidence::{Evidence, Usual};
use stated::Verdict;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Unit {
    CodePoints,
    Utf16,
    Bytes,
    Tokens,
}

/// One way to interpret a file's offsets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Convention {
    pub unit: Unit,
    pub inclusive_end: bool,
    /// The annotation tool counted each CRLF as one character.
    pub crlf_once: bool,
    /// The annotation tool counted the byte-order mark, so every offset is one too high.
    pub after_mark: bool,
}

impl fmt::Display for Convention {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let unit = match self.unit {
            Unit::CodePoints => "code points",
            Unit::Utf16 => "UTF-16 units",
            Unit::Bytes => "bytes",
            Unit::Tokens => "tokens",
        };
        let end = if self.inclusive_end { "inclusive" } else { "exclusive" };
        let crlf = if self.crlf_once { ", CRLF as one" } else { "" };
        write!(out, "{unit}{crlf}{}, end {end}", if self.after_mark { ", after a byte-order mark" } else { "" })
    }
}

/// A mention with its offsets as the file gives them.
#[derive(Default)]
pub struct RawMention {
    pub label: String,
    pub fragments: Vec<(i64, i64)>,
    /// What the file says the mention's text is; empty if it does not.
    pub stated: String,
    pub score: Option<f32>,
    /// The file and line, for messages. If empty, the row's place is used.
    pub place: String,
}

#[derive(Default)]
pub struct RawRow {
    /// The row, with only those mentions that had no offsets. All its spans count code points.
    pub row: EntitySet,
    /// The tokens that token offsets refer to. Their text may differ from the row's.
    pub tokens: Option<Tokens>,
    pub mentions: Vec<RawMention>,
    pub place: String,
    pub repairs: Vec<&'static str>,
    /// Whether the row is skipped. It is still counted, under the reason in `repairs`.
    pub is_left_out: bool,
    pub is_unreviewed: bool,
}

impl RawRow {
    /// How many mentions are out of range or differ from their stated text, in the unit that fits best.
    pub fn misfits(&self) -> usize {
        let misfits = |&unit: &Unit| {
            let converter =
                Converter::new(Convention { unit, inclusive_end: false, crlf_once: false, after_mark: false }, self);
            let fits = |it: &&RawMention| {
                converter.spans(it).is_ok_and(|spans| it.stated.is_empty() || it.agrees(&spans, &converter.text))
            };
            self.mentions.len() - self.mentions.iter().filter(fits).count()
        };
        Usual::CHARACTERS.units.iter().map(misfits).min().unwrap_or(0)
    }

    pub fn of_tokens(id: String, place: String, tokens: Tokens, mentions: Vec<RawMention>) -> Self {
        Self { row: tokens.clone().into_row(id), tokens: Some(tokens), mentions, place, ..Self::default() }
    }
}

impl RawMention {
    /// Whether `fragments` hold the stated text, ignoring white space and the order of the words.
    fn agrees(&self, fragments: &[Span], text: &CharText) -> bool {
        let mut sliced: Vec<&str> = fragments.iter().flat_map(|&span| text.slice(span).split_whitespace()).collect();
        let mut stated: Vec<&str> = self.stated.split_whitespace().collect();
        if sliced.concat() == stated.concat() {
            return true;
        }
        sliced.sort_unstable();
        stated.sort_unstable();
        sliced == stated
    }
}

/// Converts one row's offsets to code points, under one convention.
struct Converter<'a> {
    convention: Convention,
    text: CharText<'a>,
    tokens: &'a [Span],
    /// The offset of each code point in the convention's unit, followed by the text's length. Empty if no
    /// conversion is needed.
    offsets: Vec<i64>,
}

impl<'a> Converter<'a> {
    fn new(convention: Convention, raw: &'a RawRow) -> Self {
        let tokens = raw.tokens.as_ref().filter(|_| convention.unit == Unit::Tokens);
        let text = tokens.map_or(&raw.row.text, |tokens| &tokens.text);
        let is_plain = matches!(convention.unit, Unit::CodePoints | Unit::Tokens) || text.is_ascii();
        let mut offsets = Vec::new();
        if !is_plain || convention.crlf_once {
            let mut chars = text.chars().peekable();
            offsets.push(0);
            while let Some(c) = chars.next() {
                let width = match convention.unit {
                    _ if convention.crlf_once && c == '\r' && chars.peek() == Some(&'\n') => 0,
                    Unit::Utf16 => c.len_utf16(),
                    Unit::Bytes => c.len_utf8(),
                    Unit::CodePoints | Unit::Tokens => 1,
                };
                offsets.push(offsets[offsets.len() - 1] + width as i64);
            }
        }
        Self { convention, text: CharText::new(text), tokens: tokens.map_or(&[], |tokens| &tokens.spans), offsets }
    }

    fn length(&self) -> i64 {
        match self.convention.unit {
            Unit::Tokens => self.tokens.len() as i64,
            _ => self.offsets.last().copied().unwrap_or(self.text.len().into()),
        }
    }

    /// `None` if the fragment lies outside the text, or begins or ends inside a character.
    fn span(&self, (start, end): (i64, i64)) -> Option<Span> {
        let shift = i64::from(self.convention.after_mark);
        let start = start.checked_sub(shift)?;
        let end = end.checked_add(i64::from(self.convention.inclusive_end) - shift)?;
        if start < 0 || start > end || end > self.length() {
            return None;
        }
        if self.convention.unit == Unit::Tokens {
            let tokens = &self.tokens[start as usize..end as usize];
            return Some(Span::new(tokens.first()?.start, tokens.last()?.end));
        }
        let point = |offset: i64| {
            let index = self.offsets.partition_point(|&known| known < offset);
            self.offsets.get(index).map_or(Some(offset as u32), |&known| (known == offset).then_some(index as u32))
        };
        Some(Span::new(point(start)?, point(end)?))
    }

    fn spans(&self, mention: &RawMention) -> Result<Vec<Span>, Fault> {
        let misfit = |(start, end): (i64, i64)| {
            let label = quoted(&mention.label);
            let length = self.length();
            let what = if self.convention.unit == Unit::Tokens { "tokens" } else { "characters" };
            let problem = format!("the {label} mention at {start}..{end} does not fit a text of {length} {what}");
            Fault::new(
                problem,
                format!("correct it; offsets were read as {} (see --offsets and --end)", self.convention),
            )
        };
        mention.fragments.iter().map(|&fragment| self.span(fragment).ok_or_else(|| misfit(fragment))).collect()
    }
}

impl Convention {
    pub fn apply(self, raw: RawRow, reader: &mut Reader) -> Result<EntitySet> {
        let is_insisted_on = reader.settings.unit.is_some() && reader.settings.inclusive_end.is_some();
        let notes = &mut *reader.notes;
        let converter = Converter::new(self, &raw);
        let mut entities = raw.row.entities.clone();
        for mention in &raw.mentions {
            let place = if mention.place.is_empty() { &raw.place } else { &mention.place };
            let label = mention.label.trim();
            if label.is_empty() {
                return Err(
                    Fault::new(format!("the mention at {:?} has no label", mention.fragments), "give it one").at(place)
                );
            }
            let mut spans = converter.spans(mention).map_err(|fault| fault.at(place))?;
            if !mention.stated.is_empty() && !mention.agrees(&spans, &converter.text) {
                let verdict = if is_insisted_on {
                    Ok(Verdict::Offsets)
                } else {
                    stated::settle(mention, &spans, &converter.text)
                };
                if let Verdict::Moved(span) = verdict.map_err(|fault| fault.at(place))? {
                    notes.count("mentions whose offsets were moved onto the text that they state", place);
                    spans = vec![span];
                } else {
                    notes.count("mentions whose text disagrees with their offsets (the offsets win)", place);
                }
            }
            match Mention::from_fragments(label, &spans, &converter.text).map_err(|fault| fault.at(place))? {
                Some(found) => entities.push(Mention { score: mention.score, ..found }),
                None => notes.count(BLANK_MENTION, place),
            }
            if spans.iter().any(|&span| converter.text.trimmed(span).is_some_and(|trimmed| trimmed != span)) {
                reader.news.count("mentions trimmed of white space", place);
            }
        }
        let RawRow { row, tokens, .. } = raw;
        Ok(match tokens {
            Some(tokens) if self.unit == Unit::Tokens && tokens.text != row.text && row.entities.is_empty() => {
                EntitySet { entities, doc_id: row.doc_id, ..tokens.into_row(row.id) }
            }
            None if self.unit != Unit::CodePoints => EntitySet { entities, words: None, sentences: None, ..row },
            _ => EntitySet { entities, ..row },
        })
    }
}

/// Reads a file's rows twice: first to detect its offset convention, then to convert and emit them.
pub fn read_rows<I: Iterator<Item = Result<RawRow>>>(
    place: impl fmt::Display,
    usual: Usual,
    reader: &mut Reader,
    rows: impl Fn() -> Result<I>,
) -> Result<()> {
    let mut evidence = Evidence::new(usual, reader.settings);
    for raw in rows()? {
        let raw = raw?;
        if !raw.is_left_out && (!raw.is_unreviewed || reader.settings.unreviewed) {
            evidence.weigh(&raw);
        }
    }
    let convention = evidence.decide(&place, &mut reader.news)?;
    for raw in rows()? {
        let raw = raw?;
        raw.repairs.iter().for_each(|repair| reader.notes.count(repair, &raw.place));
        if !raw.is_left_out && !reader.leaves_out(raw.is_unreviewed, &raw.place) {
            let row = convention.apply(raw, reader)?;
            reader.emit(row)?;
        }
    }
    Ok(())
}
