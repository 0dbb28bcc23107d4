//! Finds mentions with a model, with rules, or with both.

use std::collections::BTreeSet;

use super::extractor_options::ExtractorOptions;
use super::models::Models;
use super::pattern_labels::{self, PatternLabel};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::parallel::{map_in_order_on, thread_pool};
use crate::inference::scheduler::{Annotation, Document};
use crate::method::decoding::Found;
use crate::method::spec::Structure;
use crate::ner::consistency::{Passage, make_consistent};
use crate::ner::mention::Mention;
use crate::ner::rules::Rules;
use crate::ner::text::sentences::split_sentences;
use crate::ner::text::taken::united;
use crate::ner::text::{CharText, Span};

/// With no model, a thread takes rows until it has this many bytes or this many rows.
const TASK_BYTES: usize = 256 << 10;
const TASK_ROWS: usize = 2048;

/// What was found in one row.
pub struct Annotated {
    /// `None` if nothing needed them. A reader of the table then splits the text.
    pub sentences: Option<Vec<Span>>,
    pub found: Found,
}

pub struct Annotator {
    pub models: Models,
    rules: Option<Rules>,
    consistent: bool,
    pub(super) for_redaction: bool,
    threads: Option<usize>,
    /// The labels that mentions may have, sorted.
    pub labels: Vec<String>,
    /// Those of `--patterns`, with `all` spelled out.
    pub(super) built_in_patterns: Option<String>,
}

/// What a row takes along through the model, so that it can be finished afterwards.
struct Pending<T> {
    tag: T,
    text: String,
    has_given_sentences: bool,
    ends_group: bool,
}

/// Joins the sentences that a rule's mention crosses, as "St. John" might.
fn sentences_around(sentences: Vec<Span>, mentions: &[Mention]) -> Vec<Span> {
    united(sentences.into_iter().chain(mentions.iter().filter(|it| it.score.is_none()).map(Mention::extent)))
}

/// Whether splitting the text into sentences could cut a mention.
fn may_be_cut(text: &str, mentions: &[Mention]) -> bool {
    let text = CharText::new(text);
    mentions.iter().any(|mention| {
        let written = text.slice(mention.extent());
        written.contains(". ") || written.contains(['\n', '!', '?', '。', '！', '？'])
    })
}

impl Annotator {
    pub fn load(options: &ExtractorOptions, context: &Context) -> Result<Self> {
        let mut model = options.model_options.clone();
        let pattern_labels = pattern_labels::take(&mut model, !options.no_model, context)?;
        let is_all_patterns = !pattern_labels.is_empty() && model.labels.take_if(|left| left.is_empty()).is_some();
        options.check_rules(&model, !pattern_labels.is_empty())?;
        let mut rules = options.load_rules(context)?;
        let built_in = Vec::from_iter(rules.iter().flat_map(|rules| rules.patterns.built_in_labels()));
        let built_in_patterns = (!built_in.is_empty()).then(|| built_in.join(",").to_lowercase());
        for PatternLabel { label, pattern } in &pattern_labels {
            rules.get_or_insert_default().patterns.use_built_in(pattern, label);
        }
        let needs_model = !options.no_model && !is_all_patterns;
        let models =
            if needs_model { Models::load(&model, options.for_redaction, context)? } else { Models::default() };
        let model_labels = models.labels.iter().map(String::as_str);
        let labels: BTreeSet<&str> = model_labels.chain(rules.iter().flat_map(Rules::labels)).collect();
        Ok(Self {
            labels: labels.into_iter().map(str::to_owned).collect(),
            built_in_patterns,
            models,
            rules,
            consistent: options.consistent,
            for_redaction: options.for_redaction,
            threads: model.threads.map(usize::from),
        })
    }

    /// Whether a row's mentions can depend on the other rows of its document.
    pub fn has_context(&self) -> bool {
        self.consistent || self.models.iter().any(|model| model.codec.spec.has_context())
    }

    pub(super) fn terms_fingerprint(&self) -> Option<u64> {
        Some(self.rules.as_ref()?.terms.as_ref()?.fingerprint)
    }

    /// Of what its options name and do not hold: the model and the terms.
    #[cfg(feature = "python")]
    pub fn fingerprint(&self) -> String {
        let model = self.models.fingerprint().into_iter();
        model.chain(self.terms_fingerprint().map(|terms| format!("{terms:016x}"))).collect::<Vec<_>>().join(" ")
    }

    /// Calls `sink` once for each row, in order, with the tag that came with it, and with `None` while it waits. The
    /// rows of a group belong to one document.
    pub fn run_groups<T: Send>(
        &self,
        groups: impl Iterator<Item = Result<Vec<(T, Document)>>> + Send,
        mut sink: impl FnMut(Option<(T, Annotated)>) -> Result<()>,
        context: &Context,
    ) -> Result<()> {
        let Some(model) = self.models.first() else { return self.run_rules_alone(groups, sink) };
        let needs_text = self.consistent || self.rules.is_some();
        let with_pending = |group: Vec<(T, Document)>| {
            let count = group.len();
            let pending = |(index, (tag, document)): (usize, (T, Document))| {
                let text = if needs_text { document.text.clone() } else { String::new() };
                let has_given_sentences = document.sentences.is_some();
                (Pending { tag, text, has_given_sentences, ends_group: index + 1 == count }, document)
            };
            group.into_iter().enumerate().map(pending).collect()
        };
        let may_nest = model.codec.spec.structure > Structure::Flat;
        let mut group: Vec<(Pending<T>, Annotation)> = Vec::new();
        let finish = |finished: Option<(Pending<T>, Annotation)>| {
            let Some((row, annotation)) = finished else { return sink(None) };
            let is_complete = row.ends_group || !self.consistent;
            group.push((row, annotation));
            if !is_complete {
                return Ok(());
            }
            if self.consistent {
                let rows =
                    group.iter_mut().map(|(row, it)| Passage { text: &row.text, mentions: &mut it.found.mentions });
                make_consistent(&mut rows.collect::<Vec<_>>())?;
            }
            for (row, Annotation { mut sentences, mut found }) in group.drain(..) {
                if let Some(rules) = &self.rules {
                    rules.apply(&row.text, &mut found.mentions, may_nest);
                    if !row.has_given_sentences {
                        sentences = sentences_around(sentences, &found.mentions);
                    }
                }
                sink(Some((row.tag, Annotated { sentences: Some(sentences), found })))?;
            }
            Ok(())
        };
        self.models.run_groups(groups.map(|group| group.map(with_pending)), finish, context)
    }

    /// What is found in each text, read alone.
    #[cfg(feature = "cli")]
    pub fn run_texts(&self, texts: &[&str], context: &Context) -> Result<Vec<Found>> {
        let mut all = Vec::with_capacity(texts.len());
        let keep = |finished: Option<((), Annotated)>| {
            all.extend(finished.map(|(_, annotated)| annotated.found));
            context.cancellation.check()
        };
        self.run_groups(texts.iter().map(|text| Ok(vec![((), Document::of_text(text))])), keep, context)?;
        Ok(all)
    }

    fn run_rules_alone<T: Send>(
        &self,
        mut groups: impl Iterator<Item = Result<Vec<(T, Document)>>> + Send,
        mut sink: impl FnMut(Option<(T, Annotated)>) -> Result<()>,
    ) -> Result<()> {
        let mut failure = None;
        let tasks = std::iter::from_fn(|| {
            let mut rows: Vec<(T, Document)> = Vec::new();
            let mut bytes = 0;
            while bytes < TASK_BYTES && rows.len() < TASK_ROWS && failure.is_none() {
                match groups.next() {
                    Some(Ok(group)) => {
                        bytes += group.iter().map(|(_, row)| row.text.len().max(row.bytes)).sum::<usize>();
                        rows.extend(group);
                    }
                    // The rows before it are still annotated and saved.
                    Some(Err(error)) => failure = Some(error),
                    None => break,
                }
            }
            if rows.is_empty() { failure.take().map(Err) } else { Some(Ok(rows)) }
        });
        let annotate = |rows: Vec<(T, Document)>| {
            Ok(rows.into_iter().map(|(tag, document)| (tag, self.by_rules(document))).collect::<Vec<_>>())
        };
        let pool = thread_pool(self.threads)?;
        map_in_order_on(&pool, tasks, annotate, |rows| rows.into_iter().try_for_each(|row| sink(Some(row))))
    }

    /// Splitting sentences would take longer than the rules do, so it is left to the table's readers where it can be.
    fn by_rules(&self, Document { text, sentences, .. }: Document) -> Annotated {
        let mut found = Found::default();
        if let Some(rules) = &self.rules {
            rules.apply(&text, &mut found.mentions, false);
        }
        let split = || sentences_around(split_sentences(&text), &found.mentions);
        let sentences = sentences.or_else(|| may_be_cut(&text, &found.mentions).then(split));
        Annotated { sentences, found }
    }
}
