//! Turns a font's codes into text and widths. No glyph is ever drawn.

use hayro_cmap::{BfString, CMap, CMapName, CidFamily, WritingMode, load_embedded};
use hayro_syntax::object::{self, Array, Dict, Name, Object, Stream};

use super::streams::Streams;
use super::{glyph_names, standard_widths};
use crate::formats::documents::document::Converted;

const UNKNOWN: &str = "\u{fffd}";

pub struct Glyph<'a> {
    pub text: &'a str,
    /// In ems.
    pub width: f64,
    /// Whether word spacing applies to it.
    pub is_word_space: bool,
}

/// A font whose codes may have several bytes. They lead to numbers in a collection of characters, its CIDs.
pub struct Composite {
    encoding: CMap,
    to_unicode: Option<CMap>,
    cid_to_unicode: Option<CMap>,
    /// The first and last CID of each run, and its width. Sorted.
    widths: Vec<(u32, u32, f64)>,
    default_width: f64,
}

pub enum Font {
    /// The text and width of each byte.
    Simple(Vec<(String, f64)>),
    Composite(Box<Composite>),
}

fn text_in(map: Option<&CMap>, code: u32) -> Option<String> {
    match map?.lookup_bf_string(code)? {
        BfString::Char('\0') => None,
        BfString::Char(character) => Some(character.into()),
        BfString::String(text) => Some(text),
    }
}

fn predefined(name: CMapName) -> Option<CMap> {
    match name {
        CMapName::IdentityH => Some(CMap::identity_h()),
        CMapName::IdentityV => Some(CMap::identity_v()),
        other => CMap::parse(load_embedded(other)?, load_embedded),
    }
}

fn embedded_map(font: &Dict, key: &str, streams: &mut Streams) -> Converted<Option<CMap>> {
    let Some(stream) = font.get::<Stream>(key) else { return Ok(None) };
    Ok(streams.decode(&stream)?.and_then(|data| CMap::parse(&data, load_embedded)))
}

fn simple(font: &Dict, to_unicode: Option<CMap>, streams: &mut Streams) -> Converted<Font> {
    let texts = glyph_names::texts(font, to_unicode.is_none(), streams)?;
    let first = font.get::<usize>("FirstChar").unwrap_or(0);
    let widths = Vec::from_iter(font.get::<Array>("Widths").unwrap_or_default().iter::<f64>().take(256));
    let unit = font.get::<[f64; 6]>("FontMatrix").map_or(0.001, |matrix| matrix[0].abs());
    let standard = standard_widths::of_font(font.get::<Name>("BaseFont").as_ref().map_or("", Name::as_str));
    let entry = |(code, text): (usize, Option<String>)| {
        let text = text_in(to_unicode.as_ref(), code as u32).or(text).unwrap_or_else(|| UNKNOWN.to_owned());
        let stated = code.checked_sub(first).and_then(|index| widths.get(index));
        let width = stated.map_or_else(|| standard(&text), |width| width * unit);
        (text, width)
    };
    Ok(Font::Simple(texts.into_iter().enumerate().map(entry).collect()))
}

/// Reads `[first [w w …] first last w …]`.
fn cid_widths(listed: &Array) -> Vec<(u32, u32, f64)> {
    let mut widths = Vec::new();
    let mut items = listed.iter::<Object>();
    while let (Some(Object::Number(first)), Some(next)) = (items.next(), items.next()) {
        let first = first.as_i64() as u32;
        match next {
            Object::Array(each) => widths.extend((first..=u32::MAX).zip(each.iter()).map(|(cid, it)| (cid, cid, it))),
            Object::Number(last) => widths.extend(
                items.next().and_then(Object::into_number).map(|it| (first, last.as_i64() as u32, it.as_f64())),
            ),
            _ => break,
        }
        if widths.len() > usize::from(u16::MAX) {
            break;
        }
    }
    widths.sort_by_key(|&(first, ..)| first);
    widths
}

fn composite(font: &Dict, to_unicode: Option<CMap>, streams: &mut Streams) -> Converted<Font> {
    let named = font.get::<Name>("Encoding").and_then(|name| predefined(CMapName::from_bytes(&name)));
    let encoding = named.or(embedded_map(font, "Encoding", streams)?).unwrap_or_else(CMap::identity_h);
    let descendant = font.get::<Array>("DescendantFonts").and_then(|all| all.iter::<Dict>().next()).unwrap_or_default();
    let collection = || {
        let system = descendant.get::<Dict>("CIDSystemInfo")?;
        let [registry, ordering] = ["Registry", "Ordering"].map(|key| system.get::<object::String>(key));
        predefined(CidFamily::from_registry_ordering(&registry?, &ordering?).ucs2_cmap()?)
    };
    let cid_to_unicode = to_unicode.is_none().then(collection).flatten();
    let widths = cid_widths(&descendant.get::<Array>("W").unwrap_or_default());
    // A collection's tables take memory and time, though they are not in the file.
    streams.count((size_of_val(&widths[..]) + cid_to_unicode.as_ref().map_or(0, |_| 1 << 20)) as u64)?;
    let default_width = descendant.get("DW").unwrap_or(1000.0);
    Ok(Font::Composite(Composite { encoding, to_unicode, cid_to_unicode, widths, default_width }.into()))
}

impl Composite {
    /// The code that `bytes` start with, its length and its CID.
    fn next_code(&self, bytes: &[u8]) -> (u32, usize, u32) {
        let code = |length: usize| bytes[..length].iter().fold(0, |code, &byte| code << 8 | u32::from(byte));
        let known =
            |length: usize| Some((code(length), length, self.encoding.lookup_cid_code(code(length), length as u8)?));
        let usual = bytes.len().min(2);
        (1..=bytes.len().min(4)).find_map(known).unwrap_or((code(usual), usual, 0))
    }

    fn width(&self, cid: u32) -> f64 {
        let run = self.widths[..self.widths.partition_point(|&(first, ..)| first <= cid)].last();
        run.filter(|&&(_, last, _)| cid <= last).map_or(self.default_width, |&(.., width)| width) / 1000.0
    }
}

impl Font {
    pub fn load(font: &Dict, streams: &mut Streams) -> Converted<Self> {
        // As much as a font's table takes.
        streams.count(16 << 10)?;
        let to_unicode = embedded_map(font, "ToUnicode", streams)?;
        match font.get::<Name>("Subtype").is_some_and(|kind| kind.as_str() == "Type0") {
            true => composite(font, to_unicode, streams),
            false => simple(font, to_unicode, streams),
        }
    }

    pub fn is_vertical(&self) -> bool {
        matches!(self, Self::Composite(font) if font.encoding.metadata().writing_mode == Some(WritingMode::Vertical))
    }

    pub fn for_each_glyph(&self, mut bytes: &[u8], mut visit: impl FnMut(Glyph) -> Converted<()>) -> Converted<()> {
        while let Some(&byte) = bytes.first() {
            let length = match self {
                Self::Simple(glyphs) => {
                    let (text, width) = &glyphs[usize::from(byte)];
                    visit(Glyph { text, width: *width, is_word_space: byte == b' ' })?;
                    1
                }
                Self::Composite(font) => {
                    let (code, length, cid) = font.next_code(bytes);
                    let text =
                        text_in(font.to_unicode.as_ref(), code).or_else(|| text_in(font.cid_to_unicode.as_ref(), cid));
                    let width = if self.is_vertical() { 1.0 } else { font.width(cid) };
                    let is_word_space = length == 1 && byte == b' ';
                    visit(Glyph { text: text.as_deref().unwrap_or(UNKNOWN), width, is_word_space })?;
                    length
                }
            };
            bytes = &bytes[length..];
        }
        Ok(())
    }
}
