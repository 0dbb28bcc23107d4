//! A model often marks only a part of an address, a password or a name. This takes in the rest.

use super::kinds::kind_named;
use crate::ner::mention::Mention;
use crate::ner::names::vocabulary::is_everyday;
use crate::ner::text::taken::Taken;
use crate::ner::text::words::{is_cjk, split_words};
use crate::ner::text::{CharText, Span};

/// In characters, to each side.
const REACH: u32 = 64;
/// A full stop after one of these ends no sentence.
const ABBREVIATIONS: &str = "st ave av rd dr ln blvd apt ste no nr str ul fl n s e w";

const QUOTES: &str = "\"'`“”‘’«»。，、";
const TITLES: &str = "mr mrs ms mx miss dr prof sir dame herr herrn frau mme mlle sra";
const TITLES_AFTER: &str = "jr sr ii iii iv md phd dds dvm esq";

struct Surroundings<'a> {
    text: CharText<'a>,
    /// The mentions that may be parts of an address.
    places: Taken,
}

fn is_part_of_address(word: &str) -> bool {
    let is_state = word.len() == 2 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_name = is_state || (word.starts_with(char::is_uppercase) && !is_everyday(&word.to_lowercase()));
    is_name
        || word.starts_with(|c: char| c.is_ascii_digit())
        || (word.len() == 1 && ('B'..='F').any(|c| word.contains(c)))
}

impl Surroundings<'_> {
    /// The runs of letters and digits within reach after a span.
    fn words_after(&self, span: Span) -> impl Iterator<Item = Span> {
        self.words_in(Span::new(span.end, self.text.len().min(span.end + REACH)))
    }

    /// The nearest first.
    fn words_before(&self, span: Span) -> impl Iterator<Item = Span> {
        self.words_in(Span::new(span.start.saturating_sub(REACH), span.start)).rev()
    }

    fn words_in(&self, stretch: Span) -> impl DoubleEndedIterator<Item = Span> {
        let words = split_words(self.text.slice(stretch)).into_iter().map(move |it| it.moved_right(stretch.start));
        words.filter(|&word| self.text.slice(word).starts_with(char::is_alphanumeric))
    }

    fn between(&self, left: u32, right: u32) -> &str {
        self.text.slice(Span::new(left, right))
    }

    /// To the white space or one of the `stops` on either side, but for the sentence's punctuation.
    fn whole_token(&self, span: Span, stops: &str) -> Span {
        let belongs = |c: &char| !c.is_whitespace() && !is_cjk(*c) && !QUOTES.contains(*c) && !stops.contains(*c);
        let before = self.between(span.start.saturating_sub(REACH), span.start).chars().rev().take_while(belongs);
        let after = self.between(span.end, self.text.len().min(span.end + REACH)).chars().take_while(belongs);
        let after = String::from_iter(after).trim_end_matches(['.', '?', ',', ';']).chars().count();
        Span::new(span.start - before.count() as u32, span.end + after as u32)
    }

    fn with_titles(&self, span: Span) -> Span {
        let is_among =
            |word: Span, list: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(self.text.slice(word)));
        let before = self.words_before(span).next().filter(|&word| {
            is_among(word, TITLES) && [" ", ".", ". ", "\u{a0}"].contains(&self.between(word.end, span.start))
        });
        let after = self
            .words_after(span)
            .next()
            .filter(|&word| is_among(word, TITLES_AFTER) && [" ", ", "].contains(&self.between(span.end, word.start)));
        Span::new(before.unwrap_or(span).start, after.unwrap_or(span).end)
    }

    /// With its initials, and what a hyphen joins to it.
    fn whole_name(&self, mut span: Span) -> Span {
        let is_capitalised = |word: Span| self.text.slice(word).starts_with(char::is_uppercase);
        for word in self.words_before(span) {
            let gap = self.between(word.end, span.start);
            if !(is_capitalised(word) && (gap == "-" || (word.len() == 1 && [".", ". "].contains(&gap)))) {
                break;
            }
            span.start = word.start;
        }
        for word in self.words_after(span) {
            let is_initial = word.len() == 1 && self.between(word.end, self.text.len()).starts_with('.');
            let gap = self.between(span.end, word.start);
            if !(is_capitalised(word) && (gap == "-" || (is_initial && [" ", "."].contains(&gap)))) {
                break;
            }
            span.end = word.end;
        }
        span
    }

    /// With the numbers and capitalised words around it. It goes on in the next line only if a place is found there.
    fn whole_address(&self, mut span: Span) -> Span {
        for word in self.words_before(span) {
            if ![" ", "-", "/"].contains(&self.between(word.end, span.start))
                || !is_part_of_address(self.text.slice(word))
            {
                break;
            }
            span.start = word.start;
        }
        for word in self.words_after(span) {
            let gap = self.between(span.end, word.start);
            let last = self.text.slice(span).rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            let is_abbreviated = ABBREVIATIONS.split(' ').any(|it| it.eq_ignore_ascii_case(last));
            let gap = gap.strip_prefix('.').filter(|_| is_abbreviated).unwrap_or(gap);
            let rest_of_line = self.between(word.start, self.text.len()).chars().take(REACH as usize / 2);
            let line = Span::new(word.start, word.start + rest_of_line.take_while(|&c| c != '\n').count() as u32);
            let goes_on = match gap.trim_matches([' ', ',', '-', '/', '#', '\r']) {
                "" => gap.len() <= 3,
                "\n" => self.places.overlapping(line).next().is_some(),
                _ => false,
            };
            if !goes_on
                || !(is_part_of_address(self.text.slice(word)) || self.places.overlapping(word).next().is_some())
            {
                break;
            }
            span.end = word.end;
        }
        span
    }

    /// A place of several words with a small number beside it is a street.
    fn with_house_number(&self, span: Span) -> Span {
        let is_number =
            |word: &Span| word.len() < 4 && self.text.slice(*word).starts_with(|c: char| c.is_ascii_digit());
        let before = self.words_before(span).next().filter(|word| self.between(word.end, span.start) == " ");
        let after = self.words_after(span).next().filter(|word| self.between(span.end, word.start) == " ");
        let [before, after] =
            [before, after].map(|it| it.filter(is_number).filter(|_| self.text.slice(span).contains(' ')));
        Span::new(before.unwrap_or(span).start, after.unwrap_or(span).end)
    }
}

/// Changes only the mentions that are to be hidden. A rule's is whole already, unless it is an address or lacks its title.
pub fn widen(text: &str, mentions: &mut [Mention], is_chosen: impl Fn(&str) -> bool, takes_titles: bool) {
    let kind = |mention: &Mention| kind_named(&mention.label).map_or("", |kind| kind.label);
    let places = mentions.iter().filter(|it| ["ADDRESS", "POSTCODE", "LOC"].contains(&kind(it)));
    let around = Surroundings { text: CharText::new(text), places: Taken::covering(places.map(Mention::extent)) };
    for mention in mentions.iter_mut().filter(|it| !it.is_discontinuous() && is_chosen(&it.label)) {
        let span = mention.extent();
        mention.spans[0] = match kind(mention) {
            "ADDRESS" => around.whole_address(span),
            "PER" if takes_titles => around.with_titles(around.whole_name(span)),
            _ if mention.score.is_none() => span,
            "PER" => around.whole_name(span),
            "LOC" => around.with_house_number(span),
            "SECRET" => around.whole_token(span, ":="),
            "USERNAME" | "ID" | "NUMBER" | "POSTCODE" => around.whole_token(span, "()[]{}<>,;:="),
            _ => span,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `marked` has the model's mention between `⟦` and `⟧`.
    fn widened(label: &str, marked: &str) -> String {
        let place = |mark| marked.chars().position(|c| c == mark).unwrap() as u32;
        let text = marked.replace(['⟦', '⟧'], "");
        let mut mentions =
            [Mention { score: Some(0.3), ..Mention::unscored(label, Span::new(place('⟦'), place('⟧') - 1)) }];
        widen(&text, &mut mentions, |_| true, true);
        mentions[0].text(&CharText::new(&text))
    }

    #[test]
    fn a_part_of_a_value_becomes_the_whole_and_no_more() {
        assert_eq!(
            widened("ADDRESS", "At 12 ⟦Elm⟧ St. Apt. 4B, Øvrevoll. The door is red."),
            "12 Elm St. Apt. 4B, Øvrevoll"
        );
        assert_eq!(widened("ADDRESS", "Send it to ⟦12 Elm Road⟧, I said.\nRegards"), "12 Elm Road");
        assert_eq!(widened("password", "It is \"Tr0ub$⟦dor⟧&3!\", I think."), "Tr0ub$dor&3!");
        assert_eq!(widened("PER", "Ask Mrs. J. R. ⟦Berg⟧-Dahl Monday."), "Mrs. J. R. Berg-Dahl");
        assert_eq!(widened("LOC", "Moro na ⟦Rua Augusta⟧ 24 hoje."), "Rua Augusta 24");
    }
}
