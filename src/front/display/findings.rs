//! Formats the result of `inspect` as tables or JSON.

use serde_json::{Map, Value, json};

use super::tables::{chart, count, percent, share, table};
use crate::eval::audit::{Cases, Lengths};
use crate::method::spec::Structure;
use crate::stages::inspect::Findings;

/// Each problem's JSON key, its name in the table, and its cases.
fn problems(findings: &Findings) -> [(&'static str, &'static str, Cases); 7] {
    let Findings { audit, repeated_ids, duplicate_rows, conflicting_rows, .. } = findings;
    [
        ("repeated_ids", "repeated ids", repeated_ids.clone()),
        ("empty_rows", "rows with no words", audit.empty_rows.clone()),
        ("duplicate_rows", "rows that repeat a text", duplicate_rows.clone()),
        ("conflicting_rows", "… with other mentions", conflicting_rows.clone()),
        ("texts_with_several_labels", "strings with several labels", audit.texts_with_several_labels()),
        ("mentions_inside_a_word", "mentions that end inside a word", audit.inside_word.clone()),
        ("mentions_across_sentences", "mentions that cross a sentence", audit.across_sentences.clone()),
    ]
}

fn lengths(lengths: &Lengths) -> Value {
    let histogram: Map<_, _> = lengths.histogram().into_iter().map(|(range, count)| (range, count.into())).collect();
    let [median, p95, max] = [0.5, 0.95, 1.0].map(|share| lengths.quantile(share));
    json!({"mean": share(lengths.total(), lengths.count()), "median": median, "p95": p95, "max": max, "histogram": histogram})
}

pub fn as_json(findings: &Findings) -> String {
    let audit = &findings.audit;
    let mentions = findings.audit.mention_lengths.count();
    let problems: Map<_, _> =
        problems(findings).into_iter().map(|(key, _, cases)| (key.to_owned(), json!(cases))).collect();
    let all = json!({
        "rows": audit.rows,
        "sentences": audit.sentence_lengths.count(),
        "words": audit.sentence_lengths.total(),
        "mentions": mentions,
        "labels": audit.labels,
        "structure": audit.structure.unwrap_or(Structure::Flat),
        "nested": audit.nested,
        "nested_share": share(audit.nested, mentions),
        "discontinuous": audit.discontinuous,
        "discontinuous_share": share(audit.discontinuous, mentions),
        "sentence_words": lengths(&audit.sentence_lengths),
        "mention_words": lengths(&audit.mention_lengths),
        "problems": problems,
        "leakage": findings.leakage,
        "encoding": findings.encoding,
    });
    format!("{all:#}\n")
}

pub fn as_tables(findings: &Findings, width: Option<u16>) -> String {
    let audit = &findings.audit;
    let mentions = findings.audit.mention_lengths.count();
    let sentences = audit.sentence_lengths.count();
    let words = audit.sentence_lengths.total();
    let part = |it: u64| format!("{} ({})", count(it), percent(it, mentions));
    let totals = [audit.rows, sentences, words, mentions]
        .map(count)
        .into_iter()
        .chain([audit.nested, audit.discontinuous].map(part));
    let mut labels: Vec<_> = audit.labels.clone().into_iter().collect();
    labels.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let examples = |cases: &Cases| cases.examples.join(", ");
    let problem = |(_, name, cases): (_, &str, Cases)| vec![name.to_owned(), count(cases.count), examples(&cases)];
    let width = width.or(Some(120));
    let mut text = [
        table(&["#rows", "#sentences", "#words", "#mentions", "#nested", "#discontinuous"], [totals.collect()], None),
        chart("label", "mentions", &labels),
        chart("words in a mention", "mentions", &audit.mention_lengths.histogram()),
        chart("words in a sentence", "sentences", &audit.sentence_lengths.histogram()),
        table(&["problem", "#count", "such as"], problems(findings).map(problem), width),
    ]
    .concat();

    let row = |(name, cases, whole): (&str, &Cases, u64)| {
        vec![name.to_owned(), count(cases.count), percent(cases.count, whole), examples(cases)]
    };
    if let Some(leakage) = &findings.leakage {
        let rows = [
            ("rows, by text", &leakage.rows, audit.rows),
            ("rows, by id", &leakage.ids, audit.rows),
            ("rows, by document", &leakage.documents, audit.rows),
            ("sentences", &leakage.sentences, sentences),
            ("mentions, by text", &leakage.mentions, mentions),
        ];
        text += &table(&["in the other table too", "#count", "#share", "such as"], rows.map(row), width);
    }
    if let Some(encoding) = &findings.encoding {
        let rows = [
            ("unknown pieces", &encoding.unknown_pieces, encoding.pieces),
            ("sentences of several windows", &encoding.long_sentences, sentences),
            ("mentions out of reach", &encoding.unreachable_mentions, mentions),
        ];
        text += &table(&["with this tokenizer", "#count", "#share", "such as"], rows.map(row), width);
        text += &format!("The best F1 that the encoding allows is {:.2}.\n", 100.0 * encoding.best_f1);
    }
    text
}
