//! Finds the names that a document's mentions have, wherever else they occur in it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::Document;
use crate::base::error::Result;
use crate::ner::names::Name;
use crate::ner::names::vocabulary::{self, Kind};
use crate::ner::text::folded::{Case, fold};
use crate::ner::text::phrases::{Phrases, ValuesByPhrase};
use crate::ner::text::{Span, SpanCounter};

/// A longer mention is no name, and comparing it with the text at each word could take quadratic time.
const LONGEST_NAME_BYTES: usize = 2000;

/// How often each document has each folded name with each label.
#[derive(Default)]
pub struct FoundNames(HashMap<(Document, String, String), u32>);

/// Where a form comes from. Of two with one text, the earlier kind gives the label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Mention,
    ShortForm,
    Acronym,
}

/// A way of writing a name in one document.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Form {
    document: Document,
    origin: Origin,
    mentions: Reverse<u32>,
    label: String,
}

impl Form {
    fn fits(&self, written: &str) -> bool {
        let is_small = written.chars().all(char::is_lowercase);
        let is_ordinary_word = is_small && (written.chars().count() < 3 || vocabulary::is_everyday(written));
        let lacks_capitals = self.origin == Origin::Acronym && written.contains(char::is_lowercase);
        !is_ordinary_word && !lacks_capitals
    }
}

impl FoundNames {
    pub fn add(&mut self, document: Document, label: &str, written: &str) {
        if written.len() <= LONGEST_NAME_BYTES {
            *self.0.entry((document, fold(written, Case::Ignored), label.to_owned())).or_default() += 1;
        }
    }

    pub fn finish(self) -> Result<KnownNames> {
        let mut forms: Vec<(String, Form)> = Vec::with_capacity(self.0.len());
        for ((document, text, label), count) in self.0 {
            let form = |origin| Form { document, origin, mentions: Reverse(count), label: label.clone() };
            let kind = Kind::of_label(&label);
            let name = Name::parse(&text, kind);
            forms.extend(
                name.short_forms().into_iter().filter(|it| *it != text).map(|it| (it, form(Origin::ShortForm))),
            );
            if kind == Kind::Organisation {
                forms.extend(name.initials().into_iter().map(|acronym| (acronym, form(Origin::Acronym))));
            }
            forms.push((text, form(Origin::Mention)));
        }
        forms.retain(|(text, _)| text.chars().filter(|c| c.is_alphanumeric()).count() > 1);
        forms.sort_unstable();
        forms.dedup_by(|next, kept| next.0 == kept.0 && next.1.document == kept.1.document);
        let (phrases, forms) = Phrases::with_values(forms, Case::Ignored)?;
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

    /// The label that most of the document's mentions of this name have.
    pub fn label_of(&self, document: Document, written: &str) -> Option<&str> {
        Some(&self.form(document, self.phrases.position(&fold(written, Case::Ignored))?)?.label)
    }

    /// The occurrences of the document's names in one of its texts, with their labels, and without most of those that
    /// lie inside another.
    pub fn occurrences(&self, document: Document, text: &str) -> impl Iterator<Item = (Span, &str)> {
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
        found.into_iter().map(move |(bytes, form)| (counter.span_of(bytes), form.label.as_str()))
    }
}
