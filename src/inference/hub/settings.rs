//! What Hugging Face's own tools keep on this machine: their variables, their token and their cache.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs};

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn home() -> Option<PathBuf> {
    let caches = || path_in("XDG_CACHE_HOME").or_else(|| Some(dirs::home_dir()?.join(".cache")));
    path_in("HF_HOME").or_else(|| Some(caches()?.join("huggingface")))
}

fn is_set(variable: &str) -> bool {
    env::var(variable).is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

pub fn is_offline() -> bool {
    is_set("HF_HUB_OFFLINE") || is_set("TRANSFORMERS_OFFLINE")
}

pub fn endpoint() -> String {
    env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into()).trim_end_matches('/').to_owned()
}

/// A login by browser records when its token ends, in an INI file with a section for each token.
fn has_expired(token: &str, token_file: &Path) -> bool {
    let stored = fs::read_to_string(token_file.with_file_name("stored_tokens")).unwrap_or_default();
    let field = |section: &str, name: &str| {
        let mut fields = section.lines().filter_map(|line| line.split_once('='));
        fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
    };
    let own = stored.split("\n[").find(|section| field(section, "hf_token").as_deref() == Some(token));
    let end = own.and_then(|section| field(section, "expires_at")?.parse::<u64>().ok());
    end.is_some_and(|end| UNIX_EPOCH.elapsed().is_ok_and(|now| end <= now.as_secs()))
}

/// `HF_TOKEN`, or else the one that `hf auth login` saved.
pub fn token() -> Option<String> {
    let trimmed = |token: String| Some(token.trim().to_owned()).filter(|token| !token.is_empty());
    let saved = || {
        let file = path_in("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))?;
        trimmed(fs::read_to_string(&file).ok()?).filter(|token| !has_expired(token, &file))
    };
    env::var("HF_TOKEN").ok().and_then(trimmed).or_else(saved).filter(|_| !is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
}

/// The folder with those of a revision's files that were downloaded, if there is one.
pub fn snapshot(model: &str, revision: &str) -> Option<PathBuf> {
    let cache = path_in("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))?;
    let folder = cache.join(format!("models--{}", model.replace('/', "--")));
    let commit = fs::read_to_string(folder.join("refs").join(revision)).unwrap_or_else(|_| revision.to_owned());
    Some(folder.join("snapshots").join(commit.trim())).filter(|snapshot| snapshot.is_dir())
}
