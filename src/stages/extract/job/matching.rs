//! Finds a job's recorded inputs among a command's, and tells which are new, moved, missing or changed.

use std::collections::{HashMap, HashSet};

use super::request::Request;
use super::round::Round;
use crate::base::error::Result;
use crate::base::progress::Tally;
use crate::io::storage::store;

impl Request {
    /// Matches recorded inputs to the request's, by name and content. Returns the indexes in the request of each
    /// round's inputs (`None` if absent), and the indexes of the new inputs.
    pub(super) fn locate(&self, rounds: &[Round]) -> (Vec<Vec<Option<usize>>>, Vec<usize>) {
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

    /// A finished input that is no longer where it was accounts for one new input with its content.
    pub(super) fn leave_out_moved(
        &self,
        rounds: &[Round],
        finished: &[bool],
        places: &[Vec<Option<usize>>],
        new: &mut Vec<usize>,
    ) {
        let given: HashSet<&String> = self.inputs.iter().map(|input| &input.path).collect();
        let mut absent: HashMap<&String, Vec<&String>> = HashMap::new();
        for ((round, places), _) in rounds.iter().zip(places).zip(finished).filter(|(_, is_finished)| **is_finished) {
            let unmatched = round.inputs.iter().zip(places).filter(|(_, place)| place.is_none());
            for (input, _) in unmatched.filter(|(input, _)| !given.contains(&input.path)) {
                absent.entry(&input.content).or_default().push(&input.path);
            }
        }
        let mut notes = Tally::default();
        new.retain(|&place| {
            let input = &self.inputs[place];
            let Some(paths) = absent.get_mut(&input.content) else { return true };
            let Some(moved) = paths.iter().position(|path| !self.is_there(path)) else { return true };
            let example = format!("{} is now {}", paths.swap_remove(moved), input.path);
            notes.count("finished inputs that have moved, and are not annotated again", example);
            false
        });
        notes.tell(&*self.context.progress);
    }

    /// A job goes on with the files that it began with.
    pub(super) fn leave_out_passed_over(&self, new: &mut Vec<usize>) {
        let mut notes = Tally::default();
        for place in new.extract_if(.., |place| self.inputs[*place].was_passed_over) {
            notes.count("files that this job began without (--append gives them rows)", &self.inputs[place].name);
        }
        notes.report(&*self.context.progress);
    }

    fn is_there(&self, path: &str) -> bool {
        let exists = |suffix: &&str| store::exists(format!("{path}{suffix}").as_ref(), &self.context).unwrap_or(true);
        path == "-" || ["", ".gz", ".zst"].iter().any(exists)
    }

    /// Refuses a recorded input that is missing or has changed. `places` and `new` are from `locate`.
    pub(super) fn check_inputs(
        &self,
        round: &Round,
        is_finished: bool,
        places: &[Option<usize>],
        new: &[usize],
    ) -> Result<()> {
        let new_paths: HashSet<_> = new.iter().map(|&place| &self.inputs[place].path).collect();
        let new_names: HashSet<_> = new.iter().map(|&place| &self.inputs[place].name).collect();
        // When appending, a finished round's inputs may be absent: files may have been moved, and standard input
        // differs every time.
        let may_be_absent = self.append && is_finished;
        for (input, _) in round.inputs.iter().zip(places).filter(|(_, place)| place.is_none()) {
            let is_changed = new_paths.contains(&input.path) && !(may_be_absent && input.path == "-");
            if is_changed || (!may_be_absent && new_names.contains(&input.name)) {
                return self.refuse(
                    format!("input {} has changed since the job began", self.shown(&input.name)),
                    "restore it",
                );
            }
            if !may_be_absent {
                return self.refuse(format!("the job's input {} is missing", input.name), "give the same inputs");
            }
            if new_names.contains(&input.name) && !self.is_there(&input.path) {
                let problem = format!(
                    "the finished {} is gone, and a new input has its name: if that is it, moved and changed, \
                     its rows would be there twice",
                    input.path
                );
                return self.refuse(problem, "if it is another file, rename it or give the folder above it");
            }
        }
        Ok(())
    }
}
