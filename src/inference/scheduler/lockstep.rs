//! The GPU's worker: batches of windows of similar length, halved when device memory runs out.

use std::cmp::Reverse;
use std::time::Duration;

use crossbeam_channel::Receiver;
use rayon::prelude::*;

use super::batch_size::BatchSize;
use super::window::QueuedWindow;
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::inference::backends::gpu::{MEMORY_REMEDY, is_out_of_memory, row_pieces};
use crate::inference::heads::Runner;
use crate::method::decoding::Decoding;

/// Windows for this many batches are sorted by length together.
const SORTED_BATCHES: usize = 8;
/// A step costs nearly the same for a few rows as for many, so it pays to wait for windows that are on their way.
const LONGEST_GAP: Duration = Duration::from_millis(100);
/// After this many steps, a batch stops once only one window in `STRAGGLER_ODDS` is left. Those are decoded again with
/// the stragglers of the other batches.
const STEPS_BEFORE_STRAGGLING: usize = 16;
const STRAGGLER_ODDS: usize = 8;

/// A row of the batch on the device. It is `None` once its window is answered.
type Row<D> = Option<QueuedWindow<D>>;

/// Returns `false` if nobody waits for the results any more.
fn advance<D: Decoding>(row: &mut Row<D>, logits: Option<Vec<f32>>) -> bool {
    if let (Some(window), Some(logits)) = (row.as_mut(), logits) {
        window.decoding.choose(&logits);
    }
    row.take_if(|window| window.decoding.is_finished()).is_none_or(QueuedWindow::answer)
}

/// Afterwards, and after an error, `rows` still has the windows that were not answered: at most `stragglers`, if all
/// went well.
fn decode<D: Decoding>(
    model: &mut impl Runner<Question = D::Question>,
    rows: &mut Vec<Row<D>>,
    stragglers: usize,
) -> Result<bool> {
    model.keep(&[])?;
    model.admit(&rows.iter().flatten().map(|window| window.decoding.source()).collect::<Vec<_>>())?;
    for steps in 1.. {
        let questions: Vec<_> = rows.iter().map(|row| Some(row.as_ref()?.decoding.question())).collect();
        let logits = model.step(&questions)?;
        if !rows.par_iter_mut().zip(logits).with_min_len(64).all(|(row, logits)| advance(row, logits)) {
            return Ok(false);
        }
        let unfinished: Vec<usize> = (0..rows.len()).filter(|&index| rows[index].is_some()).collect();
        if unfinished.len() <= if steps < STEPS_BEFORE_STRAGGLING { 0 } else { stragglers } {
            break;
        }
        // Dropping rows may copy every cache, so it waits until half have finished.
        if 2 * unfinished.len() <= rows.len() {
            model.keep(&unfinished)?;
            rows.retain(Option::is_some);
        }
    }
    Ok(true)
}

/// Waits for one window, and then takes those that follow soon, up to about `most_pieces`.
fn gather<D: Decoding>(queue: &Receiver<QueuedWindow<D>>, most_pieces: usize) -> Option<Vec<QueuedWindow<D>>> {
    let mut windows = vec![queue.recv().ok()?];
    let mut pieces = row_pieces(windows[0].decoding.source_length());
    while pieces < most_pieces
        && let Ok(window) = queue.recv_timeout(LONGEST_GAP)
    {
        pieces += row_pieces(window.decoding.source_length());
        windows.push(window);
    }
    Some(windows)
}

pub(super) fn run<D: Decoding>(
    model: &mut impl Runner<Question = D::Question>,
    batch_pieces: usize,
    queue: &Receiver<QueuedWindow<D>>,
    progress: &dyn Progress,
) -> Result<()> {
    let mut size = BatchSize::new(batch_pieces);
    while let Some(mut waiting) = gather(queue, SORTED_BATCHES * size.pieces) {
        let mut stragglers = Vec::new();
        let mut are_stragglers = false;
        while !waiting.is_empty() {
            waiting.sort_by_cached_key(|window| Reverse(window.decoding.source_length()));
            let longest = waiting[0].decoding.source_length();
            let count = (size.pieces / row_pieces(longest)).clamp(1, waiting.len());
            let mut rows: Vec<Row<D>> = waiting.drain(..count).map(Some).collect();
            let is_alone = waiting.is_empty() && stragglers.is_empty();
            let outcome = decode(model, &mut rows, if are_stragglers || is_alone { 0 } else { count / STRAGGLER_ODDS });
            let unanswered =
                rows.into_iter().flatten().map(|it| QueuedWindow { decoding: it.decoding.restarted(), ..it });
            match outcome {
                Ok(true) => {
                    size.note_success();
                    stragglers.extend(unanswered);
                }
                Ok(false) => return Ok(()),
                Err(error) if !is_out_of_memory(&error) => return Err(error),
                Err(error) if count == 1 => {
                    let problem = format!("its memory does not hold one window of {longest} pieces ({error})");
                    return Err(Error::invalid("GPU", problem, MEMORY_REMEDY));
                }
                Err(_) => {
                    size.note_failure(count * row_pieces(longest));
                    progress.note(&format!("out of device memory; going on with --batch-tokens {}", size.pieces));
                    waiting.extend(unanswered);
                }
            }
            if waiting.is_empty() {
                waiting = std::mem::take(&mut stragglers);
                are_stragglers = true;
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
    use crate::method::passage::Source;
    use crate::method::sequence::decode::{Question, SequenceDecoding};
    use crate::method::spec::Structure;
    use crate::method::vocabulary::Piece;
    use crate::testing::{Silent, codec};

    const WINDOWS: usize = 300;

    /// Scores a choice by a hash of all that its row has read. Its memory holds `room` pieces.
    struct Scripted {
        rows: Vec<Vec<Piece>>,
        room: usize,
        scale: f32,
        refusals: usize,
        started: usize,
    }

    impl Runner for Scripted {
        type Question = Question;

        fn admit(&mut self, sources: &[Source]) -> Result<()> {
            self.rows.extend(sources.iter().map(|source| source.pieces.clone()));
            self.started += sources.len();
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

    fn decoded(batch_pieces: usize, room: usize, scale: f32) -> Result<(Vec<Found>, Scripted)> {
        let codec = codec(["A", "B"], Structure::Flat);
        let (submit, queue) = crossbeam_channel::unbounded();
        let (reply, results) = crossbeam_channel::unbounded();
        for index in 0..WINDOWS {
            let sentence = format!("{} saw {index}", "Lovelace and Babbage ".repeat(1 + index % 3));
            let decoding = SequenceDecoding::of_sentence(&codec, &sentence, 0).next().unwrap();
            submit.send(QueuedWindow { decoding, index, reply: reply.clone() }).unwrap();
        }
        drop(submit);
        let mut model = Scripted { rows: Vec::new(), room, scale, refusals: 0, started: 0 };
        run(&mut model, batch_pieces, &queue, &Silent)?;
        let mut results: Vec<_> = results.try_iter().collect();
        results.sort_by_key(|&(index, _)| index);
        assert!(results.iter().map(|&(index, _)| index).eq(0..WINDOWS));
        Ok((results.into_iter().flat_map(|(_, parts)| parts).map(|part| part.found).collect(), model))
    }

    #[test]
    fn running_out_of_memory_halves_the_batch_and_changes_no_result() {
        let (alone, _) = decoded(1, usize::MAX, 0.1).unwrap();
        assert!(alone.iter().map(|found| found.mentions.len()).sum::<usize>() > 20);
        let (cramped, Scripted { refusals, .. }) = decoded(4096, 400, 0.1).unwrap();
        assert!(cramped == alone && (2..12).contains(&refusals), "{refusals}");
        assert!(decoded(4096, 3, 0.1).err().unwrap().to_string().contains("does not hold one window"));
    }

    #[test]
    fn stragglers_start_again_in_a_batch_of_their_own_with_the_same_results() {
        let (found, Scripted { started, .. }) = decoded(2048, usize::MAX, 0.1).unwrap();
        assert_eq!(found, decoded(1, usize::MAX, 0.1).unwrap().0);
        assert!((1..=WINDOWS / STRAGGLER_ODDS).contains(&(started - WINDOWS)), "{started}");
    }

    #[test]
    fn a_score_that_is_not_finite_is_an_error_and_never_a_mention() {
        let (found, _) = decoded(4096, usize::MAX, f32::INFINITY).unwrap();
        assert!(found.iter().all(|found| found.mentions.is_empty() && found.error == Some(NOT_FINITE)));
    }
}
