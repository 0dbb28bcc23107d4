//! The models inside this binary.

use super::{CONFIG, LABEL_SCORES, SPEC, TOKENIZER, WEIGHTS};

/// Finds any label that is typed, in English.
pub const STARTER: &str = "starter";
/// What the starter was trained from.
pub const STARTERS_BASE: &str = "google-t5/t5-small";
/// Finds `NAME_LABELS` in many languages.
pub const NAMES: &str = "names";
pub const NAME_LABELS: [&str; 3] = ["LOC", "ORG", "PER"];

pub struct BuiltIn {
    pub name: &'static str,
    pub files: [(&'static str, &'static [u8]); 5],
}

macro_rules! files_of {
    ($folder:literal) => {
        [
            (CONFIG, include_bytes!(concat!("../../../models/", $folder, "/config.json"))),
            (WEIGHTS, include_bytes!(concat!("../../../models/", $folder, "/model.safetensors"))),
            (TOKENIZER, include_bytes!(concat!("../../../models/", $folder, "/tokenizer.json"))),
            (SPEC, include_bytes!(concat!("../../../models/", $folder, "/gner.json"))),
            (LABEL_SCORES, include_bytes!(concat!("../../../models/", $folder, "/labels.json"))),
        ]
    };
}

/// The starter is first.
pub static BUILT_IN: [BuiltIn; 2] =
    [BuiltIn { name: STARTER, files: files_of!("starter") }, BuiltIn { name: NAMES, files: files_of!("names") }];

pub fn built_in(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|model| model.name == name)
}

impl BuiltIn {
    pub fn file(&self, name: &str) -> Option<&'static [u8]> {
        self.files.iter().find(|(own, _)| *own == name).map(|&(_, bytes)| bytes)
    }
}
