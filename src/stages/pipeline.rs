//! Reads pipeline files, turns their stages into command lines, and tells whether each is up to date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Spanned, Table, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::base::context::Context;
use crate::base::error::{Error, Fault, Result};
use crate::base::progress::Tally;
use crate::inference::model_files::{BUILT_IN, ModelFiles, built_in};
use crate::io::storage::store::real_path;
use crate::io::storage::{atomic, signature};
use crate::io::syntax;
use crate::sql::MODEL_FUNCTIONS;

const FORM: &str = "write TOML with a [[stage]] table for each step, as in pipelines/quickstart.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineFile {
    /// Another pipeline file, relative to this one's folder.
    extends: Option<Spanned<PathBuf>>,
    /// Parameters that have no default.
    #[serde(default)]
    required: Vec<String>,
    #[serde(default)]
    parameters: Table,
    #[serde(default)]
    stage: Vec<Spanned<Table>>,
}

/// A file together with those that it extends.
#[derive(Default)]
struct Pipeline {
    required: Vec<String>,
    /// In order of declaration. A default that an extending file overrides keeps its position.
    defaults: Table,
    /// Each with its `file:line`.
    stages: Vec<(String, Table)>,
}

pub struct Stage {
    /// `file:line`
    pub place: String,
    pub command: String,
    pub title: Option<String>,
    /// Key-value pairs. A key with several values is repeated, and a switch has no value.
    settings: Vec<(String, Option<String>)>,
}

#[derive(Default)]
pub struct State {
    pub is_up_to_date: bool,
    /// The output is as the stage left it, so replacing it loses nobody's corrections.
    pub is_untouched: bool,
}

type Parameters = BTreeMap<String, String>;

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Array(_) | Value::Table(_) => None,
        other => Some(other.to_string()),
    }
}

/// Replaces each `${name}` in a single pass, so that a `${…}` inside a value is not expanded.
fn substitute(mut text: &str, parameters: &Parameters) -> Result<String, Fault> {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once("${") {
        let (name, rest) =
            after.split_once('}').ok_or_else(|| Fault::new(format!("`${{{after}` is not closed"), "add `}`"))?;
        let unknown = || Fault::new(format!("there is no parameter `{name}`"), "add it under [parameters]");
        result.extend([before, parameters.get(name).ok_or_else(unknown)?]);
        text = rest;
    }
    Ok(result + text)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."))
}

impl Pipeline {
    /// `extending` is the chain of files that extend this one, for detecting cycles.
    fn read(path: &Path, extending: &[PathBuf], context: &Context) -> Result<Self> {
        let text = syntax::text::read(path, None, &mut Tally::default(), context)?;
        let place = |byte: usize| {
            format!("{}:{}", path.display(), 1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count())
        };
        let file: PipelineFile = toml::from_str(&text)
            .map_err(|error| Error::invalid(place(error.span().map_or(0, |span| span.start)), error.message(), FORM))?;
        let mut pipeline = Self::default();
        if let Some(name) = &file.extends {
            let base = folder_of(path).join(name.get_ref());
            let chain = [extending, &[real_path(path).unwrap_or(path.to_owned())]].concat();
            let refuse = |problem: &str, remedy: &str| {
                Error::invalid(place(name.span().start), format!("it extends {}, {problem}", base.display()), remedy)
            };
            match real_path(&base) {
                None => return Err(refuse("which does not exist", "give a path from this file's folder")),
                Some(real) if chain.contains(&real) => {
                    return Err(refuse("which leads back here", "remove one `extends`"));
                }
                Some(_) => pipeline = Self::read(&base, &chain, context)?,
            }
        }
        pipeline.required.retain(|name| !file.parameters.contains_key(name));
        pipeline.required.extend(file.required);
        pipeline.defaults.extend(file.parameters);
        pipeline.stages.extend(file.stage.into_iter().map(|table| (place(table.span().start), table.into_inner())));
        Ok(pipeline)
    }

    fn resolve(&self, path: &Path, given: &[(String, String)]) -> Result<Parameters, Fault> {
        let mut parameters = Parameters::from([("here".to_owned(), folder_of(path).display().to_string())]);
        let declared: Vec<&str> = self.required.iter().chain(self.defaults.keys()).map(String::as_str).collect();
        for (name, value) in given {
            if !declared.contains(&name.as_str()) {
                return Err(Fault::new(
                    format!("there is no parameter `{name}`"),
                    format!("--set one of: {}", declared.join(", ")),
                ));
            }
            parameters.insert(name.clone(), value.clone());
        }
        if let Some(name) = self.required.iter().find(|&name| !parameters.contains_key(name)) {
            return Err(Fault::new(format!("the parameter `{name}` has no value"), format!("add --set {name}=…")));
        }
        let mut waiting = Vec::new();
        for (name, default) in &self.defaults {
            let default = scalar(default)
                .ok_or_else(|| Fault::new(format!("the parameter `{name}` is {default}"), "give a single value"))?;
            waiting.push((name, default));
        }
        // Not in the order written, since a default may use a parameter that an extending file gives.
        while !waiting.is_empty() {
            let ready = waiting.iter().position(|(_, default)| substitute(default, &parameters).is_ok());
            let (name, default) = waiting.remove(ready.unwrap_or(0));
            let default = substitute(&default, &parameters)?;
            parameters.entry(name.clone()).or_insert(default);
        }
        Ok(parameters)
    }
}

pub fn read(path: &Path, given: &[(String, String)], context: &Context) -> Result<Vec<Stage>> {
    let pipeline = Pipeline::read(path, &[], context)?;
    if pipeline.stages.is_empty() {
        return Err(Error::invalid(path.display(), "it has no stage", FORM));
    }
    let parameters = pipeline.resolve(path, given).map_err(|fault| fault.at(path.display()))?;
    let stage = |(place, table): &(String, Table)| {
        Stage::new(table, place.clone(), &parameters).map_err(|fault| fault.at(place))
    };
    pipeline.stages.iter().map(stage).collect()
}

impl Stage {
    fn new(table: &Table, place: String, parameters: &Parameters) -> Result<Self, Fault> {
        let text = |key| table.get(key).and_then(Value::as_str).map(str::to_owned);
        let command = text("command")
            .ok_or_else(|| Fault::new("the stage has no `command`", r#"add one, such as command = "convert""#))?;
        let mut settings = Vec::new();
        for (key, value) in table.iter().filter(|(key, _)| !["command", "title"].contains(&key.as_str())) {
            let is_empty = value.as_str() == Some("") || value.as_array().is_some_and(Vec::is_empty);
            if key == "keep-columns" && is_empty {
                // No columns, as on the command line. Leaving the flag out could keep all.
                settings.push((key.clone(), Some(String::new())));
            }
            let values: Vec<(String, &Value)> = match value {
                Value::Boolean(on) => {
                    if *on {
                        settings.push((key.clone(), None));
                    }
                    continue;
                }
                Value::Array(items) => items.iter().map(|item| (String::new(), item)).collect(),
                Value::Table(entries) => entries.iter().map(|(name, item)| (format!("{name}="), item)).collect(),
                single => vec![(String::new(), single)],
            };
            for (prefix, item) in values {
                let item =
                    scalar(item).ok_or_else(|| Fault::new(format!("`{key}` holds {item}"), "give plain values"))?;
                // A parameter pasted into a query could change what the query does.
                let item = if key == "query" { item } else { substitute(&item, parameters)? };
                if !item.is_empty() {
                    settings.push((key.clone(), Some(prefix + &item)));
                }
            }
        }
        Ok(Self { place, command, title: text("title"), settings })
    }

    /// The command line, without the program's name.
    pub fn arguments(&self, switches: &[&str]) -> Vec<String> {
        let (positional, flags): (Vec<_>, Vec<_>) =
            self.settings.iter().partition(|(key, _)| key == "input" || key == "query");
        let flags = flags.into_iter().filter_map(|(key, value)| match (value.as_deref(), switches.contains(&&**key)) {
            (None, _) | (Some("true"), true) => Some(format!("--{key}")),
            (Some("false"), true) => None,
            (Some(value), _) => Some(format!("--{key}={value}")),
        });
        let positional = positional.into_iter().filter_map(|(_, value)| value.clone());
        [self.command.clone()].into_iter().chain(flags).chain(["--".to_owned()]).chain(positional).collect()
    }

    pub fn output(&self) -> Option<&Path> {
        self.settings.iter().find(|(key, _)| key == "output").and_then(|(_, value)| value.as_deref()).map(Path::new)
    }

    fn may_use_built_in_model(&self) -> bool {
        let mut models = self.settings.iter().filter(|(key, _)| ["model", "base", "tokenizer"].contains(&key.as_str()));
        let mut values = self.settings.iter().filter_map(|(_, value)| value.as_deref());
        let calls_model = |query: &str| MODEL_FUNCTIONS.iter().any(|it| query.to_lowercase().contains(it.name));
        let by_default = ["extract", "pick", "redact", "robustness", "train"].contains(&self.command.as_str())
            || (self.command == "sql" && values.any(calls_model));
        models.next().map_or(by_default, |(_, name)| name.as_deref().and_then(built_in).is_some())
    }

    /// A hash of the settings, of the state of every file that they name, and of the built-in models if the stage may
    /// use one. Compute it before the stage runs.
    pub fn fingerprint(&self, context: &Context) -> String {
        self.fingerprint_with(
            || BUILT_IN.iter().map(|it| ModelFiles::BuiltIn(it).signature(context)).collect(),
            context,
        )
    }

    fn fingerprint_with(&self, built_in_model: impl FnOnce() -> String, context: &Context) -> String {
        let mut described = format!("{} {}", env!("CARGO_PKG_VERSION"), self.command);
        if self.may_use_built_in_model() {
            described += &built_in_model();
        }
        for (key, value) in self.settings.iter().filter(|(key, _)| key != "output" && key != "threads") {
            let value = value.as_deref().unwrap_or_default();
            let path = if key == "table" { value.split_once('=').map_or(value, |(_, path)| path) } else { value };
            described += &format!(" {key}={value:?} {}", signature(Path::new(path), context));
        }
        format!("{:032x}", xxh3_128(described.as_bytes()))
    }

    /// The file that records how the output was made: the stage's fingerprint, and then the output's signature.
    fn stamp_path(&self) -> Option<PathBuf> {
        let output = self.output().filter(|output| output.exists())?;
        Some(output.with_file_name(format!("_{}.stage", output.file_name()?.to_string_lossy())))
    }

    pub fn state(&self, fingerprint: &str, context: &Context) -> State {
        let stamp = self.stamp_path().and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let Some(((made_by, made), output)) = stamp.split_once(' ').zip(self.output()) else { return State::default() };
        let is_untouched = made.strip_suffix('\n') == Some(&signature(output, context));
        // People correct what these two write, for later stages to read.
        let is_for_correcting = ["export", "pick"].contains(&self.command.as_str());
        State { is_up_to_date: made_by == fingerprint && (is_untouched || is_for_correcting), is_untouched }
    }

    pub fn mark_done(&self, fingerprint: &str, context: &Context) -> Result<()> {
        let Some((path, output)) = self.stamp_path().zip(self.output()) else { return Ok(()) };
        atomic::write(&path, format!("{fingerprint} {}\n", signature(output, context)).as_bytes(), context)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_built_in_model_outdates_the_stages_that_use_it_and_no_others() {
        let is_outdated = |settings: &str| {
            let stage = Stage::new(&settings.parse().unwrap(), String::new(), &Parameters::new()).unwrap();
            let [before, after] = ["old", "new"].map(|it| stage.fingerprint_with(|| it.into(), &Context::silent()));
            before != after
        };
        assert!(is_outdated("command = 'extract'"));
        assert!(is_outdated("command = 'train'\nbase = ''"));
        assert!(is_outdated("command = 'tokenize'\ntokenizer = 'starter'"));
        assert!(!is_outdated("command = 'extract'\nmodel = 'mine'"));
        assert!(!is_outdated("command = 'convert'"));
    }
}
