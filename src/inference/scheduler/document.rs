//! Cuts a document into windows, and puts their results together again for each of its rows.

use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found, FoundAt};
use crate::method::parallel::decode::ParallelDecoding;
use crate::method::passage::passages;
use crate::method::sequence::decode::{Prefix, SequenceDecoding};
use crate::method::spelling::unreadable;
use crate::method::tagger::decode::TaggerDecoding;
use crate::ner::text::sentences::split_sentences;
use crate::ner::text::{CharText, Span};

/// One row of the input.
#[derive(Clone)]
pub struct Document {
    pub text: String,
    /// Already checked against the text. With `None`, the text is split into sentences.
    pub sentences: Option<Vec<Span>>,
    /// The memory that its tag keeps in use.
    pub bytes: usize,
    /// Forced on the sequence decoder in each sentence. The parallel decoder reads no prefix.
    pub prefix: Prefix,
}

impl Document {
    pub fn of_text(text: &str) -> Self {
        Self { text: text.to_owned(), sentences: None, bytes: text.len(), prefix: Prefix::None }
    }
}

pub struct Annotation {
    pub sentences: Vec<Span>,
    pub found: Found,
}

/// A row among those that share windows. Their offsets count on from one row to the next.
pub struct PlacedRow {
    offset: u32,
    sentences: Vec<Span>,
    /// Why the model cannot read it, if it cannot.
    unreadable: Option<&'static str>,
}

pub struct Sentence<'t> {
    text: &'t str,
    offset: u32,
    prefix: &'t Prefix,
}

pub fn place_rows(codec: &Codec, rows: &mut [Document]) -> Vec<PlacedRow> {
    let mut next_offset = 0;
    let place = |row: &mut Document| {
        let offset = next_offset as u32;
        // A text has no more characters than bytes.
        next_offset += row.text.len();
        let sentences = row.sentences.take().unwrap_or_else(|| split_sentences(&row.text));
        PlacedRow { offset, sentences, unreadable: unreadable(&row.text, &codec.vocabulary) }
    };
    rows.iter_mut().map(place).collect()
}

pub fn sentences<'t>(rows: &'t [Document], placed: &'t [PlacedRow]) -> impl Iterator<Item = Sentence<'t>> {
    rows.iter().zip(placed).flat_map(|(row, placed)| {
        let text = CharText::new(&row.text);
        let sentence = move |&span: &Span| Sentence {
            text: text.slice(span),
            offset: placed.offset + span.start,
            prefix: &row.prefix,
        };
        placed.sentences.iter().map(sentence)
    })
}

/// A decoder's way of cutting sentences into windows.
pub trait Windowing<'a>: Decoding {
    fn windows<'t>(codec: &'a Codec, sentences: impl Iterator<Item = Sentence<'t>>) -> impl Iterator<Item = Self>;
}

impl<'a> Windowing<'a> for SequenceDecoding<'a> {
    fn windows<'t>(codec: &'a Codec, sentences: impl Iterator<Item = Sentence<'t>>) -> impl Iterator<Item = Self> {
        sentences.flat_map(move |it| Self::after_prefix(codec, it.text, it.offset, it.prefix))
    }
}

impl<'a> Windowing<'a> for ParallelDecoding<'a> {
    fn windows<'t>(codec: &'a Codec, sentences: impl Iterator<Item = Sentence<'t>>) -> impl Iterator<Item = Self> {
        let words = sentences.map(move |sentence| codec.words_at(sentence.text, sentence.offset));
        passages(codec, words).flat_map(move |passage| Self::of_passage(codec, passage))
    }
}

impl<'a> Windowing<'a> for TaggerDecoding<'a> {
    fn windows<'t>(codec: &'a Codec, sentences: impl Iterator<Item = Sentence<'t>>) -> impl Iterator<Item = Self> {
        let words = sentences.map(move |sentence| codec.words_at(sentence.text, sentence.offset));
        passages(codec, words).map(move |passage| Self::new(codec, passage))
    }
}

/// An annotation for each row. `results` are those of all windows, in order.
pub fn annotations<D: Decoding>(
    codec: &Codec,
    rows: Vec<PlacedRow>,
    results: impl Iterator<Item = FoundAt>,
) -> impl Iterator<Item = Annotation> {
    let mut parts = vec![Vec::new(); rows.len()];
    for FoundAt { offset, found } in results {
        parts[rows.partition_point(|row| row.offset <= offset) - 1].push(found);
    }
    rows.into_iter().zip(parts).map(move |(PlacedRow { offset, sentences, unreadable }, parts)| {
        let mut found = D::merge(parts, codec);
        for span in found.mentions.iter_mut().flat_map(|mention| &mut mention.spans) {
            *span = span.moved_left(offset);
        }
        if unreadable.is_some() {
            found = Found { error: unreadable, confidence: None, ..found };
        }
        Annotation { sentences, found }
    })
}
