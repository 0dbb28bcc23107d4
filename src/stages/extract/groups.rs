//! Which rows the model reads together.
//!
//! If a model reads several sentences at once, consecutive rows of one file that have the same `doc_id` are one
//! text to it. Where a group ends depends only on the document's own rows, so a share or a resumed job that starts
//! inside a document finds the same groups by reading some rows on either side of its own.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::base::error::Result;
use crate::formats::documents::{DocumentBatch, Documents, Stretch};
use crate::inference::scheduler::Document;
use crate::io::table::columns::string_at;
use crate::io::table::stream::Stream;
use crate::method::sequence::decode::Prefix;

/// A longer row has enough context of its own, and is read alone.
const LONGEST_GROUPED_BYTES: usize = 4096;
/// A document with more rows is cut into groups of about this many, which bounds memory.
const GROUP_ROWS: usize = 64;
/// How far to read beyond a range. The chance that a group is longer is about 10⁻¹².
const MARGIN_ROWS: u64 = 16 * GROUP_ROWS as u64;

/// Each row comes with its batch, or with `None` if it is read only as context for its neighbours.
pub type Group = Vec<(Option<Arc<DocumentBatch>>, Document)>;

struct Row {
    batch: Arc<DocumentBatch>,
    index: usize,
    is_wanted: bool,
    document: Document,
}

impl Row {
    fn tagged(self) -> (Option<Arc<DocumentBatch>>, Document) {
        (self.is_wanted.then_some(self.batch), self.document)
    }
}

/// A row that has an error gets an empty text.
fn rows_of(batch: Result<DocumentBatch>, is_wanted: bool) -> Stream<Row> {
    let batch = match batch {
        Ok(batch) => Arc::new(batch),
        Err(error) => return Box::new([Err(error)].into_iter()),
    };
    let sizes = batch.passed.iter().chain([&batch.texts]).map(|column| column.to_data().get_slice_memory_size());
    let bytes = sizes.flatten().sum::<usize>() / batch.errors.len().max(1);
    Box::new((0..batch.errors.len()).map(move |index| {
        let (text, sentences) = match (&batch.errors[index], string_at(&batch.texts, index)) {
            (None, Some(text)) => (text.to_owned(), batch.sentences[index].clone()),
            _ => (String::new(), None),
        };
        let document = Document { text, sentences, bytes, prefix: Prefix::None };
        Ok(Row { batch: batch.clone(), index, is_wanted, document })
    }))
}

/// Content-defined chunking: a long document is cut before each row whose hash is the lowest of the last
/// `GROUP_ROWS`.
#[derive(Default)]
struct Cutter {
    /// `None` if the last row stands alone.
    doc_id: Option<String>,
    recent_hashes: VecDeque<u64>,
}

impl Cutter {
    fn joins_previous_row(&mut self, doc_id: Option<&str>, text: &str) -> bool {
        let doc_id = doc_id.filter(|id| !id.is_empty() && text.len() <= LONGEST_GROUPED_BYTES);
        let is_same_document = doc_id.is_some() && doc_id == self.doc_id.as_deref();
        if !is_same_document {
            self.doc_id = doc_id.map(str::to_owned);
            self.recent_hashes.clear();
        }
        let hash = xxh3_64(text.as_bytes());
        let is_full = self.recent_hashes.len() == GROUP_ROWS;
        let is_cut = is_full && self.recent_hashes.iter().all(|&recent| hash <= recent);
        if is_full {
            self.recent_hashes.pop_front();
        }
        self.recent_hashes.push_back(hash);
        is_same_document && !is_cut
    }
}

fn grouped(rows: impl Iterator<Item = Result<Row>>) -> impl Iterator<Item = Result<Group>> {
    let mut cutter = Cutter::default();
    let mut mark = move |row: Row| {
        let joins = cutter.joins_previous_row(string_at(&row.batch.doc_ids, row.index), &row.document.text);
        (joins, row)
    };
    let mut rows = rows.map(move |row| row.map(&mut mark)).peekable();
    std::iter::from_fn(move || {
        let first = rows.next()?;
        // An error takes the place of its whole group, whose rows would otherwise have too little context.
        let rest = std::iter::from_fn(|| rows.next_if(|next| !matches!(next, Ok((false, _)))));
        Some([first].into_iter().chain(rest).map(|row| row.map(|(_, row)| row.tagged())).collect())
    })
}

fn groups_of_stretch(documents: &Documents, stretch: Stretch, has_context: bool) -> Stream<Group> {
    let read = |stretch, is_wanted| documents.read(stretch).flat_map(move |batch| rows_of(batch, is_wanted));
    if !(has_context && stretch.has_doc_ids()) {
        return Box::new(read(stretch, true).map(|row| Ok(vec![row?.tagged()])));
    }
    let before = read(stretch.before(MARGIN_ROWS), false);
    let after = read(stretch.after(MARGIN_ROWS), false);
    let is_margin = |group: &Result<Group>| group.as_ref().is_ok_and(|rows| rows.iter().all(|(tag, _)| tag.is_none()));
    let groups = grouped(before.chain(read(stretch, true)).chain(after));
    Box::new(groups.skip_while(is_margin).take_while(move |group| !is_margin(group)))
}

/// The groups that hold the rows at these positions, in order.
pub fn groups(
    documents: &Documents,
    rows: &[Range<u64>],
    has_context: bool,
) -> impl Iterator<Item = Result<Group>> + Send {
    documents.stretches(rows).into_iter().flat_map(move |stretch| groups_of_stretch(documents, stretch, has_context))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The positions of the rows that begin a group.
    fn starts<'a>(rows: impl Iterator<Item = (usize, Option<&'a str>, String)>) -> Vec<usize> {
        let mut cutter = Cutter::default();
        rows.filter(|(_, doc_id, text)| !cutter.joins_previous_row(*doc_id, text)).map(|(row, ..)| row).collect()
    }

    #[test]
    fn only_short_neighbours_with_one_doc_id_are_grouped() {
        let long = LONGEST_GROUPED_BYTES + 1;
        let doc_ids =
            [None, None, Some("a"), Some("a"), Some("b"), Some("a"), Some("a"), Some("a"), Some(""), Some("")];
        let rows =
            doc_ids.into_iter().enumerate().map(|(row, id)| (row, id, "x".repeat(if row == 6 { long } else { 9 })));
        assert_eq!(starts(rows), [0, 1, 2, 4, 5, 6, 7, 8, 9]);
    }

    #[test]
    fn a_long_document_is_cut_at_the_same_rows_wherever_reading_starts() {
        for distinct_texts in [1, 7, 100, 5000] {
            let from =
                |first: usize| starts((first..5000).map(|row| (row, Some("a"), (row % distinct_texts).to_string())));
            let all = from(0);
            assert!(all[1] >= GROUP_ROWS && all.windows(2).all(|pair| pair[1] - pair[0] < MARGIN_ROWS as usize / 2));
            let late = |starts: Vec<usize>| Vec::from_iter(starts.into_iter().filter(|&row| row >= 777 + GROUP_ROWS));
            assert_eq!(late(from(777)), late(all));
        }
    }
}
