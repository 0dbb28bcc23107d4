//! The default for people, places and organisations. The starter is the more accurate on English and reads nothing else,
//! so it gets the English rows, and `names` gets the others.

use std::collections::VecDeque;

use super::bytes_of;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::inference::scheduler::{Annotation, Document, Scheduler};
use crate::method::spelling::unreadable;

/// A row with fewer bytes is taken to be in its document's language.
const TELLING_BYTES: usize = 200;

/// Rows of one document that follow each other and go to one model.
struct Stretch<T> {
    is_english: bool,
    rows: Vec<(T, Document)>,
}

/// whichlang is a hundred times as fast, but calls some languages English that it does not know, such as Polish.
fn is_english(text: &str) -> bool {
    whichlang::detect_language(text) == whichlang::Lang::Eng && whatlang::detect_lang(text) == Some(whatlang::Lang::Eng)
}

pub struct ByLanguage<'a> {
    pub english: &'a Scheduler,
    pub others: &'a Scheduler,
    pub turn_bytes: usize,
}

impl ByLanguage<'_> {
    fn stretches<T>(&self, group: Vec<(T, Document)>) -> Vec<Stretch<T>> {
        let is_short = |row: &Document| row.text.len() < TELLING_BYTES;
        let is_english_document = group.iter().any(|(_, row)| is_short(row))
            && is_english(&Vec::from_iter(group.iter().map(|(_, row)| row.text.as_str())).join(" "));
        let mut stretches: Vec<Stretch<T>> = Vec::new();
        for (tag, row) in group {
            let is_english = if is_short(&row) { is_english_document } else { is_english(&row.text) }
                && unreadable(&row.text, &self.english.model.codec.vocabulary).is_none();
            match stretches.last_mut() {
                Some(last) if last.is_english == is_english => last.rows.push((tag, row)),
                _ => stretches.push(Stretch { is_english, rows: vec![(tag, row)] }),
            }
        }
        stretches
    }

    /// As `Scheduler::run_groups`. A model streams for as long as the rows are its own. From a row of the other's on, a
    /// turn's worth is gathered, so that both get full batches.
    pub fn run_groups<T: Send>(
        &self,
        groups: impl Iterator<Item = Result<Vec<(T, Document)>>> + Send,
        sink: &mut dyn FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let split = |group: Result<_>| match group {
            Ok(group) => self.stretches(group).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        };
        let mut stretches = groups.flat_map(split).peekable();
        let mut room = 0;
        loop {
            let mut turn: Vec<Stretch<T>> = Vec::new();
            while let Some(Ok(stretch)) = stretches.next_if(Result::is_ok) {
                room = usize::saturating_sub(room, bytes_of(&stretch.rows));
                turn.push(stretch);
                if room == 0 {
                    break;
                }
            }
            // The end or an error, and the rows before it have been annotated and saved.
            let Some(&Stretch { is_english, .. }) = turn.last() else { return stretches.next().transpose().map(drop) };
            let goes_on = |next: &Result<Stretch<T>>| next.as_ref().is_ok_and(|it| it.is_english == is_english);
            let mut rest = std::iter::from_fn(|| stretches.next_if(goes_on)?.ok());
            self.take_turn(turn, is_english, &mut rest, sink, context)?;
            room = self.turn_bytes;
        }
    }

    /// The model of the turn's last row goes last, and on into `rest`.
    fn take_turn<T: Send>(
        &self,
        turn: Vec<Stretch<T>>,
        ends_in_english: bool,
        rest: &mut (dyn Iterator<Item = Stretch<T>> + Send),
        sink: &mut dyn FnMut(Option<(T, Annotation)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let (first, last) = if ends_in_english { (self.others, self.english) } else { (self.english, self.others) };
        let is_lasts = |stretch: &Stretch<T>| stretch.is_english == ends_in_english;
        let mut order = VecDeque::from_iter(turn.iter().flat_map(|it| vec![is_lasts(it); it.rows.len()]));
        let (later, earlier): (Vec<_>, Vec<_>) = turn.into_iter().partition(is_lasts);

        let mut waiting = VecDeque::new();
        if !earlier.is_empty() {
            let keep = |finished: Option<(T, Annotation)>| {
                let Some(row) = finished else { return sink(None) };
                waiting.push_back(row);
                Ok(())
            };
            first.run_groups(earlier.into_iter().map(|it| Ok(it.rows)), keep, context)?;
        }
        let in_order = |finished: Option<(T, Annotation)>| {
            while finished.is_some() && order.pop_front() == Some(false) {
                sink(waiting.pop_front())?;
            }
            sink(finished)
        };
        last.run_groups(later.into_iter().chain(rest).map(|it| Ok(it.rows)), in_order, context)
    }
}
