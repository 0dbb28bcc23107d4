//! Finds the names that a document's mentions have, wherever else they occur in it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::{Document, SURE_SCORE, name_parts};
use crate::base::error::Result;
use crate::ner::names::Name;
use crate::ner::names::vocabulary::{self, Kind};
use crate::ner::text::folded::{Folding, fold, mended};
use crate::ner::text::phrases::{Phrases, ValuesByPhrase};
use crate::ner::text::{Span, SpanCounter};

/// A longer mention is no name, and comparing it with the text at each word could take quadratic time.
const LONGEST_NAME_BYTES: usize = 2000;
/// A shorter number, such as a house's, means something else wherever it comes again.
const FEWEST_DIGITS: usize = 4;

#[derive(Default)]
struct Evidence {
    mentions: u32,
    is_sure: bool,
}

/// Each document's names as they are written, with their labels.
#[derive(Default)]
pub struct FoundNames(HashMap<(Document, String, String), Evidence>);

/// Where a form comes from. Of two with one text, the earlier kind gives the label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Mention,
    ShortForm,
    Compound,
    Acronym,
}

/// A way of writing a name in one document.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Form {
    document: Document,
    is_doubtful: bool,
    origin: Origin,
    mentions: Reverse<u32>,
    label: String,
    /// The name that a compound is made of.
    source: Option<String>,
}

impl Form {
    fn fits(&self, written: &str) -> bool {
        let is_small = written.chars().all(|c| c.is_lowercase() || c == ' ');
        let is_everyday = || [written, written.trim_end_matches('s')].into_iter().any(vocabulary::is_everyday);
        let is_ordinary_word = is_small && (self.is_doubtful || is_everyday());
        let lacks_capitals = self.origin == Origin::Acronym && written.contains(char::is_lowercase);
        !is_ordinary_word && !lacks_capitals
    }
}

fn is_telling(form: &str) -> bool {
    let count = form.chars().filter(|c| c.is_alphanumeric()).count();
    count >= if form.contains(char::is_alphabetic) { 2 } else { FEWEST_DIGITS }
}

fn forms_of(written: &str, kind: Kind) -> Vec<(String, Origin)> {
    let name = Name::parse(written, kind);
    let mut forms = vec![(fold(written, Folding::Names), Origin::Mention)];
    let mut add = |texts: Vec<String>, origin| forms.extend(texts.into_iter().map(|text| (text, origin)));
    add(name.short_forms(), Origin::ShortForm);
    match kind {
        Kind::Person => {
            let parts = name_parts::parts(written);
            add(name_parts::compounds(written, &parts), Origin::Compound);
            add(parts, Origin::ShortForm);
        }
        Kind::Organisation => add(name.initials(), Origin::Acronym),
        Kind::Other => {}
    }
    forms
}

impl FoundNames {
    pub fn add(&mut self, document: Document, label: &str, written: &str, score: Option<f32>) {
        if written.len() <= LONGEST_NAME_BYTES {
            let evidence = self.0.entry((document, written.to_owned(), label.to_owned())).or_default();
            evidence.mentions += 1;
            evidence.is_sure |= score.is_none_or(|score| score >= SURE_SCORE);
        }
    }

    pub fn finish(self) -> Result<KnownNames> {
        let mut forms: Vec<(String, Form)> = Vec::with_capacity(self.0.len());
        for ((document, written, label), Evidence { mentions, is_sure }) in self.0 {
            let written = mended(&written);
            let form = |origin| Form {
                document,
                is_doubtful: !is_sure,
                origin,
                mentions: Reverse(mentions),
                label: label.clone(),
                source: (origin == Origin::Compound).then(|| written.clone()),
            };
            let own = forms_of(&written, Kind::of_label(&label)).into_iter();
            let own = own.filter(|(text, origin)| is_telling(text) && (is_sure || *origin == Origin::Mention));
            forms.extend(own.map(|(text, origin)| (text, form(origin))));
        }
        forms.sort_unstable();
        forms.dedup_by(|next, kept| next.0 == kept.0 && next.1.document == kept.1.document);
        let (phrases, forms) = Phrases::with_values(forms, Folding::Names)?;
        Ok(KnownNames { phrases, forms })
    }
}

/// The names of many documents share one automaton, since one for each would take far more memory than they do.
pub struct KnownNames {
    phrases: Phrases,
    /// For each phrase, its forms in order of their documents.
    forms: ValuesByPhrase<Form>,
}

impl KnownNames {
    fn form(&self, document: Document, phrase: usize) -> Option<&Form> {
        let forms = self.forms.of(phrase);
        forms.binary_search_by_key(&document, |form| form.document).ok().map(|index| &forms[index])
    }

    /// The label that most of the document's mentions of this name have, and the name that it is made of, if any.
    pub fn identify(&self, document: Document, written: &str) -> Option<(&str, Option<&str>)> {
        let form = self.form(document, self.phrases.position(&fold(written, Folding::Names))?)?;
        Some((&form.label, form.source.as_deref()))
    }

    /// The occurrences of the document's names in one of its texts, without most of those that lie inside another. Each
    /// has its label, and whether a sure mention has that name.
    pub fn occurrences(&self, document: Document, text: &str) -> impl Iterator<Item = (Span, &str, bool)> {
        let contains =
            |outer: &Range<usize>, inner: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
        let mut found: Vec<(Range<usize>, &Form)> = Vec::new();
        self.phrases.scan(text, |bytes, phrase| {
            let is_new = found.last().is_none_or(|(last, _)| !contains(last, &bytes));
            if let Some(form) = self.form(document, phrase).filter(|form| is_new && form.fits(&text[bytes.clone()])) {
                found.pop_if(|(last, _)| contains(&bytes, last));
                found.push((bytes, form));
            }
        });
        found.sort_unstable_by_key(|(bytes, _)| bytes.start);
        let mut counter = SpanCounter::new(text);
        found.into_iter().map(move |(bytes, form)| (counter.span_of(bytes), form.label.as_str(), !form.is_doubtful))
    }
}
