//! Tells texts that come with their mentions from those that do not.

use std::collections::BTreeMap;

use arrow::datatypes::DataType;

use super::printed;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::formats::documents::{Format, by_extension, is_binary_table};
use crate::formats::import::{self, is_about_a_corpus};
use crate::io::storage::{self, Input, InputFile};
use crate::io::table::part::Part;
use crate::io::table::read::is_part;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    /// One of our tables, in any of its formats.
    EntitySets,
    /// What `convert` reads.
    Corpus,
    Documents,
}

/// Other tools' tables have a column `entities` too, such as Twitter's.
fn has_our_mentions(part: &Part) -> bool {
    let mentions = part.schema.field_with_name("entities").map(|field| field.data_type());
    let Ok(DataType::List(item) | DataType::LargeList(item)) = mentions else { return false };
    item.data_type().is_null() || matches!(item.data_type(), DataType::Struct(fields) if fields.find("spans").is_some())
}

fn of_file(file: &InputFile, context: &Context) -> Result<Content> {
    // A workbook may hold corrected mentions, but is not worth converting twice when it is one of many files.
    if by_extension(file).is_some_and(|format| format.is_rich() && !(format == Format::Xlsx && file.is_named())) {
        return Ok(Content::Documents);
    }
    let is_ours = match is_part(file) || is_binary_table(file, context).unwrap_or(false) {
        true => has_our_mentions(&Part::open(file, context)?),
        false => printed::recognises(file, context),
    };
    Ok(match is_ours {
        true => Content::EntitySets,
        false if by_extension(file).is_some() && import::only_resembles_conll(file, context) => Content::Documents,
        false if import::recognises(file, context) => Content::Corpus,
        false => Content::Documents,
    })
}

/// Looks at the first file with each extension.
pub fn content_of(input: &Input, context: &Context) -> Result<Content> {
    let files = storage::list(input, &context.without_progress())?;
    let is_rich = |file: &InputFile| by_extension(file).is_some_and(|format| format.is_rich());
    let has_content = |file: &InputFile| file.size > 0 || file.table.is_some();
    let mut samples = BTreeMap::new();
    for file in files.iter().rev().filter(|file| has_content(file) && (is_rich(file) || !is_about_a_corpus(file))) {
        samples.insert(file.extension(), file);
    }
    let contents: Vec<Content> = samples.values().map(|file| of_file(file, context)).collect::<Result<_>>()?;
    let is_corpus = !contents.is_empty() && !contents.contains(&Content::Documents);
    Ok(match contents.contains(&Content::EntitySets) {
        true => Content::EntitySets,
        false if is_corpus || import::is_brat(&files) => Content::Corpus,
        false => Content::Documents,
    })
}
