//! CoNLL: a token, a tab and a tag on each line.

use std::io::{self, Write};

use super::segments::{segment_id, segments};
use crate::base::progress::Tally;
use crate::ner::mention::EntitySet;
use crate::ner::text::CharText;

pub struct Style {
    pub bioes: bool,
    /// Whether to write ids and text as `#` comments. Optional, because many tools read these as tokens.
    pub comments: bool,
    pub starts_document: bool,
}

fn on_one_line(text: &str) -> String {
    text.replace(char::is_whitespace, " ")
}

pub fn write(row: &EntitySet, style: Style, out: &mut impl Write, notes: &mut Tally) -> io::Result<()> {
    let segments = segments(row, notes);
    let text = CharText::new(&row.text);
    if style.starts_document {
        writeln!(out, "# newdoc id = {}", on_one_line(row.doc_id.as_deref().unwrap_or_default()))?;
    }
    for (index, segment) in segments.iter().enumerate() {
        if style.comments {
            writeln!(out, "# sent_id = {}", on_one_line(&segment_id(row, index, segments.len())))?;
            writeln!(out, "# text = {}", on_one_line(text.slice(segment.span)))?;
        }
        let mut tags = vec![None; segment.tokens.len()];
        for mention in segment.mentions {
            let tokens = segment.tokens_of(mention);
            for (place, &token) in tokens.iter().enumerate() {
                let position = match (place == 0, style.bioes && place + 1 == tokens.len()) {
                    (true, true) => 'S',
                    (true, false) => 'B',
                    (false, true) => 'E',
                    (false, false) => 'I',
                };
                tags[token] = Some((position, &mention.label));
            }
        }
        for (&token, tag) in segment.tokens.iter().zip(tags) {
            match tag {
                Some((position, label)) => writeln!(out, "{}\t{position}-{label}", text.slice(token))?,
                None => writeln!(out, "{}\tO", text.slice(token))?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}
