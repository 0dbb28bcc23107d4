//! Decides whether a command starts, resumes, appends to or replaces the job in its output folder.

use std::collections::HashSet;
use std::path::Path;

use arrow::datatypes::SchemaRef;
use xxhash_rust::xxh3::xxh3_64;

use super::names;
use super::parts::Target;
use super::request::Request;
use super::round::{FORMAT_VERSION, Round, json};
use super::summary::Summary;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::io::storage::markers::{JOB, RAY_JOB, SUCCESS, SUCCESS_TEXT, is_finished_folder};
use crate::io::storage::overwrite::not_ours;
use crate::io::storage::{InputFile, extension, store};
use crate::io::table::part::{PARQUET_EXTENSIONS, Part};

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
    /// All rounds of the job. A new round has no `boundaries` until it is recorded.
    pub rounds: Vec<Round>,
    /// The round to work on: the first that is not finished, or else the last.
    pub number: usize,
    /// That round's inputs, as indexes into `Request::inputs`.
    pub selected: Vec<usize>,
    /// Whether new inputs or unfinished rounds remain after that round.
    pub has_more: bool,
}

impl Plan {
    pub fn round(&self) -> &Round {
        &self.rounds[self.number]
    }

    pub fn target(&self, folder: &Path) -> Target {
        Target { folder: folder.to_owned(), id: self.round().id.clone(), first_row: self.round().first_row }
    }

    /// The schema of the existing parts, if the job goes on from some.
    pub fn schema(&self, Request { folder, context, .. }: &Request) -> Result<Option<SchemaRef>> {
        let listed = if matches!(self.action, Action::Resume | Action::Append) {
            store::names(folder, context)?
        } else {
            Vec::new()
        };
        let first = listed.iter().find(|name| names::first_row(&self.round().id, name).is_some());
        match first.map(|name| Part::open(&InputFile::at(&folder.join(name)), context)) {
            // Opening the share reports a damaged part, with its remedy.
            Some(Err(Error::Invalid { .. })) if self.rounds.len() == 1 => Ok(None),
            part => Ok(part.transpose()?.map(|part| part.schema)),
        }
    }

    #[cfg(feature = "python")]
    pub fn is_round_finished(&self, Request { folder, context, .. }: &Request) -> Result<bool> {
        Ok(self.round().finished(self.number, folder, &store::names(folder, context)?, context)?.is_some())
    }

    /// If every share is finished, writes `_SUCCESS` and returns the whole job's summary.
    pub fn conclude(&self, Request { folder, context, .. }: &Request) -> Result<Option<Summary>> {
        let listed = store::names(folder, context)?;
        let mut total = Summary::default();
        for (number, round) in self.rounds.iter().enumerate() {
            let Some(summary) = round.finished(number, folder, &listed, context)? else { return Ok(None) };
            total.add(&summary);
        }
        // Another process may have begun the next round.
        let next_round = names::round(&self.round().id, self.rounds.len());
        if !listed.iter().any(|name| name == SUCCESS || *name == next_round) {
            store::put(&folder.join(names::SUMMARY), &json(&total), context)?;
            store::put(&folder.join(SUCCESS), SUCCESS_TEXT.as_bytes(), context)?;
        }
        Ok(Some(total))
    }
}

/// Refuses a folder in which our parts would mix with other files. Returns the names of its files.
pub fn check_folder(folder: &Path, context: &Context) -> Result<Vec<String>> {
    store::refuse_other_urls(folder)?;
    let listed = store::names(folder, context)?;
    let is_ours = listed.iter().any(|name| name == JOB || name == RAY_JOB) || is_finished_folder(folder, context)?;
    let is_foreign = |name: &&String| match is_ours {
        true => !names::is_ours(name) && PARQUET_EXTENSIONS.contains(&&*extension(Path::new(name))),
        false => names::intended(name) != Some(JOB),
    };
    let foreign = listed.iter().filter(|name| !name.starts_with('.')).find(is_foreign);
    if let Some(name) = foreign {
        return Err(not_ours(folder, name));
    }
    Ok(listed)
}

/// Compares the request with the folder's job. It writes nothing.
pub fn plan(request: &Request) -> Result<Plan> {
    let listed = check_folder(&request.folder, &request.context)?;
    let is_whole = listed.iter().any(|name| name == SUCCESS);
    if listed.iter().any(|name| name == RAY_JOB) {
        let problem = "the folder holds a Ray job of format 1, which can be read, but not resumed or added to";
        return match request.overwrite {
            true => Ok(request.start(Action::Replace, "")),
            false => request.refuse(problem.into(), "finish it with the release that began it, give -o another name"),
        };
    }
    let rounds = match Round::read_all(&request.folder, &request.context) {
        Err(Error::Invalid { .. }) if request.overwrite => {
            return Ok(request.start(Action::Replace, "damaged"));
        }
        rounds => rounds?,
    };
    let replaced = rounds.first().map_or(String::new(), |first| first.id.clone());
    let continued = if !rounds.is_empty() {
        request.go_on(rounds, &listed)
    } else if is_whole {
        request.refuse("the folder holds another table".into(), "give -o another name")
    } else {
        return Ok(request.start(Action::Start, ""));
    };
    // --overwrite keeps an unfinished job that matches the request, so that repeating the command resumes it. It also
    // keeps a finished one with several shares, or else the last process to start would delete the others' work.
    let is_spared =
        |plan: &Plan| plan.action == Action::Resume && (!is_whole || request.shares.is_some_and(|count| count > 1));
    if request.overwrite && !continued.as_ref().is_ok_and(is_spared) {
        return Ok(request.start(Action::Replace, &replaced));
    }
    continued
}

impl Request {
    fn round(&self, id: String, first_row: u64, selected: &[usize]) -> Round {
        Round {
            format_version: FORMAT_VERSION,
            id,
            settings: self.settings.clone(),
            first_row,
            boundaries: Vec::new(),
            inputs: selected.iter().map(|&place| self.inputs[place].clone()).collect(),
            has_every_file: true,
        }
    }

    /// Plans a new job. Its id is a hash of the request, so every process computes the same one. The hash includes
    /// the id of the `replaced` job, so the two differ.
    fn start(&self, action: Action, replaced: &str) -> Plan {
        let selected = Vec::from_iter(0..self.inputs.len());
        let inputs: Vec<_> = self.inputs.iter().map(|input| (&input.name, &input.content)).collect();
        let described = serde_json::json!([replaced, self.settings, self.shares.unwrap_or(1), inputs]).to_string();
        let id = xxh3_64(described.as_bytes()) as u32;
        let rounds = vec![self.round(format!("{id:08x}"), 0, &selected)];
        Plan { action, rounds, number: 0, selected, has_more: false }
    }

    fn go_on(&self, mut rounds: Vec<Round>, listed: &[String]) -> Result<Plan> {
        let mut finished = Vec::new();
        for (number, round) in rounds.iter().enumerate() {
            finished.push(round.finished(number, &self.folder, listed, &self.context)?.is_some());
        }
        let number = finished.iter().position(|is_finished| !is_finished).unwrap_or(rounds.len() - 1);
        let current = &rounds[number];
        self.check_same_settings(&current.settings)?;

        let (places, mut new) = self.locate(&rounds);
        if self.append {
            // Names are relative to the folder that the user gave, so a finished input can return under another name.
            // With the same path and content, it is not new.
            let done = rounds.iter().zip(&finished).filter(|(_, is)| **is).flat_map(|(round, _)| &round.inputs);
            let done: HashSet<_> = done.map(|input| (&input.path, &input.content)).collect();
            new.retain(|&place| !done.contains(&(&self.inputs[place].path, &self.inputs[place].content)));
            self.leave_out_moved(&rounds, &finished, &places, &mut new);
        } else if !rounds.iter().any(|round| round.has_every_file) {
            self.leave_out_passed_over(&mut new);
        }
        for (index, round) in rounds.iter().enumerate() {
            self.check_inputs(round, finished[index], &places[index], &new)?;
        }
        if let Some(&place) = new.first().filter(|_| !self.append) {
            let problem = format!("input {} is not one of the job here", self.shown(&self.inputs[place].name));
            return self.refuse(problem, "add --append to annotate the new files too");
        }
        if finished[number] && !new.is_empty() {
            let round = self.round(current.id.clone(), current.first_row + current.rows().max(1), &new);
            rounds.push(round);
            return Ok(Plan { action: Action::Append, rounds, number: number + 1, selected: new, has_more: false });
        }

        let selected: Vec<usize> = places[number].iter().flatten().copied().collect();
        if !selected.is_sorted() {
            return self.refuse("the job here had its inputs in another order".into(), "repeat its command");
        }
        let has_same_shares = self.shares.is_none_or(|count| count == current.shares());
        let action = if selected.len() == current.inputs.len() && has_same_shares {
            Action::Resume
        } else if finished[number] {
            Action::Nothing
        } else {
            let shares = current.shares();
            let problem = format!("the unfinished job here has {shares} share(s), not {}", self.shares.unwrap_or(1));
            return self.refuse(problem, &format!("give --shard I/{shares}"));
        };
        let has_more = !new.is_empty() || finished[number + 1..].contains(&false);
        Ok(Plan { action, rounds, number, selected, has_more })
    }
}
