//! Streams the elements with a given name from an XML file. DTDs are ignored, and only character references and XML's
//! five predefined entities are expanded.

use std::io::BufReader;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

use super::lines::TextReader;
use super::metered::{BUFFER_BYTES, Metered};
use super::text::TextFile;
use crate::base::error::{Error, Fault, Result};

#[derive(Default)]
pub struct Element {
    /// In lower case.
    pub name: String,
    pub line: usize,
    attributes: Vec<(String, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Element> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn text_of(&self, name: &'static str) -> Option<&str> {
        self.all(name).next().map(|child| child.text.as_str())
    }
}

pub struct Elements {
    file: TextFile,
    parser: quick_xml::Reader<BufReader<Metered<TextReader>>>,
    wanted: &'static str,
    open: Vec<Element>,
    line: usize,
}

fn broken(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("not readable as XML ({error})"), "check that the file is whole")
}

impl Elements {
    pub fn named(wanted: &'static str, file: TextFile) -> Result<Self> {
        let mut parser = quick_xml::Reader::from_reader(BufReader::with_capacity(
            BUFFER_BYTES,
            Metered::new(file.reader()?, file.limits()),
        ));
        parser.config_mut().expand_empty_elements = true;
        Ok(Self { file, parser, wanted, open: Vec::new(), line: 1 })
    }

    fn start(&mut self, tag: &BytesStart) -> Result<(), Fault> {
        let name = String::from_utf8_lossy(tag.local_name().as_ref()).to_lowercase();
        let mut element = Element { name, line: self.line, ..Element::default() };
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(broken)?;
            let value = attribute.normalized_value(quick_xml::XmlVersion::Explicit1_0).map_err(broken)?.into_owned();
            element.attributes.push((String::from_utf8_lossy(attribute.key.as_ref()).into_owned(), value));
        }
        self.open.push(element);
        self.file.limits().check_nesting(self.open.len() as u32)
    }

    fn read(&mut self) -> Result<Option<Element>, Fault> {
        self.parser.get_mut().get_mut().start_record();
        let mut buffer = Vec::new();
        loop {
            self.line += memchr::memchr_iter(b'\n', &buffer).count();
            buffer.clear();
            let text = match self.parser.read_event_into(&mut buffer).map_err(broken)? {
                Event::Text(text) => text.xml10_content().map_err(broken)?.into_owned(),
                Event::CData(text) => text.xml10_content().map_err(broken)?.into_owned(),
                Event::GeneralRef(reference) => {
                    let name = reference.decode().map_err(broken)?;
                    let c = reference.resolve_char_ref().map_err(broken)?;
                    let text = c.map(String::from).or_else(|| resolve_xml_entity(&name).map(str::to_owned));
                    text.ok_or_else(|| {
                        Fault::new(format!("&{name}; is not one of XML's entities"), "write the character")
                    })?
                }
                Event::Start(tag) => self.start(&tag).map(|()| String::new())?,
                Event::End(_) => match (self.open.pop(), self.open.last_mut()) {
                    (Some(element), _) if element.name == self.wanted => return Ok(Some(element)),
                    (Some(element), Some(parent)) => {
                        parent.children.push(element);
                        continue;
                    }
                    _ => continue,
                },
                Event::Eof => {
                    return self.open.last().map_or(Ok(None), |it| Err(broken(format!("<{}> never closes", it.name))));
                }
                _ => continue,
            };
            // Text directly under the root is dropped, or it would accumulate for the whole file.
            if let [_, .., element] = &mut self.open[..] {
                element.text.push_str(&text);
            }
        }
    }
}

impl Iterator for Elements {
    type Item = Result<Element, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|fault| fault.at(self.file.place(self.line))).transpose()
    }
}
