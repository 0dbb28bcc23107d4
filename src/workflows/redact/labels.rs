//! Which labels may be asked for in documents. A model that reads any label would find nothing for a misspelt one,
//! and every name would stay.

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::inference::model_files::STARTER;
use crate::method::prompt::plain_words;
use crate::ner::redaction::kinds::kind_named;
use crate::ner::rules::{built_in_names, pattern_named};
use crate::stages::extract::ExtractorOptions;
use crate::stages::labels;

/// Also takes out of `--labels` those that `--pattern` finds.
pub fn check(options: &mut ExtractorOptions, context: &Context) -> Result<()> {
    let Some(mut items) = options.labels.take() else { return Ok(()) };
    let by_own_pattern = |item: &String| options.pattern.iter().any(|it| it.split('=').next() == Some(item.trim()));
    let count = items.len();
    items.retain(|item| !by_own_pattern(item));
    if items.is_empty() && count > 0 {
        options.no_model = true;
        return Ok(());
    }
    let is_pattern = |item: &str| {
        pattern_named(item).is_some() || built_in_names().any(|name| name.eq_ignore_ascii_case(item.trim()))
    };
    let is_personal = |item: &str| options.model.is_none() && kind_named(item).is_some();
    let for_model = Vec::from_iter(items.iter().filter(|it| !it.contains('=') && !is_pattern(it) && !is_personal(it)));
    if !options.no_model && !for_model.is_empty() {
        let model = labels::run(
            &labels::Options { model: options.model.as_deref().unwrap_or(STARTER).to_owned(), json: false },
            context,
        )?;
        let known = model.defaults.iter().map(|it| &it.name).chain(model.measured.iter().map(|it| &it.label));
        let known = Vec::from_iter(known.map(|label| plain_words(label)));
        let unknown = for_model.into_iter().find(|item| !known.contains(&plain_words(item.trim())));
        if let Some(item) = unknown.filter(|_| model.takes_labels_at_run_time) {
            let problem = format!("the model is not known to find {}", quoted(item));
            let remedy = "choose among those of `gner-pipe labels` and the patterns, or try it as NAME=plain words";
            return Err(Error::invalid("--labels", problem, remedy));
        }
    }
    options.labels = Some(items);
    Ok(())
}
