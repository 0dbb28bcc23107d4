//! Reproducible random choices. DataFusion's `random()` takes no seed, so each choice is derived from a hash.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::Int64Type;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::error::Fault;
use crate::io::table::columns::{entity_at, lists, spans, string_at};
use crate::ner::text::CharText;
use crate::ner::text::words::split_words;

pub fn seeded_hash(values: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    // NULL is hashed as 0xFF, which never occurs in UTF-8, so it differs from every string.
    let bytes = |column, row| string_at(column, row).map_or(&[0xFF][..], str::as_bytes);
    let hash = |row| values.iter().fold(0, |hash, column| xxh3_64_with_seed(bytes(column, row), hash));
    Ok(Arc::new(Int64Array::from_iter_values((0..values[0].len()).map(|row| (hash(row) >> 1) as i64))))
}

/// A pseudo-random number below `bound`: the one at position `draw` in the sequence that `hash` seeds.
fn below(bound: usize, hash: i64, draw: usize) -> usize {
    (xxh3_64_with_seed(&hash.to_le_bytes(), draw as u64) % bound as u64) as usize
}

pub fn context_word(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    let sentences = &arguments[0];
    let entities = &arguments[1];
    let hashes = &arguments[2];
    let mut chosen = Vec::with_capacity(hashes.len());
    for (row, hash) in hashes.as_primitive::<Int64Type>().iter().enumerate() {
        let (Some(sentence), Some(hash), true) = (string_at(sentences, row), hash, entities.is_valid(row)) else {
            chosen.push(None);
            continue;
        };
        let mention = entity_at(entities, row, &CharText::new(sentence))?;
        let mut words = split_words(sentence);
        words.retain(|&word| mention.spans.iter().all(|span| !span.overlaps(word)));
        chosen.push((!words.is_empty()).then(|| words[below(words.len(), hash, 0)]));
    }
    Ok(spans(chosen.into_iter()))
}

pub fn permute_all_but_last(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    let list = arguments[0].as_list::<i32>();
    let hashes = &arguments[1];
    let mut order = Vec::new();
    let mut lengths = Vec::new();
    for (row, hash) in hashes.as_primitive::<Int64Type>().iter().enumerate() {
        let Some(hash) = hash.filter(|_| list.is_valid(row)) else {
            lengths.push(None);
            continue;
        };
        let mut places: Vec<u32> = (list.value_offsets()[row] as u32..list.value_offsets()[row + 1] as u32).collect();
        let movable = places.len().saturating_sub(1);
        let mut draws = 0..;
        // A Fisher-Yates shuffle, repeated until the order differs from the original.
        while movable >= 2 && places.is_sorted() {
            for (last, draw) in (1..movable).rev().zip(&mut draws) {
                places.swap(last, below(last + 1, hash, draw));
            }
        }
        lengths.push(Some(places.len()));
        order.extend(places);
    }
    let permuted = take(list.values(), &UInt32Array::from(order), None).expect("the places are those of the list");
    Ok(lists(lengths.into_iter(), permuted))
}
