//! Defaults of `extract`, its jobs, and the readers and writers of tables.

mod incomplete_tables;
mod outputs;
mod pattern_labels;
mod queries;
mod stored_jobs;
mod unread_inputs;

/// `extract` by one pattern, which needs no model.
fn by_rules<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&["extract", "--no-model", "--patterns=email"], arguments].concat()
}
