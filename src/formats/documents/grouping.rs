//! Which rows make one document: those that follow each other with one `doc_id`, or are the texts of one input row.

use std::ops::Range;

use super::{Documents, Stretch};
use crate::base::error::{Error, Result, quoted};
use crate::io::table::columns::string_at;
use crate::io::table::seen_ids::SeenIds;

/// A document is held in memory whole, and its ends are looked for this many rows away.
const MOST_ROWS: u64 = 10_000;
const MOST_BYTES: usize = 64 << 20;

impl Documents {
    fn all_of(&self, rows: Range<u64>) -> Vec<Stretch> {
        self.stretches(std::slice::from_ref(&rows))
    }

    /// Refuses a `doc_id` whose rows are apart, in several files, or too many. `remedy` says what to do then.
    pub fn check_documents_are_together(&self, remedy: &str) -> Result<()> {
        let mut seen = SeenIds::default();
        for stretch in self.all_of(0..self.rows).into_iter().filter(Stretch::has_doc_ids) {
            let place = stretch.assigned.input.file.path.clone();
            let (mut last, mut rows, mut bytes) = (None::<String>, 0, 0);
            for batch in self.read(stretch) {
                let batch = batch?;
                for row in 0..batch.errors.len() {
                    let doc_id = string_at(&batch.doc_ids, row).filter(|id| !id.is_empty());
                    let is_first = doc_id != last.as_deref();
                    if is_first {
                        (last, rows, bytes) = (doc_id.map(str::to_owned), 0, 0);
                    }
                    let Some(doc_id) = doc_id else { continue };
                    (rows, bytes) = (rows + 1, bytes + string_at(&batch.texts, row).map_or(0, str::len));
                    let problem = match is_first {
                        true if !seen.insert(doc_id)? => "do not follow each other in one file".to_owned(),
                        false if rows > MOST_ROWS || bytes > MOST_BYTES => {
                            format!("are over {MOST_ROWS}, or over {} MiB", MOST_BYTES >> 20)
                        }
                        _ => continue,
                    };
                    let problem = format!("the rows with the doc_id {} {problem}", quoted(doc_id));
                    return Err(Error::invalid(place.display(), problem, remedy));
                }
            }
        }
        Ok(())
    }

    fn document_at(&self, position: u64) -> Result<Range<u64>> {
        let Some(row) = self.all_of(position..position + 1).pop() else { return Ok(position..position) };
        let per_row = row.assigned.roles.texts.len() as u64;
        let start = position - row.rows.start % per_row;
        if !row.has_doc_ids() {
            return Ok(start..start + per_row);
        }
        let around = Stretch { rows: row.before(MOST_ROWS).rows.start..row.after(MOST_ROWS).rows.end, ..row.clone() };
        let index = (row.rows.start - around.rows.start) as usize;
        let mut doc_ids = Vec::new();
        for batch in self.read(around) {
            let batch = batch?;
            let doc_id = |row| string_at(&batch.doc_ids, row).filter(|id| !id.is_empty()).map(str::to_owned);
            doc_ids.extend((0..batch.errors.len()).map(doc_id));
        }
        let Some(own @ Some(_)) = doc_ids.get(index) else { return Ok(start..start + per_row) };
        let before = doc_ids[..index].iter().rev().take_while(|&it| it == own).count() as u64;
        let from_here = doc_ids[index..].iter().take_while(|&it| it == own).count() as u64;
        Ok(position - before..position + from_here)
    }

    /// `rows`, which are not empty, with the rest of their first and last documents.
    pub fn with_whole_documents(&self, rows: &Range<u64>) -> Result<Range<u64>> {
        Ok(self.document_at(rows.start)?.start..self.document_at(rows.end - 1)?.end)
    }
}
