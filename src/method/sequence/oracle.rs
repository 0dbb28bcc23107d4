//! A scripted model that writes the training targets: the best that any model could do.

use super::decode::SequenceDecoding;
use super::target::{TargetStyle, encode};
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found};
use crate::method::sample::{Kind, Sample};
use crate::ner::mention::Mention;

/// If the grammar forbids a target's next piece, the window ends with the mentions before it.
pub fn follow_gold(codec: &Codec, sentence: &str, gold: &[Mention]) -> Found {
    let id = String::new();
    let text = sentence.to_owned();
    let entities = gold.to_vec();
    let sample = Sample {
        id,
        doc_id: None,
        sentence_index: 0,
        sample_index: 0,
        kind: Kind::Original,
        text,
        entities,
        context_word: None,
    };
    let examples = encode(codec, &sample, TargetStyle::default()).examples;
    let windows = SequenceDecoding::of_sentence(codec, sentence, 0).zip(examples).map(|(mut decoding, example)| {
        assert!(decoding.source().pieces.into_iter().map(|piece| piece as i32).eq(example.input_ids));
        let mut read = 0;
        while !decoding.is_finished() {
            read += decoding.question().unread.len();
            let wanted = example.labels.get(read - 1).map(|&piece| piece as u32);
            let logits: Vec<f32> =
                decoding.question().choices.iter().map(|&piece| f32::from(Some(piece) == wanted)).collect();
            if !logits.contains(&1.0) {
                break;
            }
            decoding.choose(&logits);
        }
        decoding.found()
    });
    SequenceDecoding::merge(windows.collect(), codec)
}
