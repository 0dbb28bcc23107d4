//! The inputs, settings and flags with which a command starts or continues a job.

use std::path::PathBuf;
use std::str::FromStr;

use serde_json::{Map, Value};

use super::round::InputRecord;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
const MOST_SHARES: u32 = 100_000;

/// One process's share of the rows, as `--shard I/N` gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    pub index: u32,
    pub count: u32,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

impl Default for Share {
    fn default() -> Self {
        Self::WHOLE
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let share = numbers.filter(|&(index, count)| index < count && count <= MOST_SHARES);
        share.map(|(index, count)| Self { index, count }).ok_or("write I/N, where I is from 0 to N - 1")
    }
}

pub struct Request {
    pub folder: PathBuf,
    /// The options that affect the output, keyed by flag.
    pub settings: Map<String, Value>,
    pub inputs: Vec<InputRecord>,
    /// The number of shares. A cluster passes `None`, which accepts whatever number the job has.
    pub shares: Option<u32>,
    pub overwrite: bool,
    pub append: bool,
    pub context: Context,
}

impl Request {
    pub(super) fn refuse<T>(&self, problem: String, remedy: &str) -> Result<T> {
        Err(Error::invalid(self.folder.display(), problem, format!("{remedy}, or add --overwrite to start again")))
    }

    /// What the user calls the input that the job has recorded under `name`.
    pub(super) fn shown<'a>(&'a self, name: &'a str) -> &'a str {
        self.inputs.iter().find(|input| input.name == name).and_then(|it| it.shown_name.as_deref()).unwrap_or(name)
    }

    pub(super) fn check_same_settings(&self, earlier: &Map<String, Value>) -> Result<()> {
        let shown = |value: &Value| if value.is_null() { "unset".to_owned() } else { value.to_string() };
        // These choose the built-in model, so they are the cause if it differs too.
        let causes = ["--labels", "--nested"].map(String::from);
        for flag in causes.iter().chain(self.settings.keys()).chain(earlier.keys()) {
            let now = self.settings.get(flag).unwrap_or(&Value::Null);
            let before = earlier.get(flag).unwrap_or(&Value::Null);
            if before != now {
                let problem = format!("the job here had {flag} {}, not {}", shown(before), shown(now));
                // An upgrade may have changed the built-in model under the same command.
                let by_model = "name the model that began it with --model (for a built-in one, its folder under \
                                models/ in that release's source)";
                return self.refuse(problem, if flag == "--model" { by_model } else { "repeat its command" });
            }
        }
        Ok(())
    }
}
