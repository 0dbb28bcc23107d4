//! Corpora that must give the right result or a refusal.

mod columns;
mod corrections;
mod folders;
mod printed;
mod reviews;
mod spans;

use crate::support::{Scratch, mentions, project};

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(project(&format!("tests/data/faults/{name}"))).unwrap()
}

/// Each row of a table as `text: LABEL mention, …`.
fn shown(scratch: &Scratch, table: &str) -> Vec<String> {
    let show = |row: &serde_json::Value| {
        let listed = Vec::from_iter(mentions(row).iter().map(|(label, text)| format!("{label} {text}")));
        format!("{}: {}", row["text"].as_str().unwrap(), listed.join(", "))
    };
    scratch.rows(table).iter().map(show).collect()
}

fn converted(content: impl AsRef<[u8]>, flags: &[&str]) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("a", content);
    scratch.ok(&[&["convert", "a", "-o", "out.parquet"], flags].concat());
    shown(&scratch, "out.parquet")
}

fn refused(content: impl AsRef<[u8]>, parts: &[&str]) {
    let scratch = Scratch::new();
    scratch.write("a", content);
    scratch.refuses(&["convert", "a", "-o", "out.parquet"], parts);
}
