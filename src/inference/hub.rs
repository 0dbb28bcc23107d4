//! Files from the Hugging Face Hub, fetched once into our cache.

use std::env;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::base::context::Context;
use crate::base::error::{AtPath, Error, Result};
use crate::io::storage::{atomic, cache_folder};
use crate::method::spec::SPEC;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A mirror may fetch a whole file before it answers.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Repository {
    pub name: String,
}

fn is_hub_offline() -> bool {
    env::var("HF_HUB_OFFLINE").is_ok_and(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
}

impl Repository {
    /// `None` unless `name` has the form `owner/model`.
    pub fn named(name: &str) -> Option<Self> {
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        name.split_once('/')
            .filter(|&(owner, model)| is_part(owner) && is_part(model))
            .map(|_| Self { name: name.to_owned() })
    }

    pub fn folder(&self) -> Result<PathBuf> {
        Ok(cache_folder()?.join("models").join(&self.name))
    }

    /// `None` if the repository has no such file.
    pub fn fetch(&self, file: &str, context: &Context) -> Result<Option<PathBuf>> {
        let path = self.folder()?.join(file);
        // Remembered so that a cached model works offline. Only `gner.json` may be absent.
        let absent = self.folder()?.join(format!("{file}.absent"));
        if path.is_file() || absent.is_file() {
            return Ok(Some(path).filter(|path| path.is_file()));
        }
        if context.offline || is_hub_offline() {
            let problem = format!("{file} is not in the cache, and downloads are forbidden");
            return Err(Error::invalid(&self.name, problem, "give a local folder, or run once without --offline"));
        }
        let found = self.download(file, &path, context)?;
        if !found && file == SPEC && self.folder()?.is_dir() {
            atomic::write(&absent, b"", context)?;
        }
        Ok(found.then_some(path))
    }

    fn download(&self, file: &str, path: &Path, context: &Context) -> Result<bool> {
        let failed = |error: &dyn std::fmt::Display| {
            let remedy = "check the name and the network, set HF_TOKEN for a private model, or give a local folder";
            Error::invalid(
                &self.name,
                format!("no such folder, and Hugging Face did not give its {file} ({error})"),
                remedy,
            )
        };
        let endpoint = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
        let mut request = agent().get(format!("{}/{}/resolve/main/{file}", endpoint.trim_end_matches('/'), self.name));
        if let Ok(token) = env::var("HF_TOKEN") {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let body = match request.call() {
            Err(ureq::Error::StatusCode(404)) => return Ok(false),
            response => response.map_err(|error| failed(&error))?.into_body(),
        };
        context.progress.note(&format!("downloading {file} of {} to {}", self.name, self.folder()?.display()));
        context.progress.begin("download", "kB", 0, body.content_length().map(|bytes| bytes / 1000));
        let mut reader = body.into_reader();
        let mut buffer = vec![0; 1 << 18];
        let mut received = 0;
        atomic::write_with(path, context, |output| {
            loop {
                context.cancellation.check()?;
                let count = reader.read(&mut buffer).map_err(|error| failed(&error))?;
                if count == 0 {
                    return Ok(true);
                }
                output.write_all(&buffer[..count]).at(path)?;
                context.progress.advance((received + count as u64) / 1000 - received / 1000);
                received += count as u64;
            }
        })
    }
}

/// Uses the system's trust store, since bundled roots fail behind a proxy with its own certificate.
#[expect(deprecated, reason = "the other provider, aws-lc, is a large C build on every user's machine")]
fn agent() -> ureq::Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = ureq::Agent::config_builder().tls_config(tls.build());
    config.timeout_connect(Some(CONNECT_TIMEOUT)).timeout_recv_response(Some(RESPONSE_TIMEOUT)).build().into()
}
