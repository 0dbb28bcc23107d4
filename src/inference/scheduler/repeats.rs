//! Has a window that comes again, such as a signature, decoded only once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::method::decoding::FoundAt;
use crate::method::tokens::Identity;

/// Of each generation. A window's results take about a kilobyte.
const REMEMBERED_WINDOWS: usize = 16_384;

/// A window's results, with offsets from its start. They are put together in input order, so the first occurrence
/// has filled this before a repeat reads it.
type Slot = Arc<OnceLock<Vec<FoundAt>>>;

pub struct Occurrence {
    slot: Slot,
    start: u32,
    pub is_repeat: bool,
}

fn moved(results: &[FoundAt], from: u32, to: u32) -> Vec<FoundAt> {
    let mut results = results.to_vec();
    for FoundAt { offset, found } in &mut results {
        *offset = *offset - from + to;
        for span in found.mentions.iter_mut().flat_map(|mention| &mut mention.spans) {
            *span = span.moved_left(from).moved_right(to);
        }
    }
    results
}

impl Occurrence {
    /// A first occurrence stores its `results`, and a repeat gets them.
    pub fn settle(self, results: &mut Vec<FoundAt>) {
        let stored = self.slot.get_or_init(|| moved(results, self.start, 0));
        if self.is_repeat {
            *results = moved(stored, 0, self.start);
        }
    }
}

/// A window is forgotten once it has not come during a whole generation.
#[derive(Default)]
pub struct RecentWindows {
    current: HashMap<u128, Slot>,
    earlier: HashMap<u128, Slot>,
}

impl RecentWindows {
    pub fn meet(&mut self, Identity { hash, start }: Identity) -> Occurrence {
        if self.current.len() >= REMEMBERED_WINDOWS {
            self.earlier = std::mem::take(&mut self.current);
        }
        let known = self.current.get(&hash).cloned().or_else(|| self.earlier.remove(&hash));
        let occurrence = Occurrence { is_repeat: known.is_some(), slot: known.unwrap_or_default(), start };
        self.current.insert(hash, occurrence.slot.clone());
        occurrence
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_that_keeps_coming_is_remembered_and_others_make_room() {
        let mut recent = RecentWindows::default();
        let mut is_repeat = |hash| recent.meet(Identity { hash, start: 0 }).is_repeat;
        assert!(!is_repeat(0));
        for hash in 1..3 * REMEMBERED_WINDOWS as u128 {
            assert!(!is_repeat(hash) && is_repeat(0));
        }
        assert!(!is_repeat(1));
    }
}
