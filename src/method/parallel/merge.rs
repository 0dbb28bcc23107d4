//! Settles conflicts between mentions that were decoded apart: the higher score wins.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::method::codec::Codec;
use crate::method::decoding::Found;
use crate::method::spec::Structure;
use crate::ner::mention::{Mention, make_set};

pub fn merge(parts: Vec<Found>, codec: &Codec) -> Found {
    let mut found = Found::union(parts);
    if codec.keeps_rivals {
        return found;
    }
    if codec.spec.structure == Structure::Flat {
        drop_overlaps(&mut found.mentions);
    } else if codec.prompts.len() > 1 {
        found.mentions = of_best_groups(&found.mentions, codec);
    }
    found
}

fn best_first(left: &Mention, right: &Mention) -> Ordering {
    right.score.unwrap_or_default().total_cmp(&left.score.unwrap_or_default())
}

/// Of equal scores, the first in reading order stays.
pub fn drop_overlaps(mentions: &mut Vec<Mention>) {
    mentions.sort_by(best_first);
    let mut ends_by_start = BTreeMap::new();
    mentions.retain(|mention| {
        let extent = mention.extent();
        let is_free = ends_by_start.range(..extent.end).next_back().is_none_or(|(_, &end)| end <= extent.start);
        if is_free {
            ends_by_start.insert(extent.start, extent.end);
        }
        is_free
    });
    make_set(mentions);
}

/// Labels that were asked in different groups never competed, so the same words keep only the
/// labels of the group that scored them highest.
fn of_best_groups(mentions: &[Mention], codec: &Codec) -> Vec<Mention> {
    let group = |mention: &Mention| {
        codec.prompts.iter().position(|prompt| codec.labels[prompt.labels.clone()].contains(&mention.label))
    };
    let mut kept = Vec::new();
    for rivals in mentions.chunk_by(|left, right| left.spans == right.spans) {
        let best_group = rivals.iter().min_by(|left, right| best_first(left, right)).and_then(group);
        kept.extend(rivals.iter().filter(|mention| group(mention) == best_group).cloned());
    }
    kept
}
