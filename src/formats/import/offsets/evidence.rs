//! Detects a file's offset convention. Each candidate convention (a "reading") is charged a cost for the
//! mentions that it fits badly, and the readings are compared in pairs.

use std::fmt::Display;

use super::{Convention, Converter, RawMention, RawRow, Unit};
use crate::base::error::{Error, Result};
use crate::base::progress::Tally;
use crate::formats::import::ImportOptions;
use crate::ner::text::words::is_cjk;
use crate::ner::text::{CharText, Span};

/// The cost of a mention that is out of range or differs from its stated text. By comparison, a boundary
/// inside a word or on white space costs 1.
const MISFIT: u64 = 4;
/// Enough mentions to judge a file by: for example, some of them should be a single token.
const MANY_MENTIONS: u64 = 10;
const CHARACTER_UNITS: &[Unit] = &[Unit::CodePoints, Unit::Utf16, Unit::Bytes];

/// The conventions that a format allows, and its default.
#[derive(Clone, Copy)]
pub struct Usual {
    /// The first is the default, unless both characters and tokens are possible.
    pub units: &'static [Unit],
    pub inclusive_end: Option<bool>,
    /// Whether offsets refer to a separate text file, which may have a byte-order mark.
    pub is_standoff: bool,
}

impl Usual {
    pub const CHARACTERS: Self = Self { units: CHARACTER_UNITS, inclusive_end: Some(false), is_standoff: false };
    pub const UTF_16: Self = Self { units: &[Unit::Utf16, Unit::CodePoints], ..Self::CHARACTERS };
    pub const TOKENS: Self = Self { units: &[Unit::Tokens], inclusive_end: None, is_standoff: false };
    pub const INCLUSIVE_TOKENS: Self = Self { inclusive_end: Some(true), ..Self::TOKENS };
    pub const EITHER: Self =
        Self { units: &[Unit::CodePoints, Unit::Utf16, Unit::Bytes, Unit::Tokens], ..Self::TOKENS };
}

pub struct Evidence {
    /// The candidate conventions. If `has_usual`, the first is the format's default.
    readings: Vec<Convention>,
    has_usual: bool,
    /// `[i][j]` is the cost of reading `i` on the mentions where it disagrees with reading `j`, or `None` if
    /// they always agree.
    costs: Vec<Vec<Option<u64>>>,
    /// For each reading, how many mentions it puts out of range or inside a character.
    impossible: Vec<u64>,
    /// For each reading, how many mentions fit badly, by their boundaries or their stated text.
    misfits: Vec<u64>,
    /// Whether the user gave both `--offsets` and `--end`.
    is_user_specified: bool,
    /// Whether the user or the file has said what the offsets count.
    is_unit_stated: bool,
    is_end_stated: bool,
    /// How many mentions end on a token that is unlike their first, if token ends are inclusive.
    ragged_ends: u64,
    mentions: u64,
    /// Whether any mention has `start == end`, as a single token does when ends are inclusive.
    has_equal_ends: bool,
}

pub fn is_inside_word(text: &CharText, edge: u32) -> bool {
    let is_letter = |at: u32| text.slice(Span::new(at, at + 1)).chars().all(|c| c.is_alphanumeric() && !is_cjk(c));
    edge > 0 && edge < text.len() && is_letter(edge - 1) && is_letter(edge)
}

/// Whether the mention's last token is punctuation, or lacks the capital that its first has.
fn has_ragged_end(converter: &Converter, mention: &RawMention) -> bool {
    let token = |index: i64| converter.tokens.get(usize::try_from(index).ok()?).map(|&it| converter.text.slice(it));
    let ends = mention.fragments.first().and_then(|&(first, last)| token(first).zip(token(last)));
    ends.is_some_and(|(first, last)| {
        !last.contains(char::is_alphanumeric)
            || first.starts_with(char::is_uppercase) && last.starts_with(char::is_lowercase)
    })
}

/// The mention's trimmed spans under one reading (`None` if they are out of range), and their cost.
fn judge(converter: &Converter, mention: &RawMention) -> (Option<Vec<Option<Span>>>, u64) {
    let spans: Option<Vec<Span>> = mention.fragments.iter().map(|&fragment| converter.span(fragment)).collect();
    let Some(spans) = spans else { return (None, MISFIT) };
    let trimmed: Vec<_> = spans.iter().map(|&span| converter.text.trimmed(span)).collect();
    let cost = match converter.convention.unit {
        _ if !mention.stated.is_empty() => MISFIT * u64::from(!mention.agrees(&spans, &converter.text)),
        Unit::Tokens => 0,
        _ => {
            let edges = spans.iter().zip(&trimmed).flat_map(|(span, trimmed)| {
                [(span.start, trimmed.map(|it| it.start)), (span.end, trimmed.map(|it| it.end))]
            });
            edges.filter(|&(edge, trimmed)| trimmed != Some(edge) || is_inside_word(&converter.text, edge)).count()
                as u64
        }
    };
    (Some(trimmed), cost)
}

impl Evidence {
    pub fn new(usual: Usual, settings: &ImportOptions) -> Self {
        let units = settings.unit.map_or(usual.units.to_vec(), |unit| vec![unit]);
        let is_characters = !units.contains(&Unit::Tokens);
        let first_end = settings.inclusive_end.or(usual.inclusive_end).or(is_characters.then_some(false));
        let ends = [first_end == Some(true), first_end != Some(true)];
        let ends = &ends[..if settings.inclusive_end.is_some() { 1 } else { 2 }];
        // (crlf_once, after_mark)
        let quirks = [(false, false), (true, false), (false, true)];
        let quirks = &quirks[..1 + usize::from(is_characters) + usize::from(usual.is_standoff)];
        let mut readings = Vec::new();
        for &inclusive_end in ends {
            for &unit in &units {
                for &(crlf_once, after_mark) in quirks {
                    readings.push(Convention { unit, inclusive_end, crlf_once, after_mark });
                }
            }
        }
        Self {
            has_usual: first_end.is_some() && (is_characters || units.len() == 1),
            costs: vec![vec![None; readings.len()]; readings.len()],
            impossible: vec![0; readings.len()],
            misfits: vec![0; readings.len()],
            is_user_specified: settings.unit.is_some() && settings.inclusive_end.is_some(),
            is_unit_stated: settings.unit.is_some() || usual.units[0] == Unit::Utf16,
            is_end_stated: settings.inclusive_end.is_some(),
            ragged_ends: 0,
            mentions: 0,
            has_equal_ends: false,
            readings,
        }
    }

    pub fn weigh(&mut self, raw: &RawRow) {
        if raw.mentions.is_empty() {
            return;
        }
        let converters: Vec<Converter> = self.readings.iter().map(|&reading| Converter::new(reading, raw)).collect();
        for mention in &raw.mentions {
            self.mentions += 1;
            self.has_equal_ends |= mention.fragments.iter().any(|(start, end)| start == end);
            self.ragged_ends += u64::from(converters.iter().any(|converter| has_ragged_end(converter, mention)));
            let judged: Vec<_> = converters.iter().map(|converter| judge(converter, mention)).collect();
            for (index, (spans, cost)) in judged.iter().enumerate() {
                self.impossible[index] += u64::from(spans.is_none());
                self.misfits[index] += u64::from(*cost > 1);
                for (total, _) in self.costs[index].iter_mut().zip(&judged).filter(|(_, other)| other.0 != *spans) {
                    *total.get_or_insert(0) += cost;
                }
            }
        }
    }

    /// The cost of each of two readings on the mentions where they disagree. `None` if they always agree.
    fn contest(&self, ours: usize, theirs: usize) -> Option<(u64, u64)> {
        let lacks_single_tokens = self.mentions >= MANY_MENTIONS && !self.has_equal_ends && !self.has_usual;
        let cost = |index: usize, other: usize| {
            let Convention { unit, inclusive_end, .. } = self.readings[index];
            let is_implausible = lacks_single_tokens && unit == Unit::Tokens && inclusive_end;
            Some(self.costs[index][other]? + MISFIT * u64::from(is_implausible))
        };
        cost(ours, theirs).zip(cost(theirs, ours))
    }

    /// Each reading that disagrees with `ours`, as (that reading, our cost, its cost).
    fn rivals(&self, ours: usize) -> impl Iterator<Item = (Convention, u64, u64)> {
        let rival = move |theirs| self.contest(ours, theirs).map(|(own, other)| (self.readings[theirs], own, other));
        (0..self.readings.len()).filter_map(rival)
    }

    pub fn decide(&self, place: &dyn Display, news: &mut Tally) -> Result<Convention> {
        let best = self.best(place, news)?;
        let index = self.readings.iter().position(|it| *it == best).unwrap_or(0);
        let is_many = self.mentions >= MANY_MENTIONS;
        if is_many && !self.is_user_specified && self.impossible[index] == 0 && self.misfits[index] * 2 > self.mentions
        {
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
        let seems_exclusive = is_many && !self.has_equal_ends && self.ragged_ends * 2 > self.mentions;
        if best.unit == Unit::Tokens && best.inclusive_end && seems_exclusive && !self.is_end_stated {
            let problem = "with inclusive ends, none of its mentions is one token, and most seem a token too long";
            return Err(Error::invalid(place, problem, "say which they are with --end inclusive|exclusive"));
        }
        Ok(best)
    }

    fn best(&self, place: &dyn Display, news: &mut Tally) -> Result<Convention> {
        let all = 0..self.readings.len();
        let is_beaten = |&(_, own, other): &(Convention, u64, u64)| other >= 2 * own + 2;
        if let Some(clear) = all.clone().find(|&index| self.rivals(index).all(|rival| is_beaten(&rival))) {
            if clear > 0 || (!self.has_usual && self.mentions > 0) {
                news.count(&format!("files whose offsets proved to be {}", self.readings[clear]), place);
            }
            return Ok(self.readings[clear]);
        }
        if self.has_usual && self.rivals(0).all(|(_, own, other)| own <= 2 * other) {
            let usual = self.readings[0];
            // Annotation tools count UTF-16 units, and CRLF as one. Bytes fit only by chance unless they fit better.
            let fits_too = |&(rival, _, cost): &(Convention, u64, u64)| {
                rival.inclusive_end == usual.inclusive_end && rival.unit != Unit::Bytes && cost == 0
            };
            if let Some((rival, ..)) = self.rivals(0).find(fits_too).filter(|_| !self.is_unit_stated) {
                let problem = format!("its offsets may be {usual}, or {rival}");
                return Err(Error::invalid(place, problem, "say what they count with --offsets code-points|utf16"));
            }
            return Ok(usual);
        }
        let defeats =
            |&index: &usize| (self.impossible[index], self.rivals(index).filter(|(_, own, other)| own > other).count());
        let best = all.min_by_key(defeats).unwrap_or(0);
        let rival = self.rivals(best).filter(|rival| !is_beaten(rival)).min_by_key(|&(.., other)| other);
        // If even the best reading has an out-of-range mention, return it anyway: applying it gives a more
        // useful error, which names that mention.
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
