//! The GPU's worker: batches of windows of similar length, halved when device memory runs out.

use std::cmp::Reverse;

use crossbeam_channel::Receiver;
use rayon::prelude::*;

use super::window::QueuedWindow;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::inference::t5::gpu::{Lockstep, MEMORY_REMEDY, is_out_of_memory};
use crate::method::decoding::Decoding;

/// Windows for this many batches are sorted by length together.
const SORTED_BATCHES: usize = 4;

/// A row of the batch on the device. It is `None` once its window is answered.
type Row<D> = Option<QueuedWindow<D>>;

/// Returns `false` if nobody waits for the results any more.
fn advance<D: Decoding>(row: &mut Row<D>, logits: Option<Vec<f32>>) -> bool {
    if let (Some(window), Some(logits)) = (row.as_mut(), logits) {
        window.decoding.choose(&logits);
    }
    row.take_if(|window| window.decoding.is_finished()).is_none_or(QueuedWindow::answer)
}

/// After an error, `rows` still has the windows that were not answered.
fn decode<D: Decoding>(
    model: &mut impl Lockstep<Source = D::Source, Question = D::Question>,
    rows: &mut Vec<Row<D>>,
) -> Result<bool> {
    model.start(&rows.iter().flatten().map(|window| window.decoding.source()).collect::<Vec<_>>())?;
    loop {
        let questions: Vec<_> = rows.iter().map(|row| Some(row.as_ref()?.decoding.question())).collect();
        let logits = model.step(&questions)?;
        if !rows.par_iter_mut().zip(logits).with_min_len(64).all(|(row, logits)| advance(row, logits)) {
            return Ok(false);
        }
        let unfinished: Vec<usize> = (0..rows.len()).filter(|&index| rows[index].is_some()).collect();
        if unfinished.is_empty() {
            return Ok(true);
        }
        // Dropping rows may copy every cache, so it waits until a quarter have finished.
        if 4 * unfinished.len() <= 3 * rows.len() {
            model.keep(&unfinished)?;
            rows.retain(Option::is_some);
        }
    }
}

pub(super) fn run<D: Decoding>(
    model: &mut impl Lockstep<Source = D::Source, Question = D::Question>,
    mut batch_pieces: usize,
    queue: &Receiver<QueuedWindow<D>>,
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
            let mut rows: Vec<Row<D>> = waiting.drain(..count).map(Some).collect();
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
                    let unanswered = rows.into_iter().flatten();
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
    use crate::method::decoding::{Found, NOT_FINITE};
    use crate::method::sequence::decode::{Question, SequenceDecoding};
    use crate::method::spec::Structure;
    use crate::method::vocabulary::Piece;
    use crate::testing::{Silent, codec};

    /// Scores a choice by a hash of all that its row has read. Its memory holds `room` pieces.
    struct Scripted {
        rows: Vec<Vec<Piece>>,
        room: usize,
        scale: f32,
        refusals: usize,
    }

    impl Lockstep for Scripted {
        type Source = Vec<Piece>;
        type Question = Question;

        fn start(&mut self, sources: &[Vec<Piece>]) -> Result<()> {
            self.rows = sources.to_vec();
            Ok(())
        }

        fn step(&mut self, questions: &[Option<&Question>]) -> Result<Vec<Option<Vec<f32>>>> {
            for (row, question) in self.rows.iter_mut().zip(questions) {
                row.extend(question.iter().flat_map(|question| &question.unread));
            }
            if self.rows.iter().map(Vec::len).sum::<usize>() > self.room {
                self.refusals += 1;
                return Err(Error::engine("ONNX Runtime", "CUDA failure 2: out of memory"));
            }
            let logit =
                |row: &Vec<Piece>, piece| (xxh3_64(format!("{row:?}{piece}").as_bytes()) % 100) as f32 * self.scale;
            let logits = |row, question: &Question| question.choices.iter().map(|&piece| logit(row, piece)).collect();
            Ok(self.rows.iter().zip(questions).map(|(row, question)| question.map(|it| logits(row, it))).collect())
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
            let decoding = SequenceDecoding::of_sentence(&codec, &sentence, 0).next().unwrap();
            submit.send(QueuedWindow { decoding, index, reply: reply.clone() }).unwrap();
        }
        drop(submit);
        let mut model = Scripted { rows: Vec::new(), room, scale, refusals: 0 };
        run(&mut model, batch_pieces, &queue, &Silent)?;
        let mut results: Vec<_> = results.try_iter().collect();
        results.sort_by_key(|&(index, _)| index);
        assert!(results.iter().map(|&(index, _)| index).eq(0..60));
        Ok((results.into_iter().flat_map(|(_, parts)| parts).map(|part| part.found).collect(), model.refusals))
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
