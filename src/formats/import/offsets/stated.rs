//! What to believe when a mention's offsets do not hold the text that the file states for it.

use super::RawMention;
use super::evidence::is_inside_word;
use crate::base::error::{Fault, quoted};
use crate::ner::text::{CharText, Span};

/// How far from its offsets a mention's text is looked for.
const NEARBY_CHARS: u32 = 200;

pub enum Verdict {
    /// The stated text stands here, across the offsets.
    Moved(Span),
    /// The stated text is a misspelt or normalised form of what the offsets hold.
    Offsets,
}

fn nearby(stated: &str, extent: Span, text: &CharText) -> Vec<Span> {
    let length = stated.chars().count() as u32;
    let reach = NEARBY_CHARS + length;
    let around = Span::new(extent.start.saturating_sub(reach), text.len().min(extent.end.saturating_add(reach)));
    let around_text = text.slice(around);
    let (mut start, mut counted) = (around.start, 0);
    let found = around_text.match_indices(stated).map(|(byte, _)| {
        start += around_text[std::mem::replace(&mut counted, byte)..byte].chars().count() as u32;
        Span::new(start, start + length)
    });
    found.filter(|span| !is_inside_word(text, span.start) && !is_inside_word(text, span.end)).collect()
}

/// Whether one has the other's letters in order, and no more than twice as many.
fn are_alike(a: &str, b: &str) -> bool {
    let mut both = [a, b].map(|text| Vec::from_iter(text.to_lowercase().chars().filter(|c| c.is_alphanumeric())));
    both.sort_by_key(Vec::len);
    let [short, long] = both;
    let mut rest = long.iter();
    short.len() * 2 >= long.len() && short.iter().all(|c| rest.any(|other| other == c))
}

pub fn settle(mention: &RawMention, spans: &[Span], text: &CharText) -> Result<Verdict, Fault> {
    let stated = mention.stated.trim();
    let held = spans.iter().map(|&span| text.slice(span)).collect::<Vec<_>>().join(" ");
    let found = spans.first().map_or(Vec::new(), |&first| nearby(stated, first, text));
    let across = Vec::from_iter(found.iter().filter(|found| spans.len() == 1 && found.overlaps(spans[0])));
    let is_whole_words = spans.iter().all(|it| !is_inside_word(text, it.start) && !is_inside_word(text, it.end));
    let is_alike = are_alike(stated, &held);
    match across[..] {
        [&span] if !(is_alike && is_whole_words && stated.contains(' ')) => Ok(Verdict::Moved(span)),
        _ if is_alike || is_whole_words && found.is_empty() && !held.trim().is_empty() => Ok(Verdict::Offsets),
        _ => Err(Fault::new(
            format!("the offsets of the mention {} hold {}", quoted(stated), quoted(&held)),
            "correct one of the two, or insist on the offsets with both --offsets and --end",
        )),
    }
}
