//! `extract` and `redact` behind their SQL functions.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::inference::model_files::ModelFiles;
use crate::inference::options::ModelOptions;
use crate::ner::mention::{EntitySet, Mention};
use crate::sql::Models;
use crate::stages::extract::{Annotator, ExtractorOptions};
use crate::stages::{redact, sql};

#[derive(PartialEq, Eq, Hash)]
enum Purpose {
    Labels(Option<String>),
    Redaction,
}

pub struct SqlModels {
    options: ModelOptions,
    /// Each is loaded when a row first reaches it.
    loaded: Mutex<HashMap<Purpose, Arc<Annotator>>>,
    context: Context,
}

impl SqlModels {
    pub fn new(&sql::Options { ref model, device, .. }: &sql::Options, context: &Context) -> Result<Self> {
        model.as_deref().map(ModelFiles::locate).transpose()?;
        let options = ModelOptions { model: model.clone(), device, ..ModelOptions::default() };
        Ok(Self { options, loaded: Mutex::default(), context: context.clone() })
    }

    fn annotator(&self, purpose: Purpose) -> Result<Arc<Annotator>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(annotator) = loaded.get(&purpose) {
            return Ok(annotator.clone());
        }
        let mut options = ExtractorOptions { model_options: self.options.clone(), ..ExtractorOptions::default() };
        match &purpose {
            Purpose::Labels(labels) => {
                options.labels = labels.as_ref().map(|it| it.split(',').map(String::from).collect())
            }
            Purpose::Redaction => options.for_redaction = true,
        }
        let annotator = Arc::new(Annotator::load(&options, &self.context)?);
        Ok(loaded.entry(purpose).or_insert(annotator).clone())
    }

    /// Fails if any text has an error.
    fn mentions(&self, annotator: &Annotator, texts: &[&str], function: &str) -> Result<Vec<Vec<Mention>>> {
        let place = |text: &str| format!("{function}({})", quoted(text));
        for text in texts {
            self.context.limits.check_document(text.len() as u64).map_err(|fault| fault.at(place(text)))?;
        }
        let found = annotator.run_texts(texts, &self.context)?.into_iter().zip(texts);
        let whole = found.map(|(found, text)| match found.error {
            Some(error) => Err(Error::invalid(place(text), error, "or leave the row out with WHERE")),
            None => Ok(found.mentions),
        });
        whole.collect()
    }
}

impl Models for SqlModels {
    fn extract(&self, texts: &[&str], labels: Option<&str>) -> Result<Vec<Vec<Mention>>> {
        self.mentions(&*self.annotator(Purpose::Labels(labels.map(str::to_owned)))?, texts, "extract_entities")
    }

    fn redact(&self, texts: &[&str]) -> Result<Vec<String>> {
        let annotator = self.annotator(Purpose::Redaction)?;
        let row = |(entities, &text): (_, &&str)| EntitySet { text: text.to_owned(), entities, ..EntitySet::default() };
        let rows = self.mentions(&annotator, texts, "redact_text")?.into_iter().zip(texts).map(row).collect();
        redact::texts(rows, annotator.labels.iter().cloned().collect())
    }
}
