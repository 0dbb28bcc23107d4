//! `gner.json`: all that a model needs beside its weights and tokenizer.

use std::collections::{BTreeMap, BTreeSet};

use clap::builder::RangedI64ValueParser;
use serde::{Deserialize, Serialize};

use super::tagger::tags::TagSet;
use super::vocabulary::Vocabulary;
use crate::base::error::Fault;
use crate::base::values;
use crate::ner::text::words;

const SEQUENCE_FORMAT: u32 = 1;
/// Releases that know only the sequence decoder refuse this version.
const PARALLEL_FORMAT: u32 = 2;
/// Models on BERT and its kin, and their shards.
const ENCODER_FORMAT: u32 = 3;
/// The word rule of that format, in which the pieces of a whole sentence join and cut the usual words.
const PIECE_RULE: &str = "letters-and-digits-by-pieces";
const DEFAULT_PROMPT_PIECES: usize = 96;
const FEWEST_PROMPT_PIECES: usize = 8;
/// The name of the file in a model's folder.
pub const SPEC: &str = "gner.json";
const INTER_SENTINEL: u32 = 50;
pub const DEFAULT_SOURCE_PIECES: usize = 192;
pub const FEWEST_SOURCE_PIECES: usize = 32;
pub const MOST_SOURCE_PIECES: usize = 4096;
const MOST_TARGET_PIECES: usize = 1 << 20;

pub fn window_length() -> RangedI64ValueParser<usize> {
    values::within(FEWEST_SOURCE_PIECES, MOST_SOURCE_PIECES)
}

/// Which sets of mentions a model may write. Each allows all that the one before does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Structure {
    Flat,
    Nested,
    Discontinuous,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    #[default]
    Float,
    /// Each matrix `w` is int8, and `w_scale` holds a factor for each of its rows.
    #[value(name = "int8", help = "int8 with a scale per row: a quarter of the size")]
    Int8Rows,
}

/// A model that is no T5 has only the first two, for its prompts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkerNames {
    pub start: String,
    pub end: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub mention_start: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub mention_end: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub inter: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct MaxLengths {
    /// A window's length, `</s>` included.
    pub max_source_pieces: usize,
    /// Decoding steps for one window.
    pub max_target_pieces: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordRule {
    pub rule: String,
    pub version: u32,
    /// Whether repeated words are read as `we_1`, `we_2` (§4.2).
    pub number_repeats: bool,
    /// Whether each piece carries its word's letter case, which the tokenizer would lose.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub letter_case: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Decoder {
    /// Writes a window's mentions one after another, as in the paper.
    Sequence,
    /// Marks where mentions start, and decodes each alone by pointing at words.
    Parallel,
}

/// How a model takes its labels at run time.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PromptSpec {
    /// More labels than fit are asked in groups.
    pub max_pieces: usize,
    /// The labels asked by default, each with its plain words.
    pub labels: BTreeMap<String, String>,
    /// Stands before each label when nested mentions are wanted, in a model that learned both flat and nested ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nested_marker: Option<String>,
}

impl PromptSpec {
    pub fn new(labels: BTreeMap<String, String>) -> Self {
        Self { max_pieces: DEFAULT_PROMPT_PIECES, labels, nested_marker: None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParallelSpec {
    /// Whether a window may hold several sentences of a document.
    pub context: bool,
    /// `None` for a model of fixed labels.
    pub prompt: Option<PromptSpec>,
}

/// How a model finds mentions. Shards, which serve either decoder, have `Sequence`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Option<ParallelSpec>", into = "Option<ParallelSpec>")]
pub enum HeadSpec {
    #[default]
    Sequence,
    Parallel(ParallelSpec),
    /// A Hugging Face token classifier, which has no `gner.json`.
    Tagger(TagSet),
}

impl HeadSpec {
    fn is_sequence(&self) -> bool {
        *self == Self::Sequence
    }
}

impl From<Option<ParallelSpec>> for HeadSpec {
    fn from(parallel: Option<ParallelSpec>) -> Self {
        parallel.map_or(Self::Sequence, Self::Parallel)
    }
}

impl From<HeadSpec> for Option<ParallelSpec> {
    fn from(head: HeadSpec) -> Self {
        if let HeadSpec::Parallel(parallel) = head { Some(parallel) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub format_version: u32,
    /// Each with its marker, which is empty unless the model is a T5.
    pub labels: BTreeMap<String, String>,
    pub markers: MarkerNames,
    pub structure: Structure,
    pub limits: MaxLengths,
    pub words: WordRule,
    /// The tokenizer's fingerprint.
    pub vocabulary: String,
    /// In shards, the pieces that `tokenize` added to its tokenizer, and `train` must add to the base's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_pieces: Vec<String>,
    #[serde(default)]
    pub storage: Storage,
    /// Mentions with a lower score are left out, unless `extract` is told otherwise.
    #[serde(default)]
    pub min_score: f64,
    /// Whether the training data has mentions that are only punctuation; `None` if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub punctuation_mentions: Option<bool>,
    #[serde(default, rename = "parallel", skip_serializing_if = "HeadSpec::is_sequence")]
    pub head: HeadSpec,
}

fn sentinel(number: u32) -> String {
    format!("<extra_id_{number}>")
}

impl Spec {
    pub fn new(vocabulary: String) -> Self {
        Self {
            format_version: SEQUENCE_FORMAT,
            labels: BTreeMap::new(),
            markers: MarkerNames {
                start: sentinel(0),
                end: sentinel(1),
                mention_start: sentinel(2),
                mention_end: sentinel(3),
                inter: sentinel(INTER_SENTINEL),
            },
            structure: Structure::Flat,
            limits: MaxLengths { max_source_pieces: DEFAULT_SOURCE_PIECES, max_target_pieces: 0 },
            words: WordRule {
                rule: words::RULE.into(),
                version: words::RULE_VERSION,
                number_repeats: false,
                letter_case: false,
            },
            vocabulary,
            added_pieces: Vec::new(),
            storage: Storage::Float,
            min_score: 0.0,
            punctuation_mentions: None,
            head: HeadSpec::Sequence,
        }
    }

    /// For shards, and a new model, with this tokenizer.
    pub fn for_vocabulary(vocabulary: &Vocabulary) -> Self {
        let mut spec = Self::new(vocabulary.fingerprint());
        if let Some([start, end]) = vocabulary.spare_tokens() {
            spec.leave_t5(MarkerNames { start, end, ..MarkerNames::default() });
            spec.words.letter_case = vocabulary.is_uncased();
        }
        spec
    }

    pub fn for_tagger(tags: TagSet, max_source_pieces: usize) -> Self {
        let mut spec = Self::new(String::new());
        spec.leave_t5(MarkerNames::default());
        spec.limits.max_source_pieces = max_source_pieces;
        spec.labels = tags.labels().iter().map(|label| (label.clone(), String::new())).collect();
        Self { head: HeadSpec::Tagger(tags), ..spec }
    }

    fn leave_t5(&mut self, markers: MarkerNames) {
        self.format_version = ENCODER_FORMAT;
        self.markers = markers;
        self.words.rule = PIECE_RULE.into();
    }

    pub fn is_t5(&self) -> bool {
        self.format_version != ENCODER_FORMAT
    }

    pub fn parallel(&self) -> Option<&ParallelSpec> {
        if let HeadSpec::Parallel(parallel) = &self.head { Some(parallel) } else { None }
    }

    /// The one that it has, or that would be trained on its encoder.
    pub fn decoder(&self) -> Decoder {
        if self.is_t5() && self.head.is_sequence() { Decoder::Sequence } else { Decoder::Parallel }
    }

    /// Sets the decoder, and the format version that goes with it.
    pub fn set_parallel(&mut self, parallel: Option<ParallelSpec>) {
        if self.is_t5() {
            self.format_version = if parallel.is_some() { PARALLEL_FORMAT } else { SEQUENCE_FORMAT };
        }
        self.head = parallel.into();
    }

    /// For an encoder that reads this many pieces at most.
    pub fn check_fits(&self, positions: usize) -> Result<(), Fault> {
        let (window, before) = (self.limits.max_source_pieces, self.prompt().map_or(1, |prompt| prompt.max_pieces));
        if window + before <= positions {
            return Ok(());
        }
        let problem =
            format!("the encoder reads {positions} pieces, fewer than a window of {window} and {before} before it");
        Err(Fault::new(problem, format!("train with --max-source-pieces {} or less", positions.saturating_sub(before))))
    }

    pub fn has_context(&self) -> bool {
        self.parallel().is_some_and(|parallel| parallel.context)
    }

    /// `Some` if the model takes its labels at run time.
    pub fn prompt(&self) -> Option<&PromptSpec> {
        self.parallel()?.prompt.as_ref()
    }

    pub fn parallel_mut(&mut self) -> Option<&mut ParallelSpec> {
        if let HeadSpec::Parallel(parallel) = &mut self.head { Some(parallel) } else { None }
    }

    pub fn nested_marker(&self) -> Option<&String> {
        self.prompt()?.nested_marker.as_ref()
    }

    /// Those that the model finds unless it is told others.
    pub fn default_labels(&self) -> impl Iterator<Item = &String> {
        self.prompt().map_or(&self.labels, |prompt| &prompt.labels).keys()
    }

    pub fn from_json(json: &[u8]) -> Result<Self, Fault> {
        let recopy = "copy the shards' _gner.json here again";
        let unreadable = |error| Fault::new(format!("not a readable gner.json ({error})"), recopy);
        let value: serde_json::Value = serde_json::from_slice(json).map_err(unreadable)?;
        if let Some(version) = value["format_version"].as_u64().filter(|&version| version > ENCODER_FORMAT.into()) {
            return Err(Fault::new(
                format!("format version {version} is newer than this release"),
                "upgrade gner-pipe",
            ));
        }
        let spec: Spec = serde_json::from_value(value).map_err(unreadable)?;
        let WordRule { rule, version, .. } = &spec.words;
        if (rule.as_str(), *version) != (if spec.is_t5() { words::RULE } else { PIECE_RULE }, words::RULE_VERSION) {
            return Err(Fault::new(format!("unknown word rule {rule:?}, version {version}"), "upgrade gner-pipe"));
        }
        let MaxLengths { max_source_pieces: source, max_target_pieces: target } = spec.limits;
        if !(FEWEST_SOURCE_PIECES..=MOST_SOURCE_PIECES).contains(&source) || !(2..=MOST_TARGET_PIECES).contains(&target)
        {
            return Err(Fault::new(
                format!("limits of {source} source and {target} target pieces are unusable"),
                recopy,
            ));
        }
        if !(0.0..1.0).contains(&spec.min_score) {
            return Err(Fault::new(format!("min_score is {}", spec.min_score), "give a number from 0 to below 1"));
        }
        spec.check_decoder()?;
        let mut seen = BTreeSet::new();
        if let Some(repeated) = spec.marker_names().find(|&name| !seen.insert(name)) {
            return Err(Fault::new(format!("marker {repeated} has two meanings"), recopy));
        }
        Ok(spec)
    }

    fn check_decoder(&self) -> Result<(), Fault> {
        let remedy = "restore the gner.json that `train` wrote";
        if self.is_t5() && self.parallel().is_some() != (self.format_version == PARALLEL_FORMAT) {
            let has = if self.parallel().is_some() { "has" } else { "lacks" };
            return Err(Fault::new(format!("format version {} {has} the key `parallel`", self.format_version), remedy));
        }
        let usable = FEWEST_PROMPT_PIECES..=MOST_SOURCE_PIECES;
        if let Some(prompt) = self.prompt().filter(|prompt| !usable.contains(&prompt.max_pieces)) {
            return Err(Fault::new(format!("a limit of {} prompt pieces is unusable", prompt.max_pieces), remedy));
        }
        if self.parallel().is_some() && self.default_labels().next().is_none() {
            return Err(Fault::new("the model lists no labels", remedy));
        }
        Ok(())
    }

    /// The structural markers, then the labels'.
    pub fn marker_names(&self) -> impl Iterator<Item = &String> {
        let MarkerNames { start, end, mention_start, mention_end, inter } = &self.markers;
        [start, end, mention_start, mention_end, inter]
            .into_iter()
            .chain(self.labels.values())
            .filter(|name| !name.is_empty())
    }

    /// Gives each new label a free sentinel; the labels already here keep theirs.
    pub fn add_labels(&mut self, labels: BTreeSet<String>) -> Result<(), Fault> {
        let new: Vec<String> = labels.into_iter().filter(|label| !self.labels.contains_key(label)).collect();
        if !self.is_t5() {
            self.labels.extend(new.into_iter().map(|label| (label, String::new())));
            return Ok(());
        }
        let sentinels = (11..100).chain(0..11).map(sentinel);
        let free: Vec<String> = sentinels.filter(|name| self.marker_names().all(|used| used != name)).collect();
        if new.len() > free.len() {
            let known = self.labels.len();
            let problem = format!("{} labels, but T5 has markers for {}", known + new.len(), known + free.len());
            let remedy = "merge labels with `sql`, keep fewer with `convert --keep-labels`, \
                          or train with labels at run time on shards from `tokenize --positions-only`";
            return Err(Fault::new(problem, remedy));
        }
        self.labels.extend(new.into_iter().zip(free));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(count: usize) -> BTreeSet<String> {
        (0..count).map(|number| format!("L{number:03}")).collect()
    }

    #[test]
    fn labels_skip_the_inter_marker_and_run_out_at_95() {
        let mut spec = Spec::new(String::new());
        spec.add_labels(labels(95)).unwrap();
        let marker = |label: &str| spec.labels[label].as_str();
        assert_eq!(
            [marker("L000"), marker("L039"), marker("L088")],
            ["<extra_id_11>", "<extra_id_51>", "<extra_id_4>"]
        );
        assert_eq!(spec.add_labels(labels(96)).unwrap_err().problem, "96 labels, but T5 has markers for 95");
    }

    #[test]
    fn the_format_version_must_go_with_the_decoder() {
        let mut spec = Spec::new(String::new());
        spec.add_labels(labels(1)).unwrap();
        spec.limits.max_target_pieces = 10;
        spec.set_parallel(Some(ParallelSpec { context: true, prompt: None }));
        let reread = |spec: &Spec| Spec::from_json(&serde_json::to_vec(spec).unwrap());
        assert_eq!(reread(&spec).unwrap().format_version, 2);
        spec.format_version = 1;
        assert_eq!(reread(&spec).unwrap_err().problem, "format version 1 has the key `parallel`");
    }

    #[test]
    fn new_labels_leave_old_markers_alone() {
        let mut spec = Spec::new(String::new());
        spec.add_labels(["PER".to_owned()].into()).unwrap();
        spec.add_labels(["DATE".to_owned(), "PER".to_owned()].into()).unwrap();
        assert_eq!([&spec.labels["PER"], &spec.labels["DATE"]], ["<extra_id_11>", "<extra_id_12>"]);
    }
}
