//! Compares a command with the job that its folder holds, and writes nothing.
//!
//! A job has rounds: the first command's inputs, then those that each `--append` added.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::{Shard, Summary, names, read_json};
use crate::base::error::{Error, Result};
use crate::base::progress::notice;
use crate::io::storage::atomic::not_ours;
use crate::io::storage::{JOB, SUCCESS, extension, is_finished_folder, store};
use crate::io::table::part::PARQUET_EXTENSIONS;

const FORMAT_VERSION: u32 = 1;
const START_AGAIN: &str = "add --overwrite to start again";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InputRecord {
    /// With `content`, what an input is known by, so that it may be moved or copied.
    pub name: String,
    pub content: String,
    pub path: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Round {
    pub format_version: u32,
    pub id: String,
    /// Each option that changes the result, by its flag.
    pub settings: Map<String, Value>,
    /// The number that the round's first row has in the names of parts.
    pub first_row: u64,
    /// Where each shard starts among the round's rows, then their count.
    pub boundaries: Vec<u64>,
    pub inputs: Vec<InputRecord>,
}

impl Round {
    pub fn shards(&self) -> u32 {
        self.boundaries.len().saturating_sub(1) as u32
    }

    pub fn rows(&self) -> u64 {
        self.boundaries.last().copied().unwrap_or(0)
    }

    /// Its summary, if every shard is done and still has all its parts.
    pub fn finished(&self, number: usize, folder: &Path, listed: &[String]) -> Result<Option<Summary>> {
        let shards = (0..self.shards()).map(|shard| names::shard_summary(&self.id, number, shard));
        if !shards.clone().all(|name| listed.binary_search(&name).is_ok()) {
            return Ok(None);
        }
        let mut total = Summary::default();
        for name in shards {
            total.add(&read_json(&folder.join(name))?.unwrap_or_default());
        }
        // An empty round has a part too.
        let rows = self.first_row..self.first_row + self.rows().max(1);
        let parts =
            listed.iter().filter_map(|name| names::first_row(&self.id, name)).filter(|first| rows.contains(first));
        Ok(Some(total).filter(|total| parts.count() as u64 == total.parts.max(1)))
    }
}

pub struct Request {
    pub folder: PathBuf,
    pub settings: Map<String, Value>,
    pub inputs: Vec<InputRecord>,
    pub shard: Shard,
    pub overwrite: bool,
    pub append: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Start,
    Replace,
    Resume,
    Append,
    /// The job is finished, and this command has nothing to add to it or to check.
    Nothing,
}

pub struct Plan {
    pub action: Action,
    /// A new one has no boundaries yet.
    pub rounds: Vec<Round>,
    /// The round to work on: the first that is not finished, or else the last.
    pub number: usize,
    /// That round's inputs, as places in the request's.
    pub selected: Vec<usize>,
    /// Whether new inputs or later rounds wait for that round.
    pub has_more: bool,
}

/// Refuses a folder in which our parts would mix with somebody else's files.
pub fn check_folder(folder: &Path) -> Result<Vec<String>> {
    store::refuse_other_urls(folder)?;
    let listed = store::names(folder)?;
    let is_ours = listed.iter().any(|name| name == JOB) || is_finished_folder(folder)?;
    let is_foreign = |name: &&String| match is_ours {
        true => !names::is_ours(name) && PARQUET_EXTENSIONS.contains(&&*extension(Path::new(name))),
        false => names::intended(name) != Some(JOB),
    };
    let foreign = listed.iter().filter(|name| !name.starts_with('.')).find(is_foreign);
    foreign.map_or(Ok(()), |name| Err(not_ours(folder, name)))?;
    Ok(listed)
}

fn read_rounds(folder: &Path) -> Result<Vec<Round>> {
    let mut rounds: Vec<Round> = Vec::new();
    loop {
        let path = folder.join(names::round(rounds.first().map_or("", |first| &first.id), rounds.len()));
        let Some(value) = read_json::<Value>(&path)? else { return Ok(rounds) };
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > FORMAT_VERSION.into()) {
            let problem = format!("format version {version} is newer than this release");
            return Err(Error::invalid(path.display(), problem, "upgrade gner-pipe"));
        }
        let is_usable = |round: &Round| round.boundaries.len() >= 2 && round.boundaries.is_sorted();
        let round = serde_json::from_value(value).ok().filter(is_usable);
        rounds.push(round.ok_or_else(|| Error::invalid(path.display(), "it is damaged", START_AGAIN))?);
    }
}

impl Request {
    fn refuse<T>(&self, problem: String, remedy: &str) -> Result<T> {
        Err(Error::invalid(self.folder.display(), problem, format!("{remedy}, or {START_AGAIN}")))
    }

    fn round(&self, id: String, first_row: u64, selected: &[usize]) -> Round {
        let settings = self.settings.clone();
        let inputs = selected.iter().map(|&it| self.inputs[it].clone()).collect();
        Round { format_version: FORMAT_VERSION, id, settings, first_row, boundaries: Vec::new(), inputs }
    }

    /// Every shard makes the same id, and one that differs from that of the job that is replaced.
    fn start(&self, action: Action, replaced: &str) -> Plan {
        let inputs: Vec<_> = self.inputs.iter().map(|input| (&input.name, &input.content)).collect();
        let described = serde_json::json!([replaced, self.settings, self.shard.count, inputs]).to_string();
        let id = xxh3_64(described.as_bytes()) as u32;
        let selected = Vec::from_iter(0..inputs.len());
        Plan {
            action,
            rounds: vec![self.round(format!("{id:08x}"), 0, &selected)],
            number: 0,
            selected,
            has_more: false,
        }
    }

    fn check_settings(&self, earlier: &Round) -> Result<()> {
        let shown = |value: &Value| if value.is_null() { "unset".to_owned() } else { value.to_string() };
        for (flag, now) in &self.settings {
            let before = earlier.settings.get(flag).unwrap_or(&Value::Null);
            if before != now {
                let problem = format!("the job here had {flag} {}, not {}", shown(before), shown(now));
                return self.refuse(problem, "repeat its command");
            }
        }
        Ok(())
    }

    /// For each round, where its inputs are in the request; then the places of the new ones.
    fn locate(&self, rounds: &[Round]) -> (Vec<Vec<Option<usize>>>, Vec<usize>) {
        let mut unmatched: HashMap<_, Vec<usize>> = HashMap::new();
        for (place, input) in self.inputs.iter().enumerate().rev() {
            unmatched.entry((&input.name, &input.content)).or_default().push(place);
        }
        let mut places = Vec::new();
        for round in rounds {
            places.push(round.inputs.iter().map(|it| unmatched.get_mut(&(&it.name, &it.content))?.pop()).collect());
        }
        let mut new: Vec<usize> = unmatched.into_values().flatten().collect();
        new.sort_unstable();
        (places, new)
    }

    fn go_on(&self, mut rounds: Vec<Round>, listed: &[String]) -> Result<Plan> {
        let finished = rounds
            .iter()
            .enumerate()
            .map(|(number, round)| Ok(round.finished(number, &self.folder, listed)?.is_some()));
        let finished: Vec<bool> = finished.collect::<Result<_>>()?;
        let number = finished.iter().position(|is| !is).unwrap_or(rounds.len() - 1);
        let last = &rounds[number];
        let is_finished = finished[number];
        self.check_settings(last)?;
        let (places, mut new) = self.locate(&rounds);
        // Given from another folder, a finished input has another name, but is not new.
        let done =
            rounds.iter().zip(&finished).filter(|(_, is)| **is && self.append).flat_map(|(round, _)| &round.inputs);
        let done: HashSet<_> = done.map(|input| (&input.path, &input.content)).collect();
        new.retain(|&place| !done.contains(&(&self.inputs[place].path, &self.inputs[place].content)));
        let (new_paths, new_names): (HashSet<_>, HashSet<_>) =
            new.iter().map(|&it| (&self.inputs[it].path, &self.inputs[it].name)).unzip();
        for (index, (round, places)) in rounds.iter().zip(&places).enumerate() {
            for (input, _) in round.inputs.iter().zip(places).filter(|(_, place)| place.is_none()) {
                // What is finished may have been moved away, and standard input is new each time.
                let may_be_absent = self.append && finished[index];
                let is_changed = new_paths.contains(&input.path) && !(may_be_absent && input.path == "-");
                if is_changed || (!may_be_absent && new_names.contains(&input.name)) {
                    return self.refuse(format!("input {} has changed since the job began", input.name), "restore it");
                }
                if may_be_absent && input.path != "-" && new_names.contains(&input.name) {
                    let risk = "if it is that one moved and changed, its old rows are now there twice";
                    notice(format!("a new input has the name of the finished {}; {risk}", input.path));
                }
                if !may_be_absent {
                    return self.refuse(format!("the job's input {} is missing", input.name), "give the same inputs");
                }
            }
        }
        if let Some(&first) = new.first().filter(|_| !self.append) {
            let problem = format!("input {} is not one of the job here", self.inputs[first].name);
            return self.refuse(problem, "add --append to annotate the new files too");
        }
        if is_finished && !new.is_empty() {
            let round = self.round(last.id.clone(), last.first_row + last.rows().max(1), &new);
            rounds.push(round);
            return Ok(Plan { action: Action::Append, rounds, number: number + 1, selected: new, has_more: false });
        }
        let selected: Vec<usize> = places[number].iter().flatten().copied().collect();
        let action = match (selected.len() == last.inputs.len(), last.shards() == self.shard.count) {
            _ if !selected.is_sorted() => {
                return self.refuse("the job here had its inputs in another order".into(), "repeat its command");
            }
            (true, true) => Action::Resume,
            _ if is_finished => Action::Nothing,
            _ => {
                let problem =
                    format!("the unfinished job here has {} shard(s), not {}", last.shards(), self.shard.count);
                return self.refuse(problem, &format!("give --shard I/{}", last.shards()));
            }
        };
        Ok(Plan {
            action,
            has_more: !new.is_empty() || finished[number + 1..].contains(&false),
            rounds,
            number,
            selected,
        })
    }

    pub fn plan(&self) -> Result<Plan> {
        let listed = check_folder(&self.folder)?;
        let is_whole = listed.iter().any(|name| name == SUCCESS);
        let rounds = match read_rounds(&self.folder) {
            Err(Error::Invalid { .. }) if self.overwrite => return Ok(self.start(Action::Replace, "damaged")),
            rounds => rounds?,
        };
        let Some(replaced) = rounds.first().map(|first| first.id.clone()) else {
            return match (is_whole, self.overwrite) {
                (false, _) => Ok(self.start(Action::Start, "")),
                (true, true) => Ok(self.start(Action::Replace, "")),
                (true, false) => self.refuse("the folder holds another table".into(), "give -o another name"),
            };
        };
        // So that a command with --overwrite can be repeated, and its shards spare each other's work.
        let is_kept = |plan: &Plan| plan.action == Action::Resume && (self.shard.count > 1 || !is_whole);
        match self.go_on(rounds, &listed) {
            plan if self.overwrite && !plan.as_ref().is_ok_and(is_kept) => Ok(self.start(Action::Replace, &replaced)),
            plan => plan,
        }
    }
}
