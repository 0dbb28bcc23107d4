//! The subject and body of a message, with those of the messages that it encloses.

use std::borrow::Cow;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Addr, Address, Encoding, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use super::flaws::{damaged, encrypted, too_deep};
use super::html;
use super::prose::Prose;
use crate::formats::documents::document::{Converted, Document, Source};

const WHAT: &str = "message";

fn addresses<'a, 'x: 'a>(headers: impl Iterator<Item = &'a Address<'x>>) -> Option<String> {
    let written = |mailbox: &Addr| match (mailbox.name(), mailbox.address()) {
        (Some(name), Some(address)) if name.contains(',') => format!("\"{name}\" <{address}>"),
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    };
    let all: Vec<String> = headers.flat_map(Address::iter).map(written).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

fn is_encrypted(part: &MessagePart) -> bool {
    let is_armoured = part.text_contents().is_some_and(|it| it.trim_start().starts_with("-----BEGIN PGP MESSAGE"));
    is_armoured
        || matches!(part.content_type().and_then(|it| it.subtype()), Some("encrypted" | "pkcs7-mime" | "x-pkcs7-mime"))
}

fn is_attached(part: &MessagePart) -> bool {
    part.attachment_name().is_some() || part.content_disposition().is_some_and(|it| it.is_attachment())
}

/// The parser takes a part with no charset for UTF-8, which much old mail is not.
fn decoded_again(part: &MessagePart, message: &Message, source: &mut Source) -> Option<String> {
    let stored = message.raw_message.get(part.offset_body as usize..part.offset_end as usize)?;
    let bytes = match part.encoding {
        Encoding::None => stored.to_vec(),
        Encoding::QuotedPrintable => quoted_printable_decode(stored)?,
        Encoding::Base64 => base64_decode(stored)?,
    };
    source.decode(bytes).ok()
}

fn text_of(part: &MessagePart, message: &Message, source: &mut Source) -> Converted<String> {
    let (PartType::Text(text) | PartType::Html(text)) = &part.body else { return Ok(String::new()) };
    if part.is_encoding_problem && part.content_transfer_encoding().is_some_and(|it| it.eq_ignore_ascii_case("base64"))
    {
        return Err(damaged(WHAT, "its body is not whole base64"));
    }
    let repaired = text.contains('\u{fffd}').then(|| decoded_again(part, message, source)).flatten();
    let text = repaired.as_deref().unwrap_or(text);
    Ok(if part.is_content_type("text", "html") { html::of_text(text).text } else { text.replace("\r\n", "\n") })
}

/// Plain text if it has any, or else HTML.
fn body(message: &Message, source: &mut Source) -> Converted<String> {
    // The parser files a text that is cut short, or of an unusual type, among the attachments.
    let others = Vec::from_iter(message.attachments().filter(|part| part.is_text() && !is_attached(part)));
    let mut body = Prose::default();
    for parts in [message.text_bodies().collect(), message.html_bodies().collect(), others] {
        for part in parts {
            body.push_paragraph(&text_of(part, message, source)?);
        }
        if !body.text.is_empty() {
            break;
        }
    }
    Ok(body.text)
}

/// The message and those inside it, in order, each with its depth and whether a reader sees it. They are taken out of
/// each other, since dropping a deep chain of them would overflow the stack.
fn flattened(message: Message) -> Vec<(Message, u32, bool)> {
    let (mut all, mut waiting) = (Vec::new(), vec![(message, 1, true)]);
    while let Some((mut message, depth, is_seen)) = waiting.pop() {
        for part in message.parts.iter_mut().rev().filter(|part| part.is_message()) {
            if let PartType::Message(enclosed) = std::mem::take(&mut part.body) {
                waiting.push((enclosed, depth + 1, is_seen && !is_attached(part)));
            }
        }
        all.push((message, depth, is_seen));
    }
    all
}

/// With no blank line in the message, the parser would take its body for broken headers, and drop it.
fn with_blank_line(bytes: &[u8]) -> Cow<'_, [u8]> {
    let lines = || bytes.split_inclusive(|&byte| byte == b'\n');
    if lines().any(|line| line.trim_ascii().is_empty()) {
        return bytes.into();
    }
    let is_header = |line: &&[u8]| line.iter().find(|&&byte| byte == b':' || byte.is_ascii_whitespace()) == Some(&b':');
    let headers = lines().take_while(|line| line[0].is_ascii_whitespace() || is_header(line));
    let (headers, body) = bytes.split_at(headers.map(<[u8]>::len).sum());
    [headers, b"\n", body].concat().into()
}

pub fn read(bytes: &[u8], source: &mut Source) -> Converted<Document> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    if bytes.is_empty() {
        return Err(damaged(WHAT, "it is empty"));
    }
    // The parser knows no line that ends with a CR alone, as on old Macs.
    let as_feed = |&byte: &u8| if byte == b'\r' { b'\n' } else { byte };
    let with_feeds = (!bytes.contains(&b'\n')).then(|| Vec::from_iter(bytes.iter().map(as_feed)));
    let bytes = with_blank_line(with_feeds.as_deref().unwrap_or(bytes));
    let no_headers = || damaged(WHAT, "it does not start with the headers of a mail");
    let messages = flattened(MessageParser::default().parse(&*bytes).ok_or_else(no_headers)?);
    let (outer, ..) = &messages[0];
    if outer.headers().iter().all(|header| header.name.is_other()) {
        return Err(no_headers());
    }
    let mut text = Prose::default();
    for (message, depth, _) in messages.iter().filter(|(.., is_seen)| *is_seen) {
        source.context.limits.check_nesting(*depth).map_err(too_deep)?;
        if message.parts.first().is_some_and(is_encrypted) {
            return Err(encrypted(WHAT));
        }
        text.push_paragraph(message.subject().unwrap_or_default());
        text.push_paragraph(&body(message, source)?);
    }
    let seen = messages.iter().filter(|(.., is_seen)| *is_seen).flat_map(|(message, ..)| message.attachments());
    Ok(Document {
        from: addresses(outer.from().into_iter()),
        to: addresses(outer.all_to()),
        cc: addresses(outer.all_cc()),
        date: outer.date().filter(|date| date.is_valid()).map(|date| date.to_rfc3339()),
        attachments: Some(seen.filter_map(|part| part.attachment_name()).map(str::to_owned).collect()),
        ..text.text.into()
    })
}
