//! The items of `--labels` that name a built-in pattern, which finds them exactly where a model would guess.

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::inference::model_files::ModelFiles;
use crate::inference::options::ModelOptions;
use crate::ner::rules::pattern_named;

/// A label, which its mentions carry, and the pattern that finds them.
pub struct PatternLabel {
    pub label: String,
    pub pattern: &'static str,
}

fn name_of(item: &str) -> &str {
    item.split_once('=').map_or(item, |(name, _)| name).trim()
}

/// Takes such items out of the model's labels, but for those that the model has as its own.
pub(super) fn take(model: &mut ModelOptions, has_model: bool, context: &Context) -> Result<Vec<PatternLabel>> {
    let name = model.model_name().to_owned();
    let Some(items) = model.labels.as_mut().filter(|items| items.iter().any(|item| pattern_named(item).is_some()))
    else {
        return Ok(Vec::new());
    };
    let spec = has_model.then(|| ModelFiles::locate(&name)?.trained_spec(context)).transpose()?;
    let is_own = |item: &str| spec.iter().flat_map(|spec| spec.default_labels()).any(|own| own == item.trim());
    let mut taken: Vec<PatternLabel> = Vec::new();
    for item in std::mem::take(items) {
        let label = name_of(&item).to_owned();
        let Some(pattern) = pattern_named(&item).filter(|_| !is_own(&item) && !label.is_empty()) else {
            items.push(item);
            continue;
        };
        if let Some(other) = taken.iter().find(|other| other.pattern == pattern && other.label != label) {
            let problem = format!("{} and {} both name the pattern {pattern}", quoted(&other.label), quoted(&label));
            return Err(Error::invalid("--labels", problem, "keep one of them"));
        }
        taken.push(PatternLabel { label, pattern });
    }
    Ok(taken)
}
