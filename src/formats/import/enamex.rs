//! Text with the inline tags of MUC and OntoNotes. A row is a line, or the lines that a mention spans.
//!
//! ```text
//! <DOC DOCNO="a1">
//! <ENAMEX TYPE="PERSON">Ada</ENAMEX> left on <TIMEX TYPE="DATE">Monday</TIMEX> .
//! ```

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{BLANK_MENTION, CorpusFile, Format, Reader};
use crate::base::error::{Error, Result, quoted};
use crate::ner::mention::{EntitySet, Mention};
use crate::ner::text::{CharText, Span};

pub(super) const FORMAT: Format = Format { name: "enamex", recognises, read };

const MENTION_ELEMENTS: [&str; 3] = ["ENAMEX", "TIMEX", "NUMEX"];
/// SGML lets these go without a closing tag.
const UNCLOSED_ELEMENTS: [&str; 4] = ["p", "br", "hr", "turn"];
/// A mention that is still open after this many lines has lost its closing tag.
const MOST_LINES: usize = 20;

fn compiled(expression: &str) -> Regex {
    Regex::new(expression).expect("a test reads this format")
}

static ELEMENT: LazyLock<Regex> = LazyLock::new(|| compiled(r"<(/?)([A-Za-z][A-Za-z0-9_]*)((?:\s[^<>]*)?/?)>"));
static ENTITY: LazyLock<Regex> = LazyLock::new(|| compiled(r"&#?[A-Za-z0-9]+;"));
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| compiled(r#"(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#));

fn attribute<'a>(attributes: &'a str, wanted: &str) -> Option<&'a str> {
    let found = ATTRIBUTE.captures_iter(attributes).find(|groups| groups[1].eq_ignore_ascii_case(wanted))?;
    found.iter().skip(2).flatten().next().map(|value| value.as_str().trim()).filter(|value| !value.is_empty())
}

fn is_mention(element: &str) -> bool {
    MENTION_ELEMENTS.iter().any(|known| known.eq_ignore_ascii_case(element))
}

fn recognises(corpus: &CorpusFile) -> bool {
    ELEMENT.captures_iter(&corpus.head).any(|tag| is_mention(&tag[2]) && attribute(&tag[3], "type").is_some())
}

/// The names of the elements that the file closes somewhere, in lower case.
fn closed_elements(corpus: &CorpusFile) -> Result<HashSet<String>> {
    let mut names = HashSet::new();
    for line in corpus.text()?.lines()? {
        names.extend(ELEMENT.captures_iter(&line?.1).filter(|tag| &tag[1] == "/").map(|tag| tag[2].to_lowercase()));
    }
    Ok(names)
}

/// These files do not escape `<`, so `a<b and c>d` and `List<String>` are text.
fn is_markup(tag: &Captures, line: &str, closed: &HashSet<String>) -> bool {
    let (whole, [_, name, attributes]) = tag.extract();
    let name = name.to_lowercase();
    let has_only_attributes = ATTRIBUTE.replace_all(attributes, "").trim_matches([' ', '\t', '/']).is_empty();
    let is_element = closed.contains(&name) || UNCLOSED_ELEMENTS.contains(&&*name) || !attributes.trim().is_empty();
    is_mention(&name) || whole == line || has_only_attributes && is_element
}

struct OpenMention {
    line: usize,
    label: String,
    start: u32,
    /// OntoNotes tags whole tokens. `S_OFF` and `E_OFF` count the characters at each end that are not the mention's.
    margins: [u32; 2],
}

#[derive(Default)]
struct Row {
    text: String,
    length: u32,
    open: Vec<OpenMention>,
    closed: Vec<(String, Span)>,
}

impl Row {
    fn push_text(&mut self, written: &str) {
        // A bare & is common in these files, and is then meant as it stands.
        let character =
            |entity: &Captures| quick_xml::escape::unescape(&entity[0]).unwrap_or(entity[0].into()).into_owned();
        let text = ENTITY.replace_all(written, character);
        self.length += text.chars().count() as u32;
        self.text += &text;
    }

    /// Other elements, such as `<DOC>` and `<s>`, are left out. `doc_id` follows the `DOCNO` of the last `<DOC>`.
    fn push_line(
        &mut self,
        number: usize,
        line: &str,
        doc_id: &mut Option<String>,
        closed: &HashSet<String>,
        corpus: &CorpusFile,
    ) -> Result<()> {
        let refuse = |problem: String| {
            Error::invalid(corpus.place(number), problem, r#"write each mention as <ENAMEX TYPE="…">…</ENAMEX>"#)
        };
        let mut written = 0;
        let trimmed = line.trim();
        for tag in ELEMENT.captures_iter(line).filter(|tag| is_markup(tag, trimmed, closed)) {
            let (whole, [slash, name, attributes]) = tag.extract();
            self.push_text(&line[written..tag.get_match().start()]);
            written = tag.get_match().end();
            if name.eq_ignore_ascii_case("doc") {
                *doc_id = attribute(attributes, "docno").map(str::to_owned);
            } else if is_mention(name) && slash.is_empty() {
                let label =
                    attribute(attributes, "type").ok_or_else(|| refuse(format!("{} has no TYPE", quoted(whole))))?;
                let margin = |name| attribute(attributes, name).map_or(Ok(0), str::parse);
                let not_counts = || refuse(format!("{} has an offset that is no whole number", quoted(whole)));
                let margins = margin("s_off").ok().zip(margin("e_off").ok()).ok_or_else(not_counts)?.into();
                self.open.push(OpenMention { line: number, label: label.to_owned(), start: self.length, margins });
            } else if is_mention(name) {
                let open = self.open.pop().ok_or_else(|| refuse(format!("{whole} closes nothing")))?;
                let span =
                    Span::new(open.start.saturating_add(open.margins[0]), self.length.saturating_sub(open.margins[1]));
                if span.start >= span.end && open.margins != [0, 0] {
                    return Err(refuse(format!("S_OFF and E_OFF leave nothing of a {} mention", quoted(&open.label))));
                }
                self.closed.push((open.label, span));
            }
        }
        self.push_text(&line[written..]);
        Ok(())
    }
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let never_closed = |&OpenMention { line, ref label, .. }: &OpenMention| {
        Error::invalid(
            corpus.place(line),
            format!("the mention of {} never ends", quoted(label)),
            "add its closing tag",
        )
    };
    let closed_elements = closed_elements(corpus)?;
    let mut row = Row::default();
    let mut doc_id = None;
    let mut rows = 0;
    for line in corpus.text()?.lines()? {
        let (number, line) = line?;
        let doc_id_before = doc_id.clone();
        row.push_line(number, &line, &mut doc_id, &closed_elements, corpus)?;
        if let Some(first) = row.open.first() {
            if number - first.line > MOST_LINES {
                return Err(never_closed(first));
            }
            row.push_text("\n");
            continue;
        }
        let Row { text, closed, .. } = std::mem::take(&mut row);
        if text.trim().is_empty() {
            continue;
        }
        let chars = CharText::new(&text);
        let mut entities = Vec::new();
        for (label, span) in closed {
            match Mention::from_fragments(&label, &[span], &chars).map_err(|it| it.at(corpus.place(number)))? {
                Some(mention) => entities.push(mention),
                None => reader.notes.count(BLANK_MENTION, corpus.place(number)),
            }
        }
        rows += 1;
        let doc_id = doc_id.clone().or(doc_id_before);
        reader.emit(EntitySet { id: corpus.made_id(rows), doc_id, text, entities, ..EntitySet::default() })?;
    }
    row.open.first().map_or(Ok(()), |first| Err(never_closed(first)))
}
