//! What `extract` does beside running its model, or in place of it.

use super::ExtractorOptions;
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::formats::documents::read_terms;
use crate::inference::model_files::built_in;
use crate::inference::options::ModelOptions;
use crate::ner::rules::{Patterns, Rules};
use crate::ner::text::folded::Case;

impl ExtractorOptions {
    fn has_rules(&self) -> bool {
        !(self.patterns.is_empty() && self.pattern.is_empty() && self.term_lists().is_empty())
    }

    /// `has_pattern_labels` tells that `--labels` names patterns.
    pub(super) fn check_rules(&self, model: &ModelOptions, has_pattern_labels: bool) -> Result<()> {
        if self.ignore_case && self.term_lists().is_empty() {
            let remedy = "add --terms, or start a pattern's expression with (?i)";
            return Err(Error::invalid("--ignore-case", "it applies to terms, and there are none", remedy));
        }
        if !self.no_model {
            return Ok(());
        }
        if !self.has_rules() && !has_pattern_labels && !self.for_redaction {
            let remedy = "add --patterns, --pattern or --terms";
            return Err(Error::invalid("--no-model", "nothing is left to find mentions with", remedy));
        }
        let model_flags = [
            ("--model", model.model.as_deref().is_some_and(|name| built_in(name).is_none())),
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

    pub(super) fn load_rules(&self, context: &Context) -> Result<Option<Rules>> {
        if !self.has_rules() {
            return Ok(None);
        }
        let patterns = Patterns::new(&self.patterns, &self.pattern)?;
        let case = if self.ignore_case { Case::Ignored } else { Case::Exact };
        let terms =
            (!self.term_lists().is_empty()).then(|| read_terms(&self.term_lists(), case, context)).transpose()?;
        Ok(Some(Rules { patterns, terms }))
    }
}
