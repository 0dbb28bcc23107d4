//! Finds the mention that a spreadsheet's row means, when a person has changed its text or its offsets but not both.

use crate::base::error::{Fault, quoted};
use crate::ner::mention::Mention;
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

/// The most letters in a date as a spreadsheet writes it, as in `03-Sept`.
const MONTH_LETTERS: usize = 4;

/// Offsets count from the start of the document.
pub struct Typed<'a> {
    pub label: &'a str,
    pub text: &'a str,
    /// `start_char` and `end_char`.
    pub extent: Option<(u32, u32)>,
    /// The `spans`, which people leave as they are.
    pub fragments: Vec<(u32, u32)>,
}

/// Where the words of `wanted` stand in a row, whatever white space is between them.
fn occurrences(wanted: &str, sentence: &str) -> Vec<Span> {
    fn words(text: &str) -> Vec<(Span, &str)> {
        let chars = CharText::new(text);
        split_words(text).into_iter().map(|span| (span, chars.slice(span))).collect()
    }
    let wanted = words(wanted);
    let is_wanted = |run: &&[(Span, &str)]| run.iter().map(|word| word.1).eq(wanted.iter().map(|word| word.1));
    let extent = |run: &[(Span, &str)]| Span::new(run[0].0.start, run[run.len() - 1].0.end);
    words(sentence).windows(wanted.len().max(1)).filter(is_wanted).map(extent).collect()
}

/// Whether a spreadsheet may have made `cell` of `original`, taking it for a date, a number or a truth value.
fn may_be_retyped(original: &str, cell: &str) -> bool {
    let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
    let is_truth = ["true", "false"].contains(&&*original.to_lowercase());
    let is_formatted = has_digit(cell) && cell.chars().filter(|c| c.is_alphabetic()).count() <= MONTH_LETTERS;
    is_truth || has_digit(original) && is_formatted || cell.starts_with('#') && cell.ends_with(['?', '!'])
}

/// As `007` and `7` are, or `1,200.50` and `1200.5`.
fn is_same_number(a: &str, b: &str) -> bool {
    let number = |text: &str| text.replace(',', "").parse::<f64>().ok();
    number(a).is_some() && number(a) == number(b)
}

impl Typed<'_> {
    /// `offset` is where `sentence` starts in its document.
    pub fn placed(&self, sentence: &str, offset: u32) -> Result<Mention, Fault> {
        let text = CharText::new(sentence);
        let at = |fragments: &[(u32, u32)]| {
            let span =
                |&(start, end): &(u32, u32)| Some(Span::new(start.checked_sub(offset)?, end.checked_sub(offset)?));
            let ordered = fragments.iter().map(|it| Some(it).filter(|(start, end)| start <= end).and_then(span));
            Mention::from_fragments(self.label, &ordered.collect::<Option<Vec<_>>>()?, &text).ok()?
        };
        let has_text = |mention: &Mention| mention.text(&text).split_whitespace().eq(self.text.split_whitespace());
        let by_extent = at(self.extent.as_slice());
        let is_retyped = |mention: &Mention| {
            let original = mention.text(&text);
            let is_nowhere = || may_be_retyped(&original, self.text) && occurrences(self.text, sentence).is_empty();
            is_same_number(&original, self.text) || is_nowhere()
        };
        let exported = at(&self.fragments).filter(|mention| has_text(mention) || is_retyped(mention));
        match (by_extent, exported) {
            (Some(mention), Some(exported)) if mention.extent() == exported.extent() => Ok(exported),
            (None, Some(exported)) if self.extent.is_none() => Ok(exported),
            // The text is the exported one, so it is the offsets that were corrected.
            (Some(mention), Some(_)) => Ok(mention),
            (Some(mention), None) if self.text.is_empty() || has_text(&mention) => Ok(mention),
            (None, Some(_)) => {
                Err(Fault::new("start_char and end_char lie outside the sentence", "correct or clear them"))
            }
            (stale, None) => self.found_by_text(sentence, stale.map(|mention| mention.extent())),
        }
    }

    fn found_by_text(&self, sentence: &str, old_place: Option<Span>) -> Result<Mention, Fault> {
        let mut spans = occurrences(self.text, sentence);
        let count = spans.len();
        if count > 1 {
            spans.retain(|&span| old_place.is_some_and(|old| old.overlaps(span)));
        }
        let shown = quoted(self.text);
        match (spans.len(), count) {
            (1, _) => Ok(Mention { label: self.label.to_owned(), spans, score: None }),
            (_, 0) => Err(Fault::new(
                format!("the sentence does not have the words {shown}"),
                "type them as they stand there; a spreadsheet may have turned them into a number or a date",
            )),
            _ => Err(Fault::new(format!("the sentence has {shown} {count} times"), "give start_char and end_char")),
        }
    }
}
