//! Decompresses gzip and zstd, which are recognised by their magic bytes.

use std::io::{self, BufReader, Read};
use std::path::Path;

use super::blob::{Blob, temporary_place};
use super::store;
use crate::base::error::{AtPath, Error, Fault, Result};
use crate::base::limits::Limits;

pub const EXTENSIONS: [&str; 4] = ["gz", "gzip", "zst", "zstd"];
/// Formats that are recognised only to give a clear error.
const OTHERS: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip or Office"),
    (b"BZh91AY", "a bzip2"),
    (b"\xfd7zXZ\0", "an xz"),
    (b"7z\xbc\xaf", "a 7z"),
    (b"\x04\x22\x4d\x18", "an LZ4"),
];

/// A file's name without `.gz` or `.zst`.
pub fn without_extension(name: &str) -> &str {
    let is_compressed = |(_, last): &(&str, &str)| EXTENSIONS.contains(&&*last.to_lowercase());
    name.rsplit_once('.').filter(is_compressed).map_or(name, |(plain, _)| plain)
}

pub type Bytes = Box<dyn Read + Send>;

struct Expanding {
    decoder: Bytes,
    format: &'static str,
    compressed: u64,
    expanded: u64,
    limits: Limits,
}

impl Read for Expanding {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(into).map_err(|error| {
            let problem = match error.kind() {
                io::ErrorKind::UnexpectedEof => format!("the {} file is cut short", self.format),
                io::ErrorKind::HostUnreachable => return error,
                _ => format!("the {} file cannot be read to its end ({error})", self.format),
            };
            Fault::new(problem, "copy or make it again").into()
        })?;
        self.expanded += count as u64;
        self.limits.check_expansion(self.compressed, self.expanded)?;
        Ok(count)
    }
}

fn refuse_others(blob: &Blob, path: &Path) -> Result<()> {
    let head = blob.bytes_at(0, 8).at(path)?;
    let Some((_, format)) = OTHERS.iter().find(|(magic, _)| head.starts_with(magic)) else { return Ok(()) };
    let remedy = "unpack it, or save it as CSV; gzip and zstd are read as they are";
    Err(Error::invalid(path.display(), format!("this is {format} file"), remedy))
}

fn decoder(blob: &Blob, path: &Path, limits: Limits) -> Result<Option<Bytes>> {
    let head = blob.bytes_at(0, 8).at(path)?;
    let compressed = blob.starting_at(0);
    let (decoder, format): (Bytes, _) = match head[..] {
        [0x1f, 0x8b, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(BufReader::new(compressed))), "gzip"),
        // The second pattern is a skippable frame, with which parallel zstd (pzstd) starts a file.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50, 0x2a, 0x4d, 0x18, ..] => {
            (Box::new(zstd::Decoder::new(compressed).at(path)?), "zstd")
        }
        _ => return Ok(None),
    };
    Ok(Some(Box::new(Expanding { decoder, format, compressed: blob.size, expanded: 0, limits })))
}

/// As `stream`, for a file that may be a zip file itself, as a Word file is.
pub fn stored_stream(blob: &Blob, path: &Path, limits: Limits) -> Result<Bytes> {
    Ok(decoder(blob, path, limits)?.unwrap_or_else(|| Box::new(blob.starting_at(0))))
}

/// Reads the file from its start, decompressing it if necessary.
pub fn stream(blob: &Blob, path: &Path, limits: Limits) -> Result<Bytes> {
    refuse_others(blob, path)?;
    stored_stream(blob, path, limits)
}

/// As `head`, for a file that may be a zip file itself.
pub fn stored_head(blob: &Blob, path: &Path, length: u64, limits: Limits) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length.min(blob.size + 1) as usize);
    stored_stream(blob, path, limits)?.take(length).read_to_end(&mut head).at(path)?;
    Ok(head)
}

/// The first `length` bytes, after decompression.
pub fn head(blob: &Blob, path: &Path, length: u64, limits: Limits) -> Result<Vec<u8>> {
    refuse_others(blob, path)?;
    stored_head(blob, path, length, limits)
}

/// Decompresses into a temporary file, for readers that seek. `None` if the file is not compressed.
pub fn expanded(blob: &Blob, path: &Path, limits: Limits) -> Result<Option<Blob>> {
    refuse_others(blob, path)?;
    decoder(blob, path, limits)?
        .map(|content| Blob::of_file(store::spool(content, path)?).at(&temporary_place()))
        .transpose()
}
