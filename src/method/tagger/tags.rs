//! A tagger's tags, and which of them may follow which: IO, IOB1, IOB2, IOE, BIOES, BILOU, or labels with no prefix.

use std::collections::BTreeSet;

use crate::base::error::{Fault, quoted};

const REMEDY: &str = "give config.json an id2label such as {\"0\": \"O\", \"1\": \"B-PER\", \"2\": \"I-PER\"}";
/// For tags that are only a prefix.
const UNNAMED_LABEL: &str = "ENTITY";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Begin,
    Inside,
    End,
    Single,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tag {
    /// Its place among the labels. `None` outside a mention.
    pub label: Option<usize>,
    /// Whether a mention, or the space between mentions, may begin with it, and end with it.
    pub may_start: bool,
    pub may_end: bool,
    /// Whether it may go on with a mention of its label, and leaves room for another word.
    pub continues: bool,
    pub is_open: bool,
    /// An `I-` that starts a mention in IOB1, and is a mistake there in IOB2.
    pub starts_in_iob1: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TagSet {
    /// Sorted.
    labels: Vec<String>,
    /// In the order of the model's logits.
    pub tags: Vec<Tag>,
}

fn role_named(letter: &str) -> Option<Role> {
    match letter {
        "B" | "b" => Some(Role::Begin),
        "I" | "i" | "M" => Some(Role::Inside),
        "E" | "e" | "L" => Some(Role::End),
        "S" | "s" | "U" => Some(Role::Single),
        _ => None,
    }
}

fn is_outside(name: &str) -> bool {
    ["O", "0"].into_iter().any(|outside| name.eq_ignore_ascii_case(outside))
}

/// Older checkpoints have tags for padding, special tokens and a word's later pieces.
fn is_for_no_word(name: &str) -> bool {
    ["", "X", "PAD"].contains(&name) || name.starts_with(['[', '<']) && name.ends_with([']', '>'])
}

fn prefixed(name: &str) -> Option<(Role, &str)> {
    let (letter, label) = name.split_once(['-', '_']).unwrap_or((name, ""));
    Some((role_named(letter)?, if label.is_empty() { UNNAMED_LABEL } else { label }))
}

fn suffixed(name: &str) -> Option<(Role, &str)> {
    let (label, letter) = name.rsplit_once(['-', '_']).filter(|(label, _)| !label.is_empty())?;
    Some((role_named(letter)?, label))
}

fn check_named(names: &[&str]) -> Result<(), Fault> {
    let is_numbered = |name: &&&str| name.strip_prefix("LABEL_").is_some_and(|number| number.parse::<u32>().is_ok());
    if let Some(name) = names.iter().find(is_numbered) {
        return Err(Fault::new(format!("its tags have no names, only numbers such as {}", quoted(name)), REMEDY));
    }
    if !names.iter().any(|name| is_outside(name)) {
        let some = Vec::from_iter(names.iter().take(4).map(|name| quoted(name))).join(", ");
        return Err(Fault::new(format!("none of its tags ({some}) is O, for words outside a mention"), REMEDY));
    }
    Ok(())
}

impl TagSet {
    pub fn new(names: &[&str]) -> Result<Self, Fault> {
        check_named(names)?;
        let is_of_mention = |name: &&str| !is_outside(name) && !is_for_no_word(name);
        let of_mentions = || names.iter().copied().filter(is_of_mention);
        // Where few tags seem to have a prefix, it is part of a label, as in E-MAIL.
        let is_usual = |form: &fn(&str) -> Option<(Role, &str)>| {
            2 * of_mentions().filter_map(form).count() > of_mentions().count()
        };
        let form = [prefixed, suffixed].into_iter().find(is_usual);
        let parse = |name| form.and_then(|form| form(name)).unwrap_or((Role::Inside, name));
        let parsed = Vec::from_iter(names.iter().copied().map(|name| is_of_mention(&name).then(|| parse(name))));
        let labels = Vec::from_iter(BTreeSet::from_iter(parsed.iter().flatten().map(|&(_, label)| label)));
        if labels.is_empty() {
            return Err(Fault::new("it has no tag for a mention", REMEDY));
        }
        let known = BTreeSet::from_iter(parsed.iter().flatten().map(|&(role, label)| (role as u8, label)));
        let tag = |(name, parsed): (&&str, &Option<(Role, &str)>)| {
            let Some((role, label)) = *parsed else {
                return Tag { may_start: is_outside(name), may_end: true, ..Tag::default() };
            };
            let [has_begin, has_end] = [Role::Begin, Role::End].map(|role| known.contains(&(role as u8, label)));
            let (continues, is_open) =
                (matches!(role, Role::Inside | Role::End), matches!(role, Role::Begin | Role::Inside));
            Tag {
                label: labels.binary_search(&label).ok(),
                may_start: !continues || !has_begin,
                may_end: !(is_open && has_begin && has_end),
                continues,
                is_open,
                starts_in_iob1: role == Role::Inside && !has_end,
            }
        };
        let tags = names.iter().zip(&parsed).map(tag).collect();
        Ok(Self { labels: labels.into_iter().map(str::to_owned).collect(), tags })
    }

    pub fn labels(&self) -> &[String] {
        &self.labels
    }
}
