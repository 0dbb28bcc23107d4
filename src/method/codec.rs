//! A model's tokenizer, markers and labels. Training and extraction both get them from here.

use super::chunks::{self, KnownChunks};
use super::prompt::{Prompt, PromptLayout};
use super::spec::{Spec, Structure};
use super::tokens::{self, Window, Word, is_punctuation};
use super::vocabulary::{Piece, Vocabulary};
use super::wordings::{self, Wordings};
use crate::base::error::{Fault, quoted};

#[derive(Debug, Clone)]
pub struct Markers {
    pub start: Piece,
    pub end: Piece,
    pub mention_start: Piece,
    pub mention_end: Piece,
    pub inter: Piece,
    pub labels: Vec<Piece>,
}

/// A tokenizer together with the `gner.json` that says how to use it.
pub struct Codec {
    pub spec: Spec,
    pub vocabulary: Vocabulary,
    pub markers: Markers,
    /// Sorted. In step with `markers.labels`, unless that is empty.
    pub labels: Vec<String>,
    /// The parallel decoder reads each window once for each of these, which share out `labels`.
    pub prompts: Vec<Prompt>,
    /// Whether the parallel decoder gives every mention that reaches the threshold, though it overlaps a likelier one.
    pub keeps_rivals: bool,
    known_chunks: KnownChunks,
}

impl Codec {
    pub fn new(spec: Spec, vocabulary: Vocabulary) -> Result<Self, Fault> {
        if spec.is_t5() == vocabulary.reads_sentences() {
            let problem = "the tokenizer is of another kind than the model";
            return Err(Fault::new(problem, "use the tokenizer.json that was published with the model"));
        }
        // Only T5 writes markers, so other models lack most of them.
        let piece = |name: &String| match name.is_empty() && !spec.is_t5() {
            true => Ok(vocabulary.padding),
            false => vocabulary.piece(name),
        };
        let markers = Markers {
            start: piece(&spec.markers.start)?,
            end: piece(&spec.markers.end)?,
            mention_start: piece(&spec.markers.mention_start)?,
            mention_end: piece(&spec.markers.mention_end)?,
            inter: piece(&spec.markers.inter)?,
            labels: spec.labels.values().map(piece).collect::<Result<_, _>>()?,
        };
        let labels: Vec<String> = spec.labels.keys().cloned().collect();
        let prompts = vec![Prompt::opening(0..labels.len(), vocabulary.start_of_source)];
        let mut codec =
            Self { spec, vocabulary, markers, labels, prompts, keeps_rivals: false, known_chunks: KnownChunks::new() };
        if let Some(prompt) = codec.spec.prompt() {
            codec.set_wordings(prompt.labels.clone())?;
        }
        Ok(codec)
    }

    /// Fails unless the model takes its labels at run time.
    pub fn prompt_layout(&self) -> Result<PromptLayout, Fault> {
        let fixed = || Fault::new("the model has fixed labels", format!("choose among {}", self.labels.join(", ")));
        let prompt = self.spec.prompt().ok_or_else(fixed)?;
        PromptLayout::new(prompt, &self.spec.markers, self.spec.structure, &self.vocabulary)
    }

    /// Asks for the mentions inside others too. Call it before `choose_labels`.
    pub fn allow_nesting(&mut self) -> Result<(), Fault> {
        if self.spec.structure > Structure::Flat {
            return Ok(());
        }
        let Some(prompt) = self.spec.prompt().filter(|prompt| prompt.nested_marker.is_some()) else {
            return Err(Fault::new("the model learned from flat mentions alone", "leave the flag out"));
        };
        let wordings = prompt.labels.clone();
        self.spec.structure = Structure::Nested;
        self.set_wordings(wordings)
    }

    /// Returns the sorted labels that `items` name. If they are all the model's own, its others still compete, so
    /// that the mentions are a subset of what it finds by default. Otherwise it is asked for these alone, if it can be.
    pub fn choose_labels(&mut self, items: &[String]) -> Result<Vec<String>, Fault> {
        let names: Vec<&str> = items.iter().map(|item| item.trim()).collect();
        let remedy = format!("choose among {}", self.labels.join(", "));
        match names.iter().find(|&name| self.labels.iter().all(|label| label != name)) {
            None if names.is_empty() => Err(Fault::new("no label is named", remedy)),
            None => Ok(self.labels.iter().filter(|label| names.contains(&label.as_str())).cloned().collect()),
            Some(_) if self.spec.prompt().is_some() => self.ask(items).map(|()| self.labels.clone()),
            Some(unknown) => Err(Fault::new(format!("the model has no label {}", quoted(unknown)), remedy)),
        }
    }

    /// Asks a model for labels at run time.
    pub fn ask(&mut self, items: &[String]) -> Result<(), Fault> {
        let layout = self.prompt_layout()?;
        let listed = self.spec.prompt().map(|prompt| prompt.labels.clone()).unwrap_or_default();
        let asked = wordings::parse(items, &listed)?;
        wordings::check(&asked, layout, &self.vocabulary)?;
        self.set_wordings(asked)
    }

    fn set_wordings(&mut self, wordings: Wordings) -> Result<(), Fault> {
        let layout = self.prompt_layout()?;
        let encode = |wording: &String| layout.encode_label(&self.vocabulary, wording);
        let encoded = wordings.values().map(encode).collect::<Result<Vec<_>, _>>()?;
        self.prompts = layout.prompts(encoded.iter().map(Vec::as_slice));
        self.labels = wordings.into_keys().collect();
        Ok(())
    }

    pub fn words(&self, sentence: &str) -> Vec<Word> {
        match self.vocabulary.reads_sentences() {
            true => chunks::words(&self.spec, &self.vocabulary, &self.known_chunks, sentence),
            false => tokens::words(&self.spec, &self.vocabulary, sentence),
        }
    }

    /// The words of a sentence that starts `offset` characters into its text.
    pub fn words_at(&self, sentence: &str, offset: u32) -> Vec<Word> {
        let mut words = self.words(sentence);
        words.iter_mut().for_each(|word| word.span = word.span.moved_right(offset));
        words
    }

    pub fn windows(&self, words: &[Word]) -> Vec<Window> {
        tokens::windows(&self.spec, words)
    }

    /// A mention of punctuation alone is refused if the training data is known to have none.
    pub fn allows_mention(&self, words: &[Word], chosen: &[usize]) -> bool {
        self.spec.punctuation_mentions != Some(false) || !is_punctuation(words, chosen)
    }

    pub fn source_pieces(&self, words: &[Word]) -> Vec<Piece> {
        let mut pieces = Vec::with_capacity(words.iter().map(|word| word.pieces.len()).sum::<usize>() + 1);
        words.iter().for_each(|word| pieces.extend(word.pieces.iter()));
        pieces.push(self.vocabulary.end_of_source);
        pieces
    }
}
