//! Detects a text file's encoding, and decodes it to UTF-8.

use std::io::{BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::lines::{Lines, TextReader};
use super::options::Charset;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Fault, Result};
use crate::base::limits::Limits;
use crate::base::progress::Tally;
use crate::io::storage::InputFile;
use crate::io::storage::blob::Blob;
use crate::io::storage::compression;

const BUFFER_BYTES: usize = 1 << 16;
const NOT_TEXT: [(&[u8], &str); 6] = [
    (b"PAR1\x15", "a Parquet"),
    (b"%PDF-", "a PDF"),
    (b"ARROW1\0", "an Arrow"),
    (b"\xd0\xcf\x11\xe0", "an Office"),
    (b"\x89PNG", "a PNG"),
    (b"\xff\xd8\xff", "a JPEG"),
];

pub fn not_utf8(byte: u8) -> Fault {
    let problem = format!("byte {byte:#04x} is not UTF-8, though the rest of the file is");
    Fault::new(problem, "repair that line, or save the file again as UTF-8")
}

/// A text file whose encoding is known. It keeps no file handle, so thousands can exist at once.
#[derive(Clone)]
pub struct TextFile {
    pub file: InputFile,
    context: Context,
    /// The bytes, if they have been read already.
    content: Option<Blob>,
    encoding: &'static Encoding,
    /// The line number and value of the first invalid byte, in a file that is otherwise UTF-8.
    damage: Option<(usize, u8)>,
}

impl TextFile {
    /// Detects the encoding unless one is given. Invalid UTF-8 is passed through, for readers that keep such a row
    /// with an error. Other readers call `undamaged` to refuse the file.
    pub fn open(file: &InputFile, encoding: Option<Charset>, notes: &mut Tally, context: &Context) -> Result<Self> {
        Self::new(file, None, context).with_encoding(encoding, notes)
    }

    fn new(file: &InputFile, content: Option<Blob>, context: &Context) -> Self {
        Self { file: file.clone(), context: context.clone(), content, encoding: UTF_8, damage: None }
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn limits(&self) -> Limits {
        self.context.limits
    }

    pub fn undamaged(self) -> Result<Self> {
        match self.damage {
            Some((line, byte)) => Err(not_utf8(byte).at(self.place(line))),
            None => Ok(self),
        }
    }

    fn with_encoding(self, given: Option<Charset>, notes: &mut Tally) -> Result<Self> {
        let path = self.path();
        let mut bytes = self.bytes()?;
        let mut head = Vec::new();
        bytes.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut head).at(path)?;
        if let Some((_, format)) = NOT_TEXT.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(Error::invalid(path.display(), format!("this is {format} file, not text"), "give its text"));
        }
        if head.get(257..262) == Some(b"ustar") && head[262..].contains(&0) {
            return Err(Error::invalid(path.display(), "this is a tar archive", "unpack it, and give the folder"));
        }
        if head.starts_with(b"\xff\xfe\0\0") || head.starts_with(b"\0\0\xfe\xff") {
            return Err(Error::invalid(path.display(), "the file is in UTF-32", "save it as UTF-8"));
        }
        // A byte-order mark is reliable, so it wins over `--encoding`.
        let given = given.map(|Charset(encoding)| Encoding::for_bom(&head).map_or(encoding, |(marked, _)| marked));
        match given.or_else(|| utf16(&head)) {
            Some(encoding) if [UTF_16LE, UTF_16BE].contains(&encoding) => return Ok(Self { encoding, ..self }),
            Some(encoding) if encoding != UTF_8 => return Self { encoding, ..self }.wholly_decodable(),
            _ => {}
        }
        let census = Census::of(head, bytes).at(path)?;
        if given.is_none() && census.invalid > census.accented {
            notes.count("files read as Windows-1252 because they are not UTF-8 (see --encoding)", path.display());
            return Ok(Self { encoding: WINDOWS_1252, ..self });
        }
        Ok(Self { damage: census.first_invalid, ..self })
    }

    /// Refuses a file with bytes that are invalid in its encoding, which the decoder would silently replace with
    /// U+FFFD.
    fn wholly_decodable(self) -> Result<Self> {
        let mut line = 1;
        let mut recent = [0; 3];
        for byte in BufReader::new(self.reader()?).bytes() {
            recent = [recent[1], recent[2], byte.at(self.path())?];
            line += usize::from(recent[2] == b'\n');
            if recent == "\u{fffd}".as_bytes() {
                let problem = format!("the line has bytes that are not {}", self.encoding.name());
                return Err(Error::invalid(self.place(line), problem, "check --encoding, or repair that line"));
            }
        }
        Ok(self)
    }

    fn bytes(&self) -> Result<compression::Bytes> {
        let stored = self.content.clone().map_or_else(|| self.file.open(&self.context), Ok)?;
        Ok(Box::new(self.context.cancellation.watch(compression::stream(&stored, self.path(), self.limits())?)))
    }

    /// The text, without a byte-order mark and with its line ends untouched.
    pub fn reader(&self) -> Result<TextReader> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(self.encoding).filter(|&encoding| encoding != UTF_8)).utf8_passthru(true).strip_bom(true);
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, decoder.build(self.bytes()?))))
    }

    /// The start of the text, for detecting its format. It may end in the middle of a line.
    pub fn head(&self) -> Result<String> {
        let mut head = Vec::new();
        self.reader()?.take(BUFFER_BYTES as u64).read_to_end(&mut head).at(self.path())?;
        Ok(String::from_utf8_lossy(&head).into_owned())
    }

    /// Lines with their numbers, from 1.
    pub fn lines(&self) -> Result<impl Iterator<Item = Result<(usize, String)>> + Send + use<>> {
        let file = self.clone();
        Ok(Lines::new(self.reader()?, self.limits()).map(move |line| {
            let (number, bytes) = line.at(file.path())?;
            let bytes = bytes.map_err(|fault| fault.at(file.place(number)))?;
            Ok((number, String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())))
        }))
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.path().display())
    }
}

/// Reads a whole file as one document. The inner error means that it exceeds the size limit.
pub fn read_bytes(path: &Path, context: &Context) -> Result<Result<Vec<u8>, Fault>> {
    let limits = context.limits;
    let bytes = compression::head(&InputFile::at(path).open(context)?, path, limits.document_bytes + 1, limits)?;
    Ok(limits.check_document(bytes.len() as u64).map(|()| bytes))
}

pub fn decode(
    path: &Path,
    bytes: Vec<u8>,
    encoding: Option<Charset>,
    notes: &mut Tally,
    context: &Context,
) -> Result<String> {
    let file = TextFile::new(&InputFile::at(path), Some(bytes.into()), context).with_encoding(encoding, notes)?;
    let mut text = String::new();
    file.undamaged()?.reader()?.read_to_string(&mut text).at(path)?;
    Ok(text)
}

pub fn read(path: &Path, encoding: Option<Charset>, notes: &mut Tally, context: &Context) -> Result<String> {
    let bytes = read_bytes(path, context)?.map_err(|fault| fault.at(path.display()))?;
    decode(path, bytes, encoding, notes, context)
}

fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8);
    // Latin text in UTF-16 has a zero in every other byte, and nearly none in the rest.
    let zeros = |first| head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    let is_likely =
        |first: usize| head.len() >= 8 && zeros(first) > head.len() / 3 && zeros(1 - first) < head.len() / 8;
    marked.or_else(|| [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|&(first, _)| is_likely(first)).map(|it| it.1))
}

/// Counts valid and invalid non-ASCII characters, to tell damaged UTF-8 from another encoding. Detectors such as
/// chardetng rule out UTF-8 at the first invalid byte, and would garble the rest of the file.
#[derive(Default)]
struct Census {
    accented: usize,
    invalid: usize,
    first_invalid: Option<(usize, u8)>,
    line_ends: usize,
}

impl Census {
    fn of(mut buffer: Vec<u8>, mut rest: impl Read) -> std::io::Result<Self> {
        let mut census = Self::default();
        loop {
            let has_ended = rest.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut buffer)? == 0;
            // The last character may continue in the next buffer, so it is held back.
            let open = buffer.iter().rev().take(3).position(|&byte| byte >= 0xC0).map_or(0, |back| back + 1);
            let whole = buffer.len() - if has_ended { 0 } else { open };
            census.add(&buffer[..whole]);
            if has_ended {
                return Ok(census);
            }
            buffer.drain(..whole);
        }
    }

    fn add(&mut self, bytes: &[u8]) {
        for chunk in bytes.utf8_chunks() {
            self.accented += chunk.valid().bytes().filter(|&byte| byte >= 0xC0).count();
            self.line_ends += memchr::memchr_iter(b'\n', chunk.valid().as_bytes()).count();
            if let Some(&byte) = chunk.invalid().first() {
                self.invalid += 1;
                self.first_invalid.get_or_insert((self.line_ends + 1, byte));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_across_the_end_of_a_buffer_is_no_damage() {
        for padding in 0..4 {
            let text = format!("{}{}", "a".repeat(padding), "🙂".repeat(BUFFER_BYTES));
            assert!(
                decode(Path::new("a"), text.clone().into_bytes(), None, &mut Tally::default(), &Context::silent())
                    .unwrap()
                    == text
            );
        }
    }
}
