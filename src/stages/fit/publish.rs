//! A finished run, and the folder that its model goes to.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::int8;
use super::trainer::Summary;
use super::workplace::Workplace;
use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::inference::model_files::{CARD, FILES, LABEL_SCORES, SPEC, WEIGHTS};
use crate::io::storage::atomic::{self, Draft};
use crate::io::storage::overwrite::{check_replaceable, refuse_replacing_input};
use crate::io::storage::{Input, store};
use crate::method::spec::{Spec, Storage};

pub fn check_output(output: &Path, inputs: &[Input], context: &Context) -> Result<()> {
    if store::is_remote(output) || store::is_pipe(output) {
        return Err(Error::invalid(
            output.display(),
            "training reads and writes local files only",
            "give a local path",
        ));
    }
    refuse_replacing_input(output, inputs, context)?;
    let is_ours = output.join(SPEC).is_file();
    // We write a card only together with scores. Any other README is the user's.
    let has_card = [CARD, LABEL_SCORES].iter().all(|name| output.join(name).is_file());
    let is_replaced = |name: &str| FILES.contains(&name) || has_card && [CARD, LABEL_SCORES].contains(&name);
    check_replaceable(output, |name| is_ours && is_replaced(name), context)
}

/// Its model can be run from `summary.model`.
pub struct Trained {
    pub summary: Summary,
    /// The `gner.json` to publish.
    pub spec: Spec,
    workplace: Workplace,
    output: PathBuf,
}

fn spec_text(spec: &Spec) -> String {
    format!("{:#}\n", json!(spec))
}

impl Trained {
    pub(super) fn new(
        summary: Summary,
        spec: Spec,
        workplace: Workplace,
        output: &Path,
        context: &Context,
    ) -> Result<Self> {
        if spec.storage == Storage::Int8Rows {
            let path = summary.model.join(WEIGHTS);
            let weights = int8::quantized(&fs::read(&path).at(&path)?);
            atomic::write(&path, &weights.map_err(|error| Error::engine("training", error))?, context)?;
        }
        // The trainer's own lists the labels of a dev table.
        let path = summary.model.join(SPEC);
        fs::write(&path, spec_text(&spec)).at(&path)?;
        Ok(Self { summary, spec, workplace, output: output.to_owned() })
    }

    /// Copies, so that a kill before the clean-up leaves a run that can still finish. `more` are names and contents.
    pub fn publish(self, more: &[(&str, String)], context: &Context) -> Result<Summary> {
        let output = &self.output;
        let draft = Draft::new(output, context)?;
        fs::create_dir(draft.path()).at(output)?;
        let spec = [(SPEC, spec_text(&self.spec))];
        for name in FILES.into_iter().chain(more.iter().map(|(name, _)| *name)) {
            let copy = draft.path().join(name);
            let written = match spec.iter().chain(more).find(|(known, _)| *known == name) {
                Some((_, content)) => fs::write(&copy, content),
                // `fs::copy` would keep the mode of the weights, which safetensors lets only their owner read.
                None => File::open(self.summary.model.join(name))
                    .and_then(|mut source| io::copy(&mut source, &mut File::create(&copy)?).map(drop)),
            };
            written.and_then(|()| File::options().write(true).open(&copy)?.sync_all()).at(output)?;
        }
        draft.publish()?;
        self.workplace.remove()?;
        Ok(self.summary)
    }
}
