//! Which built-in model is asked for what, when personal data is looked for. Recall comes first, so the thresholds are
//! low, and a mention stays though a likelier one overlaps it.

use crate::inference::model_files::{NAMES, STARTER};
use crate::inference::options::ModelOptions;
use crate::ner::mention::Mention;
use crate::ner::redaction::kinds::{KINDS, PersonalKind, kind_named};
use crate::ner::text::CharText;

/// What becomes of a model's mentions with one label.
pub struct Target {
    /// As the model gives it.
    found_as: String,
    label: String,
    /// `None` for the model's own.
    pub min_score: Option<f32>,
    kind: Option<&'static PersonalKind>,
}

pub struct Search {
    pub options: ModelOptions,
    pub targets: Vec<Target>,
}

impl Search {
    fn ask(&mut self, item: &str, label: &str, min_score: Option<f32>, kind: Option<&'static PersonalKind>) {
        let items = self.options.labels.get_or_insert_default();
        if items.iter().all(|asked| asked != item) {
            items.push(item.to_owned());
        }
        let min_score = self.options.min_score.map(|given| given as f32).or(min_score);
        self.targets.push(Target { found_as: label_of(item).to_owned(), label: label.to_owned(), min_score, kind });
    }
}

fn label_of(item: &str) -> &str {
    item.split_once('=').map_or(item, |(name, _)| name).trim()
}

/// Returns the labels that they stand for too, some of which are left to the patterns.
pub fn for_personal_data(options: &ModelOptions) -> (Vec<Search>, Vec<String>) {
    let defaults = KINDS.iter().filter(|kind| kind.is_hidden_by_default).map(|kind| kind.label.to_owned());
    let items = options.labels.clone().unwrap_or_else(|| defaults.collect());
    let [mut starter, mut names] = [STARTER, NAMES].map(|model| Search {
        options: ModelOptions { model: Some(model.into()), labels: None, nested: false, ..options.clone() },
        targets: Vec::new(),
    });
    for item in &items {
        let label = label_of(item);
        let Some(kind) = kind_named(item.split_once('=').map_or(item, |(_, wording)| wording)) else {
            starter.ask(item, label, None, None);
            continue;
        };
        for wording in kind.wordings {
            starter.ask(wording, label, Some(kind.starter_score), Some(kind));
        }
        if let Some(score) = kind.names_score {
            names.ask(kind.label, label, Some(score), Some(kind));
        }
    }
    let searches = [starter, names].into_iter().filter(|search| !search.targets.is_empty()).collect();
    (searches, items.iter().map(|item| label_of(item).to_owned()).collect())
}

impl Target {
    pub fn take(&self, mention: &Mention, text: &CharText) -> Option<Mention> {
        let is_taken = mention.label == self.found_as
            && mention.score >= self.min_score
            && self.kind.is_none_or(|kind| (kind.is_plausible)(text.slice(mention.extent())));
        is_taken.then(|| Mention { label: self.label.clone(), ..mention.clone() })
    }
}
