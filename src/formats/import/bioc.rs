//! BioC XML: documents of passages, with offsets relative to the document's start.
//!
//! ```text
//! <document><id>7</id><passage><offset>0</offset><text>Aspirin and asthma.</text>
//! <annotation><infon key="type">Chemical</infon><location offset="0" length="7"/></annotation>
//! ```

use super::offsets::{Evidence, RawMention, RawRow, Usual};
use super::{CorpusFile, Format, Reader};
use crate::base::error::{Error, Result, quoted};
use crate::io::syntax::xml::{Element, Elements};
use crate::ner::mention::EntitySet;

pub(super) const FORMAT: Format = Format { name: "bioc", recognises, read };

fn recognises(corpus: &CorpusFile) -> bool {
    let head = corpus.head.trim_start().to_lowercase();
    head.starts_with('<') && head.contains("<document") && (head.contains("<passage") || head.contains("<collection"))
}

fn number(text: Option<&str>, what: &str, place: &str) -> Result<i64> {
    let number = text.and_then(|text| text.trim().parse::<u32>().ok()).map(i64::from);
    let shown = || text.map_or("missing".to_owned(), quoted);
    number.ok_or_else(|| Error::invalid(place, format!("the {what} is {}", shown()), "give a whole number from 0"))
}

fn mention(annotation: &Element, place: String) -> Result<RawMention> {
    let infon = |key: &str| {
        annotation.all("infon").find(|it| it.attribute("key").is_some_and(|it| it.eq_ignore_ascii_case(key)))
    };
    let label = ["type", "entity_type", "label", "class"].into_iter().find_map(infon).map(|infon| infon.text.clone());
    let mut fragments = Vec::new();
    for location in annotation.all("location") {
        let start = number(location.attribute("offset"), "offset", &place)?;
        fragments.push((start, start + number(location.attribute("length"), "length", &place)?));
    }
    let stated = annotation.text_of("text").unwrap_or_default().to_owned();
    Ok(RawMention { label: label.unwrap_or_default(), fragments, stated, score: None, place })
}

/// Each passage or sentence with its offset. Its mentions are made relative to its own start, because files
/// differ in how many characters they count between passages. With `is_packed`, the stated offsets are
/// ignored, and each passage starts one character after the previous one.
fn laid_out(document: &Element, corpus: &CorpusFile, is_packed: bool) -> Result<Vec<(i64, RawRow)>> {
    let passages = document.all("passage").flat_map(|passage| [passage].into_iter().chain(passage.all("sentence")));
    let holders: Vec<&Element> = passages.collect();
    let mut pieces: Vec<(i64, RawRow)> = Vec::new();
    let has_own_text = |holder: &Element| holder.name == "sentence" || holder.all("sentence").next().is_none();
    for holder in holders.iter().filter(|holder| has_own_text(holder)) {
        let mut raw = RawRow { place: corpus.place(holder.line), ..RawRow::default() };
        holder.text_of("text").unwrap_or_default().clone_into(&mut raw.row.text);
        let packed = pieces.last().map(|(offset, last)| offset + last.row.text.chars().count() as i64 + 1);
        let offset = number(holder.text_of("offset"), "offset", &raw.place)?;
        pieces.push((packed.filter(|_| is_packed).unwrap_or(offset), raw));
    }
    let mut by_offset = Vec::from_iter(pieces.iter().map(|&(offset, _)| offset).zip(0usize..));
    by_offset.sort_unstable();
    let mut indexes = 0..pieces.len();
    for holder in holders.into_iter().chain([document]) {
        let own = has_own_text(holder).then(|| indexes.next()).flatten();
        for annotation in holder.all("annotation") {
            let mut mention = mention(annotation, corpus.place(annotation.line))?;
            let start = mention.fragments.iter().map(|&(start, _)| start).min().unwrap_or(i64::MAX);
            let own = own.filter(|&own| pieces[own].0 <= start);
            let before = &by_offset[..by_offset.partition_point(|&(offset, _)| offset <= start)];
            let index = own.or(before.last().map(|&(_, index)| index));
            let outside =
                || Error::invalid(&mention.place, format!("no passage holds offset {start}"), "correct the location");
            let (offset, raw) = &mut pieces[index.ok_or_else(outside)?];
            for (start, end) in &mut mention.fragments {
                *start -= *offset;
                *end -= *offset;
            }
            match mention.fragments.is_empty() {
                true => raw.repairs.push("annotations left out because they have no location"),
                false => raw.mentions.push(mention),
            }
        }
    }
    Ok(pieces)
}

/// Some tools compute passage offsets on the escaped XML, but mention offsets on the plain text. So if
/// mentions do not fit the stated offsets, this tries the passages end to end.
fn pieces(document: &Element, corpus: &CorpusFile) -> Result<Vec<(i64, RawRow)>> {
    let misfits = |pieces: &[(i64, RawRow)]| pieces.iter().map(|(_, raw)| raw.misfits()).sum::<usize>();
    let stated = laid_out(document, corpus, false)?;
    if misfits(&stated) == 0 {
        return Ok(stated);
    }
    let Some(mut packed) = laid_out(document, corpus, true).ok().filter(|it| misfits(it) < misfits(&stated)) else {
        return Ok(stated);
    };
    packed[0].1.repairs.push("documents whose mentions proved their passages' offsets wrong");
    Ok(packed)
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    let documents = || Elements::named("document", corpus.text()?);
    let mut evidence = Evidence::new(Usual::CHARACTERS, reader.settings);
    for document in documents()? {
        pieces(&document?, corpus)?.iter().for_each(|(_, raw)| evidence.weigh(raw));
    }
    let convention = evidence.decide(&corpus.file.path.display(), &mut reader.news)?;
    for (position, document) in (1..).zip(documents()?) {
        let document = document?;
        let id = document.text_of("id").map(str::trim).filter(|id| !id.is_empty()).map(str::to_owned);
        let mut row = EntitySet {
            doc_id: id.clone(),
            id: id.unwrap_or_else(|| corpus.made_id(position)),
            ..EntitySet::default()
        };
        let mut length = 0;
        for (_, raw) in pieces(&document, corpus)? {
            raw.repairs.iter().for_each(|repair| reader.notes.count(repair, &raw.place));
            let piece = convention.apply(raw, reader)?;
            if length > 0 && !piece.text.is_empty() {
                // A line break ends the sentence of a heading that has no full stop.
                row.text.push(if row.text.ends_with(['.', '!', '?']) { ' ' } else { '\n' });
                length += 1;
            }
            row.entities
                .extend(piece.entities.iter().map(|mention| mention.with_spans(|span| span.moved_right(length))));
            row.text.push_str(&piece.text);
            length += piece.text.chars().count() as u32;
        }
        reader.emit(row)?;
    }
    Ok(())
}
