//! What `extract` does beside running its model, or in place of it.

use serde_json::{Value, json};

use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::documents::read_terms;
use crate::inference::model_files::STARTER;
use crate::inference::scheduler::Settings;
use crate::io::storage::Input;
use crate::ner::rules::{Patterns, Rules};
use crate::ner::text::folded::Case;

#[derive(Clone, Default)]
pub struct RuleOptions {
    /// The names of built-in patterns.
    pub patterns: Vec<String>,
    /// Each is `LABEL=REGEX`.
    pub own_patterns: Vec<String>,
    pub terms: Vec<Input>,
    pub ignore_case: bool,
    pub no_model: bool,
    pub consistent: bool,
}

impl RuleOptions {
    fn has_rules(&self) -> bool {
        !(self.patterns.is_empty() && self.own_patterns.is_empty() && self.terms.is_empty())
    }

    /// `has_pattern_labels` tells that `--labels` names patterns.
    pub(super) fn check(&self, model: &Settings, has_pattern_labels: bool) -> Result<()> {
        if self.ignore_case && self.terms.is_empty() {
            let remedy = "add --terms, or start a pattern's expression with (?i)";
            return Err(Error::invalid("--ignore-case", "it applies to terms, and there are none", remedy));
        }
        if !self.no_model {
            return Ok(());
        }
        if !self.has_rules() && !has_pattern_labels {
            let remedy = "add --patterns, --pattern or --terms";
            return Err(Error::invalid("--no-model", "nothing is left to find mentions with", remedy));
        }
        let model_flags = [
            ("--model", model.model != STARTER),
            ("--labels", model.labels.is_some()),
            ("--nested", model.nested),
            ("--min-score", model.min_score.is_some()),
            ("--consistent", self.consistent),
        ];
        match model_flags.into_iter().find(|&(_, is_given)| is_given) {
            Some((flag, _)) => Err(Error::invalid(flag, "it needs a model", "leave out either it or --no-model")),
            None => Ok(()),
        }
    }

    pub(super) fn load(&self, context: &Context) -> Result<Option<Rules>> {
        if !self.has_rules() {
            return Ok(None);
        }
        let patterns = Patterns::new(&self.patterns, &self.own_patterns)?;
        let case = if self.ignore_case { Case::Ignored } else { Case::Exact };
        let terms = (!self.terms.is_empty()).then(|| read_terms(&self.terms, case, context)).transpose()?;
        Ok(Some(Rules { patterns, terms }))
    }

    /// The flags that were given, as a job records them. The terms count by their content, not by their files.
    pub(super) fn job_settings(&self, rules: Option<&Rules>) -> Vec<(&'static str, Value)> {
        let built_in: Vec<&str> = rules.iter().flat_map(|rules| rules.patterns.built_in_labels()).collect();
        let terms = rules.and_then(|rules| rules.terms.as_ref());
        let settings = [
            ("--patterns", (!built_in.is_empty()).then(|| json!(built_in.join(",").to_lowercase()))),
            ("--pattern", (!self.own_patterns.is_empty()).then(|| json!(self.own_patterns))),
            ("--terms", terms.map(|terms| json!(format!("with fingerprint {:016x}", terms.fingerprint)))),
            ("--ignore-case", self.ignore_case.then(|| json!(true))),
            ("--no-model", self.no_model.then(|| json!(true))),
            ("--consistent", self.consistent.then(|| json!(true))),
        ];
        settings.into_iter().filter_map(|(flag, value)| Some((flag, value?))).collect()
    }
}
