//! Functions of spans and mentions. A NULL argument gives NULL.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, ListArray, StringArray, StructArray};

use crate::base::error::Fault;
use crate::io::table::columns::{entity_list_at, integer_at, span_list_at, string_at, strings};
use crate::ner::brackets::{CONTEXT_CHARS, context, marked};
use crate::ner::mention::{Mention, make_set};
use crate::ner::text::{CharText, Span};

/// Calls `value` for each row. A row with a NULL argument gives NULL instead.
fn each<T, A: FromIterator<Option<T>> + Array + 'static>(
    arguments: &[ArrayRef],
    mut value: impl FnMut(usize) -> Result<Option<T>, Fault>,
) -> Result<ArrayRef, Fault> {
    let values = (0..arguments[0].len())
        .map(|row| if arguments.iter().all(|it| it.is_valid(row)) { value(row) } else { Ok(None) });
    Ok(Arc::new(values.collect::<Result<A, _>>()?))
}

/// Like `each`, for functions whose first argument is a text.
fn of_text(
    arguments: &[ArrayRef],
    value: impl Fn(&CharText, usize) -> Result<Option<String>, Fault>,
) -> Result<ArrayRef, Fault> {
    // A join repeats a document for each of its mentions, so the last text's index is reused.
    let mut last = ("", CharText::new(""));
    each::<_, StringArray>(arguments, |row| {
        let text = string_at(&arguments[0], row).unwrap_or_default();
        if text != last.0 {
            last = (text, CharText::new(text));
        }
        value(&last.1, row)
    })
}

fn spans_at(array: &ArrayRef, row: usize) -> Result<Vec<Span>, Fault> {
    Ok(span_list_at(array, row)?.unwrap_or_default())
}

pub fn span_text(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    of_text(arguments, |text, row| {
        let mention = Mention::from_fragments("", &spans_at(&arguments[1], row)?, text)?;
        Ok(mention.map(|mention| mention.text(text)))
    })
}

pub fn mention_context(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    of_text(arguments, |text, row| {
        let margin =
            arguments.get(2).and_then(|margins| integer_at(margins, row)).map_or(CONTEXT_CHARS, |it| it.max(0) as u32);
        let mention = Mention::from_fragments("", &spans_at(&arguments[1], row)?, text)?;
        Ok(mention.map(|mention| context(text, &mention.spans, margin)))
    })
}

pub fn mark_mentions(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    of_text(arguments, |text, row| {
        let mut mentions = entity_list_at(&arguments[1], row, text)?;
        make_set(&mut mentions);
        Ok(Some(marked(text, &mentions)))
    })
}

fn relation(arguments: &[ArrayRef], holds: fn(&Mention, &Mention) -> bool) -> Result<ArrayRef, Fault> {
    let mention =
        |index: usize, row| Ok(Mention { label: String::new(), spans: spans_at(&arguments[index], row)?, score: None });
    each::<_, BooleanArray>(arguments, |row| Ok(Some(holds(&mention(0, row)?, &mention(1, row)?))))
}

pub fn spans_overlap(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    relation(arguments, Mention::overlaps)
}

pub fn spans_contain(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    relation(arguments, Mention::contains)
}

/// A NULL `from` or `to` leaves the entities unchanged, since returning NULL would lose the row's mentions.
pub fn relabel(arguments: &[ArrayRef]) -> Result<ArrayRef, Fault> {
    let (field, offsets, entities, nulls) = arguments[0].as_list::<i32>().clone().into_parts();
    let (fields, mut columns, entity_nulls) = entities.as_struct().clone().into_parts();
    let mut labels: Vec<Option<&str>> = entities.as_struct().column(0).as_string::<i32>().iter().collect();
    for (row, ends) in offsets.windows(2).enumerate() {
        if let Some((from, to)) = string_at(&arguments[1], row).zip(string_at(&arguments[2], row)) {
            for label in &mut labels[ends[0] as usize..ends[1] as usize] {
                if *label == Some(from) {
                    *label = Some(to);
                }
            }
        }
    }
    columns[0] = strings(labels);
    let relabelled = Arc::new(StructArray::new(fields, columns, entity_nulls));
    Ok(Arc::new(ListArray::new(field, offsets, relabelled, nulls)))
}
