//! The inline format of Dai et al. (2020): tokens on one line, and their mentions on the next.
//!
//! ```text
//! Stiff neck and back
//! 0,1 ADR|0,0,3,3 ADR
//! ```

use super::offsets::{RawMention, RawRow, Usual, read_rows};
use super::tokens::Tokens;
use super::{CorpusFile, Format, Reader};
use crate::base::error::{Error, Result, quoted};

pub(super) const FORMAT: Format = Format { name: "inline", recognises, read };

fn mentions(line: &str) -> Option<Vec<RawMention>> {
    let mention = |written: &str| {
        let (offsets, label) = written.trim().split_once([' ', '\t'])?;
        let offsets: Vec<i64> = offsets.split(',').map(|offset| offset.parse().ok()).collect::<Option<_>>()?;
        let (pairs, []) = offsets.as_chunks::<2>() else { return None };
        let fragments = pairs.iter().map(|&[start, end]| (start, end)).collect();
        Some(RawMention { label: label.to_owned(), fragments, ..RawMention::default() })
    };
    line.trim().trim_end_matches('|').split('|').map(mention).collect()
}

/// A CoNLL line such as `1,000 O` also parses as a mention, so most blocks must be exactly two lines long.
fn recognises(corpus: &CorpusFile) -> bool {
    let text = corpus.head.replace("\r\n", "\n");
    let lines: Vec<&str> = text.split(['\n', '\r']).collect();
    let blocks: Vec<_> = lines.split(|line| line.trim().is_empty()).filter(|block| block.len() > 1).collect();
    let is_pair = |block: &&&[&str]| block.len() == 2 && mentions(block[1]).is_some();
    blocks.iter().filter(is_pair).count() * 2 > blocks.len()
}

fn sentences(corpus: &CorpusFile) -> Result<impl Iterator<Item = Result<RawRow>>> {
    let mut lines = corpus.text()?.lines()?;
    let mut position = 0;
    let mut next = move || -> Result<Option<RawRow>> {
        let is_filled = |line: &Result<(usize, String)>| !line.as_ref().is_ok_and(|(_, line)| line.trim().is_empty());
        let Some((number, sentence)) = lines.find(is_filled).transpose()? else { return Ok(None) };
        let (below, listed) = lines.next().transpose()?.unwrap_or((number, String::new()));
        let refuse = |line: usize, problem: String| {
            Error::invalid(corpus.place(line), problem, "write a sentence, then START,END LABEL|…, then a blank line")
        };
        let is_mention_list =
            mentions(&sentence).is_some_and(|found| found.iter().all(|it| !it.label.trim().contains(' ')));
        if is_mention_list && listed.trim().is_empty() {
            return Err(refuse(
                number,
                format!("the mentions {} have no sentence right above them", quoted(&sentence)),
            ));
        }
        let found = if listed.trim().is_empty() { Some(Vec::new()) } else { mentions(&listed) };
        let found = found.ok_or_else(|| refuse(below, format!("{} is not a list of mentions", quoted(&listed))))?;
        let tokens = Tokens::joined(&sentence.split([' ', '\t']).filter(|it| !it.is_empty()).collect::<Vec<_>>());
        position += 1;
        Ok(Some(RawRow::of_tokens(corpus.made_id(position), corpus.place(below), tokens, found)))
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

fn read(corpus: &CorpusFile, reader: &mut Reader) -> Result<()> {
    read_rows(corpus.file.path.display(), Usual::INCLUSIVE_TOKENS, reader, || sentences(corpus))
}
