//! The files that decide what a model finds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use xxhash_rust::xxh3::Xxh3;

use super::{Bytes, CONFIG, FILES, ModelFiles, SPEC, WEIGHTS};
use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::io::storage::signature;

const WEIGHTS_INDEX: &str = "model.safetensors.index.json";
const HASHED_AT_ONCE: usize = 4 << 20;

#[derive(Deserialize)]
struct WeightsIndex {
    weight_map: BTreeMap<String, String>,
}

impl ModelFiles {
    /// One file, or the several of a sharded checkpoint.
    pub fn weight_files(&self, context: &Context) -> Result<Vec<String>> {
        if self.has(WEIGHTS, context)? {
            return Ok(vec![WEIGHTS.into()]);
        }
        let index = self.find(WEIGHTS_INDEX, context)?.ok_or_else(|| {
            let remedy = "pickled weights such as pytorch_model.bin can run code, and are never read: \
                if you trust them, load the model in transformers and give the folder that `save_pretrained` writes";
            self.lacks(format!("not a model: it has no {WEIGHTS}"), remedy)
        })?;
        let names = BTreeSet::from_iter(self.json::<WeightsIndex>(WEIGHTS_INDEX, &index)?.weight_map.into_values());
        let is_plain = |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if let Some(name) = names.iter().find(|name| !is_plain(name) || !name.ends_with(".safetensors")) {
            let problem = format!("{} is no safetensors file in this folder", quoted(name));
            return Err(Error::invalid(self.place(WEIGHTS_INDEX), problem, "save the model again with transformers"));
        }
        Ok(names.into_iter().collect())
    }

    fn deciding_files(&self, context: &Context) -> Result<Vec<String>> {
        if let Self::Frozen(_, files) = self {
            return Ok(files.iter().map(|(name, _)| name.clone()).collect());
        }
        if self.has(SPEC, context)? {
            return Ok(FILES.map(String::from).into());
        }
        let weights = self.weight_files(context)?;
        let index = (weights != [WEIGHTS]).then_some(WEIGHTS_INDEX);
        let others = [CONFIG].into_iter().chain(index).chain(self.tokenizer_files(context)?);
        Ok(others.map(String::from).chain(weights).collect())
    }

    /// The files as they are now, whatever is copied over them later. All else must see the same bytes as the
    /// fingerprint does.
    pub fn frozen(self, context: &Context) -> Result<Self> {
        if matches!(self, Self::BuiltIn(_) | Self::StarterTokenizer) {
            return Ok(self);
        }
        self.trained_spec(context)?;
        let names = self.deciding_files(context)?;
        let stamps = || Vec::from_iter(names.iter().map(|file| signature(self.place(file).as_ref(), context)));
        let before = matches!(self, Self::Folder(_)).then(stamps);
        let mut files = Vec::new();
        for file in &names {
            if let Bytes::Mapped(map) = self.read(file, context)? {
                files.push((file.clone(), map));
            }
        }
        if before.is_some_and(|before| before != stamps()) {
            return Err(Error::invalid(
                self.name(),
                "the model changed while it was read",
                "run again once it is at rest",
            ));
        }
        Ok(Self::Frozen(self.name(), files))
    }

    /// Changes when the model does.
    pub fn signature(&self, context: &Context) -> String {
        match self {
            Self::Folder(folder) => signature(folder, context),
            // A run that an earlier release's model began must not resume on these weights.
            Self::BuiltIn(model) => format!("{} {}", model.name, self.fingerprint(context).unwrap_or_default()),
            _ => self.name(),
        }
    }

    /// Changes when the content of a trained model does, and only then.
    pub fn fingerprint(&self, context: &Context) -> Result<String> {
        let mut hash = Xxh3::new();
        for file in self.deciding_files(context)? {
            let bytes = self.read(&file, context)?;
            for (index, chunk) in bytes.chunks(HASHED_AT_ONCE).enumerate() {
                hash.update(chunk);
                bytes.release(index * HASHED_AT_ONCE, chunk.len());
            }
        }
        Ok(format!("{:016x}", hash.digest()))
    }
}
