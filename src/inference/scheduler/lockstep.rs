//! The GPU's worker: batches of windows of like length, halved when device memory runs out.

use std::cmp::Reverse;

use crossbeam_channel::Receiver;
use rayon::prelude::*;

use super::QueuedWindow;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::inference::t5::gpu::{Lockstep, MEMORY_REMEDY, is_out_of_memory};
use crate::method::vocabulary::Piece;

/// The batches' worth of windows that are sorted by length together.
const SORTED_BATCHES: usize = 4;

/// A row of the batch on the device. It has no window once that is answered.
struct Row<'a> {
    window: Option<QueuedWindow<'a>>,
    /// How many of the decoding's unread pieces the model has been fed.
    fed: usize,
}

impl Row<'_> {
    fn next_piece(&self) -> Piece {
        self.window.as_ref().map_or(0, |window| window.decoding.unread()[self.fed])
    }

    /// None while forced pieces are still to be fed.
    fn choices(&self) -> &[Piece] {
        let deciding = self.window.as_ref().filter(|window| self.fed + 1 == window.decoding.unread().len());
        deciding.map_or(&[], |window| window.decoding.choices())
    }

    /// `false` if nobody waits for the results any more.
    fn advance(&mut self, logits: &[f32]) -> bool {
        let Some(window) = &mut self.window else { return true };
        self.fed += 1;
        if self.fed == window.decoding.unread().len() {
            window.decoding.choose(logits);
            self.fed = 0;
        }
        self.window.take_if(|window| window.decoding.is_finished()).is_none_or(QueuedWindow::answer)
    }
}

/// After an error, `rows` still has the windows that were not answered.
fn decode(model: &mut impl Lockstep, rows: &mut Vec<Row>) -> Result<bool> {
    model.start(&rows.iter().flat_map(|row| &row.window).map(|window| window.decoding.source()).collect::<Vec<_>>())?;
    loop {
        let pieces: Vec<Piece> = rows.iter().map(Row::next_piece).collect();
        let choices = rows.iter().enumerate().flat_map(|(index, row)| row.choices().iter().map(move |&it| (index, it)));
        let logits = model.step(&pieces, &choices.collect::<Vec<_>>())?;
        let mut rest = &logits[..];
        let shares: Vec<&[f32]> = rows.iter().map(|row| rest.split_off(..row.choices().len()).unwrap_or(&[])).collect();
        if !rows.par_iter_mut().zip(shares).with_min_len(64).all(|(row, logits)| row.advance(logits)) {
            return Ok(false);
        }
        let unfinished: Vec<usize> = (0..rows.len()).filter(|&index| rows[index].window.is_some()).collect();
        if unfinished.is_empty() {
            return Ok(true);
        }
        // Dropping rows copies every cache, so it waits until a quarter have finished.
        if 4 * unfinished.len() <= 3 * rows.len() {
            model.keep(&unfinished)?;
            rows.retain(|row| row.window.is_some());
        }
    }
}

pub(super) fn run(
    model: &mut impl Lockstep,
    mut batch_pieces: usize,
    queue: &Receiver<QueuedWindow>,
    progress: &dyn Progress,
) -> Result<()> {
    while let Ok(first) = queue.recv() {
        let mut pieces = first.decoding.source_length();
        let mut waiting = vec![first];
        while pieces < SORTED_BATCHES * batch_pieces
            && let Ok(window) = queue.try_recv()
        {
            pieces += window.decoding.source_length();
            waiting.push(window);
        }
        while !waiting.is_empty() {
            waiting.sort_by_cached_key(|window| Reverse(window.decoding.source_length()));
            let longest = waiting[0].decoding.source_length();
            let count = (batch_pieces / longest).clamp(1, waiting.len());
            let mut rows: Vec<Row> =
                waiting.drain(..count).map(|window| Row { window: Some(window), fed: 0 }).collect();
            match decode(model, &mut rows) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(error) if !is_out_of_memory(&error) => return Err(error),
                Err(error) if count == 1 => {
                    let problem = format!("its memory does not hold one window of {longest} pieces ({error})");
                    return Err(Error::invalid("GPU", problem, MEMORY_REMEDY));
                }
                Err(_) => {
                    batch_pieces = count * longest / 2;
                    progress.warn(&format!("out of device memory; going on with --batch-tokens {batch_pieces}"));
                    let unanswered = rows.into_iter().filter_map(|row| row.window);
                    waiting.extend(
                        unanswered.map(|window| QueuedWindow { decoding: window.decoding.restarted(), ..window }),
                    );
                }
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use xxhash_rust::xxh3::xxh3_64;

    use super::*;
    use crate::method::sequence::decode::{Decoding, Found, NOT_FINITE};
    use crate::method::spec::Structure;
    use crate::testing::{Silent, codec};

    /// Scores a choice by a hash of all that its row has read, and has room for so many pieces.
    struct Scripted {
        rows: Vec<Vec<Piece>>,
        room: usize,
        scale: f32,
        refusals: usize,
    }

    impl Lockstep for Scripted {
        fn start(&mut self, sources: &[Vec<Piece>]) -> Result<()> {
            self.rows = sources.to_vec();
            Ok(())
        }

        fn step(&mut self, pieces: &[Piece], choices: &[(usize, Piece)]) -> Result<Vec<f32>> {
            self.rows.iter_mut().zip(pieces).for_each(|(row, &piece)| row.push(piece));
            if self.rows.iter().map(Vec::len).sum::<usize>() > self.room {
                self.refusals += 1;
                return Err(Error::engine("ONNX Runtime", "CUDA failure 2: out of memory"));
            }
            let hash = |row: usize, piece| xxh3_64(format!("{:?}{piece}", self.rows[row]).as_bytes());
            Ok(choices.iter().map(|&(row, piece)| (hash(row, piece) % 100) as f32 * self.scale).collect())
        }

        fn keep(&mut self, rows: &[usize]) -> Result<()> {
            self.rows = rows.iter().map(|&row| self.rows[row].clone()).collect();
            Ok(())
        }
    }

    fn decoded(batch_pieces: usize, room: usize, scale: f32) -> Result<(Vec<Found>, usize)> {
        let codec = codec(["A", "B"], Structure::Flat);
        let (submit, queue) = crossbeam_channel::unbounded();
        let (reply, results) = crossbeam_channel::unbounded();
        for index in 0..60 {
            let sentence = format!("{} saw {index}", "Lovelace and Babbage ".repeat(1 + index % 3));
            let decoding = Decoding::of_sentence(&codec, &sentence, 0).next().unwrap();
            submit.send(QueuedWindow { decoding, index, reply: reply.clone() }).unwrap();
        }
        drop(submit);
        let mut model = Scripted { rows: Vec::new(), room, scale, refusals: 0 };
        run(&mut model, batch_pieces, &queue, &Silent)?;
        let mut results: Vec<_> = results.try_iter().collect();
        results.sort_by_key(|&(index, _)| index);
        assert!(results.iter().map(|&(index, _)| index).eq(0..60));
        Ok((results.into_iter().map(|(_, found)| found).collect(), model.refusals))
    }

    #[test]
    fn running_out_of_memory_halves_the_batch_and_changes_no_result() {
        let (alone, _) = decoded(1, usize::MAX, 0.1).unwrap();
        assert!(alone.iter().map(|found| found.mentions.len()).sum::<usize>() > 20);
        assert_eq!(decoded(4096, usize::MAX, 0.1).unwrap(), (alone.clone(), 0));
        let (cramped, refusals) = decoded(4096, 200, 0.1).unwrap();
        assert!(cramped == alone && (2..10).contains(&refusals), "{refusals}");
        assert!(decoded(4096, 3, 0.1).unwrap_err().to_string().contains("does not hold one window"));
    }

    #[test]
    fn a_score_that_is_not_finite_is_an_error_and_never_a_mention() {
        let (found, _) = decoded(4096, usize::MAX, f32::INFINITY).unwrap();
        assert!(found.iter().all(|found| found.mentions.is_empty() && found.error == Some(NOT_FINITE)));
    }
}
