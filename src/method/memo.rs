//! Remembers what short texts were turned into.

use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

/// Holds the frequent words of any collection in a few megabytes.
const ENTRIES: usize = 100_000;
/// A longer text is unlikely to come again.
const LONGEST_BYTES: usize = 64;

pub struct Memo<T>(RwLock<HashMap<Box<str>, T>>);

impl<T: Clone> Memo<T> {
    pub fn new() -> Self {
        Self(RwLock::default())
    }

    pub fn get_or_make(&self, text: &str, make: impl FnOnce() -> T) -> T {
        if text.len() > LONGEST_BYTES {
            return make();
        }
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return known.clone();
        }
        let made = make();
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= ENTRIES {
            entries.clear();
        }
        entries.insert(text.into(), made.clone());
        made
    }
}
