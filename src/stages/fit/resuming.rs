//! Tells the user how their command differs from that of an unfinished run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::options::Options;
use crate::base::error::Fault;

struct Difference {
    /// What the unfinished run had.
    had: String,
    /// What to repeat, if a flag says it.
    flag: Option<String>,
}

fn shown(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn listed<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    Vec::from_iter(BTreeSet::from_iter(paths.map(|path| path.display().to_string()))).join(", ")
}

/// The flag that decides where two values of `parallel` in `gner.json` differ.
fn design_flag(earlier: &Value, now: &Value) -> &'static str {
    match (earlier.is_null() != now.is_null(), earlier["prompt"].is_null() != now["prompt"].is_null()) {
        (true, _) => "--decoder",
        (_, true) => "--label-mode",
        _ if earlier["context"] != now["context"] => "--no-context",
        _ => "--default-labels and --wording",
    }
}

fn difference(key: &str, earlier: &Value, now: &Value, options: &Options) -> Difference {
    let flag = format!("--{}", key.replace('_', "-"));
    let own_shards = options.shards.iter().rev().skip(options.design.rehearsed_folders);
    // The first four are hashes, which would tell the user nothing.
    let (had, flag) = match key {
        "shards" => (format!("other training data than {} gives now", listed(own_shards)), None),
        "dev" if options.dev.is_empty() => ("dev data".into(), Some(flag)),
        "dev" => (format!("other dev data than {} gives now", listed(options.dev.iter().map(|dev| &dev.path))), None),
        "base" => (format!("another base than {} is now", options.base), Some(flag)),
        "taxonomy" => ("another taxonomy".into(), Some(flag)),
        "parallel" => ("another kind of model".into(), Some(design_flag(earlier, now).into())),
        _ => (format!("{} {}, not {}", key.replace('_', " "), shown(earlier), shown(now)), Some(flag)),
    };
    Difference { had, flag }
}

/// Both are objects with a key for each thing that must stay the same. An absent key is null.
pub fn check_same(earlier: &Value, now: &Value, options: &Options) -> Result<(), Fault> {
    let keys: BTreeSet<&String> =
        [earlier, now].into_iter().flat_map(Value::as_object).flat_map(|it| it.keys()).collect();
    // The dev data decides `dev_noise`.
    let changed = keys.into_iter().filter(|&key| earlier[key] != now[key] && key != "dev_noise");
    let mut differences: Vec<_> = changed.map(|key| difference(key, &earlier[key], &now[key], options)).collect();
    if differences.is_empty() {
        return Ok(());
    }
    // A changed flag is the likely cause of changed data.
    differences.sort_by_key(|difference| difference.flag.is_none());
    let had = Vec::from_iter(differences.iter().map(|difference| difference.had.as_str())).join("; and ");
    let flags = Vec::from_iter(differences.iter().filter_map(|difference| difference.flag.as_deref())).join(", ");
    let repeated = if flags.is_empty() { "inputs" } else { &flags };
    Err(Fault::new(
        format!("an unfinished run had {had}"),
        format!("repeat its {repeated} to resume, or add --restart"),
    ))
}
