//! Decodes token tags into labelled ranges of tokens. The same decoder handles IO, IOB1, IOB2, BIOES, BILOU
//! and BMES.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ImportOptions;
use crate::base::error::{Fault, quoted};

/// The label for corpora that have a single entity type, tagged with a bare `B` and `I`.
const UNNAMED_LABEL: &str = "ENTITY";
/// The placeholder for an empty cell.
pub const NO_VALUE: &str = "_";
/// How many tags other than `O` are sampled to detect the scheme.
const SAMPLE_TAGS: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tag {
    Outside,
    Inside { label: String, opens: bool, closes: bool },
}

/// How a file writes its tags.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// `B-PER`
    Prefixed,
    /// `PER-B`
    Suffixed,
    /// `PER`
    Bare,
    /// `3`, an index into a list of tag names.
    Numbered,
}

pub fn is_outside(tag: &str) -> bool {
    matches!(tag, "O" | "o")
}

/// `O` for the tag that `--outside-tag` names, and any other as it is.
pub fn with_usual_outside<'a>(tag: &'a str, outside_tag: Option<&str>) -> &'a str {
    if Some(tag.trim()) == outside_tag { "O" } else { tag }
}

/// Refuses tags such as PERSON and OTHER, none of which is `O`, since the commonest would become mentions.
pub fn check_outside(tags: &[impl AsRef<str>], settings: &ImportOptions) -> Result<(), Fault> {
    let tags: Vec<&str> = tags.iter().map(|tag| tag.as_ref().trim()).collect();
    let is_plain = |tag: &str| Scheme::Prefixed.levels(tag).is_none() && Scheme::Suffixed.levels(tag).is_none();
    if settings.outside_tag.is_some() || tags.iter().any(|&tag| is_outside(tag) || tag == NO_VALUE) {
        return Ok(());
    }
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for &tag in tags.iter().filter(|tag| is_plain(tag) && tag.parse::<f64>().is_err()) {
        *counts.entry(tag).or_default() += 1;
    }
    match counts.into_iter().max_by_key(|&(_, count)| count).filter(|&(_, count)| count * 3 >= tags.len()) {
        Some((commonest, _)) => Err(Fault::new(
            format!("no tag is O, and the commonest is {}", quoted(commonest)),
            "name the tag of the words outside mentions with --outside-tag; if there are none, give --outside-tag O",
        )),
        None => Ok(()),
    }
}

fn inside(position: &str, label: &str) -> Option<Tag> {
    let (opens, closes) = match position {
        "B" | "b" => (true, false),
        "I" | "i" | "M" | "m" => (false, false),
        "E" | "e" | "L" | "l" => (false, true),
        "S" | "s" | "U" | "u" | "W" | "w" => (true, true),
        _ => return None,
    };
    // WNUT 2017 has a file that lists every annotator's tag, separated by commas. That is not one label.
    let is_several = label.contains(",B-") || label.contains(",I-");
    (!label.trim().is_empty() && !is_several).then(|| Tag::Inside { label: label.trim().to_owned(), opens, closes })
}

impl Scheme {
    /// Detects the scheme by majority vote, so that one malformed tag is later reported as an error instead
    /// of changing the scheme.
    pub fn of(tags: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let sample: Vec<_> =
            tags.filter(|tag| !is_outside(tag.as_ref().trim()) && tag.as_ref() != NO_VALUE).take(SAMPLE_TAGS).collect();
        let fitting = |scheme: Self| sample.iter().filter(|tag| scheme.levels(tag.as_ref()).is_some()).count();
        let numbers = sample.iter().filter(|tag| tag.as_ref().trim().parse::<f64>().is_ok()).count();
        match (fitting(Self::Prefixed), fitting(Self::Suffixed)) {
            (0, _) if numbers * 2 > sample.len() => Self::Numbered,
            (prefixed, suffixed) if suffixed > prefixed && suffixed * 2 > sample.len() => Self::Suffixed,
            (prefixed, _) if prefixed * 2 < sample.len() => Self::Bare,
            _ => Self::Prefixed,
        }
    }

    fn one(self, tag: &str) -> Option<Tag> {
        match self {
            _ if is_outside(tag) || tag == NO_VALUE => Some(Tag::Outside),
            Self::Prefixed if matches!(tag, "B" | "I" | "E" | "S") => inside(tag, UNNAMED_LABEL),
            Self::Prefixed => tag.split_once(['-', '_']).and_then(|(position, label)| inside(position, label)),
            Self::Suffixed => tag.rsplit_once(['-', '_']).and_then(|(label, position)| inside(position, label)),
            // A prefixed tag means that the sample was misleading, so it is refused, not read as a label.
            Self::Bare if tag.starts_with("B-") || tag.starts_with("I-") => None,
            Self::Bare => inside("I", tag).filter(|_| tag.starts_with(char::is_alphabetic)),
            Self::Numbered => None,
        }
    }

    /// A tag for each level of nesting: `I-ORG|B-LOC` has two.
    pub fn levels(self, tag: &str) -> Option<Vec<Tag>> {
        let stacked = || tag.split('|').map(|tag| self.one(tag.trim())).collect::<Option<Vec<_>>>();
        tag.contains('|').then(stacked).flatten().or_else(|| Some(vec![self.one(tag.trim())?]))
    }
}

pub struct TagReader {
    scheme: Scheme,
    /// With numeric tags, the tag that each number stands for.
    names: Vec<Vec<Tag>>,
    outside_tag: Option<String>,
}

impl TagReader {
    pub fn new(scheme: Scheme, names: &[String], settings: &ImportOptions) -> Result<Self, Fault> {
        let outside_tag = settings.outside_tag.clone();
        let usual_names = names.iter().map(|name| with_usual_outside(name, outside_tag.as_deref()));
        let named = Self { scheme: Scheme::of(usual_names), names: Vec::new(), outside_tag: outside_tag.clone() };
        let names = names.iter().filter(|_| scheme == Scheme::Numbered).map(|name| named.read(name));
        Ok(Self { scheme, names: names.collect::<Result<_, _>>()?, outside_tag })
    }

    pub fn read(&self, tag: &str) -> Result<Vec<Tag>, Fault> {
        if Some(tag.trim()) == self.outside_tag.as_deref() {
            return Ok(vec![Tag::Outside]);
        }
        if self.scheme != Scheme::Numbered {
            let unknown =
                || Fault::new(format!("{} is not a tag", quoted(tag)), "write O, or a form such as B-PER or I-PER");
            return self.scheme.levels(tag).ok_or_else(unknown);
        }
        let number = tag.trim().trim_end_matches(".0").parse::<usize>().ok();
        number.and_then(|number| self.names.get(number).cloned()).ok_or_else(|| {
            let problem = match self.names.len() {
                0 => format!("the tags are numbers, such as {tag}, and nothing in the file names them"),
                count => format!("tag {} is not among the {count} that have names", quoted(tag)),
            };
            Fault::new(problem, "give every name, in order from 0, as in --tag-names O,B-PER,I-PER")
        })
    }
}

/// The label and token range of each mention in a sentence's tags.
pub fn runs<'a>(tags: impl Iterator<Item = &'a Tag>) -> Vec<(&'a str, Range<usize>)> {
    let mut runs: Vec<(&str, Range<usize>)> = Vec::new();
    let mut open = false;
    for (index, tag) in tags.enumerate() {
        let Tag::Inside { label, opens, closes } = tag else {
            open = false;
            continue;
        };
        match runs.last_mut() {
            Some((last, tokens)) if open && !opens && last == label => tokens.end = index + 1,
            _ => runs.push((label, index..index + 1)),
        }
        open = !closes;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scheme_gives_the_same_runs() {
        let names = ["O", "B-X", "I-X", "B-Y"].map(String::from);
        for written in [
            "I-X I-X B-X O I-Y",
            "B-X I-X B-X O B-Y",
            "B-X E-X S-X O S-Y",
            "B-X L-X U-X O U-Y",
            "b-X e-X i-X o i-Y",
            "X-B X-I X-B O Y-B",
            "1 2 1 0 3.0",
        ] {
            let reader = TagReader::new(Scheme::of(written.split(' ')), &names, &ImportOptions::default()).unwrap();
            let tags: Vec<Tag> = written.split(' ').flat_map(|tag| reader.read(tag).unwrap()).collect();
            assert_eq!(runs(tags.iter()), [("X", 0..2), ("X", 2..3), ("Y", 4..5)], "{written}");
        }
    }
}
