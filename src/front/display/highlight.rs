//! `extract --text` on a terminal: each text with its mentions marked, and then their list.

use std::path::Path;

use arrow::array::RecordBatch;
use console::{Color, Style};

use super::tables::table;
use crate::base::error::Result;
use crate::io::table::entity_sets;
use crate::io::table::print::printable;
use crate::ner::brackets::{Piece, pieces};
use crate::ner::mention::Mention;
use crate::ner::text::CharText;

const COLOURS: [Color; 6] = [Color::Cyan, Color::Green, Color::Magenta, Color::Yellow, Color::Blue, Color::Red];

/// Escapes control characters in the texts. Mentions get brackets as well as colours, so that they show without
/// colour.
pub fn highlighted(batch: &RecordBatch) -> Result<String> {
    let mut shown = String::new();
    for row in entity_sets::decode(batch, Path::new("--text"), 0)? {
        let mut labels: Vec<&String> = row.entities.iter().map(|mention| &mention.label).collect();
        labels.sort();
        labels.dedup();
        let style = |mention: &Mention| {
            Style::new().fg(COLOURS[labels.partition_point(|it| **it < mention.label) % COLOURS.len()])
        };
        let text = CharText::new(&row.text);
        for piece in pieces(&text, &row.entities) {
            let (style, text) = match &piece {
                Piece::Text(text, mention) => (mention.map_or(Style::new(), |it| style(it).bold()), *text),
                Piece::Mark(mark, mention) => (style(mention), mark.as_str()),
            };
            shown += &style.apply_to(text.split('\n').map(printable).collect::<Vec<_>>().join("\n")).to_string();
        }
        let listed = row.entities.iter().map(|mention| {
            let spans: Vec<_> = mention.spans.iter().map(ToString::to_string).collect();
            let score = mention.score.map(|score| format!("{score:.2}")).unwrap_or_default();
            vec![mention.text(&text), mention.label.clone(), spans.join(", "), score]
        });
        shown.push('\n');
        shown.extend((!labels.is_empty()).then(|| table(&["mention", "label", "characters", "#score"], listed, None)));
    }
    Ok(shown)
}
