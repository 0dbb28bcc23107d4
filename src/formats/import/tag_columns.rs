//! Detects which of a file's columns hold entity tags, rather than parts of speech, chunks or counts.

use std::collections::HashSet;
use std::fmt::Display;

use super::tags::{NO_VALUE, Scheme, Tag, is_outside, runs, with_usual_outside};
use super::{ImportOptions, Reader};
use crate::base::error::{Error, Result, quoted};

/// The labels of CoNLL-2003's third column, whose syntactic chunk tags look like entity tags.
const CHUNK_LABELS: [&str; 11] = ["NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"];
/// Those of the Penn Treebank and of Universal Dependencies, and the commonest abbreviations.
const PARTS_OF_SPEECH: &str = "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP TO UH \
    VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB HYPH ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM \
    VERB X N V ART PREP CONJ PUNC";
/// Names of tag columns, in order of preference, normalised by `plain_name`.
const TAG_NAMES: [&str; 20] = [
    "nertag",
    "nertags",
    "nertagsstr",
    "ner",
    "nerlabel",
    "nerlabels",
    "namedentities",
    "netag",
    "ne",
    "iob",
    "iobtags",
    "bio",
    "biotag",
    "biotags",
    "tag",
    "tags",
    "label",
    "labels",
    "entity",
    "entities",
];
/// A column whose name contains one of these holds another level of nested mentions.
const LEVEL_KEYWORDS: [&str; 6] = ["nest", "inner", "outer", "level", "layer", "embed"];

pub fn is_part_of_speech(value: &str) -> bool {
    PARTS_OF_SPEECH.split(' ').any(|known| known.eq_ignore_ascii_case(value))
}

/// Normalises a column name to lower-case letters.
pub fn plain_name(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "")
}

/// How strongly a column's name suggests entity tags: lower is stronger, and `None` is not at all.
pub fn name_rank(name: &str) -> Option<usize> {
    let plain = plain_name(name);
    let is_tags =
        ["nertag", "nerlabel", "nerid"].iter().any(|sign| plain.contains(sign)) || plain.starts_with("necoarse");
    TAG_NAMES.iter().position(|known| *known == plain).or((is_tags || is_level(name)).then_some(TAG_NAMES.len()))
}

fn is_level(name: &str) -> bool {
    LEVEL_KEYWORDS.iter().any(|sign| name.to_lowercase().contains(sign))
}

/// What a column appears to hold, judged from a sample of its values.
#[derive(Clone, Copy)]
pub struct Look {
    pub scheme: Scheme,
    /// Whether the values look like tags, regardless of the column's name.
    pub is_tags: bool,
    pub is_chunks: bool,
    has_outside: bool,
}

impl Look {
    pub fn of(values: &[impl AsRef<str>], settings: &ImportOptions) -> Self {
        let values = values.iter().map(|value| with_usual_outside(value.as_ref(), settings.outside_tag.as_deref()));
        let scheme = Scheme::of(values.clone());
        let tags: Vec<Tag> = values.clone().filter_map(|value| scheme.levels(value)?.pop()).collect();
        let is_chunk = |tag: &&Tag| matches!(tag, Tag::Inside { label, .. } if CHUNK_LABELS.contains(&label.as_str()));
        let is_common = |test: fn(&str) -> bool| values.clone().filter(|value| test(value)).count() * 3 >= values.len();
        let is_readable = tags.len() * 2 >= values.len() && values.clone().any(|value| value != NO_VALUE);
        let is_tags = match scheme {
            Scheme::Numbered => is_common(|value| value == "0") && values.clone().all(|it| it.parse::<u8>().is_ok()),
            Scheme::Bare => is_common(is_outside) && is_readable,
            Scheme::Prefixed | Scheme::Suffixed => is_readable,
        };
        let is_chunks = tags.iter().filter(is_chunk).count() * 3 > tags.len();
        Self { scheme, is_tags, is_chunks, has_outside: values.clone().any(is_outside) }
    }

    /// Whether the tags mark a position in the mention, as `B-PER` and `PER-B` do.
    fn is_positional(self) -> bool {
        self.is_tags && matches!(self.scheme, Scheme::Prefixed | Scheme::Suffixed)
    }
}

/// Whether a column links mentions to pages, as `B-Mira_Dael` does for the token "Mira".
pub fn are_links(tags: &[&str], tokens: &[&str]) -> bool {
    let labelled = tags.iter().zip(tokens).filter_map(|(tag, token)| Some((tag.split_once('-')?.1, token)));
    let repeats: Vec<bool> = labelled.map(|(label, token)| label.split('_').any(|word| word == *token)).collect();
    repeats.iter().filter(|&&is_repeat| is_repeat).count() * 2 > repeats.len()
}

/// Whether two columns tag mostly the same words in different ways, as two annotators or two grains of labels do.
/// Levels of nesting do not.
pub fn are_alternatives(a: &[&str], b: &[&str]) -> bool {
    let extents = |column: &[&str]| {
        let scheme = Scheme::of(column.iter());
        let tags =
            Vec::from_iter(column.iter().map(|tag| scheme.levels(tag)?.pop()).map(|it| it.unwrap_or(Tag::Outside)));
        runs(tags.iter()).into_iter().map(|(_, tokens)| tokens).collect::<HashSet<_>>()
    };
    let (ours, theirs) = (extents(a), extents(b));
    a != b && ours.intersection(&theirs).count() * 2 > ours.len().max(theirs.len())
}

/// Whether their names show that `other` is not the column to read in place of `main`.
fn is_secondary(other: &str, main: &str) -> bool {
    let has = |name: &str, signs: &[&str]| signs.iter().any(|sign| plain_name(name).contains(sign));
    let is_named_for_entities = ["ne", "named", "entit"].iter().any(|start| plain_name(main).starts_with(start));
    (is_named_for_entities || has(other, &["pred", "fine"]))
        && !has(other, &["gold", "true", "correct"])
        && !has(main, &["pred"])
}

/// The indexes of the columns to read: the likeliest tag column, and any that hold further levels of nesting.
pub fn choose(columns: &[(String, Look)], place: impl Display, reader: &mut Reader) -> Result<Vec<usize>> {
    let listed = || columns.iter().map(|(name, _)| quoted(name)).collect::<Vec<_>>().join(", ");
    let refuse =
        |problem: String| Error::invalid(&place, problem, format!("name one of {} with --tag-columns", listed()));
    if !reader.settings.tag_columns.is_empty() {
        let find = |wanted: &String| columns.iter().position(|(name, _)| name.eq_ignore_ascii_case(wanted));
        let found = reader
            .settings
            .tag_columns
            .iter()
            .map(|it| find(it).ok_or_else(|| refuse(format!("there is no column {}", quoted(it)))));
        return found.collect();
    }
    let may_be_tags = |&index: &usize| {
        let (name, look) = &columns[index];
        let is_named = name_rank(name).is_some() && (look.scheme != Scheme::Bare || look.has_outside);
        !name.to_lowercase().contains("chunk") && !look.is_chunks && (is_named || look.is_positional())
    };
    let mut found: Vec<usize> = (0..columns.len()).filter(may_be_tags).collect();
    found.sort_by_key(|&index| {
        let (name, look) = &columns[index];
        (!look.is_positional(), look.scheme == Scheme::Numbered, name_rank(name).unwrap_or(usize::MAX))
    });
    let &main = found.first().ok_or_else(|| {
        refuse("no column looks like entity tags (if their O is another word, give --outside-tag)".into())
    })?;
    let (main_name, main_look) = &columns[main];
    let mut read = Vec::new();
    for index in found {
        let (name, look) = &columns[index];
        let is_alike = (look.scheme == Scheme::Numbered) == (main_look.scheme == Scheme::Numbered);
        let is_numbered_level = plain_name(name) == plain_name(main_name) && look.is_positional();
        if index == main || (is_alike && (is_level(name) || is_level(main_name) || is_numbered_level)) {
            read.push(index);
        } else if look.is_positional() && !is_secondary(name, main_name) {
            return Err(refuse(format!("both {} and {} look like entity tags", quoted(main_name), quoted(name))));
        } else if is_alike {
            reader
                .news
                .count("columns of tags that were not read (see --tag-columns)", format_args!("{name} in {place}"));
        }
    }
    Ok(read)
}
