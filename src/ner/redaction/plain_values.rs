//! One spelling for each phone number, account or date, so that it has one pseudonym.

use std::net::IpAddr;

use super::kinds::kind_named;
use crate::ner::text::folded::{Folded, Folding};
use crate::ner::values::parse_date;

/// The other countries' codes have three digits.
const SHORT_COUNTRY_CODES: &str = "1 7 20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 \
    61 62 63 64 65 66 81 82 84 86 90 91 92 93 94 95 98";
const NORTH_AMERICAN_DIGITS: usize = 10;

/// Without the country's code, the trunk prefix and the extension.
fn national_number(written: &str) -> String {
    let number = written.split(char::is_alphabetic).find(|part| part.contains(|c: char| c.is_ascii_digit()));
    let digits = String::from_iter(number.unwrap_or_default().chars().filter(char::is_ascii_digit));
    let abroad = digits.strip_prefix("00").or(written.contains('+').then_some(&digits));
    let national = match abroad {
        Some(digits) => SHORT_COUNTRY_CODES.split(' ').find_map(|code| digits.strip_prefix(code)).or(digits.get(3..)),
        None => digits.strip_prefix('1').filter(|rest| rest.len() == NORTH_AMERICAN_DIGITS),
    };
    national.unwrap_or(&digits).trim_start_matches('0').to_owned()
}

/// `None` for a name, and for what is no such value after all.
pub fn plain_value(label: &str, written: &str) -> Option<String> {
    let text = Folded::unescaped(written, Folding::Patterns).text.to_lowercase();
    let value = match kind_named(label)?.label {
        "PHONE" => national_number(&text),
        "CARD" | "IBAN" | "ID" | "NUMBER" | "POSTCODE" => text.chars().filter(|c| c.is_alphanumeric()).collect(),
        "IP" => text.parse::<IpAddr>().ok()?.to_string(),
        "URL" => {
            text.split_once("://").map_or(&*text, |it| it.1).trim_start_matches("www.").trim_end_matches('/').into()
        }
        "USERNAME" => text.trim_start_matches('@').to_owned(),
        "EMAIL" => text,
        "DATE" => parse_date(&text, None)?.to_string(),
        _ => return None,
    };
    Some(value).filter(|value| !value.is_empty())
}
