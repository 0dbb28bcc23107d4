//! Recognises a document by its first bytes, when its name does not say what it is.

use memchr::memmem;

use super::format::Format;

/// Enough for the first few entries of a zip file, or a mail's headers.
pub const HEAD_BYTES: u64 = 16 << 10;

fn starts_with_any(head: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| head.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start.as_bytes())))
}

/// A memo that is typed as text may start with `From:` too, so a header that only programs write is needed.
fn is_mail(head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
    let is_header = |line: &[u8]| {
        let name_length = line.iter().take_while(|&&byte| byte.is_ascii_graphic() && byte != b':').count();
        line[0].is_ascii_whitespace() || line.get(name_length).is_none_or(|&byte| byte == b':')
    };
    let by_programs = ["mime-version:", "message-id:", "received:", "return-path:", "content-type:"];
    lines.clone().all(is_header)
        && lines.clone().any(|line| starts_with_any(line, &["from:"]))
        && lines.clone().any(|line| starts_with_any(line, &by_programs))
}

/// `tail` is the end of the file as it is stored, where a zip file lists its entries.
pub fn format_of(head: &[u8], tail: &[u8]) -> Option<Format> {
    let has = |name: &str| [head, tail].iter().any(|bytes| memmem::find(bytes, name.as_bytes()).is_some());
    let text = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    let after_first_line = memchr::memchr(b'\n', text).map_or(&[][..], |end| &text[end + 1..]);
    let starts_mail = |rest: &[u8]| is_mail(rest) || starts_with_any(rest, &["from:", "date:", "subject:", "to:"]);
    Some(match head {
        [b'%', b'P', b'D', b'F', b'-', ..] => Format::Pdf,
        [b'P', b'K', 3, 4, ..] if has("word/document") => Format::Docx,
        [b'P', b'K', 3, 4, ..] if has("xl/workbook") || has("opendocument.spreadsheet") => Format::Xlsx,
        [0xd0, 0xcf, 0x11, 0xe0, ..] if has("W\0o\0r\0k\0b\0o\0o\0k\0") => Format::Xlsx,
        _ if starts_with_any(text, &["WARC/0.", "WARC/1."]) => Format::Warc,
        _ if starts_with_any(text, &["<!doctype html", "<html"]) => Format::Html,
        _ if text.starts_with(b"From ") && starts_mail(after_first_line) => Format::Mbox,
        _ if is_mail(text) => Format::Email,
        _ => return None,
    })
}
