//! Web pages, mail, Word files, PDFs, workbooks and WARC as inputs.

mod folders;
mod limits;
mod mail;
pub mod making;
mod pdf;
mod web;
mod word;
mod workbooks;

use serde_json::Value;

use crate::support::Scratch;

fn by_rules<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["extract", "--no-model", "--patterns", "email"], arguments].concat()
}

fn rows_with(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write(name, content);
    scratch.json_lines(&by_rules(&[&[name], flags].concat()))
}

fn row(name: &str, content: impl AsRef<[u8]>) -> Value {
    let [row] = rows_with(name, content, &[]).try_into().unwrap();
    row
}

fn text(name: &str, content: impl AsRef<[u8]>) -> String {
    let row = row(name, content);
    row["text"].as_str().unwrap_or_else(|| panic!("{row}")).to_owned()
}

#[track_caller]
fn assert_error(row: &Value, words: &str) {
    assert!(row["text"].is_null() && row["error"].as_str().is_some_and(|error| error.contains(words)), "{row}");
}
