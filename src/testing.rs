//! What the unit tests of the core share.

use std::collections::BTreeSet;

use crate::base::context::Context;
pub use crate::base::progress::Silent;
use crate::inference::model_files::{ModelFiles, STARTER};
use crate::method::codec::Codec;
use crate::method::sample::{Kind, Sample};
use crate::method::spec::{ParallelSpec, Spec, Structure};
use crate::ner::mention::Mention;
use crate::ner::text::Span;

pub fn mention(label: &str, spans: &[(u32, u32)]) -> Mention {
    let spans = spans.iter().map(|&(start, end)| Span::new(start, end)).collect();
    Mention { label: label.into(), spans, score: None }
}

/// T5's real tokenizer, with these labels.
pub fn codec<'a>(labels: impl IntoIterator<Item = &'a str>, structure: Structure) -> Codec {
    let vocabulary = ModelFiles::locate(STARTER).unwrap().vocabulary(&Context::silent()).unwrap();
    let mut spec = Spec { structure, ..Spec::new(String::new()) };
    spec.add_labels(labels.into_iter().map(str::to_owned).collect::<BTreeSet<_>>()).unwrap();
    spec.limits.max_target_pieces = 1000;
    Codec::new(spec, vocabulary).unwrap()
}

/// As `codec`, for a parallel model of fixed labels that reads several sentences at once.
pub fn parallel_codec<'a>(labels: impl IntoIterator<Item = &'a str>, structure: Structure) -> Codec {
    let mut codec = codec(labels, structure);
    codec.spec.set_parallel(Some(ParallelSpec { context: true, prompt: None }));
    codec
}

pub fn sample(kind: Kind, text: &str, entities: &[Mention]) -> Sample {
    let id = String::new();
    let text = text.to_owned();
    let entities = entities.to_vec();
    Sample { id, doc_id: None, sentence_index: 0, sample_index: 0, kind, text, entities, context_word: None }
}
