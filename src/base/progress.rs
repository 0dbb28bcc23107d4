//! How stages report progress and warnings, without printing them.

use std::collections::BTreeMap;
use std::fmt::Display;

pub trait Progress: Send + Sync {
    /// Starts counting `unit`s of a task, of which `done` were finished by an earlier run.
    fn begin(&self, task: &str, unit: &str, done: u64, total: Option<u64>);
    fn advance(&self, units: u64);
    /// Sets a few words that are shown beside the count.
    fn status(&self, text: &str);
    fn note(&self, text: &str);
    fn warn(&self, text: &str);
}

pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: &str, _: u64, _: Option<u64>) {}
    fn advance(&self, _: u64) {}
    fn status(&self, _: &str) {}
    fn note(&self, _: &str) {}
    fn warn(&self, _: &str) {}
}

const PLACES_KEPT: usize = 3;

/// Counts what was repaired, dropped or failed, by reason, and keeps the first few places as examples.
#[derive(Debug, Default, Clone)]
pub struct Tally(BTreeMap<String, (u64, Vec<String>)>);

impl Tally {
    pub fn count(&mut self, reason: &str, place: impl Display) {
        let (count, places) = self.0.entry(reason.to_owned()).or_default();
        *count += 1;
        if places.len() < PLACES_KEPT {
            places.push(place.to_string());
        }
    }

    /// Merges in the counts of later rows.
    pub fn add(&mut self, later: Tally) {
        for (reason, (more, more_places)) in later.0 {
            let (count, places) = self.0.entry(reason).or_default();
            *count += more;
            places.extend(more_places.into_iter().take(PLACES_KEPT - places.len()));
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(reason, (count, places))| {
            let more = if *count > places.len() as u64 { ", …" } else { "" };
            format!("{reason}: {count} ({}{more})", places.join(", "))
        })
    }

    pub fn report(&self, progress: &dyn Progress) {
        self.lines().for_each(|line| progress.warn(&line));
    }

    /// For mere news, which is no warning.
    pub fn tell(&self, progress: &dyn Progress) {
        self.lines().for_each(|line| progress.note(&line));
    }
}
