//! The pages of a crawl: WARC's response and resource records, and WET's conversions.

use std::io::{self, BufRead, Read};

use encoding_rs::Encoding;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use httparse::{EMPTY_HEADER, Header, Status};

use super::flaws::damaged;
use super::{html, pdf, word};
use crate::base::error::{Fault, RowError, quoted};
use crate::base::limits::Limits;
use crate::formats::documents::document::{Converted, Document, Record, Source, too_large};
use crate::io::syntax::lines::TextReader;

const MOST_HEADERS: usize = 256;
const MOST_HEAD_BYTES: u64 = 1 << 20;
const WHAT: &str = "response";

fn value(headers: &[Header], name: &str) -> Option<String> {
    let header = headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
    Some(String::from_utf8_lossy(header.value).trim().to_owned())
}

fn broken(cause: &str) -> io::Error {
    Fault::new(format!("the WARC file is damaged ({cause})"), "copy or make it again").into()
}

/// A record's named fields, up to the blank line after them. `None` at the end of the file.
fn next_head(reader: &mut TextReader) -> io::Result<Option<Vec<u8>>> {
    let mut reader = reader.by_ref().take(MOST_HEAD_BYTES);
    let mut head = Vec::new();
    while head.trim_ascii().is_empty() {
        head.clear();
        if reader.read_until(b'\n', &mut head)? == 0 && reader.limit() > 0 {
            return Ok(None);
        }
        if reader.limit() == 0 {
            break;
        }
    }
    if !head.starts_with(b"WARC/") {
        return Err(broken("a record does not start with WARC/"));
    }
    head.clear();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(broken("a record's header does not end"));
        }
    }
    Ok(Some(head))
}

fn next_page(reader: &mut TextReader, limits: Limits) -> io::Result<Option<Record>> {
    while let Some(head) = next_head(reader)? {
        let mut fields = [EMPTY_HEADER; MOST_HEADERS];
        let Ok(Status::Complete((_, fields))) = httparse::parse_headers(&head, &mut fields) else {
            return Err(broken("a record's header cannot be read"));
        };
        let length = value(fields, "Content-Length").and_then(|length| length.parse::<u64>().ok());
        let length = length.ok_or_else(|| broken("a record has no length"))?;
        let id = value(fields, "WARC-Target-URI").map(|url| url.trim_matches(['<', '>']).to_owned());
        let is_page = match value(fields, "WARC-Type").as_deref() {
            Some("response" | "conversion") => true,
            // Crawlers store their own logs as resources too.
            Some("resource") => {
                id.as_ref().is_some_and(|url| !url.starts_with("metadata:") && !url.starts_with("urn:"))
            }
            _ => false,
        };
        let mut bytes = limits.check_stored(length).map(|()| Vec::new()).map_err(too_large);
        let mut block = reader.by_ref().take(length);
        match &mut bytes {
            Ok(bytes) if is_page => drop(block.read_to_end(bytes)?),
            _ => drop(io::copy(&mut block, &mut io::sink())?),
        }
        if block.limit() > 0 {
            return Err(broken("it is cut short"));
        }
        if is_page {
            let content_type = value(fields, "Content-Type").unwrap_or_default();
            return Ok(Some(Record { id, date: value(fields, "WARC-Date"), content_type, bytes }));
        }
    }
    Ok(None)
}

pub fn records(mut reader: TextReader, limits: Limits) -> impl Iterator<Item = io::Result<Record>> {
    std::iter::from_fn(move || next_page(&mut reader, limits).transpose())
}

/// Some crawlers store the body whole and keep the header that calls it chunked, so such a body is left as it is.
fn unchunked(body: &[u8]) -> Vec<u8> {
    let (mut whole, mut rest) = (Vec::new(), body);
    while let Ok(Status::Complete((start, size @ 1..))) = httparse::parse_chunk_size(rest) {
        let (chunk, after) = rest[start..].split_at(size.min((rest.len() - start) as u64) as usize);
        whole.extend_from_slice(chunk);
        rest = after.strip_prefix(b"\r\n").unwrap_or(after);
    }
    if whole.is_empty() && !body.starts_with(b"0\r\n") { body.to_vec() } else { whole }
}

fn expanded(body: Vec<u8>, coding: &str, limits: Limits) -> Converted<Vec<u8>> {
    let stored = &body[..];
    let decoder: Box<dyn Read> = match (coding, stored) {
        // The same crawlers store it expanded.
        (_, [] | [b'<', ..]) => return Ok(body),
        ("gzip" | "x-gzip", [0x1f, 0x8b, ..]) => Box::new(MultiGzDecoder::new(stored)),
        ("deflate", [0x78, ..]) => Box::new(ZlibDecoder::new(stored)),
        ("deflate", _) => Box::new(DeflateDecoder::new(stored)),
        ("br", _) => Box::new(brotli_decompressor::Decompressor::new(stored, 8 << 10)),
        ("zstd", _) => Box::new(zstd::Decoder::new(stored).map_err(|error| damaged(WHAT, error))?),
        _ => return Ok(body),
    };
    let mut whole = Vec::new();
    decoder.take(limits.stored_bytes() + 1).read_to_end(&mut whole).map_err(|error| damaged(WHAT, error))?;
    limits.check_stored(whole.len() as u64).map_err(too_large)?;
    Ok(whole)
}

fn by_content_type(bytes: Vec<u8>, content_type: &str, source: &mut Source) -> Converted<Document> {
    let content_type = content_type.to_lowercase();
    let charset = content_type.split_once("charset=").and_then(|(_, rest)| rest.split(';').next());
    let charset =
        charset.and_then(|name| Encoding::for_label_no_replacement(name.trim_matches(['"', '\'']).as_bytes()));
    match content_type.split(';').next().unwrap_or_default().trim() {
        "" | "text/html" | "application/xhtml+xml" => html::of_bytes(bytes, charset, source),
        "text/plain" | "text/markdown" | "text/csv" => html::decode(bytes, charset, source).map(Document::from),
        "application/pdf" => pdf::read(bytes, source),
        "application/vnd.openxmlformats-officedocument.wordprocessingml.document" => word::read(&bytes, source),
        other => {
            let problem = format!("its content is {}, which is no document", quoted(other));
            Err(RowError::new("not text", Fault::new(problem, "leave such rows out with WHERE error IS NULL")))
        }
    }
}

fn response(block: &[u8], source: &mut Source) -> Converted<Document> {
    let mut headers = [EMPTY_HEADER; MOST_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    // httparse knows only the versions that are sent as text, but crawlers write later ones down in the same way.
    let after_version = memchr::memchr(b' ', block).map_or(block, |end| &block[end..]);
    let block = [b"HTTP/1.1", after_version].concat();
    let mut lenient = httparse::ParserConfig::default();
    lenient.allow_obsolete_multiline_headers_in_responses(true).ignore_invalid_headers_in_responses(true);
    lenient.allow_spaces_after_header_name_in_responses(true).allow_multiple_spaces_in_response_status_delimiters(true);
    let Ok(Status::Complete(start)) = lenient.parse_response(&mut response, &block) else {
        return Err(damaged(WHAT, "its headers cannot be read"));
    };
    let header = |name| value(response.headers, name).unwrap_or_default().to_lowercase();
    let body =
        if header("Transfer-Encoding") == "chunked" { unchunked(&block[start..]) } else { block[start..].to_vec() };
    let body = expanded(body, &header("Content-Encoding"), source.context.limits)?;
    Ok(Document { http_status: response.code, ..by_content_type(body, &header("Content-Type"), source)? })
}

pub fn read(Record { date, content_type, bytes, .. }: Record, source: &mut Source) -> Converted<Document> {
    let bytes = bytes?;
    let document = match bytes.starts_with(b"HTTP/") && !content_type.starts_with("text/") {
        true => response(&bytes, source)?,
        false => by_content_type(bytes, &content_type, source)?,
    };
    Ok(Document { date, ..document })
}
