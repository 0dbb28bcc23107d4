use std::fmt;

/// A half-open range of code points in the original text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn len(self) -> u32 {
        self.end - self.start
    }

    pub fn contains(self, other: Span) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn moved_right(self, by: u32) -> Self {
        Self::new(self.start + by, self.end + by)
    }

    pub fn moved_left(self, by: u32) -> Self {
        Self::new(self.start - by, self.end - by)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}..{}", self.start, self.end)
    }
}

/// Turns byte ranges into spans in one pass over a text. The ranges must come in order of their starts.
pub struct SpanCounter<'a> {
    text: &'a str,
    bytes: usize,
    characters: u32,
}

impl<'a> SpanCounter<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, bytes: 0, characters: 0 }
    }

    pub fn span_of(&mut self, bytes: std::ops::Range<usize>) -> Span {
        self.characters += self.text[self.bytes..bytes.start].chars().count() as u32;
        self.bytes = bytes.start;
        Span::new(self.characters, self.characters + self.text[bytes].chars().count() as u32)
    }
}

/// Text that can be sliced by code point in constant time.
pub struct CharText<'a> {
    text: &'a str,
    /// The byte offset of each code point, followed by the text's length in bytes. Empty for ASCII text,
    /// where bytes and code points coincide.
    bytes: Vec<u32>,
}

impl<'a> CharText<'a> {
    pub fn new(text: &'a str) -> Self {
        let starts = text.char_indices().map(|(byte, _)| byte as u32).chain([text.len() as u32]);
        Self { text, bytes: if text.is_ascii() { Vec::new() } else { starts.collect() } }
    }

    pub fn len(&self) -> u32 {
        self.bytes.len().checked_sub(1).unwrap_or(self.text.len()) as u32
    }

    /// `span` must lie inside the text.
    pub fn byte_range(&self, span: Span) -> std::ops::Range<usize> {
        let byte = |offset: u32| if self.bytes.is_empty() { offset } else { self.bytes[offset as usize] };
        byte(span.start) as usize..byte(span.end) as usize
    }

    pub fn slice(&self, span: Span) -> &'a str {
        &self.text[self.byte_range(span)]
    }

    /// `span` without the white space at its ends; `None` if it is all white space.
    pub fn trimmed(&self, span: Span) -> Option<Span> {
        let slice = self.slice(span);
        let leading = slice.chars().take_while(|c| c.is_whitespace()).count() as u32;
        let trailing = slice.chars().rev().take_while(|c| c.is_whitespace()).count() as u32;
        (leading < span.len()).then(|| Span::new(span.start + leading, span.end - trailing))
    }
}
