//! DyGIE's documents, whose token offsets run through the whole document.
//!
//! ```text
//! {"doc_key": "a", "sentences": [["It", "rains"], ["in", "Oslo"]], "ner": [[], [[3, 3, "LOC"]]]}
//! ```

use serde_json::Value;

use super::offsets::{RawRow, Usual, read_rows};
use super::records::{Record, find, names};
use super::spans::mentions_of;
use super::tokens::Tokens;
use super::{CorpusFile, Format, Reader};
use crate::base::error::Result;
use crate::ner::text::Span;

pub(super) const FORMAT: Format = Format { name: "dygie", recognises, read };

const LIST_KEYS: [&str; 3] = ["ner", "ners", "predicted_ner"];
const EXAMPLE: &str = r#"{"sentences": [["in", "Oslo"]], "ner": [[[1, 1, "LOC"]]]}"#;

fn sentences(record: &Record) -> Option<Vec<Vec<String>>> {
    find(&record.object, &["sentences"], |sentences| sentences.as_array()?.iter().map(names).collect())
}

fn recognises(corpus: &CorpusFile) -> bool {
    let has_mentions = |record: &Record| find(&record.object, &LIST_KEYS, Value::as_array).is_some();
    corpus.sample.iter().any(|record| sentences(record).is_some_and(|all| !all.is_empty()) && has_mentions(record))
}

/// `strays` counts the mentions that would start outside their own sentence: `[0]` if offsets are relative to
/// the sentence, and `[1]` if they are relative to the document.
fn raw_row(record: Record, is_relative: bool, strays: &mut [u64; 2]) -> Result<RawRow> {
    let sentences = sentences(&record).ok_or_else(|| record.lacks("`sentences` of tokens", EXAMPLE))?;
    let lists = find(&record.object, &LIST_KEYS, |lists| lists.as_array()?.iter().map(Value::as_array).collect());
    let lists: Vec<&Vec<Value>> = lists.ok_or_else(|| record.lacks("list of mentions for each sentence", EXAMPLE))?;
    let tokens = Tokens::joined(&sentences.concat());
    let mut mentions = Vec::new();
    let mut spans = Vec::new();
    let mut places = Vec::new();
    let mut first = 0;
    for sentence in &sentences {
        let own = &tokens.spans[first..first + sentence.len()];
        let mut visible = own.iter().filter(|span| span.len() > 0);
        spans.extend(
            visible.clone().next().zip(visible.next_back()).map(|(first, last)| Span::new(first.start, last.end)),
        );
        places.push(first as i64..(first + sentence.len()) as i64);
        first += sentence.len();
    }
    for (index, list) in lists.into_iter().enumerate() {
        for item in list {
            let place = places.get(index).cloned().unwrap_or_default();
            mentions.extend(mentions_of(item, &record)?.into_iter().map(|mention| (place.clone(), mention)));
        }
    }
    for (place, mention) in mentions.iter_mut().filter(|(place, _)| place.start > 0) {
        let moved = |(start, end): (i64, i64)| (start.saturating_add(place.start), end.saturating_add(place.start));
        strays[0] += u64::from(!place.contains(&moved(mention.fragments[0]).0));
        strays[1] += u64::from(!place.contains(&mention.fragments[0].0));
        mention.fragments = mention.fragments.iter().map(|&it| if is_relative { moved(it) } else { it }).collect();
    }
    let repairs = record.repairs.clone();
    let mentions = mentions.into_iter().map(|(_, mention)| mention).collect();
    let mut raw = RawRow { repairs, ..RawRow::of_tokens(record.id(), record.place.clone(), tokens, mentions) };
    raw.row.doc_id = record.doc_id();
    raw.row.sentences = Some(spans);
    Ok(raw)
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    // Some datasets use offsets relative to each sentence. A first pass finds out which kind this is.
    let mut strays = [0; 2];
    corpus.records()?.try_for_each(|record| raw_row(record?, false, &mut strays).map(drop))?;
    let is_relative = strays[1] > strays[0];
    let path = corpus.file.path.display();
    if is_relative {
        reader.news.count("files whose offsets proved to count from each sentence's start", &path);
    }
    let rows = || Ok(corpus.records()?.map(move |record| raw_row(record?, is_relative, &mut [0; 2])));
    read_rows(path, Usual::INCLUSIVE_TOKENS, reader, rows)
}
