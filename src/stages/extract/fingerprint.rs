//! The options that a job records, and that must be the same when it is resumed.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::annotator::Annotator;
use super::options::Options;
use crate::base::context::Context;
use crate::inference::device::Precision;

/// These change no row, or go with the settings of a `Rewriter`. Every other option counts.
const FREE_TO_CHANGE: [&str; 7] =
    ["append", "batch-tokens", "device", "for-redaction", "overwrite", "strict", "threads"];

/// By flag. `precision` is given if the model will run elsewhere.
pub fn settings(
    options: &Options,
    annotator: &Annotator,
    precision: Option<Precision>,
    context: &Context,
) -> Map<String, Value> {
    // Options that were not given are absent, so that a job from before an option existed still resumes.
    let mut settings = json!(options).as_object().cloned().unwrap_or_default();
    settings.retain(|flag, value| !FREE_TO_CHANGE.contains(&flag.as_str()) && *value != false && *value != json!([]));

    // These count by what they come to, however they were written.
    let model = annotator.models.first();
    let columns = options.extractor.columns();
    let labels = options.extractor.labels.as_ref().map(|items| BTreeSet::from_iter(items.iter().map(|it| it.trim())));
    let resolved = [
        ("model", json!(annotator.models.fingerprint().map(|it| format!("with fingerprint {it}")))),
        ("precision", json!(model.map(|model| precision.unwrap_or(model.placement.precision).name()))),
        ("min-score", json!(model.map(|model| options.extractor.min_score.unwrap_or(model.codec.spec.min_score)))),
        ("labels", json!(labels)),
        ("patterns", json!(annotator.built_in_patterns)),
        ("terms", json!(annotator.terms_fingerprint().map(|terms| format!("with fingerprint {terms:016x}")))),
        ("delimiter", json!(options.text_files.delimiter.map(char::from))),
        ("text-column", if columns.texts.len() > 1 { json!(columns.texts) } else { json!(columns.texts.first()) }),
        ("keep-columns", json!(columns.keep)),
        ("max-document-size", json!(context.limits.document_bytes)),
        ("max-line-size", json!(context.limits.line_bytes)),
        ("max-nesting", json!(context.limits.nesting)),
    ];
    settings.extend(resolved.map(|(flag, value)| (flag.to_owned(), value)));
    settings
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(flag, value)| (format!("--{flag}"), value))
        .chain(options.rewriter.iter().flat_map(|rewriter| rewriter.settings()))
        .collect()
}
