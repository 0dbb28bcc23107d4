//! What `train` prints after learning from a corpus.

use serde_json::json;

use super::scores::{points, score_table};
use crate::io::table::print::printable;
use crate::workflows::train::Card;

fn command(card: &Card) -> String {
    let folder = card.options.output.to_string_lossy();
    // A bare `starter` is a built-in model, and a leading hyphen begins a flag.
    let prefix =
        if crate::inference::model_files::built_in(&folder).is_some() || folder.starts_with('-') { "./" } else { "" };
    let model = format!("{prefix}{folder}");
    format!("gner-pipe extract DOCUMENTS -o found --model {}", shlex::try_quote(&model).unwrap_or_default())
}

pub fn as_tables(card: &Card) -> String {
    let mut text = String::new();
    if let Some((size, analysis)) = &card.dev {
        let scores = &analysis.scores;
        let labels = scores.labels.iter().map(|(label, counts)| (label.clone(), counts));
        text += &score_table("label", labels.chain([("overall".to_owned(), &scores.overall)]));
        let [.., [low, high]] = analysis.intervals(0).map(|ends| ends.map(points));
        text += &format!(
            "F1 {} on {} dev sentences, with a 95% interval of {low} to {high}, at the threshold {}.\n",
            points(scores.overall.f1()),
            size.sentences,
            card.spec.min_score,
        );
        text.extend(card.caveat().map(|caveat| caveat + "\n"));
    }
    text + &format!("To use the model: {}\n", printable(&command(card)))
}

pub fn as_json(card: &Card) -> String {
    let figures = json!({
        "training_sentences": card.training.sentences,
        "epoch": card.epoch,
        "min_score": card.spec.min_score,
        "dev": card.dev.as_ref().map(|(_, analysis)| analysis.to_json(0)),
        "caveat": card.caveat(),
    });
    format!("{figures:#}\n")
}
