//! brat standoff: `doc.txt`, and `doc.ann` beside it or in a sibling folder.
//!
//! ```text
//! T1<tab>ADR 0 5;15 19<tab>Stiff back
//! ```

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Reader;
use super::offsets::{Evidence, RawMention, RawRow, Usual};
use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result, quoted};
use crate::io::storage::{self, InputFile};
use crate::io::syntax::text::{self, TextFile};
use crate::ner::mention::EntitySet;

/// The first letters of relations, events, attributes, normalisations, notes and equivalences.
const OTHER_LINES: [char; 7] = ['R', 'E', 'A', 'M', 'N', '#', '*'];

fn parse(line: &str, place: String) -> Option<RawMention> {
    let mut columns = line.strip_prefix('T')?.splitn(3, '\t').skip(1);
    let (label, offsets) = columns.next()?.trim().split_once(' ')?;
    let fragment = |pair: &str| {
        let (start, end) = pair.trim().split_once(' ')?;
        start.parse().ok().zip(end.trim().parse().ok())
    };
    let fragments = offsets.split(';').map(fragment).collect::<Option<_>>()?;
    let stated = columns.next().unwrap_or_default().trim().to_owned();
    Some(RawMention { label: label.to_owned(), fragments, stated, score: None, place })
}

fn stem(file: &InputFile) -> &str {
    Path::new(file.plain_name()).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

fn annotations_beside(file: &InputFile) -> Option<PathBuf> {
    Some(file.path.with_extension("ann")).filter(|path| file.is_named() && file.extension() == "txt" && path.is_file())
}

pub fn recognises(files: &[InputFile]) -> bool {
    files.iter().any(|file| file.extension() == "ann" || annotations_beside(file).is_some())
}

/// Finds the `.txt` file of an `.ann` file. `listed` are the input's `.txt` files with the same stem.
fn text_path(annotations: &InputFile, listed: &[&InputFile], context: &Context) -> Result<PathBuf> {
    let name = format!("{}.txt", stem(annotations));
    let beside = annotations.path.with_file_name(&name);
    if let Some(file) = listed.iter().find(|file| file.path.parent() == annotations.path.parent()) {
        return Ok(file.path.clone());
    }
    if storage::store::exists(&beside, context)? {
        return Ok(beside);
    }
    let siblings = annotations.path.with_file_name("..").read_dir().into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> =
        siblings.map(|folder| folder.path().join(&name)).filter(|path| path.is_file()).collect();
    if found.is_empty() {
        found.extend(listed.iter().map(|file| file.path.clone()));
    }
    if found.len() != 1 {
        let problem = format!("{name:?} is not beside it, and is in {} of its sibling folders", found.len());
        return Err(Error::invalid(annotations.path.display(), problem, "put the text in the same folder"));
    }
    Ok(found.remove(0))
}

/// Returns the files that are not brat's.
pub fn read<'a>(input: &Path, files: &'a [InputFile], reader: &mut Reader) -> Result<Vec<&'a InputFile>> {
    let annotations: Vec<InputFile> = match files {
        [file] if file.is_named() => {
            vec![InputFile { path: annotations_beside(file).unwrap_or(file.path.clone()), ..file.clone() }]
        }
        _ => files.iter().filter(|file| file.extension() == "ann").cloned().collect(),
    };
    if annotations.is_empty() {
        return Err(Error::invalid(
            input.display(),
            "no .ann file is here",
            "give a folder of brat's .txt and .ann files",
        ));
    }
    let annotated: HashSet<&str> = annotations.iter().map(stem).collect();
    let mut texts: HashMap<&str, Vec<_>> = HashMap::new();
    let mut others = Vec::new();
    for file in files {
        match &*file.extension() {
            "txt" if annotated.contains(stem(file)) => texts.entry(stem(file)).or_default().push(file),
            "ann" | "conf" => {}
            _ if file.is_named() => {}
            _ if annotated.contains(stem(file)) => {
                reader.notes.count("files passed over because a document of brat has their name", file.path.display())
            }
            _ => others.push(file),
        }
    }
    for file in &annotations {
        let text = text_path(file, texts.get(stem(file)).map_or(&[], Vec::as_slice), reader.context)?;
        read_document(file, &text, reader)?;
    }
    Ok(others)
}

fn read_document(annotations: &InputFile, text: &Path, reader: &mut Reader) -> Result<()> {
    let encoding = reader.settings.text.encoding;
    let file = TextFile::open(annotations, encoding, reader.notes, reader.context)?.undamaged()?;
    let mut mentions = Vec::new();
    for line in file.lines()? {
        let (number, line) = line?;
        if line.trim().is_empty() || (line.starts_with(OTHER_LINES) && line.contains('\t')) {
            continue;
        }
        mentions.push(parse(&line, file.place(number)).ok_or_else(|| {
            let remedy = "write a mention as T1, a tab, LABEL START END, a tab, and its text";
            Fault::new(format!("{} is not a brat annotation", quoted(&line)), remedy).at(file.place(number))
        })?);
    }
    let id = stem(annotations).to_owned();
    let text = text::read(text, encoding, reader.notes, reader.context)?;
    let row = EntitySet { doc_id: Some(id.clone()), id, text, ..EntitySet::default() };
    let raw = RawRow { row, mentions, ..RawRow::default() };
    // The offset convention is detected per document, since each may have been saved by a different editor.
    let mut evidence = Evidence::new(Usual { is_standoff: true, ..Usual::CHARACTERS }, reader.settings);
    evidence.weigh(&raw);
    let row = evidence.decide(&annotations.path.display(), &mut reader.news)?.apply(raw, reader)?;
    reader.emit(row)
}
