//! Decodes one window with the parallel decoder, whatever supplies the logits.
//!
//! Each start grows into a tree of branches, a word a step. A branch's score is the product of the
//! probabilities that led to it, and every choice that keeps it above the threshold is taken.

use std::sync::Arc;

use super::grammar::{Branch, Choice};
use super::merge::merge;
use crate::method::codec::Codec;
use crate::method::decoding::{Decoding, Found, FoundAt, NOT_FINITE, STEP_LIMIT};
use crate::method::passage::{Passage, Source};
use crate::method::prompt::Prompt;
use crate::method::spec::Structure;
use crate::method::tokens::{Identity, mention_of};

/// No branch with a lower score is followed, whatever `min_score` says.
const LOWEST_THRESHOLD: f32 = 0.05;
/// The step limit. A model that accepts every jump would grow exponentially many branches.
const BRANCHES_PER_WORD: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Question {
    /// For each word of the window, whether a mention starts there. The encoder alone answers it.
    Starts,
    /// The choices of each branch in turn.
    Branches(Vec<Branch>),
}

pub struct ParallelDecoding<'a> {
    codec: &'a Codec,
    passage: Arc<Passage>,
    prompt: &'a Prompt,
    question: Question,
    /// In step with the question's branches.
    scores: Vec<f32>,
    /// How many more branches the step limit allows.
    budget: usize,
    /// By sentence.
    found: Vec<Found>,
}

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

impl<'a> ParallelDecoding<'a> {
    /// One decoding for each group of labels.
    pub fn of_passage(codec: &'a Codec, passage: Passage) -> impl Iterator<Item = Self> + use<'a> {
        let passage = Arc::new(passage);
        codec.prompts.iter().map(move |prompt| Self::new(codec, passage.clone(), prompt))
    }

    fn new(codec: &'a Codec, passage: Arc<Passage>, prompt: &'a Prompt) -> Self {
        Self {
            codec,
            prompt,
            question: Question::Starts,
            scores: Vec::new(),
            budget: BRANCHES_PER_WORD * passage.words.len(),
            found: vec![Found::default(); passage.sentence_ends.len()],
            passage,
        }
    }

    pub fn passage(&self) -> &Passage {
        &self.passage
    }

    /// Those that this window is asked for.
    pub fn labels(&self) -> &'a [String] {
        &self.codec.labels[self.prompt.labels.clone()]
    }

    fn threshold(&self) -> f32 {
        LOWEST_THRESHOLD.max(self.codec.spec.min_score as f32)
    }

    /// The results of the sentence that has this word.
    fn found_at(&mut self, word: usize) -> &mut Found {
        &mut self.found[self.passage.sentence_ends.partition_point(|&end| end <= word)]
    }

    /// Whether a choice at `word` is taken, given its probability and the score that it would have.
    fn decide(&mut self, word: usize, probability: f32, score: f32) -> bool {
        self.found_at(word).record_choice(probability.max(1.0 - probability));
        score >= self.threshold()
    }

    /// The words of each new branch, with its score.
    fn choose_starts(&mut self, logits: &[f32]) -> Vec<(Vec<usize>, f32)> {
        let mut grown = Vec::new();
        for word in self.passage.owned.clone() {
            let probability = sigmoid(logits[word]);
            if self.decide(word, probability, probability) {
                grown.push((vec![word], probability));
            }
        }
        grown
    }

    fn choose_in_branches(&mut self, branches: &[Branch], mut logits: &[f32]) -> Vec<(Vec<usize>, f32)> {
        let labels = self.labels();
        let mut grown = Vec::new();
        for (branch, branch_score) in branches.iter().zip(std::mem::take(&mut self.scores)) {
            let own = logits.split_off(..labels.len() + branch.next_words.len()).expect("a logit for each choice");
            for (choice, probability) in branch.choices(labels.len()).zip(self.probabilities(own)) {
                let score = branch_score * probability;
                if !self.decide(branch.first_word(), probability, score) {
                    continue;
                }
                match choice {
                    Choice::Label(label) => self.add_mention(&labels[label], &branch.words, score),
                    Choice::Word(word) => grown.push(([&branch.words[..], &[word]].concat(), score)),
                }
            }
        }
        grown
    }

    /// Each choice is a yes or a no, but in a flat model exactly one of a branch's is right.
    fn probabilities(&self, logits: &[f32]) -> Vec<f32> {
        let mut probabilities: Vec<f32> = logits.iter().copied().map(sigmoid).collect();
        if self.codec.spec.structure == Structure::Flat {
            let total = probabilities.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            probabilities.iter_mut().for_each(|probability| *probability /= total);
        }
        probabilities
    }

    fn add_mention(&mut self, label: &str, words: &[usize], score: f32) {
        if self.codec.allows_mention(&self.passage.words, words) {
            let mention = mention_of(label, &self.passage.words, words, Some(score));
            self.found_at(words[0]).mentions.push(mention);
        }
    }

    /// Makes the next question of the `grown` branches, or of the best that the step limit allows.
    fn ask_about(&mut self, mut grown: Vec<(Vec<usize>, f32)>) {
        if grown.len() > self.budget {
            grown.sort_by(|(_, left), (_, right)| right.total_cmp(left));
            for (words, _) in grown.split_off(self.budget) {
                self.found_at(words[0]).error = Some(STEP_LIMIT);
            }
        }
        self.budget -= grown.len();
        self.scores = grown.iter().map(|&(_, score)| score).collect();
        let branches = grown.into_iter().map(|(words, _)| Branch::new(words, &self.passage, self.codec.spec.structure));
        self.question = Question::Branches(branches.collect());
    }
}

impl Decoding for ParallelDecoding<'_> {
    type Question = Question;

    fn source(&self) -> Source {
        self.passage.source(self.prompt, self.codec.vocabulary.end_of_source)
    }

    fn source_length(&self) -> usize {
        self.passage.source_length(self.prompt)
    }

    fn identity(&self) -> Option<Identity> {
        self.passage.identity(self.prompt)
    }

    fn question(&self) -> &Question {
        &self.question
    }

    fn choose(&mut self, logits: &[f32]) {
        let question = std::mem::replace(&mut self.question, Question::Branches(Vec::new()));
        if !logits.iter().all(|logit| logit.is_finite()) {
            self.found.iter_mut().for_each(|found| found.error = Some(NOT_FINITE));
            return;
        }
        let grown = match question {
            Question::Starts => self.choose_starts(logits),
            Question::Branches(branches) => self.choose_in_branches(&branches, logits),
        };
        self.ask_about(grown);
    }

    fn is_finished(&self) -> bool {
        matches!(&self.question, Question::Branches(branches) if branches.is_empty())
    }

    fn restarted(self) -> Self {
        Self::new(self.codec, self.passage, self.prompt)
    }

    fn finish(self) -> Vec<FoundAt> {
        let first_words = [&0].into_iter().chain(&self.passage.sentence_ends);
        let place = |(found, &word): (Found, &usize)| FoundAt { offset: self.passage.words[word].span.start, found };
        self.found.into_iter().zip(first_words).map(place).collect()
    }

    fn merge(parts: Vec<Found>, codec: &Codec) -> Found {
        merge(parts, codec)
    }
}

#[cfg(test)]
mod tests;
