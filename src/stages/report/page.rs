//! One self-contained page: statistics over every row, and a sample of the rows with their mentions.
//!
//! Table data reaches the page only as JSON, which the scripts put into text nodes, so it cannot inject
//! markup.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::sample::Sample;
use crate::eval::analysis::Analysis;
use crate::eval::audit::Audit;
use crate::eval::calibration::{SCORE_STEPS, score_step};
use crate::ner::mention::EntitySet;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("common.js"),
    include_str!("figures.js"),
    include_str!("drawing.js"),
    include_str!("examples.js")
);
const FREQUENT_MENTIONS: usize = 50;
const SCORE_BARS: usize = 10;

pub struct Report {
    audit: Audit,
    scores: [u64; SCORE_BARS],
    analysis: Option<Analysis>,
    sample: Sample,
    seed: u64,
}

impl Report {
    pub fn new(examples: usize, has_gold: bool, seed: u64) -> Self {
        let analysis = has_gold.then(Analysis::default);
        let sample = Sample::new(examples, seed);
        Self { audit: Audit::default(), scores: [0; SCORE_BARS], analysis, sample, seed }
    }

    pub fn add_row(&mut self, row: &EntitySet, gold: Option<&EntitySet>) {
        self.audit.add_row(row);
        for score in row.entities.iter().filter_map(|mention| mention.score) {
            self.scores[score_step(score) * SCORE_BARS / SCORE_STEPS] += 1;
        }
        let pairs = self.analysis.as_mut().zip(gold).map(|(analysis, gold)| analysis.add_row(gold, &row.entities));
        self.sample.offer(row, pairs.as_deref());
    }

    pub fn into_page(self, name: &str, gold_name: Option<String>, failed_rows: u64) -> String {
        let audit = &self.audit;
        let data = json!({
            "name": name,
            "goldName": gold_name,
            "version": env!("CARGO_PKG_VERSION"),
            "rows": audit.rows,
            "failedRows": failed_rows,
            "sentences": audit.sentence_lengths.count(),
            "mentions": audit.mention_lengths.count(),
            "nested": audit.nested,
            "discontinuous": audit.discontinuous,
            "labels": Vec::from_iter(&audit.labels),
            "lengths": audit.mention_lengths.histogram(),
            "scores": self.scores,
            "frequent": audit.most_frequent(FREQUENT_MENTIONS),
            "analysis": self.analysis.map(|analysis| analysis.to_json(self.seed)),
            "examples": self.sample.into_rows(),
        });
        // The Content-Security-Policy hashes must match the browser's, which normalises line endings to LF
        // first.
        let [style, script] = [STYLE, SCRIPT].map(|code| code.replace('\r', ""));
        let [style_hash, script_hash] = [&style, &script].map(|code| BASE64_STANDARD.encode(Sha256::digest(code)));
        let policy = format!(
            "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'"
        );
        // Escaping `<` stops the data from closing its script element. It is inserted last, so that a text
        // containing a placeholder such as `{style}` stays as it is.
        let data = data.to_string().replace('<', "\\u003c");
        PAGE.replace("{policy}", &policy)
            .replace("{style}", &style)
            .replace("{script}", &script)
            .replace("{data}", &data)
    }
}
