//! The patterns whose mentions are seldom wrong.

use std::net::IpAddr;

use super::check_digits::{card_length, iban_length};
use super::national_ids::id_length;
use super::{Accept, Candidate, Definition};

pub static DEFINITIONS: [Definition; 12] = [
    Definition::anywhere(
        "email",
        &[r"[<LETTER>0-9_][<LETTER>0-9_.%+'&\-]*@<HOST>\.(?:xn--[a-z0-9\-]+|[<LETTER>]{2,})"],
        Accept::Whole,
    ),
    Definition::anywhere(
        "url",
        &[r"(?:(?i-u:https?://|ftp://)(?:[\w&&[:ascii:]][[\w.:%\-]&&[:ascii:]]*@)?|(?i-u:www\.))<HOST>(?::[0-9]+)?"],
        Accept::WithPath(|it| Some(it.text.len())),
    ),
    Definition::near_digits(
        "phone",
        &[
            r"(?:\+[1-9][0-9]{0,14}|\((?:\+|00)[1-9][0-9]{0,2}\) ?[0-9]{1,12}|00[1-9][0-9]{0,2}[ \-][0-9]{1,12})(?:<DIAL>?\([0-9]{1,4}\)<DIAL>?[0-9]{1,10})?(?:<DIAL>[0-9]{1,10}){0,6}<EXTENSION>",
            r"(?:1[ .\-]?)?\([0-9]{2,5}\)[ \-]?[0-9]{3,5}[ .\-]?[0-9]{3,4}<EXTENSION>",
            r"(?:1[ .\-])?[2-9][0-9]{2}[ ./\-][0-9]{3}[.\-][0-9]{4}<EXTENSION>",
            r"[2-9][0-9]{2} [2-9][0-9]{2} [0-9]{4}<EXTENSION>",
            r"0[1-9][0-9]{0,3}(?:(?: [0-9]{2,8}){1,4}|(?:-[0-9]{2}){4}|(?:-[0-9]{3,8}){1,2}|(?:\.[0-9]{2}){4}| ?/ ?[0-9]{5,8})<EXTENSION>",
        ],
        "-.",
        Accept::Checked(phone_length),
    ),
    Definition::near_digits(
        "ip",
        &[
            r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}",
            r"(?:[0-9A-Fa-f]{1,4}:|::)(?:[0-9A-Fa-f]{0,4}:){0,6}(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9A-Fa-f]{1,4})?",
        ],
        ".",
        Accept::Checked(ip_length),
    ),
    Definition::near_digits(
        "iban",
        &[r"[A-Za-z]{2}[0-9]{2}(?:[ \n.\-]?[A-Za-z0-9]){11,30}"],
        "",
        Accept::Checked(|it| iban_length(it.text)),
    ),
    Definition::near_digits(
        "card",
        &[r"[2-6][0-9]{12,18}", r"[2-6][0-9]{3}(?:[ \n.\-][0-9]{3,6}){2,4}"],
        "-.",
        Accept::Checked(|it| card_length(it.text)),
    ),
    Definition::near_digits(
        "date",
        &[
            r"<YEAR>-<MM>-<DAY>(?:T[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,9})?)?(?:Z|[+\-][0-9]{2}:?[0-9]{2})?)?",
            r"<YEAR>/<MM>/<DAY>",
            r"(?:<DAY>/<MM>|<MM>/<DAY>)/(?:<YEAR>|[0-9]{2})",
            r"(?:<DAY>-<MM>-|<MM>-<DAY>-|<DAY>\.<MM>\.)<YEAR>",
            r"<DAY>-<MONTH>-(?:<YEAR>|[0-9]{2})",
            r"<DAY>(?:st|nd|rd|th)?<GAP>(?:(?:day<GAP>)?of<GAP>)?<MONTH>(?:\.?,?<GAP><YEAR>)?<END>",
            r"<MONTH>\.?,?<GAP><YEAR><END>",
            r"<MONTH>\.?<GAP><DAY>(?:st|nd|rd|th)?(?:(?:,<GAP>?|<GAP>)<YEAR>)?<END>",
        ],
        ".",
        Accept::Whole,
    ),
    Definition::near_digits(
        "money",
        &[
            r"(?:(?:US|AU|CA|NZ|HK|[ACRS])?\p{Sc}|<CODES>|Rs\.?) ?(?:[0-9]{1,6}(?:[.,][0-9]{1,3})?(?i-u:bn|mn|mm|[kmb])<END>|<AMOUNT><SCALE>?)",
            r"<AMOUNT><SCALE>?<GAP>(?:U\.?S\.? )?(?:<CODES>|(?i-u:dollars?|euros?|cents?|pence|pounds? sterling|yen|yuan|francs?|rupees?|pesos?|kron[eo]r|ro?ubles?))<END>",
            r"<AMOUNT><SCALE>? ?[€₽₺₴]",
        ],
        ".,",
        Accept::Whole,
    ),
    Definition::near_digits(
        "id",
        &[r"(?:[A-Z]{1,6}[ \-]?)?[0-9][0-9A-Z .+\-]{4,22}"],
        "-.",
        Accept::Checked(|it| id_length(it.text)),
    ),
    Definition::near_digits(
        "postcode",
        &[
            "[A-PR-UWYZ][A-HK-Y]?[0-9][0-9A-HJKMNPR-Y]? [0-9][ABD-HJLNP-UW-Z]{2}",
            "[ABCEGHJ-NPRSTVXY][0-9][A-Z] ?[0-9][A-Z][0-9]",
            "(?:[a-z],?<GAP><STATE>,? )([0-9]{5}(?:-[0-9]{4})?)",
            "([0-9]{2}-[0-9]{3}|[0-9]{4,5}-[0-9]{3}) <NAME>",
            "〒 ?([0-9]{3}-[0-9]{4})",
            r"<END>(?i:post(?:al)? ?code|zip(?: ?code)?|plz|cep|code postal|código postal)(?: is)?:? ([0-9]{2,6}(?:-[0-9]{3,4}| ?[A-Z]{2}<END>| [0-9]{2}<END>)?)",
        ],
        "-",
        Accept::Whole,
    ),
    Definition::anywhere(
        "username",
        &[
            r"@[A-Za-z0-9_][A-Za-z0-9_.\-]*[A-Za-z0-9_]",
            r#"<END><USER><ASSIGNED>["']?([A-Za-z0-9_][A-Za-z0-9_.\\\-]*[A-Za-z0-9_])"#,
        ],
        Accept::Checked(handle_length),
    ),
    Definition::anywhere(
        "secret",
        &[
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[A-Za-z0-9+/=:,\n ]|-[A-Za-z0-9])*(?:-----END [A-Z ]{1,40}-----)?",
            r"(?:AKIA|ASIA)[A-Z0-9]{16}",
            r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[rs]k_(?:live|test)_|whsec_|sk-|hf_|npm_|pypi-|AIza)[A-Za-z0-9_\-]{16,}",
            r"eyJ[A-Za-z0-9_\-]{8,}\.[A-Za-z0-9_\-]{8,}\.[A-Za-z0-9_\-]*",
            r"(?:Bearer|Authorization: Basic) ([A-Za-z0-9._~+/\-]{16,}=*)",
            r"://[A-Za-z0-9_.\-]*:([^ \n/@]+)@",
            r#"<PASSWORD><ASSIGNED>(?:"([^"\n]{3,80})"|'([^'\n]{3,80})'|([^ \n"']{3,}[^ \n"'.,;)]))"#,
        ],
        Accept::Whole,
    ),
];

/// How much of the text after a host is its path, query and fragment. That ends before the punctuation of the sentence
/// around it, and at a closing bracket that it did not open. A regular expression cannot count brackets, so it would read
/// minified code to its end for each address.
pub fn path_length(rest: &str) -> usize {
    if !rest.starts_with(['/', '?', '#']) && !rest.starts_with(r"\/") {
        return 0;
    }
    let mut depth = 0;
    let ends = |&(at, c): &(usize, char)| {
        depth += i32::from(matches!(c, '(' | '[' | '{')) - i32::from(matches!(c, ')' | ']' | '}'));
        let closes_quote = c == '\'' && !rest[at + 1..].starts_with(char::is_alphanumeric);
        let is_line_break = c == '\\' && rest[at + 1..].starts_with(['n', 'r', 't', '"']);
        depth < 0 || closes_quote || is_line_break || c.is_whitespace() || "<>\"`“”«»，。；！？、（）「」".contains(c)
    };
    let path = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
    path.trim_end_matches(['.', ',', ';', ':', '!', '?', '’', '*', '…']).len()
}

/// Drops groups from the end while there are more digits than a number can have.
fn phone_length(Candidate { text, .. }: Candidate) -> Option<usize> {
    let digits = match text.trim_start_matches('(').as_bytes() {
        [b'+', ..] => 8..=15,
        [b'0', b'0', ..] => 10..=17,
        _ => 9..=12,
    };
    let fits = |&end: &usize| {
        let number = text[..end].bytes().take_while(|byte| !byte.is_ascii_alphabetic());
        text[..end].ends_with(|c: char| c.is_ascii_digit())
            && digits.contains(&number.filter(u8::is_ascii_digit).count())
    };
    std::iter::once(text.len()).chain(text.rmatch_indices(' ').map(|(end, _)| end)).find(fits)
}

/// Python's slices, as in `rows[::2]`, are valid IPv6 addresses too.
fn ip_length(Candidate { before, text, .. }: Candidate) -> Option<usize> {
    let text = text.strip_suffix(':').filter(|rest| !rest.ends_with(':')).unwrap_or(text);
    let is_index = before.strip_suffix('[').is_some_and(|it| it.ends_with(|c: char| c.is_alphanumeric() || c == ']'));
    let is_telling = text.split(':').any(|group| group.len() > 2) || (text == "::1" && !is_index);
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    (has_digit && is_telling && text.parse::<IpAddr>().is_ok()).then_some(text.len())
}

/// No part of an e-mail address, and no price or time such as "@10.30".
fn handle_length(Candidate { before, text, after }: Candidate) -> Option<usize> {
    let follows_word = before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_' || c.is_lowercase());
    let is_handle = !follows_word && text.contains(char::is_alphabetic);
    ((is_handle || !text.starts_with('@')) && !after.starts_with('@')).then_some(text.len())
}
