//! The items of `--labels` that name a built-in pattern, which finds them exactly where a model would guess.

use crate::base::context::Context;
use crate::base::error::{Error, Result, quoted};
use crate::inference::model_files::ModelFiles;
use crate::inference::scheduler::Settings;

/// Each pattern's wordings, in lower case and without spaces or any of `ENDINGS`.
const WORDINGS: [(&str, &[&str]); 6] = [
    ("email", &["email", "electronicmail", "emailid"]),
    ("url", &["url", "uri", "link", "weblink", "hyperlink", "website", "webaddress", "websiteurl", "internetaddress"]),
    (
        "phone",
        &["phone", "telephone", "tel", "mobilephone", "cellphone", "mobilenumber", "cellnumber", "contactnumber"],
    ),
    ("ip", &["ip", "ipv4", "ipv6"]),
    ("iban", &["iban", "internationalbankaccount"]),
    ("card", &["card", "creditcard", "debitcard", "paymentcard", "bankcard", "creditordebitcard", "ccnumber"]),
];
const ENDINGS: [&str; 12] =
    ["", "s", "es", "address", "addresses", "addr", "number", "numbers", "num", "no", "code", "codes"];

/// A label, which its mentions carry, and the pattern that finds them.
pub struct PatternLabel {
    pub label: String,
    pub pattern: &'static str,
}

/// In `NAME=plain words`, the words decide.
pub fn pattern_named(item: &str) -> Option<&'static str> {
    let wording = item.split_once('=').map_or(item, |(_, wording)| wording);
    let letters: String = wording.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    let is_it = |known: &&str| letters.strip_prefix(known).is_some_and(|rest| ENDINGS.contains(&rest));
    WORDINGS.iter().find(|(_, wordings)| wordings.iter().any(is_it)).map(|&(pattern, _)| pattern)
}

fn name_of(item: &str) -> &str {
    item.split_once('=').map_or(item, |(name, _)| name).trim()
}

/// Takes such items out of the model's labels, but for those that the model has as its own.
pub(super) fn take(model: &mut Settings, has_model: bool, context: &Context) -> Result<Vec<PatternLabel>> {
    let Some(items) = model.labels.as_mut().filter(|items| items.iter().any(|item| pattern_named(item).is_some()))
    else {
        return Ok(Vec::new());
    };
    let spec = has_model.then(|| ModelFiles::locate(&model.model)?.trained_spec(context)).transpose()?;
    let is_own = |item: &str| spec.iter().flat_map(|spec| spec.default_labels()).any(|own| own == item.trim());
    let mut taken: Vec<PatternLabel> = Vec::new();
    for item in std::mem::take(items) {
        let label = name_of(&item).to_owned();
        let Some(pattern) = pattern_named(&item).filter(|_| !is_own(&item) && !label.is_empty()) else {
            items.push(item);
            continue;
        };
        if let Some(other) = taken.iter().find(|other| other.pattern == pattern && other.label != label) {
            let problem = format!("{} and {} both name the pattern {pattern}", quoted(&other.label), quoted(&label));
            return Err(Error::invalid("--labels", problem, "keep one of them"));
        }
        taken.push(PatternLabel { label, pattern });
    }
    Ok(taken)
}
