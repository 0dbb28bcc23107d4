//! Which text each byte stands for in a font with an encoding of one byte.

use std::sync::LazyLock;

use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use pdf_encoding::{ForwardMap, MACEXPERT, MACROMAN, STANDARD, SYMBOL, WINANSI, ZDINGBAT, glyphname_to_unicode};
use regex::bytes::Regex;

use super::streams::Streams;
use crate::formats::documents::document::Converted;

/// An entry of a Type 1 font's own encoding.
static OWN_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)dup (\d+) ?/([\w.]+) put").expect("the expression is valid"));

/// By Adobe's rules, under which `f_i.alt` is "fi" and `uni00E9` is "é".
fn text_of(glyph_name: &str) -> Option<String> {
    let character = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    let component = |name: &str| match (glyphname_to_unicode(name), name.strip_prefix("uni"), name.strip_prefix('u')) {
        (Some(text), ..) => Some(text.to_owned()),
        (_, Some(digits), _) => (0..digits.len()).step_by(4).map(|at| character(digits.get(at..at + 4)?)).collect(),
        (.., Some(digits)) if digits.len() >= 4 => character(digits).map(String::from),
        _ => None,
    };
    glyph_name.split('.').next()?.split('_').map(component).collect()
}

fn base_encoding(named: Option<&str>, font: &Dict) -> &'static ForwardMap {
    let is = |key: &str, value: &str| font.get::<Name>(key).is_some_and(|name| name.as_str() == value);
    match named {
        _ if is("BaseFont", "Symbol") => &SYMBOL,
        _ if is("BaseFont", "ZapfDingbats") => &ZDINGBAT,
        Some("WinAnsiEncoding") => &WINANSI,
        Some("MacRomanEncoding") => &MACROMAN,
        Some("MacExpertEncoding") => &MACEXPERT,
        _ if is("Subtype", "TrueType") => &WINANSI,
        _ => &STANDARD,
    }
}

/// An entry for each byte. `reads_program` says whether the font's own encoding is worth expanding the font for.
pub fn texts(font: &Dict, reads_program: bool, streams: &mut Streams) -> Converted<Vec<Option<String>>> {
    let encoding = font.get::<Dict>("Encoding").unwrap_or_default();
    let named = font.get::<Name>("Encoding").or_else(|| encoding.get::<Name>("BaseEncoding"));
    let base = base_encoding(named.as_ref().map(Name::as_str), font);
    let mut texts = Vec::from_iter((0..=u8::MAX).map(|code| base.get(code).map(String::from)));
    let mut rename = |code: usize, name: &str| {
        // A name that says nothing, such as `a65`, often stands at the letter's usual code.
        if let Some((entry, text)) = texts.get_mut(code).zip(text_of(name)) {
            *entry = Some(text);
        }
    };
    let program = font.get::<Dict>("FontDescriptor").and_then(|descriptor| descriptor.get::<Stream>("FontFile"));
    if let Some(program) = program.filter(|_| reads_program && named.is_none()) {
        for entry in OWN_ENTRY.captures_iter(&streams.decode(&program)?.unwrap_or_default()) {
            let [code, name] = [1, 2].map(|group| String::from_utf8_lossy(&entry[group]));
            rename(code.parse().unwrap_or(usize::MAX), &name);
        }
    }
    let mut code = 0;
    for item in encoding.get::<Array>("Differences").unwrap_or_default().iter::<Object>() {
        match item {
            Object::Number(number) => code = number.as_i64() as usize,
            Object::Name(name) => {
                rename(code, name.as_str());
                code = code.saturating_add(1);
            }
            _ => {}
        }
    }
    Ok(texts)
}
