//! The model card: what a model was trained on, with which hyperparameters, and how it scores.

use std::path::{Path, PathBuf};

use super::dataset::Size;
use super::split::Flattery;
use crate::eval::analysis::Analysis;
use crate::eval::score::Counts;
use crate::io::table::print::printable;
use crate::method::sample::Kind;
use crate::method::spec::Spec;
use crate::stages::fit;
use crate::stages::labels::LabelScore;

pub struct Card {
    pub corpora: Vec<PathBuf>,
    /// `None` if the dev data was held out from `corpora`.
    pub dev_corpus: Option<PathBuf>,
    pub training: Size,
    pub dev: Option<(Size, Analysis)>,
    pub flattery: Option<Flattery>,
    pub kinds: Vec<Kind>,
    pub added_pieces: usize,
    pub spec: Spec,
    /// The one that was kept.
    pub epoch: usize,
    pub options: fit::Options,
}

/// Markdown shows it as it is.
fn escaped(text: &str) -> String {
    let escape = |c: char| if c.is_ascii_punctuation() && !".,-/".contains(c) { format!("\\{c}") } else { c.into() };
    printable(text).chars().map(escape).collect()
}

/// A card is made to be passed on, so it names no folders.
fn name_of(path: &Path) -> String {
    escaped(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy())
}

fn score_row(name: &str, training: u64, counts: &Counts) -> String {
    let [precision, recall, f1] = [counts.precision(), counts.recall(), counts.f1()].map(|share| 100.0 * share);
    match counts.gold {
        0 => format!("| {name} | {training} | 0 | | | |\n"),
        gold => format!("| {name} | {training} | {gold} | {precision:.1} | {recall:.1} | {f1:.1} |\n"),
    }
}

impl Card {
    /// A sentence that belongs beside the score wherever it is shown.
    pub fn caveat(&self) -> Option<String> {
        self.flattery.map(|it| format!("The model was scored on {}, so it will do worse on new text.", it.describe()))
    }

    fn dev_source(&self) -> String {
        self.dev_corpus.as_deref().map_or("held-out part of the corpus".into(), name_of)
    }

    fn data(&self) -> String {
        let corpora = Vec::from_iter(self.corpora.iter().map(|path| name_of(path))).join(", ");
        let row = |part, source: String, size: &Size| {
            format!("| {part} | {source} | {} | {} |\n", size.sentences, size.mentions())
        };
        let mut text = "| Part | From | Sentences | Mentions |\n|---|---|---|---|\n".to_owned();
        text += &row("training", corpora, &self.training);
        text.extend(self.dev.iter().map(|(size, _)| row("dev", self.dev_source(), size)));
        if self.options.design.rehearsed_folders > 0 {
            text +=
                "\nSo as to keep the base's labels, it also learned from some sentences that the base had labelled.\n";
        }
        text
    }

    fn scores(&self) -> String {
        let Some((_, analysis)) = &self.dev else { return "No data was held out, so nothing is measured.\n".into() };
        let [.., [low, high]] = analysis.intervals(0).map(|ends| ends.map(|share| 100.0 * share));
        let mut text = "| Label | Training mentions | Dev mentions | Precision | Recall | F1 |\n".to_owned();
        text += "|---|---|---|---|---|---|\n";
        let dev_only = analysis.scores.labels.keys().filter(|&label| !self.training.labels.contains_key(label));
        for label in self.training.labels.keys().chain(dev_only) {
            let counts = analysis.scores.labels.get(label).copied().unwrap_or_default();
            text += &score_row(&escaped(label), self.training.labels.get(label).copied().unwrap_or(0), &counts);
        }
        text += &score_row("**all**", self.training.mentions(), &analysis.scores.overall);
        let usual = "The dev data also chose the epoch and the threshold, so expect a little less on new text.";
        let caveat = self.caveat().unwrap_or(usual.into());
        text + &format!("\nThese are exact matches. The 95% interval of the F1 is {low:.1} to {high:.1}. {caveat}\n")
    }

    fn settings(&self) -> String {
        let fit::Options { base, hyperparameters, .. } = &self.options;
        let kinds = Vec::from_iter(self.kinds.iter().map(|kind| kind.name())).join(", ");
        let rows = [
            ("base", if Path::new(base).is_dir() { name_of(Path::new(base)) } else { escaped(base) }),
            ("decoder", format!("{:?}", self.spec.decoder()).to_lowercase()),
            ("structure", format!("{:?}", self.spec.structure).to_lowercase()),
            ("augmentations", if kinds.is_empty() { "none".into() } else { kinds }),
            ("pieces added to the tokenizer", self.added_pieces.to_string()),
            ("epoch kept", format!("{} of at most {}", self.epoch, hyperparameters.epochs)),
            ("learning rate", hyperparameters.learning_rate.to_string()),
            ("batch size", hyperparameters.batch_size.to_string()),
            ("dropout", hyperparameters.dropout.to_string()),
            ("encoder layers", hyperparameters.encoder_layers.map_or("all".into(), |layers| layers.to_string())),
            ("frozen layers", hyperparameters.frozen_layers.unwrap_or(0).to_string()),
            ("seed", hyperparameters.seed.to_string()),
            ("threshold", self.spec.min_score.to_string()),
        ];
        "| Setting | Value |\n|---|---|\n".to_owned()
            + &rows.map(|(name, value)| format!("| {name} | {value} |\n")).concat()
    }

    pub fn as_markdown(&self) -> String {
        format!(
            "# {}\n\nA named-entity model that `gner-pipe train` made. To use it:\n\n\
             ```sh\ngner-pipe extract DOCUMENTS -o found --model THIS-FOLDER\n```\n\n\
             ## Scores\n\n{}\n## Data\n\n{}\n## Settings\n\n{}",
            name_of(&self.options.output),
            self.scores(),
            self.data(),
            self.settings(),
        )
    }

    /// The model's `labels.json`.
    pub fn label_scores(&self) -> String {
        let labels = self.dev.iter().flat_map(|(_, analysis)| &analysis.scores.labels);
        let score = |(label, counts): (&String, &Counts)| LabelScore {
            label: label.clone(),
            f1: counts.f1(),
            mentions: counts.gold,
            data: self.flattery.map_or("its dev data", Flattery::describe).into(),
        };
        let scores: Vec<_> = labels.filter(|(_, counts)| counts.gold > 0).map(score).collect();
        format!("{:#}\n", serde_json::json!(scores))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_become_markup() {
        assert_eq!(escaped("a|<b>[c](d)\n"), r"a\|\<b\>\[c\]\(d\)\\n");
    }
}
