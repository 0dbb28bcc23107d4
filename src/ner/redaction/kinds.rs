//! The kinds of personal data, and how each is looked for. The pattern of a kind has the name of its label.

use crate::ner::rules::pattern_named;
use crate::ner::values::is_month;

pub struct PersonalKind {
    pub label: &'static str,
    /// Other labels that mean it, in lower case and with spaces between their words.
    synonyms: &'static [&'static str],
    /// How the starter is asked for it.
    pub wordings: &'static [&'static str],
    /// The lowest score of the starter's that counts.
    pub starter_score: f32,
    /// The same for `names`, if it knows the label.
    pub names_score: Option<f32>,
    /// Whether a model's mention could be one.
    pub is_plausible: fn(&str) -> bool,
    pub is_hidden_by_default: bool,
}

const NUMBER_WORDS: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety";

fn has_digit(text: &str) -> bool {
    text.contains(char::is_numeric)
}

/// "Today" and "next week" tell nobody apart.
fn is_particular_time(text: &str) -> bool {
    let is_telling = |word: &str| is_month(word) || NUMBER_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    has_digit(text) || text.split(|c: char| !c.is_alphabetic()).any(is_telling)
}

const fn by_pattern(label: &'static str) -> PersonalKind {
    PersonalKind {
        label,
        synonyms: &[],
        wordings: &[],
        starter_score: 0.15,
        names_score: None,
        is_plausible: |_| true,
        is_hidden_by_default: true,
    }
}

pub static KINDS: [PersonalKind; 16] = [
    PersonalKind {
        synonyms: &["person", "people", "name", "person name", "full name"],
        wordings: &["person"],
        names_score: Some(0.1),
        ..by_pattern("PER")
    },
    PersonalKind {
        synonyms: &["location", "place"],
        wordings: &["location"],
        starter_score: 0.2,
        names_score: Some(0.15),
        ..by_pattern("LOC")
    },
    PersonalKind {
        synonyms: &["organization", "organisation"],
        wordings: &["organization"],
        starter_score: 0.25,
        names_score: Some(0.25),
        is_hidden_by_default: false,
        ..by_pattern("ORG")
    },
    PersonalKind { synonyms: &["street address"], wordings: &["street address"], ..by_pattern("ADDRESS") },
    PersonalKind {
        synonyms: &["postal code", "zip code", "zip"],
        wordings: &["postcode"],
        is_plausible: has_digit,
        ..by_pattern("POSTCODE")
    },
    PersonalKind { wordings: &["date"], is_plausible: is_particular_time, ..by_pattern("DATE") },
    PersonalKind { synonyms: &["user name", "handle"], wordings: &["username"], ..by_pattern("USERNAME") },
    PersonalKind { synonyms: &["password", "secret key"], wordings: &["password"], ..by_pattern("SECRET") },
    PersonalKind { synonyms: &["id number"], wordings: &["id number"], is_plausible: has_digit, ..by_pattern("ID") },
    PersonalKind { synonyms: &["account number"], ..by_pattern("NUMBER") },
    by_pattern("EMAIL"),
    by_pattern("URL"),
    by_pattern("PHONE"),
    by_pattern("IP"),
    by_pattern("IBAN"),
    by_pattern("CARD"),
];

pub fn kind_named(label: &str) -> Option<&'static PersonalKind> {
    KINDS.iter().find(|kind| kind.label == label).or_else(|| {
        let words = label.trim().to_lowercase().replace(['_', '-'], " ");
        let name = pattern_named(label).unwrap_or(&words);
        KINDS.iter().find(|kind| kind.label.eq_ignore_ascii_case(name) || kind.synonyms.contains(&name))
    })
}
