//! PubTator: a title, an abstract, and mentions whose offsets refer to the two joined by a space.
//!
//! ```text
//! 7|t|Aspirin and asthma.
//! 7|a|We report a case.
//! 7<tab>0<tab>7<tab>Aspirin<tab>Chemical<tab>D001241
//! ```

use super::offsets::{RawMention, RawRow, Usual, read_rows};
use super::{CorpusFile, Format, Reader};
use crate::base::error::{Error, Fault, Result, quoted};

pub(super) const FORMAT: Format = Format {
    name: "pubtator",
    recognises: |corpus| corpus.head_lines().take(5).any(|it| matches!(passage(it), Some((_, "t" | "T", _)))),
    read,
};

/// The document's id, the passage's kind, and its text.
fn passage(line: &str) -> Option<(&str, &str, &str)> {
    let (id, rest) = line.split_once('|').filter(|(id, _)| !id.trim().is_empty() && !id.contains('\t'))?;
    let (kind, text) = rest.split_once('|').filter(|(kind, _)| kind.chars().all(char::is_alphabetic))?;
    Some((id.trim(), kind, text)).filter(|_| !kind.is_empty())
}

/// Parses an annotation line. `None` if it is a relation, which is ignored.
fn mention(line: &str, id: &str, place: String) -> Result<Option<RawMention>, Fault> {
    let fields: Vec<&str> = line.split('\t').map(str::trim).collect();
    let number = |index: usize| fields.get(index)?.parse::<i64>().ok();
    match (number(1), number(2), &fields[..]) {
        (.., [owner, _, ..]) if *owner != id => {
            let problem = format!("this line of document {} follows the text of {}", quoted(owner), quoted(id));
            Err(Fault::new(problem, "put each document's lines right below its own ID|t| line"))
        }
        (Some(start), Some(end), [_, _, _, stated, label, ..]) => {
            let label = label.to_string();
            let stated = stated.to_string();
            Ok(Some(RawMention { label, fragments: vec![(start, end)], stated, score: None, place }))
        }
        (None, _, [_, kind, _, _, ..]) if kind.starts_with(char::is_alphabetic) => Ok(None),
        _ => {
            let remedy = "write ID|t|TITLE, ID|a|ABSTRACT, or ID, START, END, TEXT and LABEL between tabs";
            Err(Fault::new(format!("{} is not a line of PubTator", quoted(line)), remedy))
        }
    }
}

fn documents(corpus: &CorpusFile) -> Result<impl Iterator<Item = Result<RawRow>>> {
    let file = corpus.text()?;
    let limits = file.limits();
    let mut lines = file.lines()?;
    let mut open = None::<RawRow>;
    let mut next = move || -> Result<Option<RawRow>, Error> {
        for line in lines.by_ref() {
            let (number, line) = line?;
            let place = corpus.place(number);
            match (passage(&line), &mut open) {
                _ if line.trim().is_empty() => {}
                (Some((id, kind, text)), Some(raw)) if id == raw.row.id && !kind.eq_ignore_ascii_case("t") => {
                    raw.row.text.extend([" ", text].into_iter().filter(|_| !text.is_empty()));
                    limits.check_document(raw.row.text.len() as u64).map_err(|fault| fault.at(place))?;
                }
                (Some((id, _, text)), _) => {
                    let mut raw = RawRow { place, ..RawRow::default() };
                    raw.row.id = id.to_owned();
                    raw.row.doc_id = Some(id.to_owned());
                    raw.row.text = text.to_owned();
                    if let Some(finished) = open.replace(raw) {
                        return Ok(Some(finished));
                    }
                }
                (None, Some(raw)) => {
                    raw.mentions.extend(mention(&line, &raw.row.id, place.clone()).map_err(|it| it.at(place))?)
                }
                (None, None) if line.contains('\t') => {
                    return Err(Error::invalid(place, "no text comes before this line", "start with ID|t|TITLE"));
                }
                (None, None) => {
                    let repairs = vec!["lines above the first document that were passed over"];
                    return Ok(Some(RawRow { place, repairs, is_left_out: true, ..RawRow::default() }));
                }
            }
        }
        Ok(open.take())
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    read_rows(corpus.file.path.display(), Usual::CHARACTERS, reader, || documents(corpus))
}
