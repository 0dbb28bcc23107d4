//! The parts of a person's name, and the words that are made of them.

use crate::ner::names::vocabulary;
use crate::ner::text::folded::{Folding, fold};
use crate::ner::text::words::is_cjk;

/// A family name of one character is too common to be hidden without one of these.
const CJK_TITLES: [&str; 10] = ["先生", "女士", "小姐", "太太", "老师", "さん", "様", "氏", "씨", "님"];
/// A shorter word that is made of a name's parts may well be another.
const SHORTEST_COMPOUND: usize = 5;

/// Folded. A particle, such as "le", counts only where it is written with a capital.
pub fn parts(written: &str) -> Vec<String> {
    let is_separator = |c: char| c.is_whitespace() || "-‐‑.,_()\"“”«»・·".contains(c);
    let words = written.split(is_separator).map(|word| word.trim_matches(['\'', '‘', '’']));
    let as_part = |word: &str| {
        let folded = fold(word, Folding::Names);
        let part = folded.strip_suffix("'s").unwrap_or(&folded);
        let is_particle = vocabulary::is_minor(part) && (word.starts_with(char::is_lowercase) || part == "the");
        let is_no_name = is_particle || vocabulary::is_title_alone(part) || vocabulary::generation(part).is_some();
        (!part.is_empty() && !is_no_name).then(|| part.to_owned())
    };
    words.filter_map(as_part).collect()
}

/// Chinese, Japanese and Korean put the family name first, with no space after it.
fn cjk_parts(name: &[char]) -> Vec<String> {
    let text = |characters: &[char]| fold(&String::from_iter(characters), Folding::Names);
    let cuts = (1..name.len()).take(2).flat_map(|cut| [text(&name[..cut]), text(&name[cut..])]);
    let titled = CJK_TITLES.iter().map(|title| text(&name[..1]) + &fold(title, Folding::Names));
    cuts.chain(titled).collect()
}

/// Folded: "bergs", "olaberg", "bergola" and "oberg".
pub fn compounds(written: &str, parts: &[String]) -> Vec<String> {
    let characters = Vec::from_iter(written.chars().take(5));
    if (2..=4).contains(&characters.len()) && characters.iter().copied().all(is_cjk) {
        return cjk_parts(&characters);
    }
    let mut compounds = Vec::from_iter(parts.iter().map(|part| format!("{part}s")));
    if let [given, .., family] = parts {
        let initial = String::from_iter(given.chars().take(1));
        compounds.extend([parts.concat(), given.clone() + family, family.clone() + given, initial + family]);
    }
    compounds.retain(|word| word.chars().count() >= SHORTEST_COMPOUND);
    compounds
}
