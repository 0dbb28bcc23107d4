//! The rows that a page shows: a uniform random sample, with long texts truncated to keep the page small.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::eval::alignment::{Outcome, Pair};
use crate::ner::mention::{EntitySet, Mention, nesting};
use crate::ner::text::{CharText, Span};

/// The character budget that the sampled rows share.
const ALL_CHARS: usize = 4_000_000;
const FEWEST_ROW_CHARS: usize = 2000;
/// Rendering a longer text makes the page stutter.
const MOST_ROW_CHARS: usize = 20_000;
const MOST_ROW_MENTIONS: usize = 1000;

pub struct Sample {
    size: usize,
    row_chars: u32,
    seed: u64,
    rows_seen: u64,
    /// The `size` rows with the lowest hashes so far, keyed by (hash, position in the table).
    kept: BTreeMap<(u64, u64), Value>,
}

/// The gold or the predicted mentions that end at or before `end`, as JSON. A gold mention gets the score of
/// the prediction that it is paired with.
fn side<'a>(pairs: &[Pair<'a>], pick: fn(&Pair<'a>) -> Option<&'a Mention>, end: u32) -> Value {
    let mut own: Vec<_> = pairs.iter().filter_map(|pair| Some((pick(pair)?, pair))).collect();
    own.sort_by(|a, b| a.0.reading_order(b.0));
    let nested = nesting(&own.iter().map(|&(mention, _)| mention.clone()).collect::<Vec<_>>());
    let shown = own.into_iter().zip(nested).filter(|((mention, _), _)| mention.extent().end <= end);
    let describe = |((mention, pair), nesting): ((&Mention, &Pair), crate::ner::mention::Nesting)| {
        json!({
            "label": mention.label,
            "spans": mention.spans.iter().map(|span| [span.start, span.end]).collect::<Vec<_>>(),
            "score": pair.right.and_then(|it| it.score).map(|score| (f64::from(score) * 1e4 + 1e-3).floor() / 1e4),
            "kind": pair.outcome.as_error(),
            "nested": nesting.is_nested,
        })
    };
    shown.map(describe).collect()
}

impl Sample {
    pub fn new(size: usize, seed: u64) -> Self {
        let row_chars = (ALL_CHARS / size.max(1)).clamp(FEWEST_ROW_CHARS, MOST_ROW_CHARS) as u32;
        Self { size, row_chars, seed, rows_seen: 0, kept: BTreeMap::new() }
    }

    /// Considers `row` for the sample. `pairs` aligns gold (left) with predictions (right), if there is gold
    /// data.
    pub fn offer(&mut self, row: &EntitySet, pairs: Option<&[Pair]>) {
        self.rows_seen += 1;
        let key = (xxh3_64_with_seed(&self.rows_seen.to_le_bytes(), self.seed), self.rows_seen);
        if self.kept.len() == self.size && self.kept.last_key_value().is_none_or(|(last, _)| *last < key) {
            return;
        }
        let alone = |mention| Pair { outcome: Outcome::Same, left: None, right: Some(mention) };
        let text = CharText::new(&row.text);
        let own = row.entities.iter().map(alone).collect::<Vec<_>>();
        let first_excess_mention =
            pairs.unwrap_or(&own).get(MOST_ROW_MENTIONS).map_or(u32::MAX, |pair| pair.either().extent().start);
        let mut end = text.len().min(self.row_chars).min(first_excess_mention);
        if end < text.len() {
            // Truncate at a sentence boundary, unless that would lose half of the excerpt.
            let mut sentence_ends = row.sentence_spans().into_iter().map(|span| span.end);
            end = sentence_ends.rfind(|&at| at <= end && at > end / 2).unwrap_or(end);
        }
        let example = json!({
            "id": row.id,
            "text": text.slice(Span::new(0, end)),
            "omitted": text.len() - end,
            "gold": pairs.map(|pairs| side(pairs, |pair| pair.left, end)),
            "found": side(pairs.unwrap_or(&own), |pair| pair.right, end),
        });
        self.kept.insert(key, example);
        if self.kept.len() > self.size {
            self.kept.pop_last();
        }
    }

    /// In the table's order.
    pub fn into_rows(self) -> Vec<Value> {
        let mut rows: Vec<_> = self.kept.into_iter().collect();
        rows.sort_by_key(|&((_, position), _)| position);
        rows.into_iter().map(|(_, row)| row).collect()
    }
}
