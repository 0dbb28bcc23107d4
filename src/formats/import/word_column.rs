//! Which of a headerless file's columns holds the words, when others hold parts of speech, lemmas or the like.

use std::collections::BTreeSet;

use super::tag_columns::is_part_of_speech;

/// A column's index, and a sample of its values.
pub type Column<'a> = (usize, Vec<&'a str>);

fn is_mostly(values: &[&str], test: impl Fn(&str) -> bool) -> bool {
    let with_letters = values.iter().filter(|value| value.contains(char::is_alphabetic));
    with_letters.clone().filter(|value| test(value)).count() * 4 > with_letters.count() * 3
}

fn may_be_words(values: &[&str]) -> bool {
    let has_letters = values.iter().filter(|it| it.contains(char::is_alphabetic) && !it.contains('=')).count();
    has_letters * 3 > values.len() && !is_mostly(values, is_part_of_speech)
}

/// Whether `later` looks as much like the words as `first` does.
fn is_rival(first: &[&str], later: &[&str]) -> bool {
    let variety = |values: &[&str]| values.iter().collect::<BTreeSet<_>>().len();
    let is_code = |value: &str| value.is_ascii() && !value.contains(char::is_lowercase);
    let has_capital = |value: &&str| value.contains(char::is_uppercase);
    let pairs = || first.iter().zip(later);
    // A lemma is often its word in lower case.
    let recased = || pairs().filter(|(a, b)| a != b && a.to_lowercase() == b.to_lowercase());
    let is_lowered_first = recased().filter(|(_, word)| has_capital(word)).count() * 3 > recased().count() * 2;
    let is_related = pairs().filter(|(a, b)| a.to_lowercase() == b.to_lowercase()).count() * 3 > first.len();
    let is_less_varied = 2 * variety(first) > 3 * variety(later);
    let looks_like_codes = is_mostly(first, is_code) && !is_mostly(later, is_code)
        || is_mostly(first, str::is_ascii) && is_mostly(later, |value| !value.is_ascii())
        || !first.iter().any(has_capital)
            && later.iter().any(|it| has_capital(it) && !is_code(it))
            && !later.iter().all(has_capital);
    2 * variety(later) > 3 * variety(first)
        || if is_related { is_lowered_first } else { looks_like_codes && !is_less_varied }
}

/// The column of words, and another that could as well be it. `first` is the usual place of words, and `later` are
/// the columns between it and the tags.
pub fn choose(first: Column, mut later: Vec<Column>) -> (usize, Option<usize>) {
    later.retain(|(_, values)| may_be_words(values));
    let is_displaced = !later.is_empty() && is_mostly(&first.1, is_part_of_speech);
    let (chosen, values) = if is_displaced { later.remove(0) } else { first };
    (chosen, later.iter().find(|(_, other)| is_rival(&values, other)).map(|&(column, _)| column))
}
