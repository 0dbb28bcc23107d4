//! A list of terms, each with its labels or blocked.

use std::collections::HashMap;

use xxhash_rust::xxh3::Xxh3;

use crate::base::error::{Fault, Result};
use crate::ner::text::folded::{Case, fold};
use crate::ner::text::phrases::{Phrases, ValuesByPhrase};
use crate::ner::text::words::is_word_boundary;
use crate::ner::text::{CharText, Span};

/// Each gap between tokens that may hold a space or none doubles their spellings.
const MOST_OPTIONAL_GAPS: usize = 8;

/// A word or a mark of a term that is given token by token.
pub struct Token<'a> {
    pub text: &'a str,
    pub case: Case,
}

/// What an occurrence of a term is.
#[derive(PartialEq)]
struct Meaning {
    /// A position in the list of labels, or `None` if the term is blocked.
    label: Option<u32>,
    /// Of a term that ignores case, the tokens that must be written just so.
    exact_tokens: Box<[String]>,
}

impl Meaning {
    fn fits(&self, written: &str) -> bool {
        let written = fold(written, Case::Exact);
        self.exact_tokens.iter().try_fold(&written[..], |rest, token| Some(rest.split_once(token)?.1)).is_some()
    }
}

/// Terms as they are read.
pub struct TermList {
    case: Case,
    labels: Vec<String>,
    label_indexes: HashMap<String, u32>,
    terms: Vec<(String, Meaning)>,
    /// Those that ignore case, although the list does not.
    caseless: Vec<(String, Meaning)>,
}

/// The ways to write tokens as text. Two words need a space between them; "Coca", "-" and "Cola" may have one or none.
fn spellings(tokens: &[Token]) -> Result<Vec<String>, Fault> {
    let mut spellings = vec![String::new()];
    for Token { text, .. } in tokens {
        let before = &spellings[0];
        let changes_kind = before.ends_with(char::is_numeric) != text.starts_with(char::is_numeric);
        let may_touch = changes_kind || *text == "n't" || is_word_boundary(&format!("{before}{text}"), before.len());
        let gaps = match (before.is_empty(), may_touch) {
            (true, _) => &[""][..],
            (_, true) => &[" ", ""],
            (_, false) => &[" "],
        };
        spellings = gaps.iter().flat_map(|gap| spellings.iter().map(move |it| format!("{it}{gap}{text}"))).collect();
        if spellings.len() > 1 << MOST_OPTIONAL_GAPS {
            let problem = format!("more than {MOST_OPTIONAL_GAPS} of its tokens may or may not follow a space");
            return Err(Fault::new(problem, "write the pattern as one string"));
        }
    }
    Ok(spellings)
}

impl TermList {
    pub fn new(case: Case) -> Self {
        Self { case, labels: Vec::new(), label_indexes: HashMap::new(), terms: Vec::new(), caseless: Vec::new() }
    }

    /// How many have been added, repeats included.
    pub fn count(&self) -> usize {
        self.terms.len() + self.caseless.len()
    }

    fn index_of(&mut self, label: &str) -> u32 {
        if let Some(&index) = self.label_indexes.get(label) {
            return index;
        }
        let index = self.labels.len() as u32;
        self.labels.push(label.to_owned());
        self.label_indexes.insert(label.to_owned(), index);
        index
    }

    /// With no label, the term is blocked, whatever else the list says of it.
    pub fn add(&mut self, term: &str, label: Option<&str>) {
        let term = fold(term, self.case);
        if !term.is_empty() {
            let label = label.map(|label| self.index_of(label));
            self.terms.push((term, Meaning { label, exact_tokens: Box::default() }));
        }
    }

    pub fn add_tokens(&mut self, tokens: &[Token], label: &str) -> Result<(), Fault> {
        let exact = tokens.iter().filter(|token| token.case == Case::Exact);
        let exact_tokens: Box<[String]> = exact.map(|token| fold(token.text, Case::Exact)).collect();
        for spelling in spellings(tokens)? {
            let term = fold(&spelling, Case::Ignored);
            if self.case == Case::Ignored || exact_tokens.len() == tokens.len() || term.is_empty() {
                self.add(&spelling, Some(label));
            } else {
                let label = Some(self.index_of(label));
                self.caseless.push((term, Meaning { label, exact_tokens: exact_tokens.clone() }));
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Terms> {
        let label = |meaning: &Meaning| meaning.label.map_or("", |index| &self.labels[index as usize]);
        let mut hash = Xxh3::new();
        let mut indexes = Vec::new();
        for (mut terms, case, ending) in [(self.terms, self.case, "\n"), (self.caseless, Case::Ignored, "\ti\n")] {
            terms.sort_unstable_by(|(a, ours), (b, theirs)| {
                a.cmp(b).then_with(|| (label(ours), &ours.exact_tokens).cmp(&(label(theirs), &theirs.exact_tokens)))
            });
            terms.dedup_by(|next, kept| next.0 == kept.0 && (next.1 == kept.1 || kept.1.label.is_none()));
            for (term, meaning) in &terms {
                let exact_tokens = meaning.exact_tokens.iter().flat_map(|token| ["\t", token]);
                let parts = [term, "\t", label(meaning)].into_iter().chain(exact_tokens).chain([ending]);
                parts.for_each(|part| hash.update(part.as_bytes()));
            }
            indexes.extend((!terms.is_empty()).then(|| Phrases::with_values(terms, case)).transpose()?);
        }
        Ok(Terms { indexes, labels: self.labels, fingerprint: hash.digest() })
    }
}

pub struct Terms {
    /// One for each way in which they are compared.
    indexes: Vec<(Phrases, ValuesByPhrase<Meaning>)>,
    pub labels: Vec<String>,
    /// The same for the same terms in any order and any format.
    pub fingerprint: u64,
}

impl Terms {
    /// Every occurrence, once for each of its labels, or with none if it is blocked.
    pub fn find(&self, text: &str) -> Vec<(Span, Option<&str>)> {
        let characters = std::cell::LazyCell::new(|| CharText::new(text));
        let mut found = Vec::new();
        for (phrases, meanings) in &self.indexes {
            for occurrence in phrases.find(text) {
                for meaning in meanings.of(occurrence.phrase) {
                    if meaning.exact_tokens.is_empty() || meaning.fits(characters.slice(occurrence.span)) {
                        found.push((occurrence.span, meaning.label.map(|index| self.labels[index as usize].as_str())));
                    }
                }
            }
        }
        found
    }
}
