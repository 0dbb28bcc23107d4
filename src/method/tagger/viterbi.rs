//! The likeliest sequence of tags that their scheme allows.

use super::tags::{Tag, TagSet};
use crate::method::tokens::Joint;

/// Whether the two are in one mention. A corpus has `U.S.` or `Jean-Paul` as one token, so a tagger has learned no prefix
/// for their later words, and only the label counts there.
pub fn goes_on(before: Tag, tag: Tag, joint: Joint) -> bool {
    tag.label == before.label && (joint != Joint::Apart || tag.continues && before.is_open)
}

/// Whether a sentence goes on before the window, and after it.
pub struct Cut {
    pub before: bool,
    pub after: bool,
}

/// Of equal scores, the first.
fn best(scores: impl Iterator<Item = (usize, f32)>) -> (usize, f32) {
    scores.fold((0, f32::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

/// IOB1 and IOB2 have the same tags. But only in IOB2 does `B-` start a mention that follows none of its label.
fn shows_iob2(set: &TagSet, logits: &[f32]) -> bool {
    let likeliest = logits.chunks(set.tags.len()).map(|word| set.tags[best(word.iter().copied().enumerate()).0]);
    let mut before = Tag::default();
    likeliest
        .into_iter()
        .any(|tag| tag.label != std::mem::replace(&mut before, tag).label && tag.is_open && !tag.continues)
}

/// `logits` has a row for each word, with one for each tag. Returns each word's tag.
pub fn best_path(set: &TagSet, logits: &[f32], joints: &[Joint], cut: Cut) -> Vec<usize> {
    let tags = &set.tags;
    let may_be_iob1 = !shows_iob2(set, logits);
    let may_start = |tag: &Tag| tag.may_start || may_be_iob1 && tag.starts_in_iob1;
    let ended = |scores: &[f32], is_cut: bool| {
        best(scores.iter().copied().enumerate().filter(|&(index, _)| is_cut || tags[index].may_end))
    };
    let mut rows = logits.chunks(tags.len());
    let first = tags.iter().zip(rows.next().unwrap_or_default());
    let is_first = |tag: &Tag| may_start(tag) || cut.before && tag.continues;
    let mut scores = Vec::from_iter(first.map(|(tag, &logit)| if is_first(tag) { logit } else { f32::NEG_INFINITY }));
    let mut origins = Vec::with_capacity(logits.len());
    let mut open = Vec::new();
    for (row, &joint) in rows.zip(&joints[1..]) {
        let (is_joined, is_trailing) = (joint != Joint::Apart, matches!(joint, Joint::Sign | Joint::Stop));
        let after_any = ended(&scores, false);
        open.clear();
        open.resize(set.labels().len(), best([].into_iter()));
        for (index, tag) in tags.iter().enumerate() {
            if let Some(label) = tag.label.filter(|_| tag.is_open || is_joined) {
                open[label] = best([open[label], (index, scores[index])].into_iter());
            }
        }
        for ((tag, logit), score) in tags.iter().zip(row).zip(&mut scores) {
            let going_on = tag.label.filter(|_| tag.continues || is_joined).map(|label| open[label]);
            let starting = (may_start(tag) && !(is_trailing && tag.label.is_some())).then_some(after_any);
            let (origin, so_far) = best(going_on.into_iter().chain(starting));
            origins.push(origin);
            *score = so_far + logit;
        }
    }
    let mut path = vec![ended(&scores, cut.after).0];
    origins.chunks(tags.len()).rev().for_each(|origins| path.push(origins[path[path.len() - 1]]));
    path.reverse();
    path
}
