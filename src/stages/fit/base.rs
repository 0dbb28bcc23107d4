//! The model that training starts from.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::context::Context;
use crate::base::error::Result;
use crate::inference::model_files::ModelFiles;
use crate::method::spec::Spec;
use crate::method::vocabulary::{Piece, Vocabulary};

pub struct Base {
    pub name: String,
    pub files: ModelFiles,
    pub vocabulary: Vocabulary,
    /// `None` for a checkpoint that `train` did not write.
    pub spec: Option<Spec>,
    pub extension: Option<Extension>,
    /// By fingerprint, the tokenizers that shards may have, each with the numbers in `vocabulary` of its added pieces.
    pub suitable: BTreeMap<String, Vec<Piece>>,
}

/// What `vocabulary` has beyond the base's own tokenizer.
pub struct Extension {
    /// The first added piece.
    pub first: usize,
    /// The new `tokenizer.json`.
    pub json: Vec<u8>,
}

impl Base {
    pub fn open(name: &str, context: &Context) -> Result<Self> {
        let files = ModelFiles::locate(name)?;
        files.family(context)?;
        let vocabulary = files.vocabulary(context)?;
        let spec = files.spec(context)?;
        let suitable = [(vocabulary.fingerprint(), Vec::new())].into();
        Ok(Self { name: name.to_owned(), files, vocabulary, spec, extension: None, suitable })
    }

    /// Takes on all the pieces that `tokenize` added to this base's tokenizer for any of the shards.
    pub fn add_pieces<'a>(&mut self, shards: impl Iterator<Item = &'a Spec>, context: &Context) -> Result<()> {
        let mut additions = BTreeMap::new();
        for Spec { vocabulary, added_pieces, .. } in shards.filter(|spec| !spec.added_pieces.is_empty()) {
            let is_new = !self.suitable.contains_key(vocabulary) && !additions.contains_key(vocabulary);
            if is_new && self.files.vocabulary_with(added_pieces, context)?.0.fingerprint() == *vocabulary {
                additions.insert(vocabulary, added_pieces);
            }
        }
        if additions.is_empty() {
            return Ok(());
        }
        let all = Vec::from_iter(BTreeSet::from_iter(additions.values().copied().flatten().cloned()));
        let (vocabulary, json) = self.files.vocabulary_with(&all, context)?;
        self.extension = Some(Extension { first: self.vocabulary.size(), json });
        self.vocabulary = vocabulary;
        for (fingerprint, added) in additions {
            let numbers = added.iter().map(|token| self.piece(token)).collect::<Result<_>>()?;
            self.suitable.insert(fingerprint.clone(), numbers);
        }
        Ok(())
    }

    pub fn is_t5(&self) -> bool {
        !self.vocabulary.reads_sentences()
    }

    /// The model's `tokenizer.json`, unless the base's file will do.
    pub fn tokenizer(&self) -> Result<Option<Vec<u8>>> {
        match &self.extension {
            Some(extension) => Ok(Some(extension.json.clone())),
            None if self.is_t5() => Ok(None),
            None => self.vocabulary.to_json().map(Some).map_err(|fault| fault.at(&self.name)),
        }
    }

    pub fn piece(&self, token: &str) -> Result<Piece> {
        self.vocabulary.piece(token).map_err(|fault| fault.at(&self.name))
    }
}
