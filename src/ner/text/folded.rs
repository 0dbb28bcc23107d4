//! The forms in which texts are searched and compared. They drop differences that a reader does not see: the kind and
//! amount of white space, invisible characters, ligatures, and the shape of an apostrophe or a hyphen.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::char::{decompose_canonical, decompose_compatible};

use super::escapes;

/// A hyphen at the end of a line. PDFium writes one as U+0002 or U+FFFE.
static LINE_END_HYPHEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\-\x{2010}\x{2011}\x{AD}\x02\x{FFFE}][ \t]*[\r\n\x0C\x{2028}]\s*").expect("it is a constant")
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Exact,
    Ignored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Folding {
    /// It does not matter whether an accent is a character of its own.
    Terms(Case),
    /// Neither case nor accents matter.
    Names,
    /// Every dash is a hyphen, every digit is ASCII's, and any white space but a single space is a line break.
    Patterns,
}

impl From<Case> for Folding {
    fn from(case: Case) -> Self {
        Self::Terms(case)
    }
}

/// A stretch of the folded text, which ends where the next begins.
struct Segment {
    start: u32,
    original_start: u32,
    /// Whether it has a byte for each of the original's. Otherwise it stands for one character, for white space, for an
    /// escape, or for a hyphen at a line's end.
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

/// The zeros of the Arabic, Persian, Devanagari, Bengali and Thai digits.
const ZEROS: [u32; 5] = [0x660, 0x6F0, 0x966, 0x9E6, 0xE50];

fn for_patterns(c: char) -> char {
    let digit = ZEROS.iter().find_map(|&zero| char::from_digit((c as u32).checked_sub(zero)?, 10));
    match c {
        '\u{2012}' | '\u{2013}' | '\u{2212}' | '\u{FE63}' => '-',
        // Full-width punctuation that ends a clause stays as it is, and so ends a URL.
        '，' | '；' | '！' | '？' => c,
        '\u{FF01}'..='\u{FF5E}' => char::from((c as u32 - 0xFEE0) as u8),
        _ => digit.unwrap_or(c),
    }
}

/// Takes a letter in lower case, whose accents have been parted from it.
fn push_unaccented(c: char, folded: &mut String) {
    match c {
        '\u{300}'..='\u{36F}' => {}
        'ø' => folded.push('o'),
        'ł' => folded.push('l'),
        'đ' => folded.push('d'),
        _ => folded.push(c),
    }
}

fn push_folded(c: char, folding: Folding, folded: &mut String) {
    let mut push = |part: char| {
        // By way of capitals, so that "ß" equals "SS" and a final sigma equals any other.
        let small = || part.to_uppercase().flat_map(char::to_lowercase);
        match folding {
            Folding::Terms(Case::Exact) => folded.push(part),
            Folding::Terms(Case::Ignored) => folded.extend(small()),
            Folding::Names => small().for_each(|letter| push_unaccented(letter, folded)),
            Folding::Patterns => folded.push(for_patterns(part)),
        }
    };
    match c {
        '\u{2018}' | '\u{2019}' | '\u{2BC}' => push('\''),
        '\u{2010}' | '\u{2011}' => push('-'),
        _ if is_invisible(c) => {}
        _ if is_glyph(c) => decompose_compatible(c, push),
        _ if folding == Folding::Patterns => push(c),
        _ => decompose_canonical(c, push),
    }
}

fn space_for(blanks: &str, folding: Folding) -> char {
    let mut spaces = blanks.chars().filter(|c| c.is_whitespace());
    let is_break = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
    let is_wide = spaces.next().is_some_and(is_break) || spaces.next().is_some();
    if is_wide && folding == Folding::Patterns { '\n' } else { ' ' }
}

impl Folded {
    /// Each of the `changes`, which are in order, is read as its character or as nothing.
    fn new(original: &str, folding: Folding, changes: impl IntoIterator<Item = (Range<usize>, Option<char>)>) -> Self {
        let mut folded = Self { text: String::with_capacity(original.len()), segments: Vec::new() };
        let mut from = 0;
        for (bytes, character) in changes {
            folded.push(&original[..bytes.start], from, folding);
            folded.mark(folded.text.len(), bytes.start, false);
            match character {
                Some(c) if c.is_whitespace() => folded.text.push(space_for(c.encode_utf8(&mut [0; 4]), folding)),
                Some(c) => push_folded(c, folding, &mut folded.text),
                None => {}
            }
            from = bytes.end;
        }
        folded.push(original, from, folding);
        folded.mark(folded.text.len(), original.len(), false);
        if matches!(folding, Folding::Terms(Case::Ignored) | Folding::Names) {
            folded.text.make_ascii_lowercase();
        }
        folded
    }

    /// With each escape, such as `%40`, read as its character.
    pub fn unescaped(original: &str, folding: Folding) -> Self {
        Self::new(original, folding, escapes::find(original).map(|(bytes, c)| (bytes, Some(c))))
    }

    /// The ways to read a text. A hyphen at a line's end may split a word ("Nor-vik"), be part of one ("Coca-Cola") or
    /// stand before a space ("Forschungs- und"), so a text that has any is read in all three ways. Names are looked for
    /// both with escapes and without, since the `\n` of `C:\Users\nina` is none.
    pub fn readings(original: &str, folding: Folding) -> impl Iterator<Item = Self> {
        let breaks = Vec::from_iter(line_end_hyphens(original));
        let joiners = if breaks.is_empty() { &[][..] } else { &[None, Some('-')] };
        let join = move |&joiner| Self::new(original, folding, breaks.iter().map(|it| (it.clone(), joiner)));
        let has_escapes = folding == Folding::Names && escapes::find(original).next().is_some();
        let unescaped = has_escapes.then(|| Self::unescaped(original, folding));
        std::iter::once(Self::new(original, folding, [])).chain(joiners.iter().map(join)).chain(unescaped)
    }

    fn mark(&mut self, start: usize, original_start: usize, is_copy: bool) {
        if !(is_copy && self.segments.last().is_some_and(|last| last.is_copy)) {
            self.segments.push(Segment { start: start as u32, original_start: original_start as u32, is_copy });
        }
    }

    /// Adds what `original` has after the byte offset `from`.
    fn push(&mut self, original: &str, mut from: usize, folding: Folding) {
        while let Some(c) = original[from..].chars().next() {
            let (rest, start) = (&original[from..], self.text.len());
            let plain = plain_length(rest.as_bytes());
            let length = if plain > 0 {
                self.text.push_str(&rest[..plain]);
                plain
            } else if c.is_whitespace() {
                let length = rest.len() - rest.trim_start_matches(is_blank).len();
                self.text.push(space_for(&rest[..length], folding));
                length
            } else {
                push_folded(c, folding, &mut self.text);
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

    /// The offset in `text` of a character of the original, or of the escape or white space that it is a part of.
    pub fn offset_of(&self, original: usize) -> usize {
        let segment = &self.segments[self.segments.partition_point(|it| it.original_start as usize <= original) - 1];
        segment.start as usize + if segment.is_copy { original - segment.original_start as usize } else { 0 }
    }

    /// As `original_start`, for a match's end, which comes before the characters that were dropped there.
    pub fn original_end(&self, offset: usize) -> Option<usize> {
        let next = self.segments.partition_point(|it| (it.start as usize) < offset);
        self.origin_in(if self.segments[next].start as usize == offset { next } else { next - 1 }, offset)
    }
}

fn line_end_hyphens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_inside_word = |bytes: &Range<usize>| {
        !text[..bytes.start].ends_with(char::is_whitespace) && text[bytes.end..].starts_with(char::is_alphanumeric)
    };
    LINE_END_HYPHEN.find_iter(text).map(|it| it.range()).filter(is_inside_word)
}

/// Two phrases with the same folded form match the same text.
pub fn fold(phrase: &str, folding: impl Into<Folding>) -> String {
    Folded::new(phrase.trim_matches(is_blank), folding.into(), []).text
}

/// A name without escapes, and with a word that a line's end has split made whole.
pub fn mended(name: &str) -> String {
    let joiner =
        |bytes: Range<usize>| (bytes.clone(), name[bytes.end..].starts_with(char::is_uppercase).then_some('-'));
    let joined = Folded::new(name, Case::Exact.into(), line_end_hyphens(name).map(joiner));
    Folded::unescaped(&joined.text, Case::Exact.into()).text
}
