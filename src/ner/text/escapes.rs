//! Characters as URLs, web pages, JSON and Markdown write them, and as people do to foil spammers.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        "%[0-7]<HEX>|%[C-Fc-f]<HEX>(?:%[89ABab]<HEX>){1,3}",
        "&#[0-9]{2,5};|&#[xX]<HEX>{2,4};|&(?:amp|commat|period|nbsp|apos|quot|lt|gt);",
        r"\\u<HEX>{4}|\\[nrt_.@/+*\-]",
        r" ?[\[({](?:at|AT|dot|DOT)[\])}] ?",
    ];
    Regex::new(&alternatives.join("|").replace("<HEX>", "[0-9A-Fa-f]")).expect("it is a constant")
});

fn character_of(escape: &str) -> Option<char> {
    let numbered = |digits: &str, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
    if escape.starts_with('%') {
        return percent_decode_str(escape).decode_utf8().ok()?.parse().ok();
    }
    match escape.trim_matches([' ', '[', '(', '{', '}', ')', ']', '&', ';']).to_ascii_lowercase().as_str() {
        "at" | "commat" => Some('@'),
        "dot" | "period" => Some('.'),
        "amp" => Some('&'),
        "nbsp" => Some(' '),
        "apos" => Some('\''),
        "quot" => Some('"'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        r"\n" | r"\r" | r"\t" => Some('\n'),
        other => match other.split_at(2) {
            ("#x" | r"\u", digits) => numbered(digits, 16),
            _ if other.starts_with('#') => numbered(&other[1..], 10),
            _ => other.chars().last(),
        },
    }
}

/// Each one's bytes and character, in order.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
    ESCAPE.find_iter(text).filter_map(|escape| Some((escape.range(), character_of(escape.as_str())?)))
}
