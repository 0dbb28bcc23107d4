//! Streams JSON records from JSON Lines, from one array, or from a sequence of pretty-printed objects.

use std::io::{self, BufRead};

use serde_json::{Map, Value};

use super::lines::{Line, Lines, TextReader};
use super::text::{TextFile, not_utf8};
use crate::base::error::{AtPath, Fault, Result, quoted};
use crate::base::limits::Limits;

pub type Object = Map<String, Value>;
pub const BROKEN: &str = "broken JSON";
/// An integer this long may not fit in 64 bits, and a float would round it.
const LONG_INTEGER_DIGITS: usize = 19;
pub const SURROGATE_REPAIR: &str = "records in which half of a surrogate pair was replaced by U+FFFD";

/// Tracks the nesting depth, ignoring brackets inside strings.
#[derive(Default)]
struct Brackets {
    depth: u32,
    in_string: bool,
    escaped: bool,
}

impl Brackets {
    fn feed(&mut self, byte: u8) {
        match byte {
            b'"' if !self.escaped => self.in_string = !self.in_string,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.escaped = self.in_string && byte == b'\\' && !self.escaped;
    }
}

/// Yields the bytes of each top-level object, or of each object in a top-level array, with its first line's number.
/// serde_json's own streaming would stop at a `NaN`, and would hold a whole array in memory.
struct Values {
    reader: TextReader,
    limits: Limits,
    line: usize,
    in_array: bool,
    has_failed: bool,
}

impl Values {
    fn broken(&self, line: usize, problem: &str) -> io::Error {
        Fault::new(format!("line {line}: {problem}"), "check that the file is whole, and is JSON").into()
    }

    /// Skips separators, and returns whether another object follows.
    fn skip_to_value(&mut self) -> io::Result<bool> {
        loop {
            match self.reader.fill_buf()?.first().copied() {
                None if self.in_array => return Err(self.broken(self.line, "the file ends inside its array")),
                None => return Ok(false),
                Some(b'{') => return Ok(true),
                Some(b'[') if !self.in_array => self.in_array = true,
                Some(b']') if self.in_array => self.in_array = false,
                Some(b'\n') => self.line += 1,
                Some(b' ' | b'\t' | b'\r' | b',' | 0x1a) => {}
                Some(other) => {
                    return Err(self.broken(self.line, &format!("{:?} stands where an object should", other as char)));
                }
            }
            self.reader.consume(1);
        }
    }

    fn read(&mut self) -> io::Result<Option<Line>> {
        if !self.skip_to_value()? {
            return Ok(None);
        }
        let line = self.line;
        let mut brackets = Brackets::default();
        let mut bytes = Vec::new();
        while bytes.is_empty() || brackets.depth > 0 {
            let buffer = self.reader.fill_buf()?;
            let closes = |&byte: &u8| {
                brackets.feed(byte);
                brackets.depth == 0
            };
            let length = buffer.iter().position(closes).map_or(buffer.len(), |last| last + 1);
            bytes.extend_from_slice(&buffer[..length]);
            self.reader.consume(length);
            if length == 0 {
                return Err(self.broken(line, "the object that starts here never closes"));
            }
            if bytes.len() as u64 > self.limits.line_bytes {
                return Err(io::Error::other(format!("line {line}: {}", self.limits.long_line())));
            }
        }
        self.line += memchr::memchr_iter(b'\n', &bytes).count();
        Ok(Some((line, Ok(bytes))))
    }
}

impl Iterator for Values {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.has_failed { None } else { self.read().transpose() };
        self.has_failed |= matches!(next, Some(Err(_)));
        next
    }
}

pub fn looks_like_json(head: &str) -> bool {
    let head = head.trim_start();
    let (is_array, inside) = head.strip_prefix('[').map_or((false, head), |rest| (true, rest.trim_start()));
    inside.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
        || (is_array && inside.trim_end() == "]")
}

/// Whether the file is JSON Lines. Splitting it by line keeps a broken record from affecting the next ones.
fn is_line_per_record(head: &str) -> bool {
    let mut lines = head.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default().trim();
    let second = lines.next().unwrap_or_default();
    let is_array = first.starts_with('[') && looks_like_json(head);
    let goes_on = first.ends_with(['{', '[', ',']) && (second.starts_with([' ', '\t']) || second.starts_with('"'));
    !(is_array || (first.starts_with('{') && goes_on))
}

/// A record that is not yet parsed, so that skipping it is cheap.
pub struct Record {
    pub line: usize,
    pub bytes: Result<Vec<u8>, Fault>,
    limits: Limits,
}

pub fn records(file: &TextFile) -> Result<impl Iterator<Item = Result<Record>> + Send + use<>> {
    let reader = file.reader()?;
    let path = file.path().to_owned();
    let limits = file.limits();
    let cut: Box<dyn Iterator<Item = io::Result<Line>> + Send> = match is_line_per_record(&file.head()?) {
        true => Box::new(Lines::new(reader, limits)),
        false => Box::new(Values { reader, limits, line: 1, in_array: false, has_failed: false }),
    };
    let is_blank = |bytes: &[u8]| bytes.iter().all(|byte| byte.is_ascii_whitespace() || *byte == 0x1a);
    let cut = cut.filter(move |record| !matches!(record, Ok((_, Ok(bytes))) if is_blank(bytes)));
    Ok(cut.map(move |record| record.at(&path).map(|(line, bytes)| Record { line, bytes, limits })))
}

#[derive(Default)]
pub struct Parsed {
    /// Empty if the record could not be parsed.
    pub object: Object,
    /// What is wrong with the record, and the reason under which summaries count it.
    pub fault: Option<(&'static str, Fault)>,
    pub had_lone_surrogate: bool,
}

impl Record {
    pub fn parse(&self) -> Parsed {
        let failed = |reason, fault| Parsed { fault: Some((reason, fault)), ..Parsed::default() };
        let bytes = match &self.bytes {
            Ok(bytes) => bytes,
            Err(fault) => return failed("line too long", fault.clone()),
        };
        let limits = self.limits;
        let mut brackets = Brackets::default();
        if memchr::memchr2_iter(b'{', b'[', bytes).count() > limits.nesting as usize {
            let depths = bytes.iter().map(|&byte| {
                brackets.feed(byte);
                brackets.depth
            });
            if let Err(fault) = limits.check_nesting(depths.max().unwrap_or(0)) {
                return failed("nested too deep", fault);
            }
        }
        let damage = std::str::from_utf8(bytes).err().map(|error| ("not UTF-8", not_utf8(bytes[error.valid_up_to()])));
        // Concatenated files can have a byte-order mark at the start of any record.
        let text = String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
        let mut had_lone_surrogate = false;
        let has_long_integer = bytes.split(|byte| !byte.is_ascii_digit()).any(|run| run.len() >= LONG_INTEGER_DIGITS);
        let text = if has_long_integer { mended(&text, &mut had_lone_surrogate).into() } else { text };
        let parsed = serde_json::from_str(&text)
            .or_else(|error| serde_json::from_str(&mended(&text, &mut had_lone_surrogate)).map_err(|_| error));
        match parsed {
            Ok(object) => Parsed { object, fault: damage, had_lone_surrogate },
            Err(error) => {
                let problem = format!("{} is not a JSON object ({error} of the record)", quoted(&text));
                failed(BROKEN, Fault::new(problem, r#"write one object on each line, such as {"text": "…"}"#))
            }
        }
    }
}

fn escaped_unit(text: &str) -> Option<u16> {
    u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

/// Rewrites what Python writes but serde_json rejects or rounds.
///
/// `NaN` and `Infinity` become null, since pandas writes `NaN` for a missing value. An unpaired surrogate becomes
/// U+FFFD; both are one code point, so offsets still agree. An integer too large for `i64` becomes a string.
fn mended(mut text: &str, had_lone_surrogate: &mut bool) -> String {
    let mut mended = String::new();
    let mut state = Brackets::default();
    while let Some(c) = text.chars().next() {
        if !state.in_string && (c == '-' || c.is_ascii_digit()) && !text.starts_with("-I") {
            let (number, rest) =
                text.split_at(text.find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c)).unwrap_or(text.len()));
            let is_too_long = !number.contains(['.', 'e', 'E'])
                && number.len() > 1
                && number.parse::<i64>().is_err()
                && number.len() >= LONG_INTEGER_DIGITS;
            mended += &if is_too_long { format!("\"{number}\"") } else { number.to_owned() };
            text = rest;
            continue;
        }
        let word = ["NaN", "-Infinity", "Infinity"].into_iter().find(|word| !state.in_string && text.starts_with(word));
        let (written, length) = match (word, escaped_unit(text).filter(|_| !state.escaped)) {
            (Some(word), _) => ("null", word.len()),
            (_, Some(0xD800..=0xDBFF)) if matches!(escaped_unit(&text[6..]), Some(0xDC00..=0xDFFF)) => {
                (&text[..12], 12)
            }
            (_, Some(0xD800..=0xDFFF)) => {
                *had_lone_surrogate = true;
                ("\u{fffd}", 6)
            }
            _ => (&text[..c.len_utf8()], c.len_utf8()),
        };
        written.bytes().for_each(|byte| state.feed(byte));
        mended.push_str(written);
        text = &text[length..];
    }
    mended
}
