//! The model that a corpus is trained from, if the user names none.

use super::data::Data;
use super::options::Options;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::inference::model_files::{NAMES, STARTER, STARTERS_BASE};
use crate::io::table::entity_sets;
use crate::method::spec::Decoder;
use crate::method::vocabulary::Vocabulary;
use crate::stages::fit::Base;

const SAMPLED_WORDS: usize = 20_000;
/// English with foreign names has fewer words than one in this many that the starter cannot spell.
const WORDS_PER_UNSPELLED: usize = 40;

/// The starter, unless it cannot spell the corpus and `names` spells it better.
pub fn open(options: &Options, data: &Data, context: &Context) -> Result<Base> {
    if options.design.decoder == Some(Decoder::Sequence) {
        return Base::open(STARTERS_BASE, context);
    }
    let starter = Base::open(STARTER, context)?;
    // `names` has fixed labels.
    if data.training_parts.len() > 1 || options.design.run_time_flag().is_some() {
        return Ok(starter);
    }
    let table = entity_sets::open(&(&data.training.path).into(), context)?;
    let rows = entity_sets::read(&table).next().transpose()?.unwrap_or_default();
    let words = Vec::from_iter(rows.iter().flat_map(|row| row.text.split_whitespace()).take(SAMPLED_WORDS));
    let unspelled = |vocabulary: &Vocabulary| {
        let lacks = |c: char| !c.is_ascii() && c.is_alphabetic() && !vocabulary.can_spell_word(&c.to_string());
        words.iter().filter(|word| word.contains(lacks)).count()
    };
    let by_starter = unspelled(&starter.vocabulary);
    if by_starter * WORDS_PER_UNSPELLED <= words.len() {
        return Ok(starter);
    }
    let names = Base::open(NAMES, context)?;
    if unspelled(&names.vocabulary) >= by_starter {
        return Ok(starter);
    }
    context.progress.note("the base is `names`, since the starter cannot spell this corpus");
    Ok(names)
}
