//! The text of a web page. Its tags are read one by one and no tree is built, so any nesting costs the same.

mod tokens;

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::{Regex, bytes};

use super::prose::{Gap, Prose};
use crate::formats::documents::document::{Converted, Document, Source};
use tokens::Token;

/// How far into a page its encoding is looked for.
const HEAD_BYTES: usize = 16 << 10;
/// ISO-2022-JP has it, and would pass for UTF-8.
const ESCAPE: u8 = 0x1b;

static CHARSET: LazyLock<bytes::Regex> = LazyLock::new(|| {
    let declaration = r#"(?i-u)(?:<meta\s[^>]*charset|<\?xml\s[^>]*encoding)\s*=\s*["']?([\w:.-]+)"#;
    bytes::Regex::new(declaration).expect("the expression is valid")
});

/// XHTML closes these in their start tag. As HTML, they would swallow the rest of the page.
static CLOSED_AT_ONCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<(?:script|style|title|textarea|iframe|noscript)(?:[ \t\r\n][^<>]*)?/>")
        .expect("the expression is valid")
});

fn gap_around(tag: &[u8]) -> Gap {
    match tag {
        b"p" | b"h1" | b"h2" | b"h3" | b"h4" | b"h5" | b"h6" | b"div" | b"li" | b"ul" | b"ol" | b"dl" | b"dt"
        | b"tr" | b"table" | b"caption" | b"blockquote" | b"pre" | b"hr" | b"address" | b"article" | b"aside"
        | b"section" | b"header" | b"footer" | b"nav" | b"main" | b"figure" | b"figcaption" | b"form" | b"fieldset"
        | b"legend" | b"details" | b"summary" | b"dialog" | b"center" | b"menu" | b"body" | b"textarea" => {
            Gap::Paragraph
        }
        b"td" | b"th" | b"dd" | b"option" | b"select" => Gap::Line,
        b"button" | b"label" | b"input" | b"img" | b"svg" | b"text" => Gap::Space,
        _ => Gap::None,
    }
}

/// Where the characters inside an element that can have no tags go.
#[derive(Clone, Copy, Default, PartialEq)]
enum Characters {
    #[default]
    Shown,
    Title,
    Unseen,
}

#[derive(Default)]
struct Page {
    body: Prose,
    title: Prose,
    characters: Characters,
    /// How long the text was at the end of the last link.
    end_of_link: usize,
    open_templates: u32,
    open_drawings: u32,
    open_preformatted: u32,
}

impl Page {
    fn depth_of(&mut self, tag: &[u8]) -> Option<&mut u32> {
        match tag {
            b"template" => Some(&mut self.open_templates),
            b"svg" => Some(&mut self.open_drawings),
            b"pre" | b"textarea" => Some(&mut self.open_preformatted),
            _ => None,
        }
    }

    fn start(&mut self, tag: &[u8]) {
        self.characters = match tag {
            b"title" if self.open_drawings == 0 && self.title.text.is_empty() => Characters::Title,
            b"title" | b"script" | b"style" | b"iframe" | b"noscript" | b"noembed" => Characters::Unseen,
            _ => Characters::Shown,
        };
        self.depth_of(tag).into_iter().for_each(|depth| *depth += 1);
        // Links that touch are a menu's, which a style sheet sets apart.
        if tag == b"a" && self.end_of_link == self.body.text.len() {
            self.body.gap(Gap::Space);
        }
        if tag == b"br" { self.body.break_line() } else { self.body.gap(gap_around(tag)) }
    }

    fn end(&mut self, tag: &[u8]) {
        self.characters = Characters::Shown;
        if tag == b"a" {
            self.end_of_link = self.body.text.len();
        }
        self.depth_of(tag).into_iter().for_each(|depth| *depth = depth.saturating_sub(1));
        self.body.gap(gap_around(tag));
    }

    fn add(&mut self, text: &str) {
        match self.characters {
            Characters::Title => self.title.push_words(text),
            Characters::Shown if self.open_templates == 0 && self.open_preformatted == 0 => self.body.push_words(text),
            Characters::Shown if self.open_templates == 0 => {
                for (index, line) in text.split('\n').enumerate() {
                    if index > 0 {
                        self.body.break_line();
                    }
                    self.body.push(line);
                }
            }
            Characters::Shown | Characters::Unseen => {}
        }
    }
}

pub fn of_text(html: &str) -> Document {
    let mut page = Page::default();
    tokens::for_each(&CLOSED_AT_ONCE.replace_all(html, ""), |token| match token {
        Token::Start(name) => page.start(name),
        Token::End(name) => page.end(name),
        Token::Text(_) if page.characters == Characters::Unseen => {}
        Token::Text(text) => page.add(&UTF_8.decode_without_bom_handling(text).0),
    });
    let title = Some(page.title.text).filter(|title| !title.is_empty());
    Document { title, ..page.body.text.into() }
}

/// `declared` is the encoding that the server or the page names.
pub fn decode(bytes: Vec<u8>, declared: Option<&'static Encoding>, source: &mut Source) -> Converted<String> {
    // A page that was saved again as UTF-8 often keeps its old declaration.
    let may_be_utf8 = source.encoding.is_none() && memchr::memchr2(0, ESCAPE, &bytes).is_none();
    if may_be_utf8 && let Some(text) = UTF_8.decode_without_bom_handling_and_without_replacement(&bytes) {
        return Ok(text.trim_start_matches('\u{feff}').to_owned());
    }
    match declared.filter(|_| source.encoding.is_none()) {
        // A crawler may cut a page inside a character, and a browser still shows the rest.
        Some(encoding) if encoding == UTF_8 => {
            source.decode(bytes.clone()).or_else(|_| Ok(String::from_utf8_lossy(&bytes).into_owned()))
        }
        Some(encoding) => Ok(encoding.decode(&bytes).0.into_owned()),
        None => source.decode(bytes),
    }
}

pub fn of_bytes(bytes: Vec<u8>, served: Option<&'static Encoding>, source: &mut Source) -> Converted<Document> {
    let in_page = || {
        let name = CHARSET.captures(&bytes[..bytes.len().min(HEAD_BYTES)])?;
        // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        Encoding::for_label_no_replacement(&name[1]).map(Encoding::output_encoding)
    };
    let declared = served.or_else(in_page);
    Ok(of_text(&decode(bytes, declared, source)?))
}
