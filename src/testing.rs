//! What the unit tests of the core share.

use std::collections::BTreeSet;

use crate::decode::{Decoding, Found};
use crate::mention::Mention;
use crate::model::{ModelFiles, STARTER};
use crate::progress::Progress;
use crate::sample::{Kind, Sample};
use crate::source::Codec;
use crate::spec::{Spec, Structure};
use crate::target::{TargetStyle, encode};
use crate::text::Span;

pub struct Silent;

impl Progress for Silent {
    fn begin(&self, _: &str, _: &str, _: u64, _: Option<u64>) {}
    fn advance(&self, _: u64) {}
    fn status(&self, _: &str) {}
    fn note(&self, _: &str) {}
    fn warn(&self, _: &str) {}
}

pub fn mention(label: &str, spans: &[(u32, u32)]) -> Mention {
    let spans = spans.iter().map(|&(start, end)| Span::new(start, end)).collect();
    Mention { label: label.into(), spans, score: None }
}

/// T5's real tokenizer, with these labels.
pub fn codec<'a>(labels: impl IntoIterator<Item = &'a str>, structure: Structure) -> Codec {
    let vocabulary = ModelFiles::locate(STARTER, true).unwrap().vocabulary(&Silent).unwrap();
    let mut spec = Spec { structure, ..Spec::new(String::new()) };
    spec.add_labels(labels.into_iter().map(str::to_owned).collect::<BTreeSet<_>>()).unwrap();
    spec.limits.max_target_pieces = 1000;
    Codec::new(spec, vocabulary).unwrap()
}

pub fn sample(kind: Kind, text: &str, entities: &[Mention]) -> Sample {
    let (id, text, entities) = (String::new(), text.to_owned(), entities.to_vec());
    Sample { id, sentence_index: 0, sample_index: 0, kind, text, entities, context_word: None }
}

/// Decodes `text` with a scripted model that writes the training targets of `gold`. Where the
/// grammar forbids a target's next piece, the window ends with what it has.
pub fn follow_gold(codec: &Codec, text: &str, gold: &[Mention]) -> Found {
    let examples = encode(codec, &sample(Kind::Original, text, gold), TargetStyle::default()).examples;
    let windows = Decoding::of_sentence(codec, text, 0).zip(examples).map(|(mut decoding, example)| {
        assert!(decoding.source().into_iter().map(|piece| piece as i32).eq(example.input_ids));
        let mut read = 0;
        while !decoding.is_finished() {
            read += decoding.unread().len();
            let wanted = example.labels.get(read - 1).map(|&piece| piece as u32);
            let logits: Vec<f32> = decoding.choices().iter().map(|&piece| f32::from(Some(piece) == wanted)).collect();
            if !logits.contains(&1.0) {
                break;
            }
            decoding.choose(&logits);
        }
        decoding.finish()
    });
    Found::merge(windows.collect(), codec.spec.structure)
}
