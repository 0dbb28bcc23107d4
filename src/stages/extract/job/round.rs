//! The stored record of a job's rounds. The first command's inputs are one round, and each `--append` adds another.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::names;
use super::summary::Summary;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::store;

pub const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InputRecord {
    /// An input is identified by its name and content hash, not its path, so that it can be moved or copied.
    pub name: String,
    pub content: String,
    pub path: String,
    /// Whether it is a file that a job without `has_every_file` left out of its inputs.
    #[serde(skip)]
    pub was_passed_over: bool,
    /// For messages, if `name` is a hash.
    #[serde(skip)]
    pub shown_name: Option<String>,
}

impl InputRecord {
    /// It still tells one input from another, but no longer says what either is called.
    pub fn hashed(self) -> Self {
        let [name, content, path] =
            [&self.name, &self.content, &self.path].map(|it| format!("{:016x}", xxh3_64(it.as_bytes())));
        let path = if self.path == "-" { self.path } else { path };
        Self { name, content, path, shown_name: Some(self.name), ..self }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Round {
    pub format_version: u32,
    pub id: String,
    /// The options that affect the output, keyed by flag.
    pub settings: Map<String, Value>,
    /// Added to the round's row numbers in the names of parts.
    pub first_row: u64,
    /// The first row of each share, followed by the round's number of rows.
    pub boundaries: Vec<u64>,
    pub inputs: Vec<InputRecord>,
    /// False in a job that began without its folders' unreadable files, and those whose names start with `_`.
    #[serde(default)]
    pub has_every_file: bool,
}

pub fn read_json<T: DeserializeOwned>(path: &Path, context: &Context) -> Result<Option<T>> {
    let damaged = |error| Error::invalid(path.display(), format!("it is damaged ({error})"), "add --overwrite");
    store::read(path, context)?.map(|bytes| serde_json::from_slice(&bytes).map_err(damaged)).transpose()
}

pub fn json(value: &impl Serialize) -> Vec<u8> {
    (serde_json::to_string_pretty(value).expect("records are plain data") + "\n").into_bytes()
}

impl Round {
    pub fn read_all(folder: &Path, context: &Context) -> Result<Vec<Round>> {
        let mut rounds: Vec<Round> = Vec::new();
        loop {
            let path = folder.join(names::round(rounds.first().map_or("", |first| &first.id), rounds.len()));
            let Some(value) = read_json::<Value>(&path, context)? else { return Ok(rounds) };
            if let Some(version) = value["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION.into()) {
                let problem = format!("format version {version} is newer than this release");
                return Err(Error::invalid(path.display(), problem, "upgrade gner-pipe"));
            }
            let is_usable = |round: &Round| round.boundaries.len() >= 2 && round.boundaries.is_sorted();
            let round = serde_json::from_value(value).ok().filter(is_usable);
            let damaged = || Error::invalid(path.display(), "it is damaged", "add --overwrite to start again");
            rounds.push(round.ok_or_else(damaged)?);
        }
    }

    pub fn shares(&self) -> u32 {
        self.boundaries.len().saturating_sub(1) as u32
    }

    pub fn rows(&self) -> u64 {
        self.boundaries.last().copied().unwrap_or(0)
    }

    /// The round's summary, if every share is done and none of its parts is missing.
    pub fn finished(
        &self,
        number: usize,
        folder: &Path,
        listed: &[String],
        context: &Context,
    ) -> Result<Option<Summary>> {
        let summaries = (0..self.shares()).map(|share| names::share_summary(&self.id, number, share));
        if !summaries.clone().all(|name| listed.binary_search(&name).is_ok()) {
            return Ok(None);
        }
        let mut total = Summary::default();
        for name in summaries {
            total.add(&read_json(&folder.join(name), context)?.unwrap_or_default());
        }
        // An empty round has a part too.
        let rows = self.first_row..self.first_row + self.rows().max(1);
        let parts =
            listed.iter().filter_map(|name| names::first_row(&self.id, name)).filter(|first| rows.contains(first));
        Ok(Some(total).filter(|total| parts.count() as u64 == total.parts.max(1)))
    }
}
