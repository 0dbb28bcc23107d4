//! Spans and mentions to and from Arrow. Readers expect arrays that `conform` has passed.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float32Array, Int32Array, ListArray, StringArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{Field, Float32Type, Int32Type};

use super::schema::{entity_fields, span_fields};
use crate::base::error::{Fault, quoted};
use crate::ner::mention::Mention;
use crate::ner::text::{CharText, Span};

pub fn strings<'a>(values: impl IntoIterator<Item = impl Into<Option<&'a str>>>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<StringArray>())
}

pub fn integers(values: impl IntoIterator<Item = impl Into<Option<i32>>>) -> ArrayRef {
    Arc::new(values.into_iter().map(Into::into).collect::<Int32Array>())
}

pub fn floats(values: impl IntoIterator<Item = Option<f32>>) -> ArrayRef {
    Arc::new(values.into_iter().collect::<Float32Array>())
}

/// Cuts `values` into lists of the given lengths; `None` is a null list.
pub fn lists(lengths: impl Iterator<Item = Option<usize>> + Clone, values: ArrayRef) -> ArrayRef {
    let item = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    let nulls: NullBuffer = lengths.clone().map(|length| length.is_some()).collect();
    let offsets = OffsetBuffer::from_lengths(lengths.map(Option::unwrap_or_default));
    Arc::new(ListArray::new(item, offsets, values, Some(nulls).filter(|nulls| nulls.null_count() > 0)))
}

pub fn list_lengths(lists: &ArrayRef) -> impl Iterator<Item = usize> {
    lists.as_list::<i32>().offsets().lengths()
}

pub fn spans(values: impl Iterator<Item = Option<Span>> + Clone) -> ArrayRef {
    let offsets = |pick: fn(Span) -> u32| integers(values.clone().map(|span| span.map(|span| pick(span) as i32)));
    let starts = offsets(|span| span.start);
    let ends = offsets(|span| span.end);
    let nulls = starts.nulls().cloned();
    Arc::new(StructArray::new(span_fields(), vec![starts, ends], nulls))
}

pub fn span_lists<'a>(rows: impl Iterator<Item = Option<&'a [Span]>> + Clone) -> ArrayRef {
    lists(rows.clone().map(|row| row.map(<[Span]>::len)), spans(rows.flatten().flatten().copied().map(Some)))
}

/// One flat array of the mentions of all rows. Each row is a text and its mentions.
pub fn entities<'a>(rows: impl Iterator<Item = (&'a str, &'a [Mention])> + Clone) -> ArrayRef {
    let mentions = rows.clone().flat_map(|(_, mentions)| mentions);
    let texts = rows.filter(|(_, mentions)| !mentions.is_empty()).flat_map(|(text, mentions)| {
        let text = CharText::new(text);
        mentions.iter().map(move |mention| Some(mention.text(&text)))
    });
    let columns = vec![
        strings(mentions.clone().map(|mention| mention.label.as_str())),
        Arc::new(texts.collect::<StringArray>()),
        span_lists(mentions.clone().map(|mention| Some(&mention.spans[..]))),
        floats(mentions.map(|mention| mention.score)),
    ];
    Arc::new(StructArray::new(entity_fields(), columns, None))
}

pub fn entity_lists<'a>(rows: impl Iterator<Item = (&'a str, &'a [Mention])> + Clone) -> ArrayRef {
    lists(rows.clone().map(|(_, mentions)| Some(mentions.len())), entities(rows))
}

pub fn string_at(array: &ArrayRef, row: usize) -> Option<&str> {
    array.is_valid(row).then(|| array.as_string::<i32>().value(row))
}

pub fn integer_at(array: &ArrayRef, row: usize) -> Option<i32> {
    array.is_valid(row).then(|| array.as_primitive::<Int32Type>().value(row))
}

/// The child array of a list column, and the range of it that belongs to `row`. `None` for a null list.
pub fn items_at(array: &ArrayRef, row: usize) -> Option<(&ArrayRef, std::ops::Range<usize>)> {
    let list = array.as_list::<i32>();
    let offsets = list.value_offsets();
    list.is_valid(row).then(|| (list.values(), offsets[row] as usize..offsets[row + 1] as usize))
}

pub fn span_at(array: &ArrayRef, row: usize) -> Result<Span, Fault> {
    let offset = |column| {
        let value = integer_at(array.as_struct().column(column), row).filter(|_| array.is_valid(row));
        let shown = value.map_or("null".to_owned(), |value| value.to_string());
        let bad = || Fault::new(format!("a span has the offset {shown}"), "offsets count code points from 0");
        value.and_then(|value| u32::try_from(value).ok()).ok_or_else(bad)
    };
    Ok(Span::new(offset(0)?, offset(1)?))
}

pub fn span_list_at(array: &ArrayRef, row: usize) -> Result<Option<Vec<Span>>, Fault> {
    items_at(array, row).map(|(spans, places)| places.map(|place| span_at(spans, place)).collect()).transpose()
}

/// Checks the mention against `text`, so that offsets in another unit, such as bytes, give an error and are not
/// misread.
pub fn entity_at(array: &ArrayRef, row: usize, text: &CharText) -> Result<Mention, Fault> {
    let [labels, texts, spans, scores] = array.as_struct().columns() else { unreachable!("an entity has four fields") };
    let label = string_at(labels, row).filter(|label| array.is_valid(row) && !label.is_empty());
    let label = label.ok_or_else(|| Fault::new("a mention has no label", "give it one, or remove it"))?;
    let fragments = span_list_at(spans, row)?.unwrap_or_default();
    let mut mention = Mention::from_fragments(label, &fragments, text)?.ok_or_else(|| {
        Fault::new(format!("a {} mention covers no text", quoted(label)), "correct its spans, or remove it")
    })?;
    mention.score = scores.is_valid(row).then(|| scores.as_primitive::<Float32Type>().value(row));
    if let Some(stated) = string_at(texts, row) {
        let sliced = mention.text(text);
        if stated != sliced && !visible(stated).eq(visible(&sliced)) {
            let problem =
                format!("mention {} has spans ({}) that hold {}", quoted(stated), mention.extent(), quoted(&sliced));
            return Err(Fault::new(problem, "offsets must count code points of the untouched text, end exclusive"));
        }
    }
    Ok(mention)
}

fn visible(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace())
}

/// A row's mentions, in their stored order. A null list gives none.
pub fn entity_list_at(array: &ArrayRef, row: usize, text: &CharText) -> Result<Vec<Mention>, Fault> {
    let Some((entities, places)) = items_at(array, row) else { return Ok(Vec::new()) };
    places.map(|place| entity_at(entities, place, text)).collect()
}
