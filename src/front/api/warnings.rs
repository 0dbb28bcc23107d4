//! Keeps warnings until the caller asks for them, since the library never prints.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::progress::Progress;

/// Bounds the memory of a service that never asks.
const MOST_KEPT: usize = 1000;

#[derive(Default)]
pub struct Warnings(Mutex<VecDeque<String>>);

impl Warnings {
    fn kept(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> Vec<String> {
        self.kept().drain(..).collect()
    }
}

impl Progress for Warnings {
    fn begin(&self, _: &str, _: &str, _: u64, _: Option<u64>) {}
    fn advance(&self, _: u64) {}
    fn status(&self, _: &str) {}
    fn note(&self, _: &str) {}

    fn warn(&self, text: &str) {
        let mut kept = self.kept();
        if kept.len() == MOST_KEPT {
            kept.pop_front();
        }
        kept.push_back(text.to_owned());
    }
}
