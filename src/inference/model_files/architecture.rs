//! What kind of checkpoint a `config.json` describes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{CONFIG, ModelFiles};
use crate::base::context::Context;
use crate::base::error::{Fault, Result, quoted};
use crate::method::spec::Spec;
use crate::method::tagger::tags::TagSet;

/// A longer sentence is read in overlapping windows.
const TAGGER_WINDOW_PIECES: usize = 254;
const TAGGER_SUFFIX: &str = "ForTokenClassification";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    T5,
    /// With ELECTRA.
    Bert,
    /// With XLM-R and CamemBERT.
    Roberta,
    DistilBert,
    ModernBert,
}

/// Each `model_type`, with the name that its classes begin with.
const FAMILIES: [(&str, &str, Family); 9] = [
    ("t5", "T5", Family::T5),
    ("mt5", "MT5", Family::T5),
    ("bert", "Bert", Family::Bert),
    ("electra", "Electra", Family::Bert),
    ("roberta", "Roberta", Family::Roberta),
    ("xlm-roberta", "XLMRoberta", Family::Roberta),
    ("camembert", "Camembert", Family::Roberta),
    ("distilbert", "DistilBert", Family::DistilBert),
    ("modernbert", "ModernBert", Family::ModernBert),
];

#[derive(Deserialize)]
struct Architecture {
    #[serde(default)]
    model_type: String,
    architectures: Option<Vec<String>>,
    #[serde(default)]
    id2label: BTreeMap<usize, String>,
}

impl Architecture {
    fn family(&self) -> Result<Family, Fault> {
        let family = FAMILIES.iter().find(|(model_type, ..)| *model_type == self.model_type);
        family.map(|&(.., family)| family).ok_or_else(|| {
            let remedy = "choose a BERT, DistilBERT, RoBERTa, XLM-R, CamemBERT, ELECTRA, ModernBERT or T5 model; \
                or label some text with this one elsewhere, and `train` on that";
            Fault::new(
                format!("model_type is {}, an architecture that is not supported", quoted(&self.model_type)),
                remedy,
            )
        })
    }

    fn tags(&self) -> Result<TagSet, Fault> {
        if self.family()? == Family::T5 {
            let remedy = "make a model of it with `train --base`; if your own loop has trained it, copy the shards' _gner.json \
                beside it as gner.json";
            return Err(Fault::new("it is a T5 with no gner.json", remedy));
        }
        let is_tagger =
            |class: &&String| FAMILIES.iter().any(|&(_, name, _)| class.strip_suffix(TAGGER_SUFFIX) == Some(name));
        if let Some(class) = self.architectures.iter().flatten().find(|class| !is_tagger(class)) {
            let remedy =
                "give a token classifier such as dslim/bert-base-NER, or make a model of this one with `train --base`";
            return Err(Fault::new(format!("it is a {}, and no plain token classifier", quoted(class)), remedy));
        }
        if let Some((place, _)) = self.id2label.keys().enumerate().find(|&(place, &id)| place != id) {
            return Err(Fault::new(format!("id2label has no tag {place}"), "number its tags from 0"));
        }
        // transformers leaves out the two that are its default.
        let names = Vec::from_iter(self.id2label.values().map(String::as_str));
        TagSet::new(if names.is_empty() { &["LABEL_0"] } else { &names })
    }
}

impl ModelFiles {
    fn architecture(&self, context: &Context) -> Result<Architecture> {
        self.json(CONFIG, &self.read(CONFIG, context)?)
    }

    pub fn family(&self, context: &Context) -> Result<Family> {
        self.architecture(context)?.family().map_err(|fault| fault.at(self.place(CONFIG)))
    }

    /// That of one of our models, or one that describes a token classifier.
    pub fn trained_spec(&self, context: &Context) -> Result<Spec> {
        if let Some(spec) = self.spec(context)? {
            return Ok(spec);
        }
        if !self.has(CONFIG, context)? {
            let remedy = "give a folder that `train` wrote, or a token classifier as transformers saves it";
            return Err(self.lacks(format!("not a model: it has no gner.json and no {CONFIG}"), remedy));
        }
        let tags = self.architecture(context)?.tags().map_err(|fault| {
            if let Self::Hub(repository) = self {
                repository.forget_if_it_has_only(CONFIG);
            }
            fault.at(self.name())
        })?;
        Ok(Spec::for_tagger(tags, TAGGER_WINDOW_PIECES))
    }
}
