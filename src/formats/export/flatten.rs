//! Mentions that a format cannot represent are refused or, with `--flatten`, simplified and counted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::base::error::{Fault, quoted};
use crate::base::progress::Tally;
use crate::ner::mention::{EntitySet, Mention, make_set};
use crate::ner::text::CharText;

/// What a format can represent.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub overlaps: bool,
    pub gaps: bool,
    /// Labels with white space, control characters or `|`, which are separators in some formats.
    pub any_label: bool,
}

fn ends_label(c: char) -> bool {
    c.is_whitespace() || c.is_control() || c == '|'
}

/// For each mention, whether it is kept when overlaps are resolved in favour of the longest. The mentions
/// must be contiguous.
pub fn outermost(mentions: &[Mention]) -> Vec<bool> {
    let mut order: Vec<usize> = (0..mentions.len()).collect();
    order.sort_by_key(|&index| Reverse(mentions[index].extent().len()));
    let mut taken = BTreeMap::new();
    let mut kept = vec![false; mentions.len()];
    for index in order {
        let extent = mentions[index].extent();
        kept[index] = taken.range(..extent.end).next_back().is_none_or(|(_, &end)| end <= extent.start);
        if kept[index] {
            taken.insert(extent.start, extent.end);
        }
    }
    kept
}

impl Capacity {
    /// Simplifies `row` to fit the format, and counts each change in `notes`. Without `notes`, a row that
    /// needs a change is an error.
    pub fn fit(self, row: &mut EntitySet, mut notes: Option<&mut Tally>) -> Result<(), Fault> {
        let text = CharText::new(&row.text);
        let mut change = |mention: &Mention, problem: &str, remedy: &str, counted: &str| {
            let Some(notes) = notes.as_deref_mut() else {
                let label = quoted(&mention.label);
                let text = quoted(&mention.text(&text));
                let problem = format!("the {label} mention {text} {problem}, which this format cannot hold");
                return Err(Fault::new(problem, format!("choose w2ner or csv, or add --flatten to {remedy}")));
            };
            notes.count(counted, &row.id);
            Ok(())
        };
        for mention in &mut row.entities {
            if !self.any_label && mention.label.contains(ends_label) {
                change(
                    mention,
                    "has a space or | in its label",
                    "write _ there",
                    "labels written with _ for a space or |",
                )?;
                mention.label = mention.label.replace(ends_label, "_");
            }
            if !self.gaps && mention.is_discontinuous() {
                change(mention, "is discontinuous", "fill its gaps", "discontinuous mentions whose gaps were filled")?;
                mention.spans = vec![mention.extent()];
            }
        }
        let repeats = make_set(&mut row.entities);
        if !self.overlaps {
            let kept = outermost(&row.entities);
            for (mention, _) in row.entities.iter().zip(&kept).filter(|&(_, kept)| !kept) {
                change(
                    mention,
                    "overlaps another",
                    "keep the longest",
                    "mentions left out because a longer one overlaps them",
                )?;
            }
            let mut kept = kept.into_iter();
            row.entities.retain(|_| kept.next() == Some(true));
        }
        if let Some(notes) = notes {
            for _ in 0..repeats {
                notes.count("mentions left out because flattening made them repeats", &row.id);
            }
        }
        Ok(())
    }
}
