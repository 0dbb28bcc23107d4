//! Finds people's names in ids, such as the file name `cv/ola_berg.pdf`.

use std::collections::BTreeMap;

use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::by_extension;
use crate::io::storage::InputFile;
use crate::ner::mention::Mention;
use crate::ner::names::vocabulary::Kind;
use crate::ner::text::Span;
use crate::stages::extract::Annotator;

/// What made-up ids begin with where there is no file.
const UNNAMED_INPUTS: [&str; 3] = ["stdin", "table", "text"];
/// With no context, any capitalised word is a little like a name.
const LOWEST_SCORE: f32 = 0.4;

/// Whether a run of letters and digits may be a name, perhaps with a number after it. A hash or a code is none.
fn is_word(run: &[char]) -> bool {
    let letters = &run[..run.iter().rposition(|c| c.is_alphabetic()).map_or(0, |last| last + 1)];
    let is_hash = letters.len() < run.len() && run.iter().all(char::is_ascii_hexdigit);
    letters.len() > 1 && !is_hash && letters.iter().all(|c| c.is_alphabetic())
}

/// Its words as names are written, each where it was, with spaces for all else.
fn as_prose(characters: &[char]) -> String {
    let mut prose = String::new();
    for run in characters.chunk_by(|a, b| a.is_alphanumeric() == b.is_alphanumeric()) {
        let is_word = is_word(run);
        prose.extend(run.iter().enumerate().map(|(index, &character)| match character {
            _ if !is_word || !character.is_alphabetic() => ' ',
            _ if index == 0 => character.to_uppercase().next().unwrap_or(character),
            _ => character,
        }));
    }
    prose
}

/// Each step of a path that has words, as prose, with its offset. A folder is then read alike in all its files' ids.
fn steps(id: &str) -> Vec<(u32, String)> {
    let is_row = |(_, row): &(&str, &str)| row.starts_with(|c: char| c.is_ascii_digit());
    let name = id.rsplit_once('#').filter(is_row).map_or(id, |(name, _)| name);
    if name.len() < id.len() && UNNAMED_INPUTS.contains(&name) {
        return Vec::new();
    }
    let is_file = by_extension(&InputFile::unlisted(name.as_ref(), name, 0)).is_some();
    let stem = name.rsplit_once('.').filter(|_| is_file).map_or(name, |(stem, _)| stem);
    let (mut steps, mut offset) = (Vec::new(), 0);
    for step in Vec::from_iter(stem.chars()).split(|&character| character == '/') {
        let prose = as_prose(step);
        if let Some(spaces) = prose.find(|character| character != ' ') {
            steps.push(((offset + spaces) as u32, prose.trim().to_owned()));
        }
        offset += step.len() + 1;
    }
    steps
}

/// The people and the terms in each id. `annotator` is called only if some id has words.
pub fn names_in<'a>(
    ids: &[&str],
    annotator: impl FnOnce() -> Result<&'a Annotator>,
    context: &Context,
) -> Result<Vec<Vec<Mention>>> {
    let steps = Vec::from_iter(ids.iter().map(|id| steps(id)));
    // The ids of one file's rows differ only in their numbers.
    let mut found: BTreeMap<&String, Vec<Mention>> =
        steps.iter().flatten().map(|(_, text)| (text, Vec::new())).collect();
    if !found.is_empty() {
        let texts = Vec::from_iter(found.keys().map(|text| text.as_str()));
        let is_name = |it: &Mention| {
            it.score.is_none_or(|score| score >= LOWEST_SCORE && Kind::of_label(&it.label) == Kind::Person)
        };
        let annotated = annotator()?.run_texts(&texts, &context.without_progress())?;
        for (names, here) in found.values_mut().zip(annotated) {
            names.extend(here.mentions.into_iter().filter(is_name));
        }
    }
    let in_id = |(offset, text): &(u32, String)| {
        let moved = |span: Span| Span::new(span.start + offset, span.end + offset);
        Vec::from_iter(found[text].iter().map(|it| Mention::unscored(&it.label, moved(it.extent()))))
    };
    Ok(steps.iter().map(|steps| steps.iter().flat_map(in_id).collect()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ids_words_keep_their_offsets_and_codes_have_none() {
        assert_eq!(steps("cv/ola_berg85.pdf"), [(0, "Cv".into()), (3, "Ola Berg".into())]);
        assert_eq!(steps("2024-åse.dahl"), [(5, "Åse Dahl".into())]);
        assert_eq!(steps("tickets.csv#12"), [(0, "Tickets".into())]);
        assert!(["m1", "9f86d081-ab12", "1042", "stdin#7"].iter().all(|id| steps(id).is_empty()));
    }
}
