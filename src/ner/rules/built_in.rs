//! The patterns that come with the program. A regular expression proposes a candidate, and a function checks it.

use std::net::IpAddr;
use std::ops::Range;

use regex::Regex;

use super::check_digits::{card_length, iban_length};
use crate::ner::text::words::is_word_boundary;

/// No match of a pattern that needs a digit extends further than this many bytes from one.
const DIGIT_REACH: usize = 48;

/// What `<NAME>` stands for in an expression. A piece may use those below it.
const PIECES: [(&str, &str); 11] = [
    ("<HOST>", r"[<LETTER>0-9][<LETTER>0-9\-]*(?:\.[<LETTER>0-9][<LETTER>0-9\-]*)*"),
    // Not every script, since Chinese and Thai put no space between an address and the words around it.
    ("<LETTER>", r"\p{Latin}\p{Greek}\p{Cyrillic}\p{M}"),
    (
        "<AMOUNT>",
        r"(?:[0-9]{1,3}(?:[,.'’\x{A0}\x{202F} ][0-9]{2,3}){0,5}[,.'’\x{A0}\x{202F} ][0-9]{3}|[0-9]{1,15})(?:[.,][0-9]{1,4})?<END>",
    ),
    ("<SCALE>", r"(?:<GAP>?(?i-u:thousand|million|billion|trillion|crore|lakh|mln|bln|bn|mn)<END>)"),
    ("<CODE>", "(?:USD|EUR|GBP|JPY|CHF|CNY|RMB|CAD|AUD|NZD|HKD|SGD|INR|SEK|NOK|DKK|PLN|CZK|RUB|BRL|MXN|ZAR|KRW)"),
    ("<DAY>", "(?:3[01]|[12][0-9]|0?[1-9])"),
    ("<MM>", "(?:1[0-2]|0?[1-9])"),
    (
        "<MONTH>",
        "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?\
         |Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?|JAN(?:UARY)?|FEB(?:RUARY)?|MAR(?:CH)?|APR(?:IL)?|MAY|JUNE?|JULY?\
         |AUG(?:UST)?|SEP(?:T(?:EMBER)?)?|OCT(?:OBER)?|NOV(?:EMBER)?|DEC(?:EMBER)?)",
    ),
    ("<YEAR>", "(?:1[0-9]|2[01])[0-9]{2}"),
    ("<GAP>", r"(?:[ \t\r\n\x{A0}\x{202F}]{1,3})"),
    // The Unicode form of `\b` would take the search off its fast path.
    ("<END>", r"(?-u:\b)"),
];

struct Definition {
    name: &'static str,
    alternatives: &'static [&'static str],
    needs_digit: bool,
    /// A candidate that one of these joins to a further digit is part of a longer number.
    joiners: &'static [char],
    accept: Accept,
}

/// Gives the length in bytes of the mention that a candidate starts.
enum Accept {
    Whole,
    /// From the candidate, if it is a mention or starts with one.
    Checked(fn(&str) -> Option<usize>),
    /// With what this takes from the text after it.
    Extended(fn(&str) -> usize),
}

const DEFINITIONS: [Definition; 8] = [
    Definition {
        name: "email",
        alternatives: &[r"[<LETTER>0-9_][<LETTER>0-9_.%+'\-]*@<HOST>\.[<LETTER>]{2,}"],
        needs_digit: false,
        joiners: &[],
        accept: Accept::Whole,
    },
    Definition {
        name: "url",
        alternatives: &[
            r"(?:(?i-u:https?://|ftp://)(?:[\w&&[:ascii:]][[\w.:%\-]&&[:ascii:]]*@)?|(?i-u:www\.))<HOST>(?::[0-9]+)?",
        ],
        needs_digit: false,
        joiners: &[],
        accept: Accept::Extended(path_length),
    },
    Definition {
        name: "phone",
        alternatives: &[
            r"\+[1-9][0-9]{0,14}(?:[ \x{A0}.\-]?\([0-9]{1,4}\)[ \x{A0}.\-]?[0-9]{1,8})?(?:[ \x{A0}.\-][0-9]{1,10}){0,6}",
            r"(?:1[ .\-]?)?\([0-9]{2,5}\)[ \x{A0}\-]?[0-9]{3,4}[ \x{A0}.\-]?[0-9]{3,4}",
            r"(?:1[ .\-])?[2-9][0-9]{2}[ ./\-][0-9]{3}[.\-][0-9]{4}",
            r"[2-9][0-9]{2} [2-9][0-9]{2} [0-9]{4}",
            r"0[1-9][0-9]{0,3}(?:(?:[ \x{A0}][0-9]{2,8}){1,4}|(?:-[0-9]{3,8}){1,2}|(?:\.[0-9]{2}){4}|/[0-9]{5,8})",
        ],
        needs_digit: true,
        joiners: &['-', '.'],
        accept: Accept::Checked(phone_length),
    },
    Definition {
        name: "ip",
        alternatives: &[
            r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}",
            r"(?:[0-9A-Fa-f]{1,4}:|::)(?:[0-9A-Fa-f]{0,4}:){0,6}(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]{1,4})",
        ],
        needs_digit: true,
        joiners: &['.'],
        accept: Accept::Checked(ip_length),
    },
    Definition {
        name: "iban",
        alternatives: &[r"[A-Za-z]{2}[0-9]{2}(?:[ \x{A0}\-]?[A-Za-z0-9]){11,30}"],
        needs_digit: true,
        joiners: &[],
        accept: Accept::Checked(iban_length),
    },
    Definition {
        name: "card",
        alternatives: &[r"[2-6][0-9]{12,18}", r"[2-6][0-9]{3}(?:[ \x{A0}\-][0-9]{3,6}){2,4}"],
        needs_digit: true,
        joiners: &['-', '.'],
        accept: Accept::Checked(card_length),
    },
    Definition {
        name: "date",
        alternatives: &[
            r"<YEAR>-<MM>-<DAY>(?:T[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?(?:Z|[+\-][0-9]{2}:?[0-9]{2})?)?",
            r"<YEAR>/<MM>/<DAY>",
            r"(?:<DAY>/<MM>|<MM>/<DAY>)/(?:<YEAR>|[0-9]{2})",
            r"(?:<DAY>-<MM>-|<MM>-<DAY>-|<DAY>\.<MM>\.)<YEAR>",
            r"<DAY>-<MONTH>-(?:<YEAR>|[0-9]{2})",
            r"<DAY>(?:st|nd|rd|th)?<GAP>(?:(?:day<GAP>)?of<GAP>)?<MONTH>(?:\.?,?<GAP><YEAR>)?<END>",
            r"<MONTH>\.?,?<GAP><YEAR><END>",
            r"<MONTH>\.?<GAP><DAY>(?:st|nd|rd|th)?(?:(?:,<GAP>?|<GAP>)<YEAR>)?<END>",
        ],
        needs_digit: true,
        joiners: &['.'],
        accept: Accept::Whole,
    },
    Definition {
        name: "money",
        alternatives: &[
            r"(?:(?:US|AU|CA|NZ|HK|[ACRS])?\p{Sc}|<CODE>|Rs\.?)[ \x{A0}]?(?:[0-9]{1,6}(?:[.,][0-9]{1,3})?(?i-u:bn|mn|mm|[kmb])<END>|<AMOUNT><SCALE>?)",
            r"<AMOUNT><SCALE>?<GAP>(?:U\.?S\.? )?(?:<CODE>|(?i-u:dollars?|euros?|cents?|pence|pounds? sterling|yen|yuan|francs?|rupees?|pesos?|kron[eo]r|ro?ubles?))<END>",
            r"<AMOUNT><SCALE>?[ \x{A0}\x{202F}]?[€₽₺₴]",
        ],
        needs_digit: true,
        joiners: &['.', ','],
        accept: Accept::Whole,
    },
];

/// How much of the text after a host is its path, query and fragment. That ends before the punctuation of the sentence
/// around it, and at a closing bracket that it did not open. A regular expression cannot count brackets, so it would read
/// minified code to its end for each address.
fn path_length(rest: &str) -> usize {
    if !rest.starts_with(['/', '?', '#']) {
        return 0;
    }
    let mut depth = 0;
    let ends = |c: char| {
        depth += i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'));
        depth < 0 || c.is_whitespace() || "<>\"“”«»，。；！？、（）「」".contains(c)
    };
    let path = &rest[..rest.find(ends).unwrap_or(rest.len())];
    path.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '’', '*', '…']).len()
}

/// Drops groups from the end while there are more digits than a number can have.
fn phone_length(candidate: &str) -> Option<usize> {
    let digits = if candidate.starts_with('+') { 8..=15 } else { 9..=12 };
    let group_ends = candidate.rmatch_indices([' ', '\u{A0}']).map(|(end, _)| end);
    let fits = |&end: &usize| digits.contains(&candidate[..end].bytes().filter(u8::is_ascii_digit).count());
    std::iter::once(candidate.len()).chain(group_ends).find(fits)
}

fn ip_length(candidate: &str) -> Option<usize> {
    let has_digit = candidate.contains(|c: char| c.is_ascii_digit());
    (has_digit && candidate.parse::<IpAddr>().is_ok()).then_some(candidate.len())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    DEFINITIONS.iter().map(|definition| definition.name)
}

/// The stretches of `text` that are within reach of a digit. Most prose is outside them, and need not be searched.
pub fn near_digits(text: &str) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for (offset, _) in text.bytes().enumerate().filter(|(_, byte)| byte.is_ascii_digit()) {
        let start = text.floor_char_boundary(offset.saturating_sub(DIGIT_REACH));
        let end = text.ceil_char_boundary(offset + DIGIT_REACH);
        match stretches.last_mut() {
            Some(last) if start <= last.end => last.end = end,
            _ => stretches.push(start..end),
        }
    }
    stretches
}

pub struct BuiltIn {
    pub label: String,
    definition: &'static Definition,
    regex: Regex,
}

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        let definition = DEFINITIONS.iter().find(|definition| definition.name == name)?;
        let expand = |expression: String, (name, piece): &(&str, &str)| expression.replace(name, piece);
        let expression = PIECES.iter().fold(definition.alternatives.join("|"), expand);
        let regex = Regex::new(&expression).expect("a test compiles every built-in pattern");
        Some(Self { label: name.to_uppercase(), definition, regex })
    }

    pub fn with_label(self, label: &str) -> Self {
        Self { label: label.to_owned(), ..self }
    }

    pub fn name(&self) -> &'static str {
        self.definition.name
    }

    pub fn is_figure(&self) -> bool {
        self.definition.needs_digit
    }

    /// The byte ranges of the mentions, in order.
    pub fn find(&self, text: &str, near_digits: &[Range<usize>]) -> Vec<Range<usize>> {
        let all = 0..text.len();
        let stretches = if self.definition.needs_digit { near_digits } else { std::slice::from_ref(&all) };
        let mut found = Vec::new();
        for stretch in stretches {
            let mut from = stretch.start;
            while let Some(candidate) = self.regex.find_at(&text[..stretch.end], from) {
                let start = candidate.start();
                let length = match self.definition.accept {
                    _ if !is_word_boundary(text, start) => None,
                    Accept::Whole => Some(candidate.len()),
                    Accept::Checked(length) => length(candidate.as_str()),
                    Accept::Extended(more) => Some(candidate.len() + more(&text[candidate.end()..])),
                };
                let mention = length.map(|length| start..start + length).filter(|it| self.stands_alone(text, it));
                from = match &mention {
                    Some(bytes) => bytes.end,
                    // Another may begin inside it. These candidates are short, so the search stays linear.
                    None if self.definition.needs_digit => text.ceil_char_boundary(start + 1),
                    None => candidate.end(),
                };
                found.extend(mention);
            }
        }
        found
    }

    fn stands_alone(&self, text: &str, bytes: &Range<usize>) -> bool {
        let is_digit = |c: char| c.is_ascii_digit();
        let joiners = self.definition.joiners;
        let before = text[..bytes.start].strip_suffix(joiners).filter(|_| text[bytes.start..].starts_with(is_digit));
        let after = text[bytes.end..].strip_prefix(joiners).filter(|_| text[..bytes.end].ends_with(is_digit));
        let is_joined =
            before.is_some_and(|it| it.ends_with(is_digit)) || after.is_some_and(|it| it.starts_with(is_digit));
        !is_joined && is_word_boundary(text, bytes.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `marked` has each expected mention between `⟦` and `⟧`.
    fn check(name: &str, marked: &str) {
        let text = marked.replace(['⟦', '⟧'], "");
        let expected: Vec<&str> = marked.split('⟦').skip(1).map(|rest| rest.split('⟧').next().unwrap()).collect();
        let found = BuiltIn::named(name).unwrap().find(&text, &near_digits(&text));
        assert_eq!(found.into_iter().map(|bytes| &text[bytes]).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn addresses_leave_the_punctuation_around_them() {
        check(
            "email",
            "Ask <⟦ola.berg+x@mail.example.no⟧>, '⟦o'neil@example.com⟧' or ⟦søren@blå.example⟧. Not a@b or @ola.",
        );
        check("email", "请联系⟦li@example.cn⟧谢谢");
        check(
            "url",
            "See ⟦https://example.org/a_(b)?c=1#d⟧, (⟦www.example.com/x⟧). [a](⟦HTTP://example.com:80⟧) or http://.",
        );
        check("url", "见⟦https://example.cn/北京⟧。Awww.nice");
        check("url", "a{b:url(⟦http://a.example/1.png⟧)}c{d:url(⟦http://a.example/(2).png⟧)}⟦http://a.example⟧?");
    }

    #[test]
    fn phone_numbers_are_told_from_dates_and_sums() {
        check("phone", "⟦+47 22 12 34 56⟧, ⟦+44 (0)20 7946 0958⟧, ⟦(713) 555-0142⟧, ⟦1-800-555-0199⟧, ⟦713.555.0142⟧.");
        check("phone", "⟦020 7946 0958⟧ or ⟦01 23 45 67 89⟧ or ⟦+14155550123⟧ or ⟦030/1234567⟧");
        check("phone", "2020-01-02, 01.02.2020 12:00, 01-02-2020, 1 000 000 000, +3.5, 123-45-6789, 713-555-0142-77");
    }

    #[test]
    fn ip_addresses_are_valid_and_whole() {
        check("ip", "⟦192.0.2.1⟧:80, ⟦10.0.0.0⟧/8, ⟦2001:db8::8a2e:370:7334⟧ and ⟦::1⟧; ⟦::ffff:192.0.2.1⟧.");
        check("ip", "256.1.1.1, 1.2.3.4.5, v1.2.3.4, 12:30:45, 00:1A:2B:3C:4D:5E, 1 a::b");
    }

    #[test]
    fn a_wrong_check_digit_is_no_mention() {
        check("iban", "⟦GB82 WEST 1234 5698 7654 32⟧ and ⟦DE89370400440532013000⟧ BIC, ⟦no93 8601 1117 947⟧ is it");
        check("iban", "GB83 WEST 1234 5698 7654 32, DE893704004405320130001, XX89370400440532013000");
        check("card", "⟦4111 1111 1111 1111⟧ 123, ⟦3782-822463-10005⟧, in 2020 ⟦5555555555554444⟧.");
        check("card", "4111 1111 1111 1112, 0.4111111111111111, 41111111111111110000");
    }

    #[test]
    fn dates_are_found_in_figures_and_in_english() {
        check("date", "⟦2024-02-29⟧, ⟦2024-02-29T10:00:00Z⟧, ⟦12/31/99⟧, ⟦31.12.2020⟧, ⟦03-Mar-2020⟧, ⟦2020/1/5⟧.");
        check(
            "date",
            "⟦3 March 2020⟧; ⟦March 3, 2020⟧; ⟦Sept. 11⟧; ⟦May 2020⟧; the ⟦1st day of\nJUNE, 1999⟧; ⟦4 July⟧.",
        );
        check("date", "2024-13-01, 32/13/2020, 1.2.3, you may 5 times, 5 Marches, March 300");
    }

    #[test]
    fn amounts_keep_their_currency_and_scale() {
        check("money", "⟦$1,200.50⟧, ⟦US$3 million⟧, ⟦€5bn⟧, ⟦£2.5m⟧, ⟦NOK 1 200 000⟧, ⟦₹1,00,000⟧ and ⟦$5⟧.");
        check("money", "⟦1.200,50 €⟧, ⟦40 million euros⟧, ⟦12 USD⟧; in 2020 ⟦$7⟧ 12 times; 5 euroclear, 12 pounds, $x");
    }
}
