//! Inputs that must give the right result or a refusal.

mod columns;
mod defaults;
mod documents;
mod from_documents;
mod labels;
mod overlap;
mod term_lists;

use serde_json::Value;

use crate::support::{Scratch, column, mentions, project};

fn fault(name: &str) -> String {
    project(&format!("tests/data/faults/{name}"))
}

/// Writes `found.parquet`.
fn extract(scratch: &Scratch, arguments: &[&str]) {
    scratch.ok(&[&["extract", "-o", "found.parquet"], arguments].concat());
}

/// The rows that `redact` makes of `found.parquet`.
fn redacted(scratch: &Scratch, flags: &[&str]) -> Vec<Value> {
    scratch.ok(&[&["redact", "found.parquet", "-o", "safe.parquet"], flags].concat());
    scratch.rows("safe.parquet")
}

fn redacted_texts(scratch: &Scratch, flags: &[&str]) -> Value {
    column(&redacted(scratch, flags), "text")
}

/// What the rules alone find in a text, each as its label and its text.
fn ruled(scratch: &Scratch, text: &str, flags: &[&str]) -> Vec<String> {
    let row = scratch.json_lines(&[&["extract", "--no-model", "--text", text], flags].concat()).remove(0);
    mentions(&row).into_iter().map(|(label, text)| format!("{label} {text}")).collect()
}
