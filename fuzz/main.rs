//! libFuzzer's entry. `scripts/fuzz` builds it, and names the target and a scratch folder.
#![no_main]

use std::sync::LazyLock;

static SETTINGS: LazyLock<[String; 2]> =
    LazyLock::new(|| ["FUZZ_TARGET", "FUZZ_SCRATCH"].map(|name| std::env::var(name).expect("scripts/fuzz sets it")));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| gner_pipe::fuzz(&SETTINGS[0], bytes, SETTINGS[1].as_ref()));
