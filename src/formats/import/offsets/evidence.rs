//! Decides how a file's offsets are meant, by how well each reading fits its mentions.

use std::fmt::Display;

use super::{Convention, RawMention, RawRow, Ruler, Unit};
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::formats::import::Settings;
use crate::ner::text::Span;
use crate::ner::text::words::is_cjk;

/// For a mention that cannot be, or is not the text stated. An edge off a word's edge costs 1.
const MISFIT: u64 = 4;
/// Among this many mentions, some would be a single token.
const MANY_MENTIONS: u64 = 10;
const CHARACTER_UNITS: &[Unit] = &[Unit::CodePoints, Unit::Utf16, Unit::Bytes];

/// What a format leaves open, and what it says.
#[derive(Clone, Copy)]
pub struct Usual {
    /// The first is the usual one, unless both characters and tokens are possible.
    pub units: &'static [Unit],
    pub inclusive_end: Option<bool>,
    /// Whether offsets count into a file, which may have a byte-order mark.
    pub is_standoff: bool,
}

impl Usual {
    pub const CHARACTERS: Self = Self { units: CHARACTER_UNITS, inclusive_end: Some(false), is_standoff: false };
    pub const TOKENS: Self = Self { units: &[Unit::Tokens], inclusive_end: None, is_standoff: false };
    pub const INCLUSIVE_TOKENS: Self = Self { inclusive_end: Some(true), ..Self::TOKENS };
    pub const EITHER: Self =
        Self { units: &[Unit::CodePoints, Unit::Utf16, Unit::Bytes, Unit::Tokens], ..Self::TOKENS };
}

pub struct Evidence {
    /// The usual one first, if `has_usual`.
    readings: Vec<Convention>,
    has_usual: bool,
    /// `[i][j]`: the cost of reading `i` on the mentions where `j` gives another, if there are any.
    costs: Vec<Vec<Option<u64>>>,
    impossible: Vec<u64>,
    /// The mentions that each reading fits badly, with their edges or their stated text.
    misfits: Vec<u64>,
    /// Whether the user has left nothing to decide.
    is_told: bool,
    mentions: u64,
    has_equal_ends: bool,
}

fn is_off_word(ruler: &Ruler, edge: u32) -> bool {
    let is_letter =
        |at: u32| ruler.text.slice(Span::new(at, at + 1)).chars().all(|c| c.is_alphanumeric() && !is_cjk(c));
    edge > 0 && edge < ruler.text.len() && is_letter(edge - 1) && is_letter(edge)
}

/// The mention's trimmed spans, if it can be, and how badly they fit.
fn judge(ruler: &Ruler, mention: &RawMention) -> (Option<Vec<Option<Span>>>, u64) {
    let spans: Option<Vec<Span>> = mention.fragments.iter().map(|&fragment| ruler.span(fragment)).collect();
    let Some(spans) = spans else { return (None, MISFIT) };
    let trimmed: Vec<_> = spans.iter().map(|&span| ruler.text.trimmed(span)).collect();
    let cost = match ruler.convention.unit {
        _ if !mention.stated.is_empty() => MISFIT * u64::from(!mention.agrees(&spans, &ruler.text)),
        Unit::Tokens => 0,
        _ => {
            let edges = spans.iter().zip(&trimmed).flat_map(|(span, trimmed)| {
                [(span.start, trimmed.map(|it| it.start)), (span.end, trimmed.map(|it| it.end))]
            });
            edges.filter(|&(edge, trimmed)| trimmed != Some(edge) || is_off_word(ruler, edge)).count() as u64
        }
    };
    (Some(trimmed), cost)
}

impl Evidence {
    pub fn new(usual: Usual, settings: &Settings) -> Self {
        let units = settings.unit.map_or(usual.units.to_vec(), |unit| vec![unit]);
        let is_characters = !units.contains(&Unit::Tokens);
        let first_end = settings.inclusive_end.or(usual.inclusive_end).or(is_characters.then_some(false));
        let ends = [first_end == Some(true), first_end != Some(true)];
        let ends = &ends[..if settings.inclusive_end.is_some() { 1 } else { 2 }];
        let editors = &[(false, false), (true, false), (false, true)]
            [..1 + usize::from(is_characters) + usize::from(usual.is_standoff)];
        let mut readings = Vec::new();
        for &inclusive_end in ends {
            for (&unit, &(crlf_once, after_mark)) in
                units.iter().flat_map(|it| editors.iter().map(move |editor| (it, editor)))
            {
                readings.push(Convention { unit, inclusive_end, crlf_once, after_mark });
            }
        }
        Self {
            has_usual: first_end.is_some() && (is_characters || units.len() == 1),
            costs: vec![vec![None; readings.len()]; readings.len()],
            impossible: vec![0; readings.len()],
            misfits: vec![0; readings.len()],
            is_told: settings.unit.is_some() && settings.inclusive_end.is_some(),
            mentions: 0,
            has_equal_ends: false,
            readings,
        }
    }

    pub fn weigh(&mut self, raw: &RawRow) {
        if raw.mentions.is_empty() || raw.is_left_out {
            return;
        }
        let rulers: Vec<Ruler> = self.readings.iter().map(|&reading| Ruler::new(reading, raw)).collect();
        for mention in &raw.mentions {
            self.mentions += 1;
            self.has_equal_ends |= mention.fragments.iter().any(|(start, end)| start == end);
            let judged: Vec<_> = rulers.iter().map(|ruler| judge(ruler, mention)).collect();
            for (index, (spans, cost)) in judged.iter().enumerate() {
                self.impossible[index] += u64::from(spans.is_none());
                self.misfits[index] += u64::from(*cost > 1);
                for (total, _) in self.costs[index].iter_mut().zip(&judged).filter(|(_, other)| other.0 != *spans) {
                    *total.get_or_insert(0) += cost;
                }
            }
        }
    }

    /// The costs of two readings where they differ.
    fn contest(&self, ours: usize, theirs: usize) -> Option<(u64, u64)> {
        let lacks_single_tokens = self.mentions >= MANY_MENTIONS && !self.has_equal_ends && !self.has_usual;
        let cost = |index: usize, other: usize| {
            let Convention { unit, inclusive_end, .. } = self.readings[index];
            Some(
                self.costs[index][other]?
                    + MISFIT * u64::from(lacks_single_tokens && unit == Unit::Tokens && inclusive_end),
            )
        };
        cost(ours, theirs).zip(cost(theirs, ours))
    }

    fn rivals(&self, ours: usize) -> impl Iterator<Item = (Convention, u64, u64)> {
        let rival = move |theirs| self.contest(ours, theirs).map(|(own, other)| (self.readings[theirs], own, other));
        (0..self.readings.len()).filter_map(rival)
    }

    pub fn decide(&self, place: &dyn Display, notes: &mut Tally) -> Result<Convention> {
        let best = self.best(place, notes)?;
        let index = self.readings.iter().position(|it| *it == best).unwrap_or(0);
        let is_many = self.mentions >= MANY_MENTIONS;
        if is_many && !self.is_told && self.impossible[index] == 0 && self.misfits[index] * 2 > self.mentions {
            let problem = format!(
                "even as {best}, {} of its {} mentions fit neither words nor their own text",
                self.misfits[index], self.mentions
            );
            return Err(Error::invalid(
                place,
                problem,
                "check that the text is unchanged, or insist with both --offsets and --end",
            ));
        }
        if is_many && !self.is_told && best.unit == Unit::Tokens && best.inclusive_end && !self.has_equal_ends {
            notes.count(
                "files read with an inclusive end, though none of their mentions is then one token (see --end)",
                place,
            );
        }
        Ok(best)
    }

    fn best(&self, place: &dyn Display, notes: &mut Tally) -> Result<Convention> {
        let all = 0..self.readings.len();
        let is_beaten = |&(_, own, other): &(Convention, u64, u64)| other >= 2 * own + 2;
        if let Some(clear) = all.clone().find(|&index| self.rivals(index).all(|rival| is_beaten(&rival))) {
            if clear > 0 || (!self.has_usual && self.mentions > 0) {
                notes.count(&format!("files whose offsets proved to be {}", self.readings[clear]), place);
            }
            return Ok(self.readings[clear]);
        }
        if self.has_usual && self.rivals(0).all(|(_, own, other)| own <= 2 * other) {
            let usual = self.readings[0];
            let is_equal =
                |&(rival, own, other): &(Convention, _, _)| rival.inclusive_end == usual.inclusive_end && other <= own;
            if let Some((rival, ..)) = self.rivals(0).find(is_equal).filter(|_| self.impossible[0] == 0) {
                notes.count(
                    &format!("files whose offsets were read as {usual}, but fit {rival} too (see --offsets)"),
                    place,
                );
            }
            return Ok(usual);
        }
        let defeats =
            |&index: &usize| (self.impossible[index], self.rivals(index).filter(|(_, own, other)| own > other).count());
        let best = all.min_by_key(defeats).unwrap_or(0);
        let rival = self.rivals(best).filter(|rival| !is_beaten(rival)).min_by_key(|&(.., other)| other);
        // If even the best has a mention that cannot be, the error that names it says more.
        let Some((rival, ..)) = rival.filter(|_| self.impossible[best] == 0) else { return Ok(self.readings[best]) };
        let best = self.readings[best];
        let flags = [
            (best.unit != rival.unit).then_some("--offsets code-points|utf16|bytes|tokens"),
            (best.inclusive_end != rival.inclusive_end || best.unit == rival.unit)
                .then_some("--end inclusive|exclusive"),
        ];
        let remedy = format!("say which with {}", flags.into_iter().flatten().collect::<Vec<_>>().join(" and "));
        Err(Error::invalid(place, format!("its offsets may be {best}, or {rival}"), remedy))
    }
}
