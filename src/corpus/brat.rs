//! brat standoff: `doc.txt`, and `doc.ann` beside it or in a sibling folder.
//!
//! ```text
//! T1<tab>ADR 0 5;15 19<tab>Stiff back
//! ```

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{BLANK_MENTION, Sink};
use crate::error::{Error, Fault, Result, quoted};
use crate::files::{InputFile, text};
use crate::mention::{EntitySet, Mention, check_span};
use crate::progress::Tally;
use crate::text::{CharText, Span};

/// The first letters of relations, events, attributes, normalisations, notes and equivalences.
const OTHER_LINES: [char; 7] = ['R', 'E', 'A', 'M', 'N', '#', '*'];

struct TextBound {
    line: usize,
    label: String,
    fragments: Vec<Span>,
    stated: String,
}

/// How an editor counted: what a character weighs, and where the text began.
#[derive(Clone, Copy)]
struct Unit {
    name: &'static str,
    width: fn(char) -> u32,
    skips_cr: bool,
    first: u32,
}

/// In order of preference where the evidence is equal.
fn units() -> impl Iterator<Item = Unit> {
    let unit = |name, width, skips_cr, first| Unit { name, width, skips_cr, first };
    [
        unit("", |_| 1, false, 0),
        unit("CRLF as one character", |_| 1, true, 0),
        unit("UTF-16 units", |c| c.len_utf16() as u32, false, 0),
        unit("UTF-16 units, and CRLF as one", |c| c.len_utf16() as u32, true, 0),
        unit("bytes", |c| c.len_utf8() as u32, false, 0),
        unit("a byte-order mark", |_| 1, false, 1),
    ]
    .into_iter()
}

impl Unit {
    /// Each mention's fragments in code points; an offset past the text stays as far past it.
    fn convert(&self, text: &str, bounds: &[TextBound]) -> Vec<Vec<Span>> {
        let mut offsets = vec![self.first];
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            let skipped = self.skips_cr && c == '\r' && chars.peek() == Some(&'\n');
            offsets.push(offsets[offsets.len() - 1] + if skipped { 0 } else { (self.width)(c) });
        }
        let (length, last) = (offsets.len() as u32 - 1, offsets[offsets.len() - 1]);
        let point = |offset: u32| match offset.checked_sub(last) {
            Some(beyond @ 1..) => length.saturating_add(beyond),
            _ => offsets.partition_point(|&known| known < offset) as u32,
        };
        let convert = |bound: &TextBound| {
            bound.fragments.iter().map(|span| Span::new(point(span.start), point(span.end))).collect()
        };
        bounds.iter().map(convert).collect()
    }
}

impl TextBound {
    fn parse(number: usize, line: &str) -> Option<Self> {
        let mut columns = line.splitn(3, '\t').skip(1);
        let (label, offsets) = columns.next()?.trim().split_once(' ')?;
        let fragment = |pair: &str| {
            let (start, end) = pair.trim().split_once(' ')?;
            Some(Span::new(start.parse().ok()?, end.trim().parse().ok()?))
        };
        let fragments = offsets.split(';').map(fragment).collect::<Option<_>>()?;
        Some(Self {
            line: number,
            label: label.to_owned(),
            fragments,
            stated: columns.next().unwrap_or_default().to_owned(),
        })
    }

    /// Whether `fragments` hold the stated words, in whatever order they were listed.
    fn agrees(&self, fragments: &[Span], text: &CharText) -> bool {
        if fragments.iter().any(|&span| check_span(span, text).is_err()) {
            return false;
        }
        let mut sliced: Vec<&str> = fragments.iter().flat_map(|&span| text.slice(span).split_whitespace()).collect();
        let mut stated: Vec<&str> = self.stated.split_whitespace().collect();
        sliced.sort_unstable();
        stated.sort_unstable();
        sliced == stated
    }
}

pub fn recognises(files: &[InputFile]) -> bool {
    files.iter().any(|file| file.extension() == "ann" || (file.is_named() && annotations_beside(file).is_some()))
}

fn annotations_beside(file: &InputFile) -> Option<PathBuf> {
    Some(file.path.with_extension("ann")).filter(|path| file.extension() == "txt" && path.is_file())
}

pub fn read(input: &Path, files: &[InputFile], notes: &mut Tally, sink: &mut Sink) -> Result<()> {
    let annotations: Vec<PathBuf> = match files {
        [file] if file.is_named() => vec![annotations_beside(file).unwrap_or_else(|| file.path.clone())],
        _ => files.iter().filter(|file| file.extension() == "ann").map(|file| file.path.clone()).collect(),
    };
    if annotations.is_empty() {
        return Err(Error::invalid(
            input.display(),
            "no .ann file is here",
            "give a folder of brat's .txt and .ann files",
        ));
    }
    let annotated: HashSet<_> = annotations.iter().map(|path| path.file_stem()).collect();
    for file in files.iter().filter(|file| file.extension() == "txt" && !annotated.contains(&file.path.file_stem())) {
        notes.count("texts passed over because they have no .ann file", file.path.display());
    }
    for file in files.iter().filter(|file| !file.is_named() && !["ann", "txt", "conf"].contains(&&*file.extension())) {
        notes.count("files passed over because the folder is read as brat", file.path.display());
    }
    annotations.iter().try_for_each(|path| sink(read_document(path, notes)?, notes))
}

fn text_path(annotations: &Path) -> Result<PathBuf> {
    let beside = annotations.with_extension("txt");
    if beside.is_file() {
        return Ok(beside);
    }
    let name = beside.file_name().unwrap_or_default();
    let siblings = annotations.with_file_name("..").read_dir().into_iter().flatten().flatten();
    let mut found: Vec<PathBuf> =
        siblings.map(|folder| folder.path().join(name)).filter(|path| path.is_file()).collect();
    if found.len() != 1 {
        let problem = format!("{name:?} is not beside it, and is in {} of its sibling folders", found.len());
        return Err(Error::invalid(annotations.display(), problem, "put the text in the same folder"));
    }
    Ok(found.remove(0))
}

fn read_bounds(path: &Path, notes: &mut Tally) -> Result<Vec<TextBound>> {
    let mut bounds = Vec::new();
    for line in text::TextFile::open(path, notes)?.lines()? {
        let (number, line) = line?;
        if line.trim().is_empty() || (line.starts_with(OTHER_LINES) && line.contains('\t')) {
            continue;
        }
        bounds.push(TextBound::parse(number, &line).filter(|_| line.starts_with('T')).ok_or_else(|| {
            let remedy = "write a mention as T1, a tab, LABEL START END, a tab, and its text";
            Fault::new(format!("{} is not a brat annotation", quoted(&line)), remedy)
                .at(format!("{}:{number}", path.display()))
        })?);
    }
    Ok(bounds)
}

fn read_document(path: &Path, notes: &mut Tally) -> Result<EntitySet> {
    let bounds = read_bounds(path, notes)?;
    let text = text::read(&text_path(path)?, notes)?;
    let chars = CharText::new(&text);
    let disagreements =
        |spans: &[Vec<Span>]| bounds.iter().zip(spans).filter(|(bound, spans)| !bound.agrees(spans, &chars)).count();
    let readings = units().map(|unit| (unit.name, unit.convert(&text, &bounds)));
    let (unit, fragments) = readings.min_by_key(|(_, spans)| disagreements(spans)).expect("there are units");
    if !unit.is_empty() {
        notes.count(&format!("documents whose offsets counted {unit}"), path.display());
    }

    let mut entities = Vec::new();
    for (bound, fragments) in bounds.iter().zip(&fragments) {
        let place = format!("{}:{}", path.display(), bound.line);
        match Mention::from_fragments(&bound.label, fragments, &chars).map_err(|fault| fault.at(&place))? {
            Some(mention) => entities.push(mention),
            None => notes.count(BLANK_MENTION, &place),
        }
        if !bound.stated.is_empty() && !bound.agrees(fragments, &chars) {
            notes.count("mentions whose text disagrees with their offsets (the offsets win)", &place);
        }
    }
    let id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(EntitySet { doc_id: Some(id.clone()), id, text, entities, ..EntitySet::default() })
}
