//! What the model sees of a sentence. Training and extraction both get it from here.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::prompt::{Prompt, PromptLayout};
use super::spec::{Spec, Structure};
use super::vocabulary::{Piece, Vocabulary};
use super::wordings::{self, Wordings};
use crate::base::error::{Fault, quoted};
use crate::ner::mention::Mention;
use crate::ner::text::words::split_words;
use crate::ner::text::{CharText, Span};

/// Longer words are halved before they reach the tokenizer.
const MAX_WORD_CHARS: u32 = 100;

#[derive(Debug, Clone)]
pub struct Word {
    pub span: Span,
    /// Never empty.
    pub pieces: Arc<[Piece]>,
    /// Whether it has no letter and no digit.
    pub is_punctuation: bool,
}

/// A stretch of a sentence's words that the model reads at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    pub words: Range<usize>,
    /// Mentions that start on these words belong to this window. These ranges tile the sentence.
    pub owned: Range<usize>,
}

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
}

impl Codec {
    pub fn new(spec: Spec, vocabulary: Vocabulary) -> Result<Self, Fault> {
        let markers = Markers {
            start: vocabulary.piece(&spec.markers.start)?,
            end: vocabulary.piece(&spec.markers.end)?,
            mention_start: vocabulary.piece(&spec.markers.mention_start)?,
            mention_end: vocabulary.piece(&spec.markers.mention_end)?,
            inter: vocabulary.piece(&spec.markers.inter)?,
            labels: spec.labels.values().map(|name| vocabulary.piece(name)).collect::<Result<_, _>>()?,
        };
        let labels: Vec<String> = spec.labels.keys().cloned().collect();
        let prompts = vec![Prompt { labels: 0..labels.len(), ..Prompt::default() }];
        let mut codec = Self { spec, vocabulary, markers, labels, prompts };
        if let Some(prompt) = codec.spec.prompt() {
            codec.set_wordings(prompt.labels.clone())?;
        }
        Ok(codec)
    }

    /// Fails unless the model takes its labels at run time.
    pub fn prompt_layout(&self) -> Result<PromptLayout, Fault> {
        let fixed = || Fault::new("the model has fixed labels", format!("choose among {}", self.labels.join(", ")));
        let max_pieces = self.spec.prompt().ok_or_else(fixed)?.max_pieces;
        let before_label = match self.spec.nested_marker() {
            Some(marker) if self.spec.structure > Structure::Flat => self.vocabulary.piece(marker)?,
            _ => self.markers.start,
        };
        Ok(PromptLayout { before_label, end: self.vocabulary.end_of_source, max_pieces })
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
        let text = CharText::new(sentence);
        let mut words = Vec::new();
        for span in split_words(sentence) {
            self.push_word(span, &text, &mut words);
        }
        if self.spec.words.number_repeats {
            self.number_repeats(&text, &mut words);
        }
        words
    }

    /// The words of a sentence that starts `offset` characters into its text.
    pub fn words_at(&self, sentence: &str, offset: u32) -> Vec<Word> {
        let mut words = self.words(sentence);
        words.iter_mut().for_each(|word| word.span = word.span.moved_right(offset));
        words
    }

    fn push_word(&self, span: Span, text: &CharText, words: &mut Vec<Word>) {
        if span.len() <= MAX_WORD_CHARS {
            let pieces = self.vocabulary.encode_word(text.slice(span));
            if pieces.len() <= self.spec.limits.max_source_pieces / 4 || span.len() == 1 {
                let is_punctuation = !text.slice(span).chars().any(char::is_alphanumeric);
                return words.push(Word { span, pieces, is_punctuation });
            }
        }
        let middle = span.start + span.len() / 2;
        self.push_word(Span::new(span.start, middle), text, words);
        self.push_word(Span::new(middle, span.end), text, words);
    }

    fn number_repeats(&self, text: &CharText, words: &mut [Word]) {
        let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, word) in words.iter().enumerate() {
            places.entry(text.slice(word.span)).or_default().push(index);
        }
        for (spelling, places) in places.into_iter().filter(|(_, places)| places.len() > 1) {
            for (number, index) in (1..).zip(places) {
                words[index].pieces = self.vocabulary.encode_word(&format!("{spelling}_{number}"));
            }
        }
    }

    /// Neighbours share a third of their length. Most of that lies to the right of what a window
    /// owns, since a mention belongs where it starts and must still fit.
    pub fn windows(&self, words: &[Word]) -> Vec<Window> {
        let room = self.spec.limits.max_source_pieces - 1;
        let fitting = |words: &mut dyn Iterator<Item = &Word>, mut room: usize| {
            words.map_while(|word| room.checked_sub(word.pieces.len()).map(|left| room = left)).count()
        };
        let mut windows = Vec::new();
        let mut first_owned = 0;
        while first_owned < words.len() {
            let start = first_owned - fitting(&mut words[..first_owned].iter().rev(), room / 12);
            let end = (start + fitting(&mut words[start..].iter(), room)).max(first_owned + 1);
            let margin = if end == words.len() { 0 } else { fitting(&mut words[..end].iter().rev(), room / 4) };
            let owned = first_owned..(end - margin).max(first_owned + 1);
            first_owned = owned.end;
            windows.push(Window { words: start..end, owned });
        }
        windows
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

/// Whether none of the `chosen` words has a letter or a digit.
pub fn is_punctuation(words: &[Word], chosen: &[usize]) -> bool {
    chosen.iter().all(|&word| words[word].is_punctuation)
}

/// The words that `spans` touch, ascending.
pub fn words_touched(words: &[Word], spans: &[Span]) -> Vec<usize> {
    let mut touched: Vec<usize> = spans
        .iter()
        .flat_map(|span| {
            words.partition_point(|word| word.span.end <= span.start)
                ..words.partition_point(|word| word.span.start < span.end)
        })
        .collect();
    touched.dedup();
    touched
}

/// The mention made of the `chosen` words: one span for each run of neighbours.
pub fn mention_of(label: &str, words: &[Word], chosen: &[usize], score: Option<f32>) -> Mention {
    let runs = chosen.chunk_by(|&left, &right| left + 1 == right);
    let spans = runs.map(|run| Span::new(words[run[0]].span.start, words[run[run.len() - 1]].span.end));
    Mention { label: label.to_owned(), spans: spans.collect(), score }
}
