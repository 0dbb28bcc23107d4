//! The form in which texts are compared. It drops differences that a reader does not see: the kind and amount of white
//! space, invisible characters, ligatures, the shape of an apostrophe or a hyphen, and whether an accent is a character
//! of its own.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::char::{decompose_canonical, decompose_compatible};

/// A hyphen at the end of a line. PDFium writes one as U+0002 or U+FFFE.
static LINE_END_HYPHEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\-\x{2010}\x{2011}\x{AD}\x02\x{FFFE}][ \t]*[\r\n\x0C\x{2028}]\s*").expect("it is a constant")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Exact,
    Ignored,
}

/// A stretch of the folded text, which ends where the next begins.
struct Segment {
    start: u32,
    original_start: u32,
    /// Whether it has a byte for each of the original's. Otherwise it stands for one character, for white space, or for a
    /// hyphen at a line's end.
    is_copy: bool,
}

pub struct Folded {
    pub text: String,
    segments: Vec<Segment>,
}

/// How many bytes at the start are printable ASCII, with single spaces between its words.
fn plain_length(bytes: &[u8]) -> usize {
    let is_plain = |pair: &[u8]| pair[0].is_ascii_graphic() || (pair[0] == b' ' && pair[1].is_ascii_graphic());
    let all_but_last = bytes.windows(2).take_while(|pair| is_plain(pair)).count();
    all_but_last + usize::from(bytes.get(all_but_last).is_some_and(u8::is_ascii_graphic))
}

/// Soft hyphens, characters of no width, and marks of writing direction.
fn is_invisible(c: char) -> bool {
    matches!(c as u32, 0x2 | 0xAD | 0x200B..=0x200F | 0x202A..=0x202E | 0x2060 | 0x2066..=0x2069 | 0xFEFF | 0xFFFE)
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() || is_invisible(c)
}

/// What text from a PDF has in place of ordinary letters: ligatures, Kangxi radicals and Arabic letters' joined shapes.
fn is_glyph(c: char) -> bool {
    matches!(c as u32, 0x132..=0x133 | 0x1C4..=0x1CC | 0x2F00..=0x2FD5 | 0xFB00..=0xFDFB | 0xFE70..=0xFEFC)
}

fn push_folded(c: char, case: Case, folded: &mut String) {
    let mut push = |part: char| match case {
        Case::Exact => folded.push(part),
        // By way of capitals, so that "ß" equals "SS" and a final sigma equals any other.
        Case::Ignored => folded.extend(part.to_uppercase().flat_map(char::to_lowercase)),
    };
    match c {
        '\u{2018}' | '\u{2019}' | '\u{2BC}' => push('\''),
        '\u{2010}' | '\u{2011}' => push('-'),
        _ if is_invisible(c) => {}
        _ if is_glyph(c) => decompose_compatible(c, push),
        _ => decompose_canonical(c, push),
    }
}

impl Folded {
    /// Each of `breaks` becomes `joiner`.
    fn new(original: &str, case: Case, breaks: &[Range<usize>], joiner: &str) -> Self {
        let mut folded = Self { text: String::with_capacity(original.len()), segments: Vec::new() };
        let mut from = 0;
        for line_break in breaks {
            folded.push(&original[..line_break.start], from, case);
            folded.mark(folded.text.len(), line_break.start, false);
            folded.text.push_str(joiner);
            from = line_break.end;
        }
        folded.push(original, from, case);
        folded.mark(folded.text.len(), original.len(), false);
        if case == Case::Ignored {
            folded.text.make_ascii_lowercase();
        }
        folded
    }

    /// The ways to read a text. A hyphen at a line's end may split a word ("Nor-vik"), be part of one ("Coca-Cola") or
    /// stand before a space ("Forschungs- und"), so a text that has any is read in all three ways.
    pub fn readings(original: &str, case: Case) -> impl Iterator<Item = Self> {
        let is_inside_word = |bytes: &Range<usize>| {
            !original[..bytes.start].ends_with(char::is_whitespace)
                && original[bytes.end..].starts_with(char::is_alphanumeric)
        };
        let breaks: Vec<_> = LINE_END_HYPHEN.find_iter(original).map(|it| it.range()).filter(is_inside_word).collect();
        let joiners = if breaks.is_empty() { &[][..] } else { &["", "-"] };
        let joined = joiners.iter().map(move |joiner| Self::new(original, case, &breaks, joiner));
        std::iter::once(Self::new(original, case, &[], "")).chain(joined)
    }

    fn mark(&mut self, start: usize, original_start: usize, is_copy: bool) {
        if !(is_copy && self.segments.last().is_some_and(|last| last.is_copy)) {
            self.segments.push(Segment { start: start as u32, original_start: original_start as u32, is_copy });
        }
    }

    /// Adds what `original` has after the byte offset `from`.
    fn push(&mut self, original: &str, mut from: usize, case: Case) {
        while let Some(c) = original[from..].chars().next() {
            let (rest, start) = (&original[from..], self.text.len());
            let plain = plain_length(rest.as_bytes());
            let length = if plain > 0 {
                self.text.push_str(&rest[..plain]);
                plain
            } else if c.is_whitespace() {
                self.text.push(' ');
                rest.len() - rest.trim_start_matches(is_blank).len()
            } else {
                push_folded(c, case, &mut self.text);
                c.len_utf8()
            };
            let added = &self.text[start..];
            self.mark(start, from, plain > 0 || (added.len() == length && added.chars().count() == 1));
            from += length;
        }
    }

    fn origin_in(&self, segment: usize, offset: usize) -> Option<usize> {
        let segment = &self.segments[segment];
        let inside = offset - segment.start as usize;
        (inside == 0 || segment.is_copy).then_some(segment.original_start as usize + inside)
    }

    /// Where a match that starts at this offset of `text` starts in the original, unless that is inside what one
    /// character became.
    pub fn original_start(&self, offset: usize) -> Option<usize> {
        self.origin_in(self.segments.partition_point(|it| it.start as usize <= offset) - 1, offset)
    }

    /// The same for a match's end, which comes before the characters that were dropped there.
    pub fn original_end(&self, offset: usize) -> Option<usize> {
        let next = self.segments.partition_point(|it| (it.start as usize) < offset);
        self.origin_in(if self.segments[next].start as usize == offset { next } else { next - 1 }, offset)
    }
}

/// Two phrases with the same folded form match the same text.
pub fn fold(phrase: &str, case: Case) -> String {
    Folded::new(phrase.trim_matches(is_blank), case, &[], "").text
}
