//! Text files as UTF-8, whatever they were saved as.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{AtPath, Error, Result};
use crate::progress::Tally;

const COMPRESSED: [&[u8]; 3] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04"];

pub type TextReader = Box<dyn BufRead + Send>;

/// The file's text, without a byte-order mark and with its line ends untouched.
pub fn open(path: &Path, notes: &mut Tally) -> Result<TextReader> {
    let mut file = File::open(path).at(path)?;
    let encoding = detect(&mut file, path)?;
    if encoding == WINDOWS_1252 {
        notes.count("files read as Windows-1252 because they are not UTF-8", path.display());
    }
    file.rewind().at(path)?;
    let decoder = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(file);
    Ok(Box::new(BufReader::with_capacity(1 << 16, decoder)))
}

pub fn read(path: &Path, notes: &mut Tally) -> Result<String> {
    let mut text = String::new();
    open(path, notes)?.read_to_string(&mut text).at(path)?;
    Ok(text)
}

/// Lines with their numbers, from 1. LF, CRLF and a lone CR each end one.
pub fn numbered_lines(reader: TextReader, path: &Path) -> impl Iterator<Item = Result<(usize, String)>> + use<> {
    let path = path.to_owned();
    let lines = reader.lines().flat_map(|line| match line {
        Ok(line) if line.contains('\r') => {
            line.trim_end_matches('\r').split('\r').map(|part| Ok(part.to_owned())).collect()
        }
        other => vec![other],
    });
    (1..).zip(lines).map(move |(number, line)| Ok((number, line.at(&path)?)))
}

fn detect(file: &mut File, path: &Path) -> Result<&'static Encoding> {
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let head = reader.fill_buf().at(path)?;
    if COMPRESSED.iter().any(|magic| head.starts_with(magic)) {
        return Err(Error::invalid(path.display(), "the file is compressed", "decompress it first"));
    }
    if let Some(encoding) = Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8)
    {
        return Ok(encoding);
    }
    // Latin text in UTF-16 has a zero in every other byte.
    for (first, encoding) in [(1, UTF_16LE), (0, UTF_16BE)] {
        if head.len() >= 8 && head.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count() > head.len() / 3 {
            return Ok(encoding);
        }
    }

    let (mut accented, mut invalid, mut first_invalid) = (0, 0, None);
    for (number, line) in (1..).zip(reader.split(b'\n')) {
        for chunk in line.at(path)?.utf8_chunks() {
            accented += chunk.valid().bytes().filter(|&byte| byte >= 0xC0).count();
            if let Some(&byte) = chunk.invalid().first() {
                invalid += 1;
                first_invalid.get_or_insert((number, byte));
            }
        }
    }
    match first_invalid {
        None => Ok(UTF_8),
        Some(_) if invalid > accented => Ok(WINDOWS_1252),
        Some((number, byte)) => Err(Error::invalid(
            format!("{}:{number}", path.display()),
            format!("byte {byte:#04x} is not UTF-8, though the rest of the file is"),
            "repair that line, or save the file again as UTF-8",
        )),
    }
}
