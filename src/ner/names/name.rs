//! A name taken apart, and whether one name can be a shorter form of another.

use std::collections::BTreeSet;

use super::vocabulary::{self, Kind};
use crate::ner::text::folded::{Folding, fold};

pub struct Name {
    kind: Kind,
    /// In small letters with no accents, and without an article, titles, a generation or a legal form.
    pub words: Vec<String>,
    /// The initials, if it is written as an acronym.
    pub acronym: Option<String>,
    has_title: bool,
    gender: Option<&'static str>,
    /// "jr" or "ltd", say.
    suffix: Option<&'static str>,
}

/// "J.R. Berg's" gives j, r and berg; "Norvik S.A." gives norvik and sa.
fn words_of(text: &str, kind: Kind) -> Vec<String> {
    let folded = fold(text, Folding::Names);
    let folded = folded.strip_suffix("'s").unwrap_or(&folded);
    let has_figures = folded.contains(|c: char| c.is_numeric() || c == '@' || c == '/');
    let plain = match kind {
        // In an amount or an address every mark counts.
        Kind::Other if has_figures => folded.to_owned(),
        Kind::Person => folded.replace(['.', ','], " "),
        _ => folded.replace('.', "").replace(',', " ").replace(" & ", " and "),
    };
    let words: Vec<String> = plain.split_whitespace().map(str::to_owned).collect();
    if words.is_empty() { vec![folded.to_owned()] } else { words }
}

fn differ(a: Option<&str>, b: Option<&str>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// Whether `short` is `full` or its initial.
fn abbreviates(short: &str, full: &str) -> bool {
    short == full || (short.chars().count() == 1 && full.starts_with(short))
}

impl Name {
    pub fn parse(text: &str, kind: Kind) -> Self {
        let words = words_of(text, kind);
        let mut name = Self { kind, words, acronym: None, has_title: false, gender: None, suffix: None };
        while let [first, _, ..] = &name.words[..] {
            let is_title = kind == Kind::Person && vocabulary::is_title(first);
            if !is_title && first != "the" {
                break;
            }
            name.has_title |= is_title;
            name.gender = name.gender.or(vocabulary::gender_of_title(first));
            name.words.remove(0);
        }
        while let [_, .., last] = &name.words[..] {
            let suffix = match kind {
                Kind::Person => vocabulary::generation(last),
                Kind::Organisation | Kind::Other => vocabulary::legal_form(last),
            };
            // The "and" of "Merck & Co."
            if suffix.is_none() && !(name.suffix.is_some() && last == "and") {
                break;
            }
            name.suffix = name.suffix.or(suffix);
            name.words.pop();
        }
        if let [word] = &name.words[..] {
            let letters = word.replace('&', "");
            let is_in_capitals = text.replace(['.', '&'], "").contains(&letters.to_uppercase());
            name.acronym = (kind != Kind::Person && is_in_capitals && letters.len() > 1).then_some(letters);
        }
        name
    }

    /// The acronyms that could stand for it: with its minor words, without them, and with its legal form.
    pub fn initials(&self) -> Vec<String> {
        if self.kind == Kind::Person || self.words.len() < 2 {
            return Vec::new();
        }
        let words = || self.words.iter().flat_map(|word| word.split('-'));
        let all: String = words().filter_map(|word| word.chars().next()).collect();
        let major: String =
            words().filter(|word| !vocabulary::is_minor(word)).filter_map(|it| it.chars().next()).collect();
        let with_form = self.suffix.map(|form| format!("{major}{}", &form[..1]));
        [major, all].into_iter().chain(with_form).collect()
    }

    /// Greater for a name that says more.
    pub fn fullness(&self) -> impl Ord + use<> {
        let letters: usize = self.words.iter().map(String::len).sum();
        (self.words.len(), letters, self.suffix.is_some(), self.gender.is_some(), self.has_title)
    }

    /// Its gender and its suffix, which are what another name can contradict.
    pub fn claims(&self) -> (Option<&'static str>, Option<&'static str>) {
        (self.gender, self.suffix)
    }

    /// As "Mr Berg" and "Mrs Berg" do, or "Norvik Inc." and "Norvik Ltd".
    pub fn contradicts(&self, other: &Name) -> bool {
        differ(self.gender, other.gender) || differ(self.suffix, other.suffix)
    }

    pub fn is_same_as(&self, other: &Name) -> bool {
        self.words == other.words && self.claims() == other.claims()
    }

    /// Decides between several fuller names: "Norvik" is "Norvik Corp." sooner than "Norvik Shipping Ltd".
    pub fn is_closest_to(&self, full: &Name) -> bool {
        self.is_same_as(full) || (self.kind != Kind::Person && self.words == full.words)
    }

    /// What to list it under, so that its shorter forms find it among many that share a word with it.
    pub fn keys_as_full(&self) -> BTreeSet<String> {
        let mut keys: BTreeSet<String> = self.initials().into_iter().chain(self.shortened_firms()).collect();
        keys.insert(self.words.join(" "));
        if let (Kind::Person, [given @ .., surname]) = (self.kind, &self.words[..]) {
            keys.extend(given.first().into_iter().chain([surname]).cloned());
            keys.extend(given.iter().map(|word| format!("{word} {surname}")));
            keys.extend(given.iter().filter_map(|word| word.chars().next()).map(|it| format!("{it} {surname}")));
        }
        keys
    }

    /// A name of which this is a form, other than its acronym, is listed under each of these.
    pub fn keys_as_short(&self) -> Vec<String> {
        match (self.kind, &self.words[..]) {
            (Kind::Person, [given @ .., surname]) if !given.is_empty() => {
                given.iter().map(|word| format!("{word} {surname}")).collect()
            }
            _ => vec![self.words.join(" ")],
        }
    }

    pub fn is_form_of(&self, full: &Name) -> bool {
        let is_shortened = || match self.kind {
            Kind::Person => self.shortens_person(full),
            Kind::Organisation => self.suffix.is_none() && full.shortened_firms().any(|it| it == self.words.join(" ")),
            Kind::Other => false,
        };
        let is_acronym = || self.acronym.as_ref().is_some_and(|acronym| full.initials().contains(acronym));
        !self.contradicts(full) && (self.words == full.words || is_shortened() || is_acronym())
    }

    fn shortens_person(&self, full: &Name) -> bool {
        let (Some((surname, given)), Some((full_surname, full_given))) =
            (self.words.split_last(), full.words.split_last())
        else {
            return false;
        };
        let is_first_name = given.is_empty() && !self.has_title && full_given.first() == Some(surname);
        let mut remaining = full_given.iter();
        let given_names_agree = given.iter().all(|short| remaining.any(|full| abbreviates(short, full)));
        is_first_name || (surname == full_surname && given_names_agree)
    }

    /// "Ford" for "Ford Motor Co." and "Norvik" for "Norvik Group", but not "Bank" for "Bank of Norway".
    fn shortened_firms(&self) -> impl Iterator<Item = String> {
        let counts = if self.kind == Kind::Organisation { 1..self.words.len() } else { 0..0 };
        let mut telling_words = 0;
        let is_enough = move |&count: &usize| {
            telling_words += usize::from(!vocabulary::is_descriptor(&self.words[count]));
            telling_words <= usize::from(self.suffix.is_some())
        };
        counts.rev().take_while(is_enough).map(|count| self.words[..count].join(" "))
    }

    /// What else a text may call it, in small letters: its bare words, and a firm's name without its descriptors.
    pub fn short_forms(&self) -> Vec<String> {
        [self.words.join(" ")].into_iter().chain(self.shortened_firms()).collect()
    }
}
