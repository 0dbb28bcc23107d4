//! A text file, decoded to UTF-8.

use std::io::{BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::encoding;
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
    Fault::new(problem, "repair that line, or name another encoding with --encoding")
}

/// A text file whose encoding is known. It keeps no file handle, so thousands can exist at once.
#[derive(Clone)]
pub struct TextFile {
    pub file: InputFile,
    context: Context,
    /// The bytes, if they have been read already.
    content: Option<Blob>,
    encoding: &'static Encoding,
    /// Whether only its start has been looked at.
    is_unchecked: bool,
}

impl TextFile {
    /// Detects the encoding unless one is given. Invalid UTF-8 is passed through, for readers that keep such a row
    /// with an error. Other readers call `undamaged` to refuse the file.
    pub fn open(file: &InputFile, encoding: Option<Charset>, notes: &mut Tally, context: &Context) -> Result<Self> {
        Self::new(file, None, context).with_encoding(encoding, notes)
    }

    /// As `open`, but it reads only the start, and takes ASCII there for UTF-8. For a caller that reads the whole
    /// file anyway, and calls `open` if it finds a row that `may_be_misread`.
    pub fn open_unchecked(
        file: &InputFile,
        encoding: Option<Charset>,
        notes: &mut Tally,
        context: &Context,
    ) -> Result<Self> {
        Self { is_unchecked: true, ..Self::new(file, None, context) }.with_encoding(encoding, notes)
    }

    pub fn may_be_misread(&self, text: &str) -> bool {
        self.is_unchecked && (memchr::memchr(0, text.as_bytes()).is_some() || text.contains("\u{fffd}"))
    }

    /// `content` stands for the file's bytes.
    pub fn of_utf8(file: &InputFile, content: Blob, context: &Context) -> Self {
        Self::new(file, Some(content), context)
    }

    fn new(file: &InputFile, content: Option<Blob>, context: &Context) -> Self {
        Self { file: file.clone(), context: context.clone(), content, encoding: UTF_8, is_unchecked: false }
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn limits(&self) -> Limits {
        self.context.limits
    }

    /// Refuses a file with bytes that are invalid in its encoding, which a decoder would turn into U+FFFD.
    pub fn undamaged(self) -> Result<Self> {
        let Some((line, byte)) = encoding::first_invalid(self.encoding, self.bytes()?).at(self.path())? else {
            return Ok(self);
        };
        let problem = format!("the line has bytes that are not {}", self.encoding.name());
        let other = Fault::new(problem, "check --encoding, or repair that line");
        Err(if self.encoding == UTF_8 { not_utf8(byte) } else { other }.at(self.place(line)))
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
        let known = Encoding::for_bom(&head).map(|(marked, _)| marked).or(given.map(|Charset(encoding)| encoding));
        let encoding = match known {
            Some(encoding) => encoding,
            None if self.is_unchecked && encoding::is_plain_ascii(&head) => return Ok(self),
            None => encoding::detect(head, bytes).at(path)?.map_err(|fault| fault.at(path.display()))?,
        };
        if encoding == UTF_8 {
            return Ok(Self { is_unchecked: false, ..self });
        }
        if known.is_none() {
            notes.count(&format!("files read as {} (--encoding names another)", encoding.name()), path.display());
        }
        let decoded = Self { encoding, ..self };
        if decoded.is_unchecked { Ok(decoded) } else { decoded.undamaged() }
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
        let before = self.file.excerpt.as_ref().map_or(0, |&(_, lines)| lines);
        format!("{}:{}", self.path().display(), before + line)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_across_the_end_of_a_buffer_is_no_damage() {
        for padding in 0..4 {
            let text = format!("{}{}", "a".repeat(padding), "🙂".repeat(2 * BUFFER_BYTES));
            assert!(
                decode(Path::new("a"), text.clone().into_bytes(), None, &mut Tally::default(), &Context::silent())
                    .unwrap()
                    == text
            );
        }
    }
}
