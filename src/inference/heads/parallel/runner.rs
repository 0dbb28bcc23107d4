//! Turns the parallel decoder's branches into queries, and their products into logits.

use super::{JUMP_BIASES, LONGEST_SHAPE, ParallelHead};
use crate::base::error::Result;
use crate::inference::batch::{Batch, Products, Query, keep_only};
use crate::inference::heads::Runner;
use crate::method::parallel::decode::Question;
use crate::method::parallel::grammar::{Branch, Choice};
use crate::method::passage::Source;

struct Window {
    start_logits: Vec<f32>,
    labels: usize,
}

pub struct ParallelRunner<'a> {
    head: &'a ParallelHead,
    batch: Box<dyn Batch + 'a>,
    windows: Vec<Window>,
}

/// A step reads a branch's last word, its first, the mean of all, the word after it, and its shape.
fn query<'b>(&(window, branch): &(usize, &'b Branch)) -> Query<'b> {
    let Branch { words, next_words } = branch;
    let after = if next_words.is_empty() { &[] } else { std::slice::from_ref(&next_words.start) };
    Query {
        window,
        parts: [&words[words.len() - 1..], &words[..1], words, after],
        word: branch.last_word(),
        kind: words.len().min(LONGEST_SHAPE) - 1 + if branch.has_gap() { LONGEST_SHAPE } else { 0 },
    }
}

impl<'a> ParallelRunner<'a> {
    pub fn new(head: &'a ParallelHead, batch: Box<dyn Batch + 'a>) -> Self {
        Self { head, batch, windows: Vec::new() }
    }

    /// Appends the logits of the branches, each given with its window, to that window's.
    fn decode(&mut self, branches: &[(usize, &Branch)], logits: &mut [Option<Vec<f32>>]) -> Result<()> {
        let ParallelHead { fixed_labels, next_bias, label_biases, jump_biases, .. } = self.head;
        let jump_biases = jump_biases.as_deref().unwrap_or_default();
        let Products { values, label_columns } = self.batch.answer(&Vec::from_iter(branches.iter().map(query)))?;
        let first_word = 1 + fixed_labels.unwrap_or(label_columns);
        for (&(window, branch), products) in branches.iter().zip(values.chunks(values.len() / branches.len())) {
            let logit = |choice| match choice {
                Choice::Label(label) => products[1 + label] + label_biases[fixed_labels.map_or(0, |_| label)],
                Choice::Word(word) => match word - branch.next_words.start {
                    0 => products[0] + next_bias,
                    skipped => products[first_word + word] + jump_biases[skipped.min(JUMP_BIASES) - 1],
                },
            };
            logits[window].get_or_insert_default().extend(branch.choices(self.windows[window].labels).map(logit));
        }
        Ok(())
    }
}

impl Runner for ParallelRunner<'_> {
    type Question = Question;

    fn admit(&mut self, sources: &[Source]) -> Result<()> {
        for (source, mut start_logits) in sources.iter().zip(self.batch.encode(sources)?) {
            start_logits.iter_mut().for_each(|logit| *logit += self.head.start_bias);
            self.windows.push(Window { start_logits, labels: self.head.fixed_labels.unwrap_or(source.labels.len()) });
        }
        Ok(())
    }

    fn step(&mut self, questions: &[Option<&Question>]) -> Result<Vec<Option<Vec<f32>>>> {
        let mut logits = vec![None; questions.len()];
        let mut branches = Vec::new();
        for (window, question) in questions.iter().enumerate() {
            match question {
                Some(Question::Starts) => logits[window] = Some(self.windows[window].start_logits.clone()),
                Some(Question::Branches(own)) => branches.extend(own.iter().map(|branch| (window, branch))),
                None => {}
            }
        }
        for some in branches.chunks(self.batch.limits().queries) {
            self.decode(some, &mut logits)?;
        }
        Ok(logits)
    }

    fn keep(&mut self, windows: &[usize]) -> Result<()> {
        keep_only(&mut self.windows, windows);
        self.batch.keep(windows)
    }
}
